"""Where objects stand on level ground.

An object is taken as an upright spheroid that rests on the ground, and its box as the one round that outline. Seen from
the side, this gives the middle of the box's lower end; from above, its centre; and the right point in between.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from yolov14_core.camera.distortion import Array, Valid
from yolov14_core.camera.gravity import Gravity, angles_of, level_axes
from yolov14_core.camera.lenses import Lens
from yolov14_core.camera.patches import Patches, dot, normalised
from yolov14_core.camera.rotations import quaternion_of
from yolov14_core.detections import Detections
from yolov14_core.locating.places import Places, outer
from yolov14_core.picture import Size
from yolov14_core.plans.warp import seam_period

_LEAST_DEPRESSION = math.sin(math.radians(0.25))
_PEOPLE = ("person", "pedestrian", "people", "human")
_SLIM, _STOUT = 4.0, 0.8
"""Height over width of a person and of anything else. They count only where the box cannot tell."""
_TRUST_IN_BUILD, _TRUST_IN_SLIM = 0.01, 0.1
"""People's build varies little. Without more trust in it, one seen steeply from above may be fitted as a flat disc."""
_TALLEST, _SHORTEST_LYING, _LYING_HEIGHT = 2.4, 1.3, 0.25
"""Metres, of people."""
_ATTITUDE_ERROR = math.radians(0.5)
_BOX_ERROR = 0.05
_HEIGHT_ERROR = 0.02
_EDGE_PIXELS, _EDGE_SHARE = 1.5, 0.01
"""How far short of the picture's edge the box of a cut object may stop: pixels, plus a share of its side."""
_LARGE = 0.12
"""Half a box's side, in radians, from which the lens bends it noticeably."""
_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None, None]
_COS, _SIN = np.cos(_TURN), np.sin(_TURN)


class _Fit(NamedTuple):
    """Squeezed along the vertical by its build, a spheroid is a ball, and the rays that graze it are a round cone."""

    builds: Array
    middles: Array
    half_angles: Array
    """The cones' axes, and the sines of their half angles."""
    feet: Array
    """The rays that graze the lower ends. Zero where the lens has none."""
    reaches: Array
    """From the boxes' centres to those ends, in pixels."""


def on_ground(found: Detections, lens: Lens, seen: Patches, down: Array, height: float) -> Places:
    """`down` is a unit vector."""
    boxes, usual = found.boxes.astype(np.float64), _builds(found.class_names)[found.class_ids]
    period = seam_period(lens, found.size) if found.size else None
    fit = _fit(boxes, seen, lens, down, usual)
    cut = _cut_off(boxes, found.size, period, normalised(fit.reaches) * (1 - (seen.rays @ down) ** 2)[:, None])
    if len(large := np.flatnonzero(np.maximum(*seen.halves.T) > _LARGE)):
        better = _refit(_Fit._make(column[large] for column in fit), boxes[large], lens, period, down, usual[large])
        for column, values in zip(fit, better, strict=True):
            column[large] = values

    descents = fit.middles @ down
    distances = height / fit.builds / np.maximum(descents + fit.half_angles, 1e-9)
    positions = distances[:, None] * (fit.middles - descents[:, None] * down) + height * down
    radii = distances * fit.half_angles
    half_heights = radii * fit.builds
    if len(giants := np.flatnonzero((half_heights > _TALLEST / 2) & (usual == _SLIM))):
        lying, places, half_lengths = _lying(seen, giants, down, height)
        positions[lying], radii[lying], half_heights[lying] = places, half_lengths, _LYING_HEIGHT / 2
    solids = np.empty((len(found), 10))
    solids[:, :3] = positions - half_heights[:, None] * down
    solids[:, 3:7] = _upright(tuple(down.tolist()))
    solids[:, 7], solids[:, 8], solids[:, 9] = 2 * radii, 2 * radii, 2 * half_heights
    known = seen.valid & (fit.feet @ down > _LEAST_DEPRESSION) & ~cut
    angle2 = _ATTITUDE_ERROR**2 + _BOX_ERROR**2 * dot(seen.halves, seen.halves) + dot(seen.scales, seen.scales)
    return Places(positions, _covariances(positions, down, height, angle2, radii), solids, known)


def _fit(boxes: Array, seen: Patches, lens: Lens, down: Array, usual: Array) -> _Fit:
    """Takes each outline for an ellipse in the picture. From above, a box cannot tell the build, so `usual` does."""
    sines = seen.rays @ down
    sines2 = sines * sines
    cosines2 = np.maximum(1 - sines2, 0)
    # Straight below the camera, any direction serves.
    downward = normalised(down - sines[:, None] * seen.rays + 1e-7 * seen.axes[1])
    sideways = _cross(downward, seen.rays)
    along, across = dot(seen.axes, downward), dot(seen.axes, sideways)
    tall, wide = _ellipse(seen.halves.T, along, across, sines2 + usual * usual * cosines2)
    centres = (boxes[:, :2] + boxes[:, 2:] - 1) / 2
    reaches, sides = (along * tall).T / seen.scales, (across * wide).T / seen.scales
    rays, valid = lens.unproject(np.stack([centres + reaches, centres - reaches, centres + sides]))

    length = rays[0] - rays[1]
    slimness2 = dot(length, length) / (4 * dot(rays[2], sideways) ** 2 + 1e-12)
    trust = np.where(usual == _SLIM, _TRUST_IN_SLIM, _TRUST_IN_BUILD) * sines2 * sines2
    builds2 = ((slimness2 - sines2) * cosines2 + trust * usual * usual) / (cosines2 * cosines2 + trust)
    builds = np.sqrt(builds2.clip(4e-4, 100))
    foot, head = normalised(_stretched(rays[:2], down, 1 / builds))
    half_angles = np.sqrt(dot(foot - head, foot - head)) / 2
    return _Fit(builds, normalised(foot + head), half_angles, rays[0] * valid[0, :, None], reaches)


