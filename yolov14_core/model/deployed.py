"""The network as it is run: camera bytes in, boxes and logits out."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import drop_identities
from yolov14_core.model.circular import set_wrap
from yolov14_core.model.conv import Conv
from yolov14_core.model.network import YOLOv14

M = TypeVar("M", bound=nn.Module)


def fix(network: YOLOv14) -> YOLOv14:
    """Make a network one that only infers, in place: no identities, no normalisation layers and no gradients."""
    drop_identities(network.eval())
    for module in list(network.modules()):
        if isinstance(module, Conv):
            module.fuse()
    return network.requires_grad_(False)


def convolving_in(network: M, dtype: torch.dtype) -> M:
    """Convert the convolutions' weights once, in place, which autocast would do at every call."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


class Deployed(nn.Module):
    """A frozen copy with all that is constant folded into its weights."""

    def __init__(self, network: YOLOv14, wrap: bool) -> None:
        super().__init__()
        self.network = fix(copy.deepcopy(network).float())
        set_wrap(self.network, wrap)
        self.eval()
        first = self.network.down1.conv.weight
        first.copy_(first.flip(1) / 255)  # from RGB in 0 to 1, to BGR in 0 to 255

    def forward(self, image: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """Run on uint8 BGR, batch × height × width × 3."""
        pixels = image.to(torch.float32).permute(0, 3, 1, 2)
        boxes, logits = self.network(pixels, view).decoded()
        return boxes, logits
