"""A fisheye's image circle, found in its frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera.distortion import Array
from yolov14_core.picture import Image, Size

_SKETCH_SIDE = 320
_ABOVE_BLACK = 14
_BRIGHTEST_BLACK = 40
_TRIPLES = np.random.default_rng(0).random((200, 3))


@dataclass(frozen=True)
class Circle:
    """In pixels, with the centre of the top left one at (0, 0)."""

    x: float
    y: float
    radius: float

    def resembles(self, other: "Circle") -> bool:
        return math.hypot(self.x - other.x, self.y - other.y) + abs(self.radius - other.radius) < 0.025 * self.radius

    def confines(self, pixels: Image) -> bool:
        """Whether the frame is dark outside the circle, but for the like of a burnt-in clock. It reads a few pixels."""
        outside = self._lit(pixels, (1.025, 1.06, 1.15, 1.4))
        return int(outside.sum()) <= 0.08 * len(outside)

    def is_filled(self, pixels: Image) -> bool:
        """Whether the frame is lit along most of the circle's inside."""
        inside = self._lit(pixels, (0.97,))
        return int(inside.sum()) >= 0.6 * len(inside)

    def _lit(self, pixels: Image, rings: tuple[float, ...]) -> NDArray[np.bool_]:
        samples = pixels[_ring_indices(self, (pixels.shape[1], pixels.shape[0]), rings)]
        return _brightness(samples) > _thresholds(pixels)[0]


@lru_cache(maxsize=64)
def _ring_indices(circle: Circle, size: Size, rings: tuple[float, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    turns = np.linspace(0, 2 * np.pi, 96, endpoint=False) + 0.03
    x = np.rint(circle.x + circle.radius * np.outer(rings, np.cos(turns))).astype(np.intp)
    y = np.rint(circle.y + circle.radius * np.outer(rings, np.sin(turns))).astype(np.intp)
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    return y[inside], x[inside]


def _brightness(pixels: Image) -> NDArray[np.uint8]:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _thresholds(pixels: Image) -> tuple[float, float]:
    """Levels that tell the scene from its surround: one above the glow round a bright scene, one just above black."""
    height, width = pixels.shape[:2]
    lattice = _brightness(pixels[height // 32 :: height // 16 + 1, width // 32 :: width // 16 + 1])
    levels = np.sort(lattice, axis=None)
    black, scene = min(int(levels[len(levels) // 100]), _BRIGHTEST_BLACK), int(levels[len(levels) * 3 // 4])
    return black + max(0.3 * (scene - black), _ABOVE_BLACK), black + _ABOVE_BLACK


def follow_circle(pixels: Image, known: Sequence[Circle]) -> Circle | None:
    """This frame's circle. `known` are earlier frames', the newest first, and are kept while they fit."""
    if known and known[0].confines(pixels) and known[0].is_filled(pixels):
        return known[0]
    corners = pixels[2 :: max(pixels.shape[0] - 5, 1), 2 :: max(pixels.shape[1] - 5, 1)]
    found = None if np.count_nonzero(_brightness(corners) > _thresholds(pixels)[0]) > 2 else find_circle(pixels)
    if found:
        return next((circle for circle in known if circle.resembles(found)), found)
    return next((circle for circle in known if circle.confines(pixels)), None)


def find_circle(pixels: Image) -> Circle | None:
    """Fit a circle to the rim of the lit area. None if the frame shows none: it is full, dark or lit in patches."""
    step = max(1, round(max(pixels.shape[:2]) / _SKETCH_SIDE))
    sketch = _brightness(pixels[step // 2 :: step, step // 2 :: step])
    height, width = sketch.shape
    if min(height, width) < 16:
        return None
    smooth = cv2.medianBlur(sketch, 3)
    for threshold in _thresholds(pixels):
        lit = cv2.morphologyEx((smooth > threshold).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        rim = np.concatenate([np.empty((0, 2)), *(outline.reshape(-1, 2) for outline in outlines)])
        rim = rim[((rim > 0) & (rim < (width - 1, height - 1))).all(axis=1)]
        if len(rim) >= 30 and (fitted := _fit(rim[:: len(rim) // 600 + 1], width, height)):
            x, y, radius = fitted
            circle = Circle(x * step + step // 2, y * step + step // 2, (radius + 0.5) * step)
            if circle.confines(pixels):
                return circle
    return None


def _fit(rim: Array, width: int, height: int) -> tuple[float, float, float] | None:
    """RANSAC over x² + y² = ax + by + c, among circles that could be a lens's, then least squares."""
    terms, squares = np.column_stack([rim, np.ones(len(rim))]), (rim * rim).sum(axis=1)
    triples = (_TRIPLES * len(rim)).astype(int)
    triples = triples[np.abs(np.linalg.det(terms[triples])) > 1]
    guesses = np.linalg.solve(terms[triples], squares[triples, None])[..., 0]
    for _ in range(3):
        x, y = guesses[:, 0] / 2, guesses[:, 1] / 2
        radius = np.sqrt(guesses[:, 2] + x * x + y * y)
        central = (np.abs(x / width - 0.5) < 0.2) & (np.abs(y / height - 0.5) < 0.2)
        possible = central & (radius > 0.3 * min(width, height)) & (radius < math.hypot(width, height) / 2)
        on_rim = np.abs(squares - guesses @ terms.T) < 2 * 1.5 * radius[:, None]
        if not possible.any():
            return None
        best = int((on_rim.sum(axis=1) * possible).argmax())
        inliers, fitted = on_rim[best], (float(x[best]), float(y[best]), float(radius[best]))
        guesses = np.linalg.lstsq(terms[inliers], squares[inliers], rcond=None)[0][None]
    quadrants = np.bincount((rim[inliers] > fitted[:2]) @ [1, 2], minlength=4)
    return fitted if inliers.mean() > 0.25 and (quadrants > 0.05 * inliers.sum()).sum() >= 3 else None