def _refit(fit: _Fit, boxes: Array, lens: Lens, period: int | None, down: Array, usual: Array) -> _Fit:
    """A lens bends a large outline. So draw the fitted spheroid through it, and make up for how its box is off."""
    first = normalised(_cross(fit.middles, down[None] + 1e-6))
    rim = _COS * first + _SIN * _cross(fit.middles, first)
    cone = np.sqrt(1 - fit.half_angles**2)[:, None] * fit.middles + fit.half_angles[:, None] * rim
    pixels, valid = lens.project(_stretched(cone, down, fit.builds))
    if period:
        pixels[..., 0] -= period * np.rint((pixels[..., 0] - (boxes[:, 0] + boxes[:, 2]) / 2) / period)
    error = boxes - np.hstack([pixels.min(axis=0), pixels.max(axis=0)]) - 0.5
    sane = valid.all(axis=0) & (np.abs(error) < np.tile(boxes[:, 2:] - boxes[:, :2], 2) / 3).all(axis=1)
    boxes = np.where(sane[:, None], boxes + error, boxes)
    return _fit(boxes, Patches.of(boxes, lens), lens, down, usual)


def _lying(seen: Patches, giants: Array, down: Array, height: float) -> tuple[Array, Array, Array]:
    """Which of the people who are too tall to be standing lie on the ground, where, and half their lengths.

    Only from steeply above does lying make a box longer than standing does.
    """
    sines = seen.rays[giants] @ down
    ranges = height / np.maximum(sines, 1e-9)
    half_lengths = np.hypot(*seen.halves[giants].T) * ranges
    fits = (sines > math.sqrt(0.5)) & (half_lengths > _SHORTEST_LYING / 2)
    return giants[fits], (seen.rays[giants] * ranges[:, None])[fits], half_lengths[fits]


def _stretched(rays: Array, down: Array, factors: Array) -> Array:
    return np.asarray(rays + (rays @ down * (factors - 1))[..., None] * down)


@lru_cache(maxsize=8)
def _builds(class_names: tuple[str, ...]) -> Array:
    return np.array([_SLIM if name.casefold() in _PEOPLE else _STOUT for name in class_names])


def _cross(first: Array, second: Array) -> Array:
    """np.cross takes several times as long."""
    (a, b, c), (x, y, z) = first.T, second.T
    return np.stack([b * z - c * y, c * x - a * z, a * y - b * x], axis=1)


def _ellipse(halves: Array, along: Array, across: Array, slimness2: Array) -> tuple[Array, Array]:
    """Half the length and the width of the ellipse that fills a box, with its axes in these directions.

    At 45° every ellipse has a square box, so there the expected slimness decides.
    """
    (width2, height2), (ax, ay), (bx, by) = halves * halves, along * along, across * across
    determinant = ax * by - ay * bx
    guess = (width2 + height2) / (slimness2 * (ax + ay) + bx + by)
    trust = _TRUST_IN_BUILD * 4 * ax * ay / (ax + ay) ** 2 + 1e-9
    weight = determinant * determinant + trust
    tall2 = (determinant * (width2 * by - height2 * bx) + trust * guess * slimness2) / weight
    wide2 = (determinant * (height2 * ax - width2 * ay) + trust * guess) / weight
    return np.sqrt(np.maximum(tall2, guess / 1e4)), np.sqrt(np.maximum(wide2, guess / 100))


def _cut_off(boxes: Array, size: Size | None, period: int | None, downward: Array) -> Valid:
    """Whether the foot lies beyond the picture's edge. The box's end would put it too far away."""
    if size is None:
        return np.zeros(len(boxes), bool)
    margins = _EDGE_PIXELS + _EDGE_SHARE * (boxes[:, 2:] - boxes[:, :2])
    cut = (boxes[:, :2] < margins) & (downward < -0.3)
    cut |= (boxes[:, 2:] + margins > size) & (downward > 0.3)
    return np.asarray(cut[:, 1] if period else cut[:, 0] | cut[:, 1])


def _covariances(positions: Array, down: Array, height: float, angle2: Array, radius: Array) -> Array:
    """A small turn of the ray slides its end along the ground: the further and the flatter it is, the more."""
    own = outer(positions, positions)
    range2, mixed = dot(positions, positions), outer(positions, down) / height
    slide = np.eye(3) - mixed - mixed.transpose(0, 2, 1) + own / height**2
    shape = (radius * radius / 4 + 1e-4)[:, None, None] * np.eye(3)  # Nothing is truly a spheroid.
    return np.asarray((angle2 * range2)[:, None, None] * slide + _HEIGHT_ERROR**2 * own + shape)


@lru_cache(maxsize=16)
def _upright(down: Gravity) -> Array:
    """The quaternion of a level frame: x ahead, y left and z up."""
    right, below, ahead = level_axes(*angles_of(down))
    return quaternion_of(np.array([ahead, -right, -below]).T)
