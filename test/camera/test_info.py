import math
from types import SimpleNamespace

import numpy as np
import pytest

from yolov14_core import Camera
from yolov14_core.camera.calibration import field_of_view
from yolov14_core.camera.lenses import KannalaBrandt, Pinhole
from yolov14_core.camera.view import choose_view
from yolov14_core.errors import SettingError

SIZE = (1280, 960)
RAW = Pinhole(800, 800, 639.5, 479.5, (-0.2, 0.05))


def info(focal=800, model="plumb_bob", d=(-0.2, 0.05, 0, 0, 0), roi=(0, 0, 0, 0), binning=(0, 0), centre=639.5):
    return SimpleNamespace(
        width=1280,
        height=960,
        distortion_model=model,
        d=d,
        k=np.array([focal, 0, centre, 0, focal, 479.5, 0, 0, 1]),
        p=np.array([700, 0, 630, -50, 0, 700, 470, 0, 0, 0, 1, 0]),
        binning_x=binning[0],
        binning_y=binning[1],
        roi=SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))),
    )


def test_raw_topics_use_k_and_rectified_ones_p():
    for topic in ("/cam/image_raw", "/direct/image"):
        assert Camera().with_info(info(), topic).optics(SIZE).lens == RAW
    for topic in ("/cam/image_rect_color/compressed", "/zed/rgb/rect/image"):
        assert Camera().with_info(info(), topic).optics(SIZE).lens == Pinhole(700, 700, 630, 470)


def test_ros_1_messages_and_equal_ones_give_equal_cameras():
    ros1 = SimpleNamespace(**{name.upper() if len(name) == 1 else name: value for name, value in vars(info()).items()})
    assert len({Camera().with_info(message, "/a") for message in (info(), info(), ros1)}) == 1
    assert Camera().with_info(info(801), "/a") != Camera().with_info(info(), "/a")


@pytest.mark.parametrize(
    ("changes", "size", "origin", "shrink"),
    [
        ({}, (640, 480), (0, 0), (2, 2)),
        ({"binning": (2, 1)}, (640, 960), (0, 0), (2, 1)),
        ({"roi": (800, 100, 400, 300)}, (400, 300), (800, 100), (1, 1)),
        ({"roi": (200, 100, 800, 400), "binning": (2, 2)}, (400, 200), (200, 100), (2, 2)),
    ],
)
def test_binning_roi_and_resolution_keep_each_ray_on_its_spot(changes, size, origin, shrink):
    pixels = np.array([[0, 0], [150.0, 90]])
    expected, _ = RAW.unproject((pixels + 0.5) * shrink + origin - 0.5)
    np.testing.assert_allclose(
        Camera().with_info(info(**changes)).optics(size).lens.unproject(pixels)[0], expected, atol=1e-6
    )


@pytest.mark.parametrize(
    ("message", "size", "cause"),
    [
        (info(0), SIZE, "uncalibrated"),
        (info(math.nan), SIZE, "not finite"),
        (info(-300), SIZE, "focal lengths"),
        (info(20, d=()), SIZE, "pinhole that sees 176°"),
        (info(centre=2000), SIZE, "not inside"),
        (info(d=(-0.9, 0, 0, 0, 0)), SIZE, "fold"),
        (info(model="ftheta"), SIZE, "'ftheta' is not supported"),
        (info(model="equidistant", d=(0.1,) * 8), SIZE, "at most 4"),
        (info(), (1280, 720), "another shape"),
    ],
)
def test_metadata_that_cannot_be_true_is_set_aside(message, size, cause):
    optics = Camera().with_info(message).optics(size)
    assert optics.lens is None
    assert cause in optics.problem


def test_librealsense_names_its_model_otherwise():
    assert Camera().with_info(info(model="Brown Conrady")).optics(SIZE).lens == RAW


@pytest.mark.parametrize("model", ["auto", "equidistant", "equisolid", "stereographic"])
def test_fov_overrides_a_driver_that_calls_a_fisheye_a_pinhole(model):
    optics = Camera(lens=model, fov=200).with_info(info(-113, d=())).optics(SIZE)
    assert optics.problem is None
    assert field_of_view(optics.lens, SIZE) == pytest.approx(200)


def test_a_pinhole_cannot_see_half_the_world():
    with pytest.raises(SettingError, match="less than 180"):
        Camera(lens="pinhole", fov=190)


def test_a_file_outranks_camera_info_except_on_rectified_images(tmp_path):
    (path := tmp_path / "c.yaml").write_text("K: [300,0,640,0,300,480,0,0,1]\nD: [0,0,0,0]\ndistortion_model: fisheye")
    camera = Camera.load(path)
    assert isinstance(camera.with_info(info(), "/image_raw").optics(SIZE).lens, KannalaBrandt)
    assert camera.with_info(info(), "/image_rect").optics(SIZE).lens == Pinhole(700, 700, 630, 470)


@pytest.mark.parametrize(
    ("settings", "message", "view"),
    [
        ({}, info(), "pinhole"),
        ({"pitch": -15}, info(), "pinhole"),
        ({}, info(400, "equidistant", ()), "fisheye"),
        ({"mount": "down"}, info(400, "equidistant", ()), "fisheye"),
        ({}, info(1500, "equidistant", ()), "pinhole"),
        ({"lens": "equirectangular"}, info(0), "panoramic"),
        ({"fov": 360}, info(0), "panoramic"),
        ({"pitch": -45}, info(), "drone"),
        ({"mount": "down"}, info(0), "bev"),
        ({"pitch": 25}, info(), "ground"),
        ({"view": "ground", "mount": "down"}, info(), "ground"),
    ],
)
def test_all_six_views_follow_from_metadata(settings, message, view):
    camera = Camera(**settings).with_info(message)
    assert choose_view(camera.settings, camera.optics(SIZE), SIZE)[0] == view
