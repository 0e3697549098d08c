"""The scene analyser of AdaptiveAugmentPolicy (Eq. 12).

The paper does not give W, so it is fitted at the start of a run, on views rendered from the run's own pictures.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image, resize
from yolov14_core.render import Aerial, Fisheye, Game, Panorama, Renderer

_RENDERERS: dict[str, Renderer | None] = {
    "game": Game(),
    "fisheye": Fisheye(size=(256, 256), off_axis=(0, 50), picture_fov=(70, 140)),
    "aerial": Aerial(size=(256, 144), span=(0.25, 0.6)),
    "panorama": Panorama(width=256, place="anywhere", picture_fov=(90, 140)),
    "standard": None,
}
SCENES = tuple(_RENDERERS)
_THUMBNAIL = (128, 128)
_RIDGE, _ROUNDS = 1e-3, 20
_HELD_BACK = 3
"""Every third picture tests W, and the others fit it."""


def scene_features(pixels: Image) -> NDArray[np.float64]:
    """Canny edge density, mean saturation, the variance of brightness, and 1 for a bias."""
    small = resize(pixels, _THUMBNAIL)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    edges = cv2.countNonZero(cv2.Canny(grey, 100, 200)) / grey.size
    saturation = cv2.mean(cv2.cvtColor(small, cv2.COLOR_BGR2HSV))[1] / 255
    return np.array([4 * edges, 2 * saturation, (cv2.meanStdDev(grey)[1].item() / 64) ** 2, 1])


@dataclass(frozen=True, eq=False)
class SceneAnalyser:
    weights: NDArray[np.float64]
    """W: features × `SCENES`."""
    confusion: NDArray[np.int64]
    """Of held-back pictures: the rendered scene down, and the chosen one across."""

    @classmethod
    def fit(cls, pictures: Iterable[Image], rng: np.random.Generator) -> "SceneAnalyser":
        def features_of(pixels: Image, renderer: Renderer | None) -> NDArray[np.float64]:
            return scene_features(renderer(pixels, np.empty((0, 4)), rng).image if renderer else pixels)

        features = np.array([[features_of(pixels, each) for each in _RENDERERS.values()] for pixels in pictures])
        held_back = np.arange(len(features)) % _HELD_BACK == _HELD_BACK - 1
        weights = _softmax_regression(features[~held_back])
        chosen = (features[held_back] @ weights).argmax(axis=2)
        return cls(weights, np.eye(len(SCENES), dtype=np.int64)[chosen].sum(axis=0))

    def scene(self, pixels: Image) -> str:
        return SCENES[int((scene_features(pixels) @ self.weights).argmax())]

    def describe(self) -> str:
        right, tested = int(np.trace(self.confusion)), int(self.confusion.sum())
        rows = [("", *SCENES), *((scene, *row) for scene, row in zip(SCENES, self.confusion.tolist(), strict=True))]
        table = "\n".join("".join(f"{cell:>9}" for cell in row) for row in rows)
        return f"The scene analyser is right on {right} of {tested} held-back views (true scene down):\n{table}"


def _softmax_regression(features: NDArray[np.float64]) -> NDArray[np.float64]:
    """Newton's method, on pictures × scenes × features."""
    x = features.reshape(-1, features.shape[2])
    truth = np.tile(np.eye(len(SCENES)), (len(features), 1))
    weights = np.zeros((x.shape[1], len(SCENES)))
    for _ in range(_ROUNDS):
        logits = x @ weights
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        slope = x.T @ (odds - truth) / len(x) + _RIDGE * weights
        spread = odds[:, :, None] * (np.eye(len(SCENES)) - odds[:, None, :])
        curvature = np.einsum("nf,ng,nst->fsgt", x, x, spread).reshape(weights.size, -1) / len(x)
        step = np.linalg.solve(curvature + _RIDGE * np.eye(weights.size), slope.ravel())
        weights -= 0.7 * step.reshape(weights.shape)
    return weights
