"""Seeded damage to what users and drivers supply, followed as far as the boxes. Only our own errors may come of it."""

import math
import random
import re
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from recordings import scene

from yolov14_core import Camera, Detections, Yolov14Error
from yolov14_core.live import config
from yolov14_core.live.parameter_file import read_parameters
from yolov14_core.live.transport import config_folder
from yolov14_core.picture import as_picture
from yolov14_core.plans import Planner
from yolov14_core.views import VIEWS

COUNT = 300
WILD = (0.0, -1.0, 1.0, 1e-300, 1e-9, 1e-3, 0.5, 3.0, 1e4, 1e9, 1e300, math.inf, math.nan)
JUNK = (b"", b"\n", b"\0", b"\xff", b"\t", b"[", b"{", b": ", b"- ", b"*a", b"&a ", b"!!set ", b"2001-13-45", b"1e999")


def follow(camera, size, rng):
    """Plan and render a frame, and bring a box back from each canvas, with no network between."""
    picture = as_picture(scene(*size))
    plan = Planner().plan(camera, picture)
    rendering = plan.render(picture, None)
    found = []
    for canvas in rendering.canvases:
        assert canvas.shape[0] % 32 == canvas.shape[1] % 32 == 0 and 0 < canvas.size <= 3 * 8 * 640**2
        x, y = rng.uniform(0, canvas.shape[1] - 20), rng.uniform(0, canvas.shape[0] - 20)
        boxes = np.array([[x, y, x + 20, y + 20]], np.float32)
        found.append(Detections(boxes, np.ones(1, np.float32), np.zeros(1, np.int64), ("thing",), plan.view))
    back = rendering.project_back(found, 0.7)
    assert np.isfinite(back.boxes).all() and (back.bearings is None or np.isfinite(back.bearings).all())
    return plan.lens is not None


def any_camera(rng, **settings):
    view = rng.choice(("auto",) * 6 + VIEWS)
    return Camera(view=view, mount=rng.choice(("forward", "down", "up")), effort=0.25, **settings)


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content))
        content[start : start + rng.choice((0, 1, 4))] = rng.choice(JUNK)
    return bytes(content)


def test_no_camera_info_costs_a_frame():
    rng, used = random.Random(0), 0
    for _ in range(COUNT):
        focal = rng.choice((50.0, 90.0, 200.0))
        k, d = (
            [focal, 0, 80, 0, focal, 60, 0, 0, 1],
            [rng.gauss(0, 0.01) for _ in range(rng.choice((0, 4, 4, 5, 8, 14)))],
        )
        p = [*k[:3], 0, *k[3:6], 0, 0, 0, 1, 0]
        for values in rng.choices([k, p, d or k], k=rng.randint(0, 2)):
            values[rng.randrange(len(values))] = rng.choice(WILD) * rng.choice((1, -1))
        whole = {"width": 160, "height": 120, "binning_x": 0, "binning_y": 0}
        roi = dict.fromkeys(("x_offset", "y_offset", "width", "height"), 0)
        for fields in rng.choices([whole, roi], k=rng.choice((0, 0, 1, 4))):
            for name in rng.sample(list(fields), rng.choice((1, 2, 4))):
                fields[name] = rng.choice((0, 1, 2, 60, 120, 160, 2**32 - 1))
        model = rng.choice(("plumb_bob", "equidistant", "equidistant", "rational_polynomial", "", "\0"))
        info = SimpleNamespace(k=k, p=p, d=d, distortion_model=model, roi=SimpleNamespace(**roi), **whole)
        used += follow(any_camera(rng).with_info(info, rng.choice(("image_raw", "image_rect"))), (160, 120), rng)
    assert COUNT / 5 < used < COUNT


def test_no_number_in_a_calibration_costs_a_frame(data, tmp_path):
    rng, used, files = random.Random(1), 0, sorted((data / "calibrations").iterdir())
    for _ in range(COUNT):
        text = (file := rng.choice(files)).read_text()
        number = rng.choice(list(re.finditer(r"-?\d+\.\d*(e[-+]?\d+)?", text)))
        (path := tmp_path / file.name).write_text(f"{text[: number.start()]}{rng.choice(WILD)}{text[number.end() :]}")
        try:
            camera = any_camera(rng, calibration=f"{path}#cam0" if "kalibr" in file.name else str(path))
        except Yolov14Error:
            continue
        width, height = (camera.calibration and camera.calibration.size) or (640, 480)
        used += follow(camera, (160, round(160 * height / width)), rng)
    assert COUNT / 5 < used < COUNT


def test_no_frame_size_troubles_any_view():
    rng = random.Random(2)
    for _ in range(COUNT // 2):
        size = rng.choice((2, 3, 31, 64, 200, 2000)), rng.choice((1, 2, 3, 32, 100, 2000))
        lens = rng.choice(({}, {"fov": 190}, {"fov": 60}, {"roll": 33}, {"lens": "equirectangular"}))
        follow(any_camera(rng, **lens), size if size != (2000, 2000) else (5, 5), rng)


def test_a_damaged_parameter_file_gives_settings_or_a_message(tmp_path):
    rng, read, files = random.Random(3), 0, sorted(config_folder().glob("*.yaml"))
    for _ in range(400):
        (path := tmp_path / "node.yaml").write_bytes(
            damaged(re.sub(rb" *#.*", b"", rng.choice(files).read_bytes()), rng)
        )
        with suppress(Yolov14Error):
            read += bool(config.read(read_parameters(path)))
    assert 0 < read < 400


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
def test_a_damaged_mask_gives_a_mask_or_a_message(tmp_path, suffix):
    rng, read, clean = random.Random(4), 0, cv2.imencode(suffix, 255 * np.tri(6, 8, 3, np.uint8))[1].tobytes()
    for _ in range(150):
        (path := tmp_path / f"mask{suffix}").write_bytes(damaged(clean, rng))
        with suppress(Yolov14Error):
            read += Camera(mask=str(path)).mask.hidden.ndim == 2
    assert read < 150
