"""The lens that a camera's metadata and settings give together."""

import math
from dataclasses import dataclass, replace

from yolov14_core.camera.calibration import Calibration, Untrusted, field_of_view
from yolov14_core.camera.circle import Circle
from yolov14_core.camera.lenses import Equirectangular, KannalaBrandt, Lens, Pinhole, Unified
from yolov14_core.camera.settings import CameraSettings
from yolov14_core.picture import Size

FISHEYE_LENSES = ("equidistant", "equisolid", "stereographic")
_EQUISOLID = (-1 / 24, 1 / 1920, -1 / 322560, 1 / 92897280)  # The Taylor series of 2 sin(θ / 2) / θ.
_ASSUMED_FOV = 180.0
_WIDEST_PINHOLE = 160.0


@dataclass(frozen=True)
class Optics:
    """A lens, or none, with words for the log."""

    lens: Lens | None
    story: str
    problem: str | None = None
    """Why metadata was set aside."""


def ideal_lens(model: str, fx: float, fy: float, cx: float, cy: float) -> Lens:
    """A lens without distortion, with these pixels for each radian at its centre."""
    if model == "pinhole":
        return Pinhole(fx, fy, cx, cy)
    if model == "stereographic":
        return Unified(2 * fx, 2 * fy, cx, cy, xi=1.0)
    return KannalaBrandt(fx, fy, cx, cy, _EQUISOLID if model == "equisolid" else ())


def _spanning(model: str, circle: Circle, fov: float) -> Lens:
    half = math.radians(min(fov, 350) / 2)
    edge, _ = ideal_lens(model, 1, 1, 0, 0).project([math.sin(half), 0, math.cos(half)])
    focal = circle.radius / float(edge[0])
    return ideal_lens(model, focal, focal, circle.x, circle.y)


def _relabelled(calibration: Calibration, model: str, size: Size) -> Lens:
    """Read a calibration's numbers as another model's. Coefficients that make no sense there are dropped."""
    lens, calibration = calibration.lens, replace(calibration, ambiguous=False)
    if lens.name == model:
        return calibration.for_frame(size)
    if not isinstance(lens, (Pinhole, KannalaBrandt)):
        raise Untrusted(f"its {lens.name} parameters cannot be read as a {model} lens; set fov as well")
    if model == "equidistant" and len(lens.distortion) <= 4:
        try:
            fisheye = KannalaBrandt(lens.fx, lens.fy, lens.cx, lens.cy, lens.distortion, skew=lens.skew)
            return replace(calibration, lens=fisheye).for_frame(size)
        except Untrusted:
            pass
    return replace(calibration, lens=ideal_lens(model, lens.fx, lens.fy, lens.cx, lens.cy)).for_frame(size)


def resolve_optics(
    settings: CameraSettings, calibration: Calibration | None, size: Size, circle: Circle | None = None
) -> Optics:
    """Apply `view`, `lens` and `fov` to the metadata. `circle` is the image circle, if the frame shows one."""
    model, fov = settings.lens, settings.fov
    if model == "equirectangular" or (model == "auto" and (settings.view == "panoramic" or fov == 360)):
        return Optics(Equirectangular.covering(size, fov or 360), f"a {fov or 360:g}° equirectangular lens")
    says_fisheye = model in FISHEYE_LENSES or (model == "auto" and settings.view == "fisheye")
    problem = None
    if calibration and not fov:
        try:
            lens = calibration.for_frame(size) if model == "auto" else _relabelled(calibration, model, size)
            if says_fisheye and isinstance(lens, Pinhole) and not lens.distortion:
                raise Untrusted("it describes a pinhole without distortion, and the view is fisheye")
            return Optics(lens, f"a calibrated {lens.name} lens, {field_of_view(lens, size):.0f}° across the frame")
        except Untrusted as reason:
            problem = str(reason)
    if not fov and not says_fisheye:
        return Optics(None, "no lens is known", problem)
    if model == "auto":
        curved = calibration is not None and not isinstance(calibration.lens, Pinhole)
        model = "equidistant" if says_fisheye or curved or (fov or 0) > _WIDEST_PINHOLE else "pinhole"
    found = circle if model != "pinhole" else None
    span = found or Circle((size[0] - 1) / 2, (size[1] - 1) / 2, size[0] / 2)
    across = f"an image circle of radius {span.radius:.0f} at ({span.x:.0f}, {span.y:.0f})" if found else "the frame"
    angle = f"{fov:g}°" if fov else f"an assumed {_ASSUMED_FOV:g}°"
    return Optics(
        _spanning(model, span, fov or _ASSUMED_FOV), f"an ideal {model} lens, {angle} across {across}", problem
    )
