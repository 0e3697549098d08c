"""Calibration files of ROS, Kalibr, CamOdoCal and OpenCV, and saved `topic echo` output."""

import re
import unicodedata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from yolov14_core.camera.calibration import Calibration, Untrusted, is_ambiguous, lens_from_matrix
from yolov14_core.camera.info import calibration_from_info
from yolov14_core.camera.lenses import DoubleSphere, ExtendedUnified, KannalaBrandt, Lens, Pinhole, Unified
from yolov14_core.documents import MOST_MIB, yaml_documents
from yolov14_core.errors import InputError, suggest
from yolov14_core.files import read_whole
from yolov14_core.picture import Size

_MATRIX_KEYS = ("camera_matrix", "cameraMatrix", "K", "M", "mtx")
_DISTORTION_KEYS = ("distortion_coefficients", "distCoeffs", "dist_coeffs", "dist_coeff", "D", "dist")


class _Malformed(Exception):
    """What is wrong with the file, as a clause."""


def read_calibration(name: str) -> Calibration:
    """Read `FILE`, or `FILE#CAMERA` where a Kalibr file holds several.

    Raises:
        InputError: if the file cannot be read as a calibration.
        Untrusted: if it can, and holds no usable lens.
    """
    file, choice = name, ""
    try:
        if "#" in name and not Path(name).expanduser().exists():
            file, choice = name.rsplit("#", 1)
        return _interpret(_document(Path(file).expanduser()), file, choice)
    except OSError as error:
        raise InputError(f"Cannot read the calibration {file}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"Cannot use the calibration {file}: it is not valid YAML{where}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"Cannot use the calibration {file}: it is not UTF-8 text.") from None
    except _Malformed as error:
        raise InputError(f"Cannot use the calibration {file}: {error}.") from None


def _document(path: Path) -> dict[str, Any]:
    # OpenCV writes a directive that is not YAML. BaseLoader leaves every value as text and ignores OpenCV's tags.
    text = unicodedata.normalize("NFKC", read_whole(path, MOST_MIB).decode("utf-8-sig", errors="replace"))
    text = re.sub(r"(?m)^%YAML[^\r\n]*", "", text)
    if text.lstrip().startswith("<"):
        raise _Malformed("it is XML; have OpenCV save it under a name that ends in .yaml")
    document = next((part for part in yaml_documents(text) if part), None)
    if not isinstance(document, dict):
        raise _Malformed("it holds no YAML keys")
    return document


def _interpret(document: dict[str, Any], file: str, choice: str) -> Calibration:
    cameras = {key: entry for key, entry in document.items() if isinstance(entry, dict) and "intrinsics" in entry}
    if cameras:
        return _kalibr(_choose(cameras, file, choice))
    if choice:
        raise _Malformed(f"it is not a Kalibr file of several cameras, so #{choice} picks nothing")
    if "projection_parameters" in document:
        return _camodocal(document)
    if "k" in document or ("K" in document and "P" in document and "roi" in document):
        return _echo({key.lower(): value for key, value in document.items()})
    if any(key in document for key in _MATRIX_KEYS):
        return _matrices(document)
    raise _Malformed(
        "it has none of camera_matrix or K (ROS, OpenCV), cam0 (Kalibr) and projection_parameters (CamOdoCal)"
    )


def _numbers(entry: Any, key: str, count: int | None = None) -> list[float]:
    """A number, a list, a list of rows, or a matrix with `data`."""
    if not isinstance(entry, dict) or key not in entry:
        raise _Malformed(f"'{key}' is missing")
    value = entry[key].get("data") if isinstance(entry[key], dict) else entry[key]
    rows = value if isinstance(value, list) else [value]
    numbers = []
    for item in (item for row in rows for item in (row if isinstance(row, list) else [row])):
        try:
            numbers.append(float(item))
        except (TypeError, ValueError):
            shown = repr(item[:40]) if isinstance(item, str) else "something"
            raise _Malformed(f"'{key}' holds {shown} where a number belongs") from None
    if count is not None and len(numbers) != count:
        raise _Malformed(f"'{key}' has {len(numbers)} numbers where {count} belong")
    return numbers


def _scalars(entry: Any, *keys: str) -> list[float]:
    return [_numbers(entry, key, 1)[0] for key in keys]


def _whole(values: list[float], what: str) -> list[int]:
    if not all(value.is_integer() and value >= 0 for value in values):
        raise _Malformed(f"{what} must be whole numbers of pixels, not {' and '.join(f'{v:g}' for v in values)}")
    return [int(value) for value in values]


def _size(entry: dict[str, Any]) -> Size | None:
    pairs = [keys for keys in (("image_width", "image_height"), ("width", "height")) if set(keys) & set(entry)]
    lists = [key for key in ("resolution", "image_size", "imageSize") if key in entry]
    if not pairs and not lists:
        return None
    width, height = _whole(_scalars(entry, *pairs[0]) if pairs else _numbers(entry, lists[0], 2), "width and height")
    return (width, height) if width and height else None


