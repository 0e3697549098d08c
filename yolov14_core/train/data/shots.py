"""One picture as a camera's plan would show it, of which only the part that a window takes is ever drawn."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from yolov14_core.picture import Image, Size
from yolov14_core.train.data.colour import Tint, tinted
from yolov14_core.train.data.marks import Marks, moved


class Shot(Protocol):
    @property
    def size(self) -> Size: ...

    @property
    def marks(self) -> Marks: ...

    @property
    def closed(self) -> bool:
        """Whether its left and right edges join."""
        ...

    def paint(self, target: Image, left: int, top: int, tint: Tint) -> None:
        """Fill `target` from this corner on."""
        ...


@dataclass(frozen=True, eq=False)
class FlatShot:
    """Pixels that need only a resize."""

    pixels: Image
    size: Size
    marks: Marks
    closed: bool = False

    @classmethod
    def scaled(cls, pixels: Image, marks: Marks, scale: float, closed: bool = False) -> "FlatShot":
        height, width = pixels.shape[:2]
        size = max(1, round(width * scale)), max(1, round(height * scale))
        return cls(pixels, size, moved(marks, across=size[0] / width, down=size[1] / height), closed)

    def paint(self, target: Image, left: int, top: int, tint: Tint) -> None:
        self._resample(target, left, top)
        if tint is not None:
            target[:] = tinted(target, tint)

    def _resample(self, target: Image, left: int, top: int) -> None:
        height, width = target.shape[:2]
        across, down = self.pixels.shape[1] / self.size[0], self.pixels.shape[0] / self.size[1]
        if across == down == 1 and left + width <= self.pixels.shape[1]:
            target[:] = self.pixels[top : top + height, left : left + width]
            return
        to_source = [[across, 0, (left + 0.5) * across - 0.5], [0, down, (top + 0.5) * down - 0.5]]
        border = cv2.BORDER_WRAP if self.closed else cv2.BORDER_REPLICATE
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(self.pixels, np.array(to_source), (width, height), target, flags, border)
