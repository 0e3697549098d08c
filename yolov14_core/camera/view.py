"""Which of the six views a camera has."""

from yolov14_core.camera.calibration import field_of_view
from yolov14_core.camera.gravity import mount_angles
from yolov14_core.camera.lenses import Equirectangular, Lens, Pinhole
from yolov14_core.camera.optics import FISHEYE_LENSES, Optics
from yolov14_core.camera.settings import CameraSettings
from yolov14_core.picture import Size

_FISHEYE_DIAGONAL = 100.0
_DISTORTED_PINHOLE_WIDTH = 130.0
_BEV_PITCH, _DRONE_PITCH, _GROUND_PITCH = -75.0, -30.0, 15.0


def _is_fisheye(lens: Lens, size: Size) -> bool:
    if isinstance(lens, Pinhole):
        return any(lens.distortion) and field_of_view(lens, size) >= _DISTORTED_PINHOLE_WIDTH
    return field_of_view(lens, size, diagonal=True) >= _FISHEYE_DIAGONAL


def choose_view(settings: CameraSettings, optics: Optics, size: Size) -> tuple[str, str]:
    """The view, and the reason for it."""
    if settings.view != "auto":
        return settings.view, f"as set; {optics.story}"
    if isinstance(optics.lens, Equirectangular):
        return "panoramic", optics.story
    if optics.lens and (settings.lens in FISHEYE_LENSES or _is_fisheye(optics.lens, size)):
        return "fisheye", optics.story
    _, pitch = mount_angles(settings)
    if _DRONE_PITCH < pitch < _GROUND_PITCH:
        return "pinhole", optics.story
    view = "ground" if pitch > 0 else "bev" if pitch <= _BEV_PITCH else "drone"
    return view, f"it looks {abs(pitch):g}° {'above' if pitch > 0 else 'below'} the horizon; {optics.story}"