def _choose(cameras: dict[str, Any], file: str, choice: str) -> dict[str, Any]:
    if choice in cameras or (not choice and len(cameras) == 1):
        return dict(cameras[choice or next(iter(cameras))])
    listed = ", ".join(f"{key} ({entry['rostopic']})" if "rostopic" in entry else key for key, entry in cameras.items())
    if choice:
        raise _Malformed(f"it has no camera '{choice}'.{suggest(choice, cameras)} It has {listed}")
    raise _Malformed(f"it holds several cameras: {listed}. Pick one, as in {file}#{next(iter(cameras))}")


def _kalibr(entry: dict[str, Any]) -> Calibration:
    model, distortion = (str(entry.get(key, "")).strip().lower() for key in ("camera_model", "distortion_model"))
    extras = {"pinhole": 0, "omni": 1, "eucm": 2, "ds": 2}
    if model not in extras:
        raise _Malformed(f"camera_model is '{model}', not one of {', '.join(extras)}")
    *extra, fx, fy, cx, cy = _numbers(entry, "intrinsics", extras[model] + 4)
    coefficients = [] if distortion == "none" else _numbers(entry, "distortion_coeffs")
    lens = lens_from_matrix((fx, 0, cx, 0, fy, cy), distortion, coefficients)
    if model != "pinhole":
        if not isinstance(lens, Pinhole) or (model != "omni" and lens.distortion):
            raise Untrusted(f"the {model} model with {distortion} distortion is not supported")
        if model == "omni":
            lens = Unified(fx, fy, cx, cy, lens.distortion, xi=extra[0])
        else:
            lens = (ExtendedUnified if model == "eucm" else DoubleSphere)(fx, fy, cx, cy, *extra)
    return Calibration(lens, _size(entry), ambiguous=model == "pinhole" and is_ambiguous(distortion, coefficients))


def _camodocal(document: dict[str, Any]) -> Calibration:
    model, projection = str(document.get("model_type", "")).strip().upper(), document["projection_parameters"]
    lens: Lens
    if model == "KANNALA_BRANDT":
        fx, fy, cx, cy, *distortion = _scalars(projection, "mu", "mv", "u0", "v0", "k2", "k3", "k4", "k5")
        lens = KannalaBrandt(fx, fy, cx, cy, tuple(distortion))
    elif model in ("MEI", "PINHOLE"):
        distortion = _scalars(document.get("distortion_parameters"), "k1", "k2", "p1", "p2")
        if model == "MEI":
            fx, fy, cx, cy = _scalars(projection, "gamma1", "gamma2", "u0", "v0")
            lens = Unified(fx, fy, cx, cy, tuple(distortion), xi=_scalars(document.get("mirror_parameters"), "xi")[0])
        else:
            fx, fy, cx, cy = _scalars(projection, "fx", "fy", "cx", "cy")
            lens = Pinhole(fx, fy, cx, cy, tuple(distortion))
    else:
        raise _Malformed(f"model_type is '{model}', not one of KANNALA_BRANDT, MEI, PINHOLE")
    return Calibration(lens, _size(document))


def _echo(document: dict[str, Any]) -> Calibration:
    def whole(entry: Any, *keys: str) -> dict[str, int]:
        present = [key for key in keys if isinstance(entry, dict) and key in entry]
        return dict(zip(present, _whole(_scalars(entry, *present), " and ".join(present)), strict=True))

    width, height = _size(document) or (0, 0)
    info = SimpleNamespace(
        width=width,
        height=height,
        distortion_model=document.get("distortion_model", ""),
        k=_numbers(document, "k", 9),
        d=_numbers(document, "d"),
        roi=SimpleNamespace(**whole(document.get("roi"), "x_offset", "y_offset", "width", "height")),
        **whole(document, "binning_x", "binning_y"),
    )
    return calibration_from_info(info, rectified=False)


def _matrices(document: dict[str, Any]) -> Calibration:
    """ROS's camera_calibration format, and what programs write through OpenCV's FileStorage."""
    matrix = _numbers(document, next(key for key in _MATRIX_KEYS if key in document), 9)
    if any(matrix) and matrix[6:] != [0, 0, 1]:
        raise _Malformed("the camera matrix does not end in the row 0, 0, 1; is it transposed?")
    coefficients = _numbers(document, next((key for key in _DISTORTION_KEYS if key in document), _DISTORTION_KEYS[0]))
    model = str(document.get("distortion_model") or document.get("camera_model") or "")
    if str(document.get("fisheye_model", "")).lower() in ("1", "true"):
        model = "fisheye"
    lens = lens_from_matrix(matrix, model, coefficients)
    if "xi" in document and isinstance(lens, Pinhole):  # cv::omnidir
        lens = Unified(lens.fx, lens.fy, lens.cx, lens.cy, lens.distortion, *_scalars(document, "xi"), skew=lens.skew)
    return Calibration(lens, _size(document), ambiguous="xi" not in document and is_ambiguous(model, coefficients))
