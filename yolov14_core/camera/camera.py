"""All that is known about one camera before its frames are seen."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from yolov14_core.camera.settings import CameraSettings
from yolov14_core.settings import reject_unknown


@dataclass(frozen=True, init=False)
class Camera:
    settings: CameraSettings

    def __init__(self, **settings: Any) -> None:
        reject_unknown(settings, CameraSettings)
        object.__setattr__(self, "settings", CameraSettings(**settings))

    @classmethod
    def load(cls, path: str | PathLike[str], **settings: Any) -> "Camera":
        return cls(**{**settings, "calibration": path})

    def with_info(self, info: Any, topic: str = "") -> "Camera":
        return self
