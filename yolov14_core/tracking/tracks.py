"""One camera's tracks as parallel arrays, with a Kalman filter for each one's ray.

Variances are in units of the object's own size, so one tuning serves near and far objects, and any lens.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.patches import Patches, dot, normalised

_BOX_NOISE = 0.06
"""Of a sure box's centre."""
_FIRST_SPEED = 3.0
"""Sizes a second, before any motion is seen."""
_AGILITY = 0.15
"""The change of speed in one second. Speeds above a walk add their excess to it."""
_WALK = 1.0
_SHAKE = 0.05
"""The jumps that no speed explains, over one second."""
_RESIZING = 0.06
"""Seconds in which a track takes on the size of its boxes."""
_WIDEST_DOUBT = 1.0
_OTHER_CLASS_IOU = 0.6


@dataclass
class Tracks:
    rays: Array
    speeds: Array
    """Of the rays, at right angles to them."""
    halves: Array
    """Half the width and half the height, in radians."""
    variances: Array
    """Of the ray, of ray and speed together, and of the speed."""
    class_ids: NDArray[np.int64]
    unseen: Array
    """Seconds since the last box."""
    evidence: Array
    """The sum of the boxes' scores."""
    ids: NDArray[np.int64]
    """Zero until a track is confirmed."""

    @classmethod
    def start(cls, rays: Array, halves: Array, class_ids: NDArray[np.int64]) -> "Tracks":
        count = len(rays)
        variances = np.tile([_BOX_NOISE**2, 0, _FIRST_SPEED**2], (count, 1))
        return cls(
            rays, 0 * rays, halves, variances, class_ids, np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
        )

    @classmethod
    def none(cls) -> "Tracks":
        return cls.start(np.empty((0, 3)), np.empty((0, 2)), np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, rows: NDArray[Any]) -> "Tracks":
        return Tracks(*(column[rows] for column in vars(self).values()))

    def joined(self, others: "Tracks") -> "Tracks":
        return Tracks(*map(np.concatenate, zip(vars(self).values(), vars(others).values(), strict=True)))

    def turn(self, rotation: Array) -> None:
        """Follow the camera. `rotation` takes rays from its earlier frame to its present one."""
        self.rays, self.speeds = self.rays @ rotation.T, self.speeds @ rotation.T

    def predict(self, seconds: float) -> None:
        self.rays = normalised(self.rays + seconds * self.speeds)
        self.speeds -= dot(self.speeds, self.rays)[:, None] * self.rays
        onward = np.array([[1, 0, 0], [2 * seconds, 1, 0], [seconds**2, seconds, 1]])
        pace = np.sqrt(dot(self.speeds, self.speeds)) / self._sizes
        agility = _AGILITY**2 + np.maximum(pace - _WALK, 0) ** 2
        drift = agility[:, None] * (seconds**3 / 3, seconds**2 / 2, seconds)
        drift[:, 0] += _SHAKE**2 * seconds
        self.variances = self.variances @ onward + drift
        self.unseen += seconds

    def likeness(self, seen: Patches, class_ids: NDArray[np.int64]) -> Array:
        """Tracks × boxes: IoU, with both grown by the doubt about where the track is, times their fit in height."""
        doubts = self._sizes * np.minimum(np.sqrt(self.variances[:, 0]), _WIDEST_DOUBT)
        # Most pairs are far apart, and one product finds the others.
        reaches = np.minimum(self.halves.sum(axis=1) + 3 * doubts + seen.halves.sum(axis=1).max(), np.pi / 2)
        rows, columns = np.nonzero(self.rays @ seen.rays.T > np.cos(reaches)[:, None])
        ours, theirs, doubts = self.halves.T.take(rows, 1), seen.halves.T.take(columns, 1), doubts[rows]
        apart = np.abs(dot(seen.axes.take(columns, 1), self.rays.take(rows, 0)))
        smaller = np.minimum(ours, theirs)
        # Objects that pass each other are told apart by their heights, which follow their distances.
        fit = smaller[1] / np.maximum(ours[1], theirs[1])
        ours, theirs = ours + doubts, theirs + doubts
        sides = np.maximum(np.minimum((ours + theirs - apart) / 2, smaller + doubts), 0)
        shared = sides[0] * sides[1]
        pairs = fit * shared / (ours[0] * ours[1] + theirs[0] * theirs[1] - shared)
        # A car may be called a truck for a frame. Then its box must fit well, and a box of its own class goes first.
        same_class = self.class_ids[rows] == class_ids[columns]
        likeness = np.zeros((len(self), len(class_ids)))
        likeness[rows, columns] = np.where(same_class, pairs, pairs * (pairs > _OTHER_CLASS_IOU) / 2)
        return likeness

    def correct(self, rows: NDArray[np.intp], rays: Array, halves: Array, scores: Array) -> None:
        """Take in one box for each of these tracks. One that is weak or of another size may show only a part."""
        ray, both, speed = self.variances[rows].T
        misfit, surprise = halves - self.halves[rows], rays - self.rays[rows]
        total = ray + (_BOX_NOISE / np.maximum(scores, 0.1)) ** 2 + dot(misfit, misfit) / self._sizes[rows] ** 2
        gain, speed_gain = ray / total, both / total
        self.rays[rows] = normalised(self.rays[rows] + gain[:, None] * surprise)
        self.speeds[rows] += speed_gain[:, None] * surprise
        self.variances[rows] = np.stack([ray - gain * ray, both - gain * both, speed - speed_gain * both], axis=1)
        self.halves[rows] -= np.expm1(-self.unseen[rows] * scores / _RESIZING)[:, None] * misfit
        self.unseen[rows] = 0

    @property
    def _sizes(self) -> Array:
        return np.asarray(2 * np.sqrt(self.halves[:, 0] * self.halves[:, 1]))
