"""Which tiles cover what a wide lens sees: a band along the horizon, and a cap on each pole that the band leaves."""

import math
from dataclasses import dataclass

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity, angles_of, level_axes
from yolov14_core.picture import Size
from yolov14_core.plans.canvas import LARGEST_CANVAS, STRIDE, nearest_side
from yolov14_core.plans.tiles import Band, Disc, Layout, Patch, Tile

_BAND_LIMIT, _ROUND_BAND_LIMIT, _FACED_BAND_LIMIT = np.radians([61, 60, 68]).tolist()
_NOT_WORTH_A_CAP = math.radians(8)
_CAP_OVERLAP = math.radians(11)
_SMALLEST_CAP = math.radians(54)
_PAST_THE_POLE = math.radians(10)
_SIDE_OVERLAP = math.radians(24)
_SLIVER = math.radians(2)
"""A lens's rim may run this far past the band's sides before a cap grows to take it in."""
_NEAR_HORIZON = math.radians(28)
_NEARLY_ROUND = math.radians(290)
_NARROW_LENS = math.radians(70)
_HORIZON_BULGE = 0.07
_SQUEEZE, _STRETCH = 0.85, 1.2
"""How far a band's vertical scale may differ from its horizontal one, to fill its canvas."""


@dataclass(frozen=True)
class Coverage:
    """What must be on the canvases, for one direction of gravity."""

    band: Patch | None
    caps: list[Patch]
    capped: tuple[bool, bool] = (False, False)
    """Whether a cap lies above the band, and below it."""
    facing: float = 0.0
    """From 0 for a level camera to 1 for one that looks straight at a pole."""

    @property
    def is_round(self) -> bool:
        return self.band is not None and self.band.width >= 2 * math.pi


def cover(rays: Array, gravity: Gravity, right: Array, slack: float = 0.0, caps: bool = True) -> Coverage:
    """Cover the rays that a camera sees, and `slack` radians more. A cap on a pole has `right` to its right."""
    level = level_axes(*angles_of(gravity))
    x, y, z = (rays @ level.T).T
    longitude, latitude = np.arctan2(x, z), np.arcsin(y.clip(-1, 1))
    seen = [max(float(-latitude.min()) + slack, -1.2), max(float(latitude.max()) + slack, -1.2)]  # Upwards, downwards.
    if rays[:, 2].min() > math.cos(_NARROW_LENS) and max(seen) > _FACED_BAND_LIMIT + _NOT_WORTH_A_CAP:
        return Coverage(None, [_cap(rays, level[1], right)])

    near = np.abs(latitude) < max(_NEAR_HORIZON, float(np.abs(latitude).min()) + 0.2)
    west, east = float(longitude[near].min()) - slack, float(longitude[near].max()) + slack
    if not caps or east - west > _NEARLY_ROUND:
        west, east = float(longitude.min()) - slack, float(longitude.max()) + slack
    if is_round := east - west > _NEARLY_ROUND:
        west, east = -math.pi, math.pi
    patches, capped = [], []
    for side, sign in enumerate((-1, 1)):
        limit = _ROUND_BAND_LIMIT if is_round else _BAND_LIMIT
        limit += (_FACED_BAND_LIMIT - limit) * min(max(1.5 * sign * gravity[2], 0), 1)
        capped.append(caps and seen[side] > limit + _NOT_WORTH_A_CAP)
        seen[side] = limit if capped[side] else min(seen[side], math.pi / 2)
        if capped[side]:
            behind = ((longitude < west - _SLIVER) | (longitude > east + _SLIVER)) & (sign * latitude > 0)
            left_over = rays[(sign * latitude > min(limit - _CAP_OVERLAP, _SMALLEST_CAP)) | behind]
            if is_round and sign * gravity[2] < 0.5:
                patches += _halves(left_over, level)
            else:
                patches.append(_cap(left_over, level[1], right))
        else:
            half = longitude[sign * latitude >= 0]
            west, east = float(half.min(initial=west)), float(half.max(initial=east))
    band = Patch(
        level, ((west + east) / 2, (seen[1] - seen[0]) / 2), max(east - west, 0.01), max(seen[0] + seen[1], 0.01)
    )
    return Coverage(band, patches, (capped[0], capped[1]), abs(gravity[2]))


def _halves(rays: Array, level: Array) -> list[Patch]:
    """Two caps for a pole, so that what is behind a panoramic camera is as upright as what is ahead."""
    ahead = rays @ level[2]
    halves = [(rays[sign * ahead > -_PAST_THE_POLE], sign * level[0]) for sign in (1, -1)]
    return [_cap(half, level[1], right) for half, right in halves if len(half)]


def _cap(rays: Array, down: Array, right: Array) -> Patch:
    """The stereographic rectangle round some rays, upright at their middle unless that is a pole."""
    ahead = rays.mean(axis=0) / np.linalg.norm(rays.mean(axis=0))
    upright = np.cross(down, ahead)
    across = upright if np.linalg.norm(upright) > 0.2 or abs(right @ ahead) > 0.9 else right - (right @ ahead) * ahead
    if np.linalg.norm(across) < 1e-6:
        across = np.cross(ahead, (0, 0, 1))
    across = across / np.linalg.norm(across)
    axes = np.array([across, np.cross(ahead, across), ahead])
    own = rays @ axes.T
    plane = 2 * own[:, :2] / (1 + own[:, 2:])
    low, high = plane.min(axis=0), plane.max(axis=0)
    (x, y), (width, height) = ((low + high) / 2).tolist(), np.maximum(high - low, 0.01).tolist()
    return Patch(axes, (x, y), width, height)


