"""The contract between the detector and a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from yolov14_core.camera.lenses import Lens
from yolov14_core.detections import Detections
from yolov14_core.picture import Image, Picture
from yolov14_core.plans.pane import Pane


@dataclass(frozen=True)
class Rendering:
    """One frame as the network will see it, and the way back."""

    canvases: Sequence[Image]
    """Contiguous BGR arrays whose sides are multiples of 32. Each distinct shape is compiled once."""
    project_back: Callable[[Sequence[Detections], float], Detections]
    """Turns each canvas's detections, and the `iou` setting, into the frame's detections."""


class Plan(Protocol):
    """How one camera's frames become the network's input. Several threads may use a plan at once."""

    view: str
    reason: str
    """Why the camera has this view, for the log."""
    lens: Lens | None
    """The frame's lens, from metadata, settings or the frame itself."""
    wraps: bool
    """Whether the first canvas's left and right edges join, so that the network uses its panoramic modules."""

    def render(self, picture: Picture, gravity: tuple[float, float, float] | None) -> Rendering: ...

    def panes(self, gravity: tuple[float, float, float] | None) -> list[Pane]:
        """Where `render` puts what."""
        ...
