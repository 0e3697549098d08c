"""The way forward through a plan, which labels must take for training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.lenses import Lens, Pinhole


@dataclass(frozen=True, eq=False)
class Pane:
    """A rectangle of a canvas that shows the frame in one projection. Points are in the coordinates of boxes."""

    canvas: int
    rect: tuple[int, int, int, int]
    """Left, top, right and bottom in the canvas."""
    lens: Lens
    """Between the frame and the rays."""
    to_rays: Callable[[Array], Array]
    """From points (..., 2) of the canvas."""
    from_rays: Callable[[Array], Array]
    """From unit rays to points of the canvas, which may lie outside the rectangle."""
    period: float | None = None
    """The canvas pixels of a whole turn about gravity, where x is a longitude."""
    closed: bool = False
    """Whether its left and right edges join."""

    @classmethod
    def flat(cls, canvas: int, size: tuple[int, int], linear: Array, offset: Array, lens: Lens | None) -> "Pane":
        """A whole canvas, whose point p shows the frame's point `linear @ p + offset`."""
        ideal = lens if isinstance(lens, Pinhole) and not any(lens.distortion) else Pinhole(1, 1, 0, 0)
        back = np.linalg.inv(linear)
        return cls(
            canvas,
            (0, 0, *size),
            ideal,
            lambda points: ideal.unproject(points @ linear.T + (offset - 0.5))[0],
            lambda rays: (ideal.project(rays)[0] - (offset - 0.5)) @ back.T,
        )
