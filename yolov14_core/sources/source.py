"""What pictures, videos and bags have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from yolov14_core.camera import CameraSettings
from yolov14_core.frame import Frame


@dataclass(frozen=True)
class Clip:
    """One camera's run of frames."""

    name: str
    """Fit for a file name."""
    fps: float


@dataclass(frozen=True)
class Source:
    frames: Iterator[Frame]
    """Lazy, and thinned to `max_rate`. A frame that is broken raises FrameError from its picture."""
    total: int | None
    """About how many frames will come."""
    files: list[Path]
    """Every file that is read."""
    clips: dict[str, Clip] = field(default_factory=dict)
    """By `Frame.source`. Loose pictures belong to none."""
    problems: list[str] = field(default_factory=list)
    """What could not be read, apart from single frames. Each is logged as it is found."""


def thinned(count: int, fps: float, settings: CameraSettings) -> tuple[int, float]:
    """The number and rate of frames that `max_rate` leaves."""
    rate = min(fps, settings.max_rate or fps)
    return -int(-count * rate // fps), rate
