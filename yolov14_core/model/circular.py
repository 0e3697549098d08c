"""CircularConv (Eq. 15), and the switch that the panoramic modules share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Wrappable(nn.Module):
    """A module that acts differently when the picture's left and right edges are the same meridian."""

    wrap = False


def set_wrap(network: nn.Module, wrap: bool) -> None:
    """Switch the panoramic modules on or off. They use the same weights either way."""
    for module in network.modules():
        if isinstance(module, Wrappable):
            module.wrap = wrap


class CircularConv(nn.Conv2d, Wrappable):
    """A convolution that keeps the map's size, padding with zeros or, sideways on a panorama, with the far edge."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = False
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.weight, self.bias)

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        margin = self.kernel_size[1] // 2
        if not (self.wrap and margin):
            return F.conv2d(x, weight, bias, self.stride, margin, groups=self.groups)
        laps = x.repeat(1, 1, 1, (margin - 1) // x.shape[3] + 1) if margin > 1 else x  # a map may be the narrower
        x = torch.cat([laps[..., -margin:], x, laps[..., :margin]], dim=-1)
        return F.conv2d(x, weight, bias, self.stride, (margin, 0), groups=self.groups)
