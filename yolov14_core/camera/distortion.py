"""Distortion polynomials and their inverses, each trusted only up to where it first turns back on itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Valid = NDArray[np.bool_]

_FLATTEST_SLOPE = 0.03
_TOLERANCE = 2e-7
_MOST_STEPS = 40


def polynomial(square: Array, coefficients: tuple[float, ...]) -> Array:
    """1 + c0 × square + c1 × square² + ..."""
    total = np.zeros_like(square)
    for coefficient in reversed(coefficients):
        total += coefficient
        total *= square
    return total + 1


class RisingCurve:
    """A table of the part of a curve that rises from zero."""

    def __init__(self, curve: Callable[[Array], Array], samples: Array) -> None:
        with np.errstate(all="ignore"):
            values = curve(samples)
            rising = np.diff(values) > _FLATTEST_SLOPE * np.diff(samples)
        end = len(samples) if rising.all() else int(rising.argmin()) + 1
        self._samples, self._values = samples[:end], values[:end]
        self.last_input, self.last_output = float(samples[end - 1]), float(values[end - 1])

    def inverse(self, values: Array) -> Array:
        return np.interp(values, self._values, self._samples)


class BrownConrady:
    """OpenCV's model: k1, k2, p1, p2, then optionally k3, the rational k4 to k6, and the thin prism s1 to s4."""

    def __init__(self, coefficients: tuple[float, ...]) -> None:
        k1, k2, self._p1, self._p2, k3, k4, k5, k6, *self._prism = (*coefficients, *[0.0] * 12)[:12]
        self._above, self._below = (k1, k2, k3), (k4, k5, k6)
        self._none = not any(coefficients)
        self._radial = RisingCurve(lambda r: r * self._gain(r * r), np.tan(np.linspace(0, np.radians(85), 8192)))

    def _gain(self, square: Array) -> Array:
        gain = polynomial(square, self._above)
        return gain / polynomial(square, self._below) if any(self._below) else gain

    def distort(self, x: Array, y: Array) -> tuple[Array, Array, Valid]:
        if self._none:
            return x, y, np.ones(x.shape, bool)
        square = x * x + y * y
        gain = self._gain(square) + 2 * (self._p1 * y + self._p2 * x)
        across, down = x * gain + self._p2 * square, y * gain + self._p1 * square
        if any(self._prism):
            s1, s2, s3, s4 = self._prism
            across, down = across + (s1 + s2 * square) * square, down + (s3 + s4 * square) * square
        return across, down, square <= self._radial.last_input**2

    def undistort(self, x: Array, y: Array) -> tuple[Array, Array, Valid]:
        """Invert the radial part by its table, and feed back what that leaves until nothing is left."""
        if self._none:
            return x, y, np.ones(x.shape, bool)
        aim_x, aim_y = x, y
        for _ in range(_MOST_STEPS):
            radius = np.maximum(np.hypot(aim_x, aim_y), 1e-12)
            shrink = self._radial.inverse(radius) / radius
            ideal_x, ideal_y = aim_x * shrink, aim_y * shrink
            got_x, got_y, _ = self.distort(ideal_x, ideal_y)
            settled = np.hypot(x - got_x, y - got_y) < _TOLERANCE
            if (settled | ~(radius < 1.1 * self._radial.last_output)).all():
                break
            aim_x, aim_y = aim_x + x - got_x, aim_y + y - got_y
        return ideal_x, ideal_y, settled
