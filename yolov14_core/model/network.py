"""YOLOv14: the YOLO12 trunk and head, with the paper's modules in their places."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolov14_core.model.blocks import C3k2, DeformableA2C2f
from yolov14_core.model.conv import Conv
from yolov14_core.model.domain import DomainAdaptiveLayer
from yolov14_core.model.head import Head, decode_boxes
from yolov14_core.model.router import DynamicScaleRouter
from yolov14_core.model.view import ViewEmbedding


@dataclass(frozen=True)
class Scale:
    widths: tuple[int, int, int, int, int]
    """Channels at strides 2 to 32."""
    repeats: int
    nested: bool = False
    large: bool = False


SCALES = {
    "n": Scale((16, 32, 64, 128, 256), 1),
    "s": Scale((32, 64, 128, 256, 512), 1),
    "m": Scale((64, 128, 256, 512, 512), 1, nested=True),
    "l": Scale((64, 128, 256, 512, 512), 2, nested=True, large=True),
    "x": Scale((96, 192, 384, 768, 768), 2, nested=True, large=True),
}


class Output(NamedTuple):
    """One tensor for each of the three scales. The logits are batch × cells × classes, and the rest are maps."""

    sides: list[Tensor]
    logits: list[Tensor]
    pyramid: list[Tensor]
    trunk: list[Tensor]
    """What the backbone gives the neck."""
    unadapted: list[Tensor]
    """What enters `domain2` and `domain4`, and so their gates."""
    shifts: Tensor | None
    """The router's log 3w, batch × 3."""

    def decoded(self) -> tuple[Tensor, Tensor]:
        """Boxes and class logits, batch × cells × 4 and batch × cells × classes."""
        return decode_boxes(self.sides), torch.cat(self.logits, dim=1).float()


def _grow_and_join(coarse: Tensor, fine: Tensor) -> Tensor:
    return torch.cat([F.interpolate(coarse, scale_factor=2.0), fine], dim=1)


class YOLOv14(nn.Module):
    """The detector network. Digits in a layer's name give its stride, as a power of two."""

    def __init__(self, scale: str, classes: int, class_width: int | None = None) -> None:
        super().__init__()
        self.scale = scale
        size = SCALES[scale]
        c1, c2, c3, c4, c5 = size.widths

        self.down1 = Conv(3, c1, 3, 2)
        self.down2 = Conv(c1, c2, 3, 2)
        self.domain2: DomainAdaptiveLayer | None = DomainAdaptiveLayer(c2)
        self.stage2 = C3k2(c2, c3, size.repeats, 0.25, size.nested)
        self.down3 = Conv(c3, c3, 3, 2)
        self.view: ViewEmbedding | None = ViewEmbedding(c3)
        self.stage3 = C3k2(c3, c4, size.repeats, 0.25, size.nested)
        self.down4 = Conv(c4, c4, 3, 2)
        self.stage4 = DeformableA2C2f(c4, c4, 2 * size.repeats, areas=4, large=size.large)
        self.domain4: DomainAdaptiveLayer | None = DomainAdaptiveLayer(c4)
        self.down5 = Conv(c4, c5, 3, 2)
        self.stage5 = DeformableA2C2f(c5, c5, 2 * size.repeats, areas=1, large=size.large)

        self.merge4 = DeformableA2C2f(c5 + c4, c4, size.repeats)
        self.out3 = DeformableA2C2f(c4 + c4, c3, size.repeats)
        self.shrink4 = Conv(c3, c3, 3, 2)
        self.out4 = DeformableA2C2f(c3 + c4, c4, size.repeats)
        self.shrink5 = Conv(c4, c4, 3, 2)
        self.out5 = C3k2(c4 + c5, c5, size.repeats, 0.5, nested=True)

        self.router: DynamicScaleRouter | None = DynamicScaleRouter((c3, c4, c5))
        self.head = Head((c3, c4, c5), classes, class_width)

    def forward(self, images: Tensor, views: Tensor) -> Output:
        """Run on RGB in 0 to 1, whose sides are multiples of 32, with each picture's index in `VIEWS`."""
        early = self.backbone(images, views)
        b3, b4, b5 = early.trunk
        merged = self.merge4(_grow_and_join(b5, b4))
        p3 = self.out3(_grow_and_join(merged, b3))
        p4 = self.out4(torch.cat([self.shrink4(p3), merged], dim=1))
        p5 = self.out5(torch.cat([self.shrink5(p4), b5], dim=1))

        pyramid = [p3, p4, p5]
        sides, logits = self.head(pyramid)
        shifts = self.router(pyramid) if self.router else None
        if shifts is not None:
            logits = [level + shifts[:, index, None, None] for index, level in enumerate(logits)]
        return early._replace(sides=sides, logits=logits, pyramid=pyramid, shifts=shifts)

    def backbone(self, images: Tensor, views: Tensor) -> Output:
        """The first part of `forward`. What the neck and the head would give is empty."""
        x2 = self.down2(self.down1(images))
        x = self.down3(self.stage2(self.domain2(x2) if self.domain2 else x2))
        b3 = self.stage3(self.view(x, views) if self.view else x)
        x4 = self.stage4(self.down4(b3))
        b4 = self.domain4(x4) if self.domain4 else x4
        return Output([], [], [], [b3, b4, self.stage5(self.down5(b4))], [x2, x4], None)
