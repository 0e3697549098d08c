"""All that is known about one camera before its frames are seen."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from yolov14_core.camera.calibration import Calibration, Untrusted
from yolov14_core.camera.circle import Circle
from yolov14_core.camera.gravity import Gravity, gravity_at, mount_angles
from yolov14_core.camera.info import calibration_from_info, is_rectified
from yolov14_core.camera.lenses import Lens
from yolov14_core.camera.mask import Mask
from yolov14_core.camera.optics import Optics, resolve_optics
from yolov14_core.camera.settings import CameraSettings
from yolov14_core.errors import SettingError
from yolov14_core.picture import Size
from yolov14_core.settings import reject_unknown


@dataclass(frozen=True, init=False)
class Camera:
    """A camera's settings and calibration. It is immutable, and cameras with equal values share their plans."""

    settings: CameraSettings
    calibration: Calibration | None = None
    problem: str | None = None
    """Why metadata that was given holds no lens, as a clause."""
    origin: str = ""
    """Where the metadata came from, for messages."""
    mask: Mask | None = None

    def __init__(self, **settings: Any) -> None:
        """Take any field of `CameraSettings`, and read the files that they name.

        Raises:
            SettingError: for an unknown setting or an unusable value.
            InputError: for a calibration or a mask that cannot be read.
        """
        reject_unknown(settings, CameraSettings)
        checked = CameraSettings(**settings)
        if checked.lens == "pinhole" and (checked.fov or 0) >= 180:
            raise SettingError(f"A pinhole lens sees less than 180°, so 'fov' cannot be {checked.fov:g}.")
        if checked.height and checked.height_from:
            raise SettingError("Give the fixed 'height' or the topic 'height_from', not both.")
        self._set(settings=checked, mask=Mask.read(checked.mask) if checked.mask else None)
        if checked.calibration:
            from yolov14_core.camera.files import read_calibration  # Imports PyYAML.

            self._set(origin=f"the calibration {checked.calibration}")
            try:
                self._set(calibration=read_calibration(checked.calibration))
            except Untrusted as problem:
                self._set(problem=str(problem))

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> "Camera":
        """Build a camera from those of `values` that are its settings."""
        return cls(**CameraSettings.pick(values).values())

    @classmethod
    def load(cls, path: str | PathLike[str], **settings: Any) -> "Camera":
        """The camera of a ROS, Kalibr, CamOdoCal or OpenCV calibration file."""
        return cls(**{**settings, "calibration": path})

    @classmethod
    def from_lens(cls, lens: Lens, size: Size, /, **settings: Any) -> "Camera":
        """A camera whose frames of this size have this lens."""
        return cls(**settings)._set(calibration=Calibration(lens, size), problem=None, origin="the given lens")

    def with_info(self, info: Any, topic: str = "") -> "Camera":
        """This camera with the lens of a CameraInfo. `topic` is the image's, which tells rectified from raw.

        A calibration file stays in force, except for rectified images: CameraInfo is what they were rectified with.
        """
        rectified = is_rectified(topic)
        if self.settings.calibration and not rectified:
            return self
        camera = copy(self)._set(origin=f"the CameraInfo of {topic}" if topic else "the CameraInfo")
        try:
            return camera._set(calibration=calibration_from_info(info, rectified), problem=None)
        except Untrusted as problem:
            return self if self.settings.calibration else camera._set(calibration=None, problem=str(problem))

    def with_effort(self, effort: float) -> "Camera":
        return copy(self)._set(settings=replace(self.settings, effort=effort))

    def optics(self, size: Size, circle: Circle | None = None) -> Optics:
        """The lens of frames of this size, if one is known. `circle` is the image circle that they show."""
        optics = resolve_optics(self.settings, self.calibration, size, circle)
        overridden = self.settings.fov or optics.problem
        return optics if overridden else replace(optics, problem=self.problem)

    @property
    def gravity(self) -> Gravity:
        """Down in the optical frame, as the mount alone gives it."""
        return gravity_at(*mount_angles(self.settings))

    def _set(self, **fields: Any) -> "Camera":
        """Fill in a camera that no one else has seen yet."""
        vars(self).update(fields)
        return self
