"""DomainAdaptiveLayer (Eq. 6 and 7)."""

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition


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
        mean = x.mean((2, 3), keepdim=True)
        centred = (x - mean).float()  # its square would overflow FP16
        gain = self.gamma[:, None, None] / ((centred * centred).mean((2, 3), keepdim=True) + 1e-5).sqrt()
        p_game = self.gate(mean.flatten(1)).softmax(1)[:, 1:]
        blend = (p_game * self.strength)[:, :, None, None]
        # Eq. 7, arranged so that the map itself is only scaled and shifted.
        scale, shift = 1 + blend * (gain - 1), blend * (self.beta[:, None, None] - gain * mean)
        return x * scale.to(x.dtype) + shift.to(x.dtype)

    def is_identity(self) -> bool:
        return not self.strength.any()
