"""Upright projections of a part of the sphere onto a rectangle of a canvas."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from yolov14_core.camera.distortion import Array, Valid
from yolov14_core.picture import Size

STEP = 8
"""Canvas pixels between the rays that go through the lens. Those between are interpolated."""
_BAND_EDGE = 0.03
_MILD_LATITUDE = math.radians(58)
_HORIZON_BIAS = 0.2


@dataclass(frozen=True, eq=False)
class Patch:
    """A rectangle of a projection's plane, before it has a place on a canvas."""

    axes: Array
    centre: tuple[float, float]
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Tile(ABC):
    """A projection's plane is in radians at its origin, with x to the right and y down."""

    canvas: int
    rect: tuple[int, int, int, int]
    """Left, top, right and bottom in the canvas."""
    axes: Array
    """Rows right, down and ahead of the projection, in the optical frame."""
    centre: tuple[float, float]
    """The point of the plane in the middle of the rectangle."""
    scale: tuple[float, float]
    """Pixels for each unit of the plane, across and down."""
    shared: tuple[bool, bool, bool, bool]
    """For each side of the rectangle, whether the scene beyond it is on a canvas too."""
    closed: bool = False
    """Whether it goes once round, on a canvas that wraps. Boxes may then run past its sides."""

    def rays(self, x: Array, y: Array) -> Array:
        """Unit rays in the optical frame for canvas coordinates, which broadcast against each other."""
        left, top, right, bottom = self.rect
        across = (x - (left + right) / 2) / self.scale[0] + self.centre[0]
        down = (y - (top + bottom) / 2) / self.scale[1] + self.centre[1]
        own = np.empty((*np.broadcast_shapes(x.shape, y.shape), 3), np.float32)
        own[..., 0], own[..., 1], own[..., 2] = self._rays(across, down)
        return (own.reshape(-1, 3) @ self.axes.astype(np.float32)).reshape(own.shape)

    def points(self, rays: Array) -> Array:
        """Canvas coordinates (..., 2) for unit rays: the inverse of `rays`, which goes on past the rectangle."""
        left, top, right, bottom = self.rect
        own = rays @ self.axes.T
        plane = np.stack(self._plane(own[..., 0], own[..., 1], own[..., 2]), axis=-1)
        return (plane - self.centre) * self.scale + ((left + right) / 2, (top + bottom) / 2)

    @abstractmethod
    def _rays(self, x: Array, y: Array) -> tuple[Array, Array, Array]: ...

    @abstractmethod
    def _plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]: ...


@dataclass(frozen=True, eq=False)
class Band(Tile):
    """Longitude and latitude about gravity. Everything in it is upright, and stretched sideways towards the poles."""

    bulge: float = 0.0
    """How much finer than the average its middle rows are, as a share."""

    def _rays(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        y = self._latitude(y)
        level = np.cos(y)
        return level * np.sin(x), np.sin(y), level * np.cos(x)

    def _plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        rows, latitudes = self._rows
        latitude = np.arctan2(y, np.hypot(x, z))
        within = np.minimum(np.maximum(latitude, latitudes[0]), latitudes[-1])
        longitude = (np.arctan2(x, z) - self.centre[0] + np.pi) % (2 * np.pi) + self.centre[0] - np.pi
        return longitude, np.interp(within, latitudes, rows) + latitude - within

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        rows = self.centre[1] + np.linspace(-0.5, 0.5, 129) * (self.rect[3] - self.rect[1]) / self.scale[1]
        return rows, self._latitude(rows)

    def _latitude(self, y: Array) -> Array:
        # Under a ceiling, things near the horizon are far and small. A band on one side of it gives them more rows.
        half = (self.rect[3] - self.rect[1]) / self.scale[1] / 2
        bias = _HORIZON_BIAS * min(max(self.centre[1] / half, -1), 1) ** 3
        row = (y - self.centre[1]) / half
        return y + half * (row * row - 1) * (bias / 2 + self.bulge * row)


@dataclass(frozen=True, eq=False)
class Disc(Tile):
    """Stereographic: everything in it keeps its shape, and what is near its vertical centre line is upright."""

    def _rays(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        gain = 4 / (4 + x * x + y * y)
        return gain * x, gain * y, 2 * gain - 1

    def _plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        gain = 2 / np.maximum(1 + z, 1e-6)
        return gain * x, gain * y


@dataclass(frozen=True, eq=False)
class Layout:
    """Canvases, and the tiles on them."""

    sizes: Sequence[Size]
    tiles: Sequence[Tile]
    wraps: bool
    """Whether the first canvas's left and right edges join."""
    band: Patch | None = None
    """The longitudes and latitudes that the band's tiles cover."""

    def in_band(self, rays: Array) -> Valid:
        """Which rays the band shows clear of its edges, and without much stretch."""
        if self.band is None:
            return np.zeros(rays.shape[:-1], bool)
        own = rays @ self.band.axes.T
        longitude, latitude = np.arctan2(own[..., 0], own[..., 2]), np.arcsin(own[..., 1].clip(-1, 1))
        across, down = np.abs(longitude - self.band.centre[0]), np.abs(latitude - self.band.centre[1])
        inside = (across <= self.band.width / 2) & (down < self.band.height / 2 - _BAND_EDGE)
        return inside & (np.abs(latitude) < _MILD_LATITUDE)

    @cached_property
    def grids(self) -> list[Array]:
        """For each tile, the rays of a coarse grid that starts at its top left corner."""
        grids = []
        for tile in self.tiles:
            left, top, right, bottom = tile.rect
            x = np.arange(left, right + STEP, STEP, dtype=np.float32)
            y = np.arange(top, bottom + STEP, STEP, dtype=np.float32)
            grids.append(tile.rays(x[None], y[:, None]))
        return grids