@dataclass(frozen=True)
class Shapes:
    """A camera's canvases. They stay as they are while its attitude moves, so that nothing is compiled again."""

    main: Size
    count: int
    """Of main canvases."""
    caps: Size | None
    wraps: bool


def choose_shapes(coverage: Coverage, pixels: float, may_wrap: bool = True) -> Shapes:
    """Canvases that suit a coverage, with at most this many pixels in all."""
    band, caps = coverage.band, coverage.caps
    if band is None:
        return Shapes(_best_size(caps[0].width / caps[0].height, min(pixels, LARGEST_CANVAS)), 1, None, False)
    # Seen from above, people are foreshortened. A pole that the camera faces matters; others are floor and sky.
    height = band.height * (1 + 0.12 * coverage.facing)
    cap_scale = 0.5 + 0.45 * coverage.facing**2
    if not coverage.is_round:
        cap_scale = min(cap_scale, 0.36 + 0.59 * coverage.facing)
    cap_size = None
    if caps:
        cap_width, cap_height = max(cap.width for cap in caps) * len(caps), max(cap.height for cap in caps)
        scale = cap_scale * math.sqrt(pixels / (band.width * height + cap_scale**2 * cap_width * cap_height))
        scale = min(scale, math.sqrt(LARGEST_CANVAS / (cap_width * cap_height)))
        side = nearest_side(scale * cap_height + 4)
        cap_size = nearest_side(min(side / cap_height, 1.2 * scale) * cap_width), side
        pixels -= cap_size[0] * cap_size[1]
    count = math.ceil(pixels / LARGEST_CANVAS)
    wraps = may_wrap and coverage.is_round and count == 1
    width = band.width if wraps else _segment_width(coverage, count)
    return Shapes(_best_size(width / height, pixels / count), count, cap_size, wraps)


def _best_size(aspect: float, pixels: float) -> Size:
    """The canvas within the budget that shows the most of a rectangle of this aspect, stretched a little at most."""
    cells = max(1, int(pixels / STRIDE**2))

    def merit(rows: int) -> float:
        columns = cells // rows
        return math.log(columns * rows) - 0.5 * abs(math.log(columns / rows / aspect))

    rows = max(range(1, cells + 1), key=merit)
    return cells // rows * STRIDE, rows * STRIDE


def _segment_width(coverage: Coverage, segments: int) -> float:
    assert coverage.band is not None
    return (coverage.band.width + _SIDE_OVERLAP * (segments - 1 + coverage.is_round)) / segments


def arrange(coverage: Coverage, shapes: Shapes) -> Layout:
    """Place a coverage on canvases, which may have been chosen for another."""
    sizes = [shapes.main] * shapes.count + ([shapes.caps] if shapes.caps else [])
    if coverage.band is None:
        return Layout(sizes, _discs(coverage.caps, 0, shapes.main, shared=False), shapes.wraps)
    tiles = _bands(coverage, coverage.band, shapes)
    if shapes.caps:
        tiles += _discs(coverage.caps, shapes.count, shapes.caps, shared=True)
    return Layout(sizes, tiles, shapes.wraps, coverage.band)


def _bands(coverage: Coverage, band: Patch, shapes: Shapes) -> list[Tile]:
    """The band in one piece, or in overlapping segments: on several canvases, or in rows on one that is too tall."""
    width, height = shapes.main
    closed = shapes.wraps and coverage.is_round
    rows = 1
    if not closed:
        rows = max(
            (1, 2, 3), key=lambda n: min(width / _segment_width(coverage, n * shapes.count), height / n / band.height)
        )
    segments, height = rows * shapes.count, height // rows
    span = band.width if closed else _segment_width(coverage, segments)
    across, down = width / span, height / band.height
    across, down = across if closed else min(across, down / _SQUEEZE), min(down, across * _STRETCH)
    width, used = max(1, round(across * span)), max(1, round(down * band.height))
    bulge = _HORIZON_BULGE if all(coverage.capped) and not coverage.is_round else 0.0
    tiles: list[Tile] = []
    for index in range(segments):
        top = index % rows * height
        middle = band.centre[0] + (index - (segments - 1) / 2) * (span - _SIDE_OVERLAP)
        goes_on = not closed and (coverage.is_round or (any(coverage.capped) and coverage.facing > 0.2))
        shared = (goes_on or index > 0, coverage.capped[0], goes_on or index < segments - 1, coverage.capped[1])
        rect, scale = (0, top, width, top + used), (width / span, used / band.height)
        tiles.append(Band(index // rows, rect, band.axes, (middle, band.centre[1]), scale, shared, closed, bulge))
    return tiles


def _discs(caps: list[Patch], canvas: int, size: Size, shared: bool) -> list[Tile]:
    tiles: list[Tile] = []
    for index, cap in enumerate(caps):
        width, height = size[0] // len(caps), size[1]
        scale = min(width / cap.width, height / cap.height)
        rect = (index * width, 0, (index + 1) * width, height)
        tiles.append(Disc(canvas, rect, cap.axes, cap.centre, (scale, scale), (shared, shared, shared, shared)))
    return tiles
