"""The learned warp, and DeformableConv (Eq. 1)."""

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition
from yolov14_core.model.circular import CircularConv, Wrappable
from yolov14_core.model.conv import Conv


def sample(x: Tensor, offsets: Tensor, wrap: bool) -> Tensor:
    """Read each cell bilinearly at its own place plus its (x, y) offset, in cells. Beyond an edge, the edge repeats.

    This is `grid_sample` written as four gathers, because TensorRT's GridSample is known to give wrong output.
    """
    batch, channels, height, width = x.shape
    offsets = offsets.float()
    across = offsets[:, 0] + torch.arange(width, device=x.device).float()
    down = offsets[:, 1] + torch.arange(height, device=x.device).float()[:, None]
    left, top = across.floor(), down.floor()
    columns, rows = torch.stack([left, left + 1]), torch.stack([top, top + 1])
    columns = columns - (columns / width).floor() * width if wrap else columns.clamp(0, width - 1)
    first_cell = torch.arange(batch, device=x.device).float()[:, None, None] * (height * width)
    cells = ((rows.clamp(0, height - 1) * width + first_cell)[:, None] + columns).int().reshape(4, -1)

    tokens = x.permute(0, 2, 3, 1).reshape(-1, channels)
    a, b, c, d = (tokens.index_select(0, cells[corner]) for corner in range(4))
    rightward, downward = ((part.reshape(-1, 1).to(x.dtype)) for part in (across - left, down - top))
    upper, lower = a + (b - a) * rightward, c + (d - c) * rightward
    return (upper + (lower - upper) * downward).reshape(batch, height, width, channels).permute(0, 3, 1, 2)


class Warp(Addition, Wrappable):
    """Predicts a dense offset field (A.2) and resamples its input by it."""

    part = "deformation"

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(8, channels // 8)
        self.hidden = nn.Sequential(Conv(channels, hidden, 3), Conv(hidden, hidden, 3))
        # Only this layer starts at zero: were they all zero, nothing but its bias would ever get a gradient.
        self.offsets = CircularConv(hidden, 2, 3, bias=True)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        return sample(x, self.offsets(self.hidden(x)), self.wrap)

    def is_identity(self) -> bool:
        return not any(parameter.any() for parameter in self.offsets.parameters())


class DeformableConv(Conv):
    """A warp, then the usual unit."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, kernel)
        self.warp: Warp | None = Warp(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(self.warp(x) if self.warp else x)
