"""Frames for benchmarks, made of real pictures."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from yolov14_core import Camera
from yolov14_core.picture import Image, Size
from yolov14_core.render import Renderer
from yolov14_core.sources.files import FilePicture, list_pictures

HD, FULL_HD = (1280, 720), (1920, 1080)
HD_CANVAS = (640, 384)
DISTINCT = 12


def sparse(folder: Path, size: Size, count: int = DISTINCT) -> list[Image]:
    """The folder's first pictures, each filling a frame."""
    return [_filling(path, size) for path in list_pictures(folder)[:count]]


def crowded(folder: Path, size: Size, across: int = 4) -> list[Image]:
    """A grid of pictures in each frame."""
    tiles = sparse(folder, (size[0] // across, size[1] // across), DISTINCT * across**2)
    grids = np.resize(np.stack(tiles), (DISTINCT, across, across, *tiles[0].shape))
    return [np.vstack([np.hstack(row) for row in grid]) for grid in grids]


def rendered(folder: Path, renderer: Renderer) -> tuple[Sequence[Image], Camera]:
    """The pictures as another kind of camera sees them."""
    rng = np.random.default_rng(0)
    views = [renderer(picture, np.empty((0, 4)), rng) for picture in sparse(folder, (640, 480))]
    return [view.image for view in views], views[0].camera


def _filling(path: Path, size: Size) -> Image:
    pixels = FilePicture(path).bgr()
    height, width = pixels.shape[:2]
    scale = min(width / size[0], height / size[1])
    left, top = (int((side - scale * wanted) / 2) for side, wanted in zip((width, height), size, strict=True))
    return cv2.resize(pixels[top : height - top, left : width - left], size, interpolation=cv2.INTER_CUBIC)
