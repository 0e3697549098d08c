"""Lens models. None but the pinhole goes through the plane z = 1, so they are right beyond 180°.

Rays are in the optical frame: x right, y down, z forward. As in OpenCV and CameraInfo, the centre of the top left pixel
is (0, 0). Every mapping also returns which of its results are valid; the others hold arbitrary values.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from yolov14_core.camera.distortion import Array, BrownConrady, RisingCurve, Valid, polynomial
from yolov14_core.picture import Size

L = TypeVar("L", bound="Lens")


@dataclass(frozen=True)
class Lens(ABC):
    """Focal lengths and a principal point. A model adds the way between rays and its normalised plane."""

    name: ClassVar[str]
    fx: float
    fy: float
    cx: float
    cy: float
    skew: float = field(default=0.0, kw_only=True)

    def project(self, rays: ArrayLike) -> tuple[Array, Valid]:
        """Map rays (..., 3), of any length, to pixels (..., 2). float32 rays are mapped in float32."""
        rays = np.asarray(rays)
        rays = rays if rays.dtype == np.float32 else rays.astype(np.float64, copy=False)
        pixels = np.empty((*rays.shape[:-1], 2), rays.dtype)
        with np.errstate(all="ignore"):
            x, y, valid = self._to_plane(rays[..., 0], rays[..., 1], rays[..., 2])
            pixels[..., 0] = (self.fx * x + self.skew * y if self.skew else self.fx * x) + self.cx
            pixels[..., 1] = self.fy * y + self.cy
        return pixels, valid

    def unproject(self, pixels: ArrayLike) -> tuple[Array, Valid]:
        """Map pixels (..., 2) to unit rays (..., 3)."""
        pixels = np.asarray(pixels, np.float64)
        y = (pixels[..., 1] - self.cy) / self.fy
        x = (pixels[..., 0] - self.cx - self.skew * y) / self.fx
        rays = np.empty((*pixels.shape[:-1], 3))
        with np.errstate(all="ignore"):
            rays[..., 0], rays[..., 1], rays[..., 2], valid = self._to_rays(x, y)
            rays /= np.sqrt((rays * rays).sum(-1, keepdims=True))
        return rays, valid

    def scale(self: L, across: float, down: float) -> L:
        """The lens of the same picture, resized by these factors."""
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy, skew=self.skew * across)

    def crop(self: L, left: float, top: float) -> L:
        """The lens of the part of the picture that starts at this pixel."""
        return replace(self, cx=self.cx - left, cy=self.cy - top)

    @cached_property
    def reach(self) -> float:
        """The angle from the optical axis, in radians, up to which the model is valid."""
        angles = np.linspace(0, np.pi, 1441)
        _, valid = self.project(np.stack([np.sin(angles), 0 * angles, np.cos(angles)], -1))
        return math.pi if valid.all() else float(angles[max(int(valid.argmin()) - 1, 0)])

    @abstractmethod
    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]: ...

    @abstractmethod
    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        """Rays of any length."""


@dataclass(frozen=True)
class _Distorted(Lens):
    distortion: tuple[float, ...] = ()

    @cached_property
    def _brown(self) -> BrownConrady:
        return BrownConrady(self.distortion)


@dataclass(frozen=True)
class Pinhole(_Distorted):
    """ROS's plumb_bob and rational_polynomial, with 0 to 12 coefficients in OpenCV's order."""

    name = "pinhole"

    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]:
        x, y, valid = self._brown.distort(x / z, y / z)
        return x, y, valid & (z > 1e-9)

    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        x, y, valid = self._brown.undistort(x, y)
        return x, y, np.ones_like(x), valid


@dataclass(frozen=True)
class KannalaBrandt(Lens):
    """ROS's and Kalibr's equidistant, OpenCV's fisheye: the radius is θ (1 + k1 θ² + k2 θ⁴ + k3 θ⁶ + k4 θ⁸)."""

    name = "equidistant"
    distortion: tuple[float, ...] = ()

    def _radius(self, angle: Array) -> Array:
        return angle * polynomial(angle * angle, self.distortion) if self.distortion else angle

    @cached_property
    def _curve(self) -> RisingCurve:
        return RisingCurve(self._radius, np.linspace(0, np.radians(179), 16384))

    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]:
        aside = np.sqrt(x * x + y * y)
        angle = np.arctan2(aside, z)
        gain = self._radius(angle) / np.maximum(aside, 1e-20)
        return x * gain, y * gain, angle <= self._curve.last_input

    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        radius = np.hypot(x, y)
        angle = self._curve.inverse(radius)
        gain = np.sin(angle) / np.maximum(radius, 1e-20)
        return x * gain, y * gain, np.cos(angle), radius <= self._curve.last_output


