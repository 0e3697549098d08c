"""The learned warp, and DeformableConv (Eq. 1)."""

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition
from yolov14_core.model.circular import CircularConv, Wrappable
from yolov14_core.model.conv import Conv


def sample(x: Tensor, offsets: Tensor, wrap: bool) -> Tensor:
    """Read each cell bilinearly at its own place plus its (x, y) offset, in cells. Beyond an edge, the edge repeats.

    This is `grid_sample` written as four gathers, because TensorRT's GridSample is known to give wrong output. Places
    are counted in integers, because a backend may lower any float to 16 bits, whose whole numbers end at 256 or 2048.
    """
    batch, channels, height, width = x.shape
    pictures, ys, xs, sides = (torch.arange(n, device=x.device).int() for n in (batch, height, width, 2))
    row_length, row_count = xs[-1] + 1, ys[-1] + 1  # as tensors, so that an export keeps them in int32
    cell_y, cell_x = (axis.flatten() for axis in torch.meshgrid(ys, xs, indexing="ij"))
    sides = sides[:, None, None]  # the neighbour before, and the one after

    offset_x, offset_y = offsets.flatten(2).unbind(1)
    step_x, step_y = offset_x.floor(), offset_y.floor()
    columns, rows = step_x.int() + (cell_x + sides), step_y.int() + (cell_y + sides)
    columns = columns.remainder(row_length) if wrap else _within(columns, xs)
    row_starts = (_within(rows, ys) + pictures[:, None] * row_count) * row_length
    corners = (row_starts[:, None] + columns).reshape(4, -1)

    tokens = x.permute(0, 2, 3, 1).reshape(-1, channels)
    a, b, c, d = (tokens.index_select(0, corner) for corner in corners.unbind())
    rightward, downward = (part.to(x.dtype).reshape(-1, 1) for part in (offset_x - step_x, offset_y - step_y))
    upper, lower = a + (b - a) * rightward, c + (d - c) * rightward
    return (upper + (lower - upper) * downward).reshape(batch, height, width, channels).permute(0, 3, 1, 2)


def _within(places: Tensor, valid: Tensor) -> Tensor:
    return places.maximum(valid[0]).minimum(valid[-1])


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
