"""What every renderer takes and gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.picture import Image

Boxes = NDArray[np.float64]
"""One row of x0, y0, x1, y1 for each object, in pixels from the outer corner of the top left pixel."""

Range = float | tuple[float, float]
"""A fixed value, or the limits of a uniform draw for each picture."""


@dataclass(frozen=True, eq=False)
class Rendered:
    """A new picture. The arrays have one row for each box that went in, in the same order."""

    image: Image
    boxes: Boxes
    """Tight boxes for objects: around the image of the ellipse inscribed in each box."""
    regions: Boxes
    """Around the image of each whole box, for ignored regions."""
    visible: NDArray[np.float64]
    """The share of each object that is in view. Where it is 0, the box is empty."""
    camera: Camera
    """The camera that took the new picture."""

    @classmethod
    def exact(cls, image: Image, boxes: Boxes, camera: Camera) -> "Rendered":
        """For renderers under which a box stays a box, and in view."""
        return cls(image, boxes, boxes, np.ones(len(boxes)), camera)


class Renderer(Protocol):
    """Leaves its arguments as they are, and gives the same result for the same state of `rng`."""

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered: ...


def draw(value: Range, rng: np.random.Generator) -> float:
    """Takes one number from `rng` for a fixed value too, so that fixing one value leaves later draws the same."""
    low, high = value if isinstance(value, tuple) else (value, value)
    return low + (high - low) * rng.random()


def as_boxes(boxes: Boxes) -> Boxes:
    return np.array(boxes, np.float64).reshape(-1, 4)
