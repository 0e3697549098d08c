"""Each demo camera's frame above the canvas that the network sees. It needs no weights.

The README's picture: python -m yolov14_core.demo.comparison docs/before_after.jpg
"""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from yolov14_core.demo.scenes import Scene, scenes
from yolov14_core.demo.show import save
from yolov14_core.picture import ArrayPicture, Image
from yolov14_core.plans import Planner
from yolov14_core.plans.plan import Rendering

_CELL = (460, 300)
_PAPER = (255, 255, 255)


def comparison(shown: Sequence[Scene], renderings: Iterable[Rendering]) -> Image:
    columns = []
    for scene, rendering in zip(shown, renderings, strict=True):
        before = _cell(scene.image, f"{scene.name.capitalize()}: the camera's frame")
        columns.append(np.vstack([before, _cell(_stacked(rendering.canvases), "What the network sees")]))
    return np.hstack(columns)


def _stacked(canvases: Sequence[Image]) -> Image:
    width = max(canvas.shape[1] for canvas in canvases)
    return np.vstack([_centred(canvas, width, canvas.shape[0] + 8) for canvas in canvases])


def _cell(image: Image, caption: str) -> Image:
    scale = min((_CELL[0] - 12) / image.shape[1], (_CELL[1] - 8) / image.shape[0])
    small = np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    band = np.full((28, _CELL[0], 3), _PAPER, np.uint8)
    left = (_CELL[0] - cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)[0][0]) // 2
    cv2.putText(band, caption, (left, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (30, 30, 30), 1, cv2.LINE_AA)
    return np.vstack([band, _centred(small, *_CELL)])


def _centred(image: Image, width: int, height: int) -> Image:
    sheet = np.full((height, width, 3), _PAPER, np.uint8)
    top, left = (height - image.shape[0]) // 2, (width - image.shape[1]) // 2
    sheet[top : top + image.shape[0], left : left + image.shape[1]] = image
    return sheet


def _rendered(scene: Scene) -> Rendering:
    picture = ArrayPicture(scene.image)
    return Planner().plan(scene.camera, picture).render(picture, scene.gravity)


if __name__ == "__main__":
    shown = scenes()
    save(comparison(shown, map(_rendered, shown)), Path(sys.argv[1]))
