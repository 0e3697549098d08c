"""CameraInfo, from ROS 1 or ROS 2."""

import re
from typing import Any

from yolov14_core.camera.calibration import Calibration, is_ambiguous, lens_from_matrix

_RECTIFIED = re.compile(r"(^|[/_])rect(ified)?($|[/_])")


def is_rectified(topic: str) -> bool:
    """Whether an image topic's name says that its distortion has been removed."""
    return bool(_RECTIFIED.search(topic))


def _numbers(info: Any, name: str) -> list[float]:
    values = getattr(info, name) if hasattr(info, name) else getattr(info, name.upper())
    return [float(value) for value in values]


def calibration_from_info(info: Any, rectified: bool) -> Calibration:
    """The lens of the raw or the rectified images that go with a CameraInfo.

    Raises:
        Untrusted: if the message holds no lens.
    """
    if rectified:
        projection = _numbers(info, "p")
        matrix, model, coefficients = projection[0:3] + projection[4:7], "none", []
    else:
        matrix, model, coefficients = _numbers(info, "k"), str(info.distortion_model), _numbers(info, "d")
    lens = lens_from_matrix(matrix, model, coefficients)
    size = int(info.width), int(info.height)
    roi = getattr(info, "roi", None)
    left, top, width, height = (int(getattr(roi, name, 0)) for name in ("x_offset", "y_offset", "width", "height"))
    binning = max(int(getattr(info, "binning_x", 0)), 1), max(int(getattr(info, "binning_y", 0)), 1)
    window = (left, top, width, height) if width and height else None
    return Calibration(lens, size if all(size) else None, window, binning, is_ambiguous(model, coefficients))
