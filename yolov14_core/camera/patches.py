"""Boxes as patches of the unit sphere, where neither the lens nor a panorama's seam shows."""

from typing import NamedTuple

import numpy as np

from yolov14_core.camera.distortion import Array, Valid
from yolov14_core.camera.lenses import Lens

_STEPS = np.array([[[0.0, 0.0]], [[0.5, 0.0]], [[0.0, 0.5]]])
_TINY = 1e-12


class Patches(NamedTuple):
    """Parallel arrays, in the optical frame."""

    rays: Array
    """Through the boxes' centres."""
    halves: Array
    """Half the width and half the height, in radians."""
    axes: Array
    """2 × N × 3. A nearby ray's products with them are its angles from the centre, along the picture's x and y."""
    scales: Array
    """Radians for each pixel, along x and y."""
    valid: Valid

    @classmethod
    def of(cls, boxes: Array, lens: Lens) -> "Patches":
        low, high = boxes[:, :2].astype(np.float64), boxes[:, 2:].astype(np.float64)
        rays, valid = lens.unproject((low + high - 1) / 2 + _STEPS)
        steps = rays[1:] - rays[0]
        lengths = np.sqrt(dot(steps, steps)) + _TINY
        steps /= lengths[..., None]
        # Most lenses shear, so the picture's axes are not at right angles on the sphere.
        shear = dot(steps[0], steps[1])[:, None]
        axes = (steps - shear * steps[::-1]) / np.maximum(1 - shear * shear, _TINY)
        scales = 2 * lengths.T
        return cls(rays[0], np.maximum(high - low, 1) * scales / 2, axes, scales, valid[0])


def dot(first: Array, second: Array) -> Array:
    """Products of vectors along the last axis."""
    return np.asarray(np.einsum("...i,...i->...", first, second))


def normalised(vectors: Array) -> Array:
    return np.asarray(vectors / (np.sqrt(dot(vectors, vectors))[..., None] + _TINY))
