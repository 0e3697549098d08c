"""A recording of one fixed ceiling fisheye, rendered from labelled pictures, with its true labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from yolov14_core.evaluate.labelled import Labels, Sample
from yolov14_core.evaluate.suites import carry_labels
from yolov14_core.picture import Image
from yolov14_core.render import Fisheye

CAMERA = {"lens": "equidistant", "fov": 190, "mount": "down", "fps": 2}
_PLACES = 5
_STAY = 5
"""Frames for which a picture keeps a place."""
_TURN = 4.3
"""Degrees round the room from one frame to the next."""
_NOISE = 2.0
_COLUMNS = ("boxes", "class_ids", "crowd", "areas")


@dataclass(frozen=True)
class Room:
    """Five upright pictures at a time circle the room, each drifting nearer or further, and then make way for others.

    They are drawn from a cast. A cast of 0 has no picture twice.
    """

    pictures: Sequence[Sample]
    cast: int
    frames: int
    seed: int = 0

    def __iter__(self) -> Iterator[tuple[Image, Labels]]:
        rng = np.random.default_rng(self.seed)
        order = rng.permutation(len(self.pictures)).tolist()
        empty = Fisheye()(np.full((8, 8, 3), 114, np.uint8), np.empty((0, 4)), rng).image
        visits: dict[int, tuple[Sample, Image, np.ndarray]] = {}
        for number in range(self.frames):
            frame, labels = empty.copy(), []
            for place in range(_PLACES):
                age = (number + place) % _STAY
                if not age or place not in visits:
                    sample = self.pictures[order[rng.integers(self.cast)] if self.cast else order.pop()]
                    visits[place] = sample, sample.frame.picture.bgr(), rng.uniform((55, 48), (72, 56), (2, 2))
                sample, pixels, (first, last) = visits[place]
                off_axis, span = (first + (last - first) * age / (_STAY - 1)).tolist()
                around = 360 * place / _PLACES + _TURN * number
                renderer = Fisheye(mount="down", off_axis=off_axis, around=around, picture_fov=span)
                rendered = renderer(pixels, sample.labels.boxes, rng)
                cv2.copyTo(rendered.image, cv2.compare(rendered.image, empty, cv2.CMP_NE), frame)
                labels.append(carry_labels(sample.labels, rendered))
            light = 1 + 0.15 * np.sin(number / 17)
            noisy = frame * np.float32(light) + _NOISE * rng.standard_normal((*frame.shape[:2], 1), np.float32)
            joined = {name: np.concatenate([getattr(each, name) for each in labels]) for name in _COLUMNS}
            yield noisy.clip(0, 255).astype(np.uint8), Labels(**joined)
