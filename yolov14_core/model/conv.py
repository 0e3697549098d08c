"""The unit that nearly every layer is made of."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from yolov14_core.model.circular import CircularConv


class Conv(nn.Module):
    """Convolution, batch normalisation and, unless `linear`, SiLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, linear: bool = False
    ) -> None:
        super().__init__()
        self.conv = CircularConv(inputs, outputs, kernel, stride, groups)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.linear = linear

    def forward(self, x: Tensor) -> Tensor:
        frozen_statistics = self.training and not self.norm.training
        x = self.conv.convolve(x, *self._folded()) if frozen_statistics else self.norm(self.conv(x))
        return x if self.linear else F.silu(x)

    def _folded(self) -> tuple[Tensor, Tensor]:
        """The same function and gradients, for a pass over the weights instead of several over the map."""
        norm: Any = self.norm
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale

    def fuse(self) -> None:
        """Fold the normalisation into the convolution, for inference."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()
