"""The paper's fisheye benchmark: a mild barrel distortion."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.picture import Image
from yolov14_core.render.outlines import ELLIPSE, RECTANGLE, Points, carry
from yolov14_core.render.rendered import Boxes, Range, Rendered, as_boxes, draw


@dataclass(frozen=True)
class Barrel:
    """With r from -1 to 1 along each axis, the output at r shows the input at r(1 + k‖r‖).

    The warp is not round unless the picture is square, so no lens describes it, and its camera is a plain one.
    """

    k: Range = 0.15

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered:
        k = draw(self.k, rng)
        height, width = image.shape[:2]
        half = np.array([width, height]) / 2

        def warp(points: Points) -> tuple[Points, NDArray[np.bool_]]:
            source = points / half - 1
            shrink = 2 / (1 + np.sqrt(1 + 4 * k * np.linalg.norm(source, axis=-1, keepdims=True)))
            return (source * shrink + 1) * half, np.ones(points.shape[:-1], bool)

        pixels, push = _grids(width, height)
        warped = cv2.remap(image, cv2.scaleAdd(push, k, pixels), None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        boxes = as_boxes(boxes)
        tight, visible = carry(boxes, warp, ELLIPSE)
        return Rendered(np.asarray(warped, np.uint8), tight, carry(boxes, warp, RECTANGLE)[0], visible, Camera())


@lru_cache(maxsize=8)
def _grids(width: int, height: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each pixel's own place, and how far from there it looks for each unit of k."""
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    across, down = x - (width - 1) / 2, y - (height - 1) / 2
    radius = np.sqrt((across * (2 / width)) ** 2 + (down * (2 / height)) ** 2)
    return np.dstack([x, y]), np.dstack([across * radius, down * radius])
