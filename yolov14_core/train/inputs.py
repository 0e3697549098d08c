"""A batch as the objective takes it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.train.data import Batch


class Inputs(NamedTuple):
    """The tensors of a `Batch`."""

    images: Tensor
    clean: Tensor
    boxes: Tensor
    classes: Tensor
    crowd: Tensor
    views: Tensor
    game: Tensor
    labelled: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, batch: Batch, rows: int) -> "Inputs":
        """With `rows` boxes for each picture, of which those that the batch lacks are padding."""
        more = rows - batch.classes.shape[1]
        return cls(*(getattr(batch, name) for name in cls._fields))._replace(
            boxes=F.pad(batch.boxes, (0, 0, 0, more)),
            classes=F.pad(batch.classes, (0, more), value=-1),
            crowd=F.pad(batch.crowd, (0, more)),
        )

    @property
    def real(self) -> Tensor:
        """Batch × boxes: the objects that are to be found."""
        return (self.classes >= 0) & ~self.crowd

    @property
    def straightened(self) -> Tensor:
        """For each picture, whether things lie elsewhere in `clean`."""
        return (self.offsets != 0).flatten(1).any(1) if self.offsets.numel() else torch.zeros_like(self.game)

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(*(part.to(device) for part in self))


def as_rgb(images: Tensor, dtype: torch.dtype) -> Tensor:
    """From batch × height × width × BGR bytes to what the network takes, with the channels last in memory."""
    return torch.stack(images.unbind(3)[::-1], dim=3).to(dtype).div_(255).permute(0, 3, 1, 2)