def _from_shifted_sphere(x: Array, y: Array, z: Array, xi: float) -> tuple[Array, Array, Array, Valid]:
    """Where the line from (0, 0, -xi) along (x, y, z) leaves the unit sphere."""
    square = x * x + y * y
    root = z * z + (1 - xi * xi) * square
    along = (xi * z + np.sqrt(np.maximum(root, 0))) / (z * z + square)
    return along * x, along * y, along * z - xi, root >= 0


def _to_alpha_plane(x: Array, y: Array, z: Array, alpha: float, beta: float) -> tuple[Array, Array, Valid]:
    distance = np.sqrt(beta * (x * x + y * y) + z * z)
    depth = alpha * distance + (1 - alpha) * z
    return x / depth, y / depth, z > 1e-9 - min(alpha, 1 - alpha) / max(alpha, 1 - alpha) * distance


def _alpha_depth(x: Array, y: Array, alpha: float, beta: float) -> tuple[Array, Valid]:
    square = beta * (x * x + y * y)
    root = 1 - (2 * alpha - 1) * square
    return (1 - alpha * alpha * square) / (alpha * np.sqrt(np.maximum(root, 1e-20)) + 1 - alpha), root >= 0


@dataclass(frozen=True)
class Unified(_Distorted):
    """Mei's model, Kalibr's omni: a pinhole that looks at the unit sphere from `xi` behind its centre."""

    name = "unified"
    xi: float = 1.0

    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]:
        distance = np.sqrt(x * x + y * y + z * z)
        depth = z + self.xi * distance
        x, y, valid = self._brown.distort(x / depth, y / depth)
        return x, y, valid & (z > 1e-9 - (self.xi if self.xi <= 1 else 1 / self.xi) * distance)

    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        x, y, valid = self._brown.undistort(x, y)
        x, y, z, on_sphere = _from_shifted_sphere(x, y, np.ones_like(x), self.xi)
        return x, y, z, valid & on_sphere


@dataclass(frozen=True)
class ExtendedUnified(Lens):
    """EUCM (Khomutenko et al. 2016)."""

    name = "EUCM"
    alpha: float = 0.5
    beta: float = 1.0

    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]:
        return _to_alpha_plane(x, y, z, self.alpha, self.beta)

    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        return x, y, *_alpha_depth(x, y, self.alpha, self.beta)


@dataclass(frozen=True)
class DoubleSphere(Lens):
    """The double sphere model (Usenko et al. 2018)."""

    name = "double sphere"
    xi: float = 0.0
    alpha: float = 0.5

    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]:
        return _to_alpha_plane(x, y, z + self.xi * np.sqrt(x * x + y * y + z * z), self.alpha, 1.0)

    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        z, valid = _alpha_depth(x, y, self.alpha, 1.0)
        x, y, z, on_sphere = _from_shifted_sphere(x, y, z, self.xi)
        return x, y, z, valid & on_sphere


@dataclass(frozen=True)
class Equirectangular(Lens):
    """Longitude across and latitude down, with `fx` and `fy` in pixels for each radian."""

    name = "equirectangular"

    @classmethod
    def covering(cls, size: Size, fov: float = 360.0) -> "Equirectangular":
        """A frame that is `fov` degrees wide. Its pixels are square, unless that would take it past the poles."""
        width, height = size
        across = width / math.radians(fov)
        return cls(across, max(across, height / math.pi), (width - 1) / 2, (height - 1) / 2)

    def _to_plane(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Valid]:
        return np.arctan2(x, z), np.arctan2(y, np.sqrt(x * x + z * z)), np.ones(x.shape, bool)

    def _to_rays(self, x: Array, y: Array) -> tuple[Array, Array, Array, Valid]:
        level = np.cos(y)
        return level * np.sin(x), np.sin(y), level * np.cos(x), np.abs(y) <= np.pi / 2 + 1e-9
