"""A fisheye's image circle, found in its frames."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float
