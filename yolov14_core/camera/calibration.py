"""A lens with the frame that it was measured on, and the checks that tell whether it can be true."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from yolov14_core.camera.lenses import DoubleSphere, ExtendedUnified, KannalaBrandt, Lens, Pinhole, Unified
from yolov14_core.errors import suggest
from yolov14_core.picture import Size

PINHOLE_MODELS = (
    "plumb_bob",
    "rational_polynomial",
    "radtan",
    "radial-tangential",
    "pinhole",
    "brown_conrady",
    "none",
    "",
)
FISHEYE_MODELS = ("equidistant", "equi", "fisheye", "kannala_brandt", "kannala_brandt4")


class Untrusted(Exception):
    """The metadata gives no usable lens. The message says why, as a clause."""


@dataclass(frozen=True)
class Calibration:
    """What a file or a CameraInfo claims."""

    lens: Lens
    size: Size | None
    """The frame that `lens` describes. Some OpenCV files leave it out."""
    window: tuple[int, int, int, int] | None = None
    """Left, top, width and height of the part of that frame that is published."""
    binning: tuple[int, int] = (1, 1)
    ambiguous: bool = False
    """Whether the numbers could as well be a fisheye's as a pinhole's."""

    def for_frame(self, size: Size) -> Lens:
        """The checked lens of published frames of this size.

        Raises:
            Untrusted: if the lens cannot be true, or the frame has another shape and so may be cropped anywhere.
        """
        if self.ambiguous:
            raise Untrusted(
                "it names no distortion model, and pinholes and fisheyes both take four coefficients; "
                "set lens to pinhole or equidistant"
            )
        check(self.lens, self.size or size)
        if self.size is None and max(abs(self.lens.cx / size[0] - 0.5), abs(self.lens.cy / size[1] - 0.5)) > 0.1:
            raise Untrusted(
                f"it states no image size, and its centre is far from that of these {size[0]}×{size[1]} frames; "
                f"add the width and height that it was made for"
            )
        left, top, width, height = self.window or (0, 0, *(self.size or size))
        binned = max(width // self.binning[0], 1), max(height // self.binning[1], 1)
        across, down = size[0] / binned[0], size[1] / binned[1]
        if abs(across / down - 1) > 0.01:
            raise Untrusted(f"it is for {binned[0]}×{binned[1]}, another shape than these {size[0]}×{size[1]} frames")
        return self.lens.crop(left, top).scale(across / self.binning[0], down / self.binning[1])


def lens_from_matrix(matrix: Sequence[float], model: str, coefficients: Sequence[float]) -> Lens:
    """Build a lens from a row-major 3×3 camera matrix and a distortion model's name."""
    fx, skew, cx, _, fy, cy = matrix[:6]
    if fx == 0:
        raise Untrusted("the camera is uncalibrated (its camera matrix is zero)")
    distortion = tuple(float(value) for value in np.trim_zeros(np.array(coefficients, float), "b"))
    model = "_".join(model.lower().split())
    if model.endswith("brown_conrady") and not distortion:  # librealsense's variants differ only in distorting.
        model = "none"
    if model not in PINHOLE_MODELS + FISHEYE_MODELS:
        hint = suggest(model, PINHOLE_MODELS + FISHEYE_MODELS).replace(" Did", " (did").replace("?", "?)")
        raise Untrusted(f"its distortion model '{model}' is not supported{hint}")
    kind, most = (KannalaBrandt, 4) if model in FISHEYE_MODELS else (Pinhole, 12)
    if len(distortion) > most:
        raise Untrusted(f"it has {len(distortion)} distortion coefficients, and '{model}' takes at most {most}")
    if not all(math.isfinite(value) for value in (fx, fy, cx, cy, skew, *distortion)):
        raise Untrusted("it holds values that are not finite")
    return kind(fx, fy, cx, cy, distortion, skew=skew)


def is_ambiguous(model: str, coefficients: Sequence[float]) -> bool:
    return not model.strip() and len(coefficients) == 4 and any(coefficients)


def field_of_view(lens: Lens, size: Size, diagonal: bool = False) -> float:
    """Degrees across the frame's width or its diagonal, as far as the model is valid."""
    width, height = size
    ends = [(-0.5, -0.5), (width - 0.5, height - 0.5)] if diagonal else [(-0.5, lens.cy), (width - 0.5, lens.cy)]
    rays, valid = lens.unproject(ends)
    return math.degrees(np.where(valid, np.arccos(rays[:, 2].clip(-1, 1)), lens.reach).sum())


def check(lens: Lens, size: Size) -> None:
    """Raise `Untrusted` if no real camera has this lens on a frame of this size."""
    width, height = size
    if not np.isfinite(np.hstack(astuple(lens))).all():
        raise Untrusted("it holds values that are not finite")
    if min(lens.fx, lens.fy) <= 1 or not 0.25 < lens.fx / lens.fy < 4:
        raise Untrusted(f"no lens has the focal lengths {lens.fx:g} and {lens.fy:g}")
    if not _in_range(lens):
        raise Untrusted(f"its parameters are outside the range of the {lens.name} model")
    if not (0 < lens.cx < width and 0 < lens.cy < height):
        raise Untrusted(f"its centre ({lens.cx:g}, {lens.cy:g}) is not inside the {width}×{height} frame")
    # A model may end in the corners, where few calibrations have samples, and at a fisheye's image circle.
    inner = [(0.05 * width, lens.cy), (0.95 * width, lens.cy), (lens.cx, 0.05 * height), (lens.cx, 0.95 * height)]
    if lens.reach < math.radians(65) and not lens.unproject(inner)[1].all():
        raise Untrusted(
            f"its distortion coefficients fold the picture over inside the frame, "
            f"{math.degrees(lens.reach):.0f}° from the axis; calibrate it again"
        )
    if isinstance(lens, Pinhole):
        _check_not_a_fisheye(lens, size)


def _in_range(lens: Lens) -> bool:
    if isinstance(lens, Unified):
        return lens.xi >= 0
    if isinstance(lens, ExtendedUnified):
        return 0 <= lens.alpha <= 1 and lens.beta > 0
    if isinstance(lens, DoubleSphere):
        return 0 <= lens.alpha <= 1 and -1 < lens.xi <= 1
    return True


def _check_not_a_fisheye(lens: Pinhole, size: Size) -> None:
    fov = field_of_view(replace(lens, distortion=()), size)
    if fov > 160:
        raise Untrusted(f"it describes a pinhole that sees {fov:.0f}°; for a fisheye, set lens and fov")
    # A fisheye's k3 and k4 land on the tangential terms, which on real lenses stay near 0.001.
    tangential = max(map(abs, lens.distortion[2:4]), default=0.0)
    if fov > 100 and len(lens.distortion) <= 4 and tangential > 0.02:
        raise Untrusted(
            f"it says plumb_bob, but a tangential coefficient of {tangential:.3f} on so wide a lens suggests a "
            f"mislabelled fisheye; if it is one, set lens to equidistant"
        )
