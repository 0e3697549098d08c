"""One picture with what is known about how it was taken."""

from dataclasses import dataclass, field

from yolov14_core.camera import Camera
from yolov14_core.picture import Picture
from yolov14_core.situation import Situation


@dataclass(frozen=True)
class Frame:
    """What sources yield and `Detector.stream` takes."""

    source: str
    """The file or the topic. Frames of one source, or picture files of one folder, are one camera's."""
    picture: Picture
    stamp: float | None = None
    """Seconds."""
    camera: Camera | None = None
    """None stands for the detector's own camera settings."""
    gravity: tuple[float, float, float] | None = None
    """Down, in the optical frame, where a live attitude gives it."""
    situation: Situation = field(default=Situation(), kw_only=True)
