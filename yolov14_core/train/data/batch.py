"""What one step trains on."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from yolov14_core.picture import Image
from yolov14_core.train.data.marks import CLASS, CROWD, OBJECT, SHOWN
from yolov14_core.train.data.windows import Window
from yolov14_core.views import VIEWS

_NO_PIXELS = np.empty((0, 0, 3), np.uint8)
_MOST_DRAWN = 16
_OBJECT_COLOUR, _REGION_COLOUR, _TITLE_COLOUR = (0, 255, 0), (0, 0, 255), (0, 255, 255)


@dataclass(frozen=True, eq=False)
class Batch:
    """B windows of H × W pixels, with up to N labels each."""

    images: Tensor
    """uint8, B × H × W × 3, BGR."""
    clean: Tensor
    """What the teacher sees: the same before the game stylisation and, with `straighten`, before any lens."""
    boxes: Tensor
    """B × N × 4: x0, y0, x1, y1 in pixels. Across a seam, a box keeps its width and has its centre inside."""
    classes: Tensor
    """B × N, in the model's order. -1 is padding or, with `crowd`, a region in which no class counts."""
    crowd: Tensor
    """B × N: regions that need not be found, and are no background."""
    objects: Tensor
    """B × N: one number for each labelled object, in whatever view it appears."""
    views: Tensor
    """B indices into `VIEWS`."""
    game: Tensor
    """B: stylised, or from a set that comes from a game."""
    labelled: Tensor
    """B × classes: those that each window's set has labels for."""
    offsets: Tensor
    """B × H/8 × W/8 × 2: each window's `offsets`, which lead from `images` to `clean`. Empty without `straighten`."""
    wraps: bool
    """Whether the network must use its panoramic modules."""

    @classmethod
    def of(cls, windows: Iterable[Window], count: int) -> "Batch":
        """Each window's pixels are copied as it comes, while they are in the processor's cache."""
        images, clean, kept = None, None, []
        for index, window in enumerate(windows):
            images = _stack(images, count, index, window.image)
            if clean is None and window.clean is not window.image:
                clean = _stack(None, count, index, window.clean)
                clean.numpy()[:index] = images.numpy()[:index]
            elif clean is not None:
                _stack(clean, count, index, window.clean)
            kept.append(replace(window, image=_NO_PIXELS, clean=_NO_PIXELS))
        assert images is not None
        marks = np.zeros((count, max(1, *(len(window.marks) for window in kept)), SHOWN + 1))
        marks[..., CLASS] = marks[..., OBJECT] = -1
        for rows, window in zip(marks, kept, strict=True):
            rows[: len(window.marks)] = window.marks
        table = torch.from_numpy(marks)
        return cls(
            images=images,
            clean=images if clean is None else clean,
            boxes=table[..., :4].float(),
            classes=table[..., CLASS].long(),
            crowd=table[..., CROWD].bool(),
            objects=table[..., OBJECT].long(),
            views=torch.tensor([VIEWS.index(window.view) for window in kept]),
            game=torch.tensor([bool(window.game) for window in kept]),
            labelled=torch.from_numpy(np.stack([window.labelled for window in kept])),
            offsets=torch.from_numpy(np.array([each.offsets for each in kept if each.offsets is not None], np.float32)),
            wraps=any(window.wraps for window in kept),
        )

    def pin_memory(self) -> "Batch":
        """For PyTorch's loader. `clean` is often the same tensor as `images`."""
        pinned: dict[int, Any] = {
            id(value): value.pin_memory() for value in {*vars(self).values()} if isinstance(value, Tensor)
        }
        return replace(self, **{name: pinned.get(id(value), value) for name, value in vars(self).items()})


def _stack(stack: Tensor | None, count: int, index: int, pixels: Image) -> Tensor:
    """A worker writes straight into the memory that it shares with the trainer."""
    shape = (count, *pixels.shape)
    if stack is None and get_worker_info():
        stack = torch.empty(0, dtype=torch.uint8).set_(torch.UntypedStorage._new_shared(math.prod(shape))).view(shape)
    elif stack is None:
        stack = torch.from_numpy(np.empty(shape, np.uint8))
    stack.numpy()[index] = pixels
    return stack


def draw_batch(batch: Batch, names: Sequence[str]) -> Image:
    """The first windows side by side, with objects in green and ignored regions in red."""
    count, (height, width) = min(len(batch.images), _MOST_DRAWN), batch.images.shape[1:3]
    columns = min(count, max(1, round(math.sqrt(count * height / width))))
    sheet = np.full((math.ceil(count / columns) * (height + 4), columns * (width + 4), 3), 255, np.uint8)
    for index in range(count):
        pixels = batch.images[index].cpu().numpy().copy()
        rows = zip(*(column[index].tolist() for column in (batch.boxes, batch.classes, batch.crowd)), strict=True)
        for box, class_id, crowd in (row for row in rows if row[1] >= 0 or row[2]):
            for lap in (-width, 0, width):
                x0, y0, x1, y1 = round(box[0] + lap), round(box[1]), round(box[2] + lap), round(box[3])
                if x1 > 0 and x0 < width:
                    cv2.rectangle(pixels, (x0, y0), (x1 - 1, y1 - 1), _REGION_COLOUR if crowd else _OBJECT_COLOUR)
                    _write(pixels, "" if crowd else names[class_id], x0, y0 + 10, _OBJECT_COLOUR)
        title = VIEWS[int(batch.views[index])] + (", game" if batch.game[index] else "")
        _write(pixels, title, 2, height - 5, _TITLE_COLOUR)
        top, left = index // columns * (height + 4) + 2, index % columns * (width + 4) + 2
        sheet[top : top + height, left : left + width] = pixels
    return sheet


def _write(pixels: Image, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    cv2.putText(pixels, text, (x + 1, y), cv2.FONT_HERSHEY_SIMPLEX, 0.4, colour, 1, cv2.LINE_AA)
