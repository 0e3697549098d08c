"""DomainAdaptiveLayer (Eq. 6 and 7)."""

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    mean = x.mean((2, 3), keepdim=True)
    centred = (x - mean).float()  # its square would overflow FP16
    return mean, (centred * centred).mean((2, 3), keepdim=True)


def _moments_to_train(x: Tensor) -> tuple[Tensor, Tensor]:
    """The same, with no FP32 copy of the map and with a gradient whose channels stay last in memory."""
    cells = x.permute(0, 2, 3, 1).flatten(1, 2)
    mean = cells.mean(1)
    centred = (cells - mean[:, None]) * (cells.shape[1] ** -0.5 / 16)  # small enough for FP16
    variance = (centred.transpose(1, 2) @ centred).diagonal(dim1=1, dim2=2).float() * 16**2
    return mean[:, :, None, None], variance[:, :, None, None]


class DomainAdaptiveLayer(Addition):
    """Blends features with their instance-normalised form, as far as the picture looks rendered.

    The blend has a learned strength for each channel, which starts at zero.
    """

    part = "domain adaptation"

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(16, channels // 16)
        self.gate = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, 2))
        self.gamma = nn.Parameter(torch.ones(channels))
        self.beta = nn.Parameter(torch.zeros(channels))
        self.strength = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        mean, variance = (_moments_to_train if self.training else _moments)(x)
        gain = self.gamma[:, None, None] / (variance + 1e-5).sqrt()
        p_game = self.gate(mean.flatten(1)).softmax(1)[:, 1:]
        blend = (p_game * self.strength)[:, :, None, None]
        # Eq. 7, arranged so that the map itself is only scaled and shifted.
        scale, shift = 1 + blend * (gain - 1), blend * (self.beta[:, None, None] - gain * mean)
        return x * scale.to(x.dtype) + shift.to(x.dtype)

    def is_identity(self) -> bool:
        return not self.strength.any()
