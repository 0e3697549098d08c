"""The network as it is run: camera bytes in, boxes and logits out."""

import copy

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import drop_identities
from yolov14_core.model.circular import set_wrap
from yolov14_core.model.conv import Conv
from yolov14_core.model.network import YOLOv14


class Deployed(nn.Module):
    """A frozen copy with all that is constant folded into its weights."""

    def __init__(self, network: YOLOv14, wrap: bool) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).float().eval()
        drop_identities(self.network)
        set_wrap(self.network, wrap)
        for module in list(self.network.modules()):
            if isinstance(module, Conv):
                module.fuse()
        self.requires_grad_(False).eval()
        first = self.network.down1.conv.weight
        first.copy_(first.flip(1) / 255)  # from RGB in 0 to 1, to BGR in 0 to 255

    def forward(self, image: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """Run on uint8 BGR, batch × height × width × 3."""
        pixels = image.to(torch.float32).permute(0, 3, 1, 2)
        boxes, logits = self.network(pixels, view).decoded()
        return boxes, logits
