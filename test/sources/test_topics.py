import numpy as np
import pytest

from yolov14_core.sources.rate import RateLimit
from yolov14_core.sources.topics import COMPRESSED_IMAGE, IMAGE, choose_cameras, info_topic

RIGS = {
    "realsense": (
        "/camera/color/image_raw /camera/color/image_raw/compressed /camera/depth/image_rect_raw "
        "/camera/aligned_depth_to_color/image_raw /camera/infra1/image_rect_raw /camera/infra2/image_rect_raw",
        {"camera_color": "/camera/color/image_raw"},
    ),
    "infrared alone": (
        "/camera/infra1/image_rect_raw /camera/depth/image_rect_raw",
        {"camera_infra1": "/camera/infra1/image_rect_raw"},
    ),
    "image_proc": (
        "/cam/image_raw /cam/image_mono /cam/image_color /cam/image_rect /cam/image_rect_color",
        {"cam": "/cam/image_color"},
    ),
    "colour before raw": ("/cam/image_mono /cam/image_raw/compressed", {"cam": "/cam/image_raw/compressed"}),
    "t265": (
        "/t265/fisheye1/image_raw /t265/fisheye2/image_raw",
        {"t265_fisheye1": "/t265/fisheye1/image_raw", "t265_fisheye2": "/t265/fisheye2/image_raw"},
    ),
    "zed": (
        "/zed/left/image_rect_color /zed/left/image_rect_gray /zed/left_raw/image_raw_color "
        "/zed/depth/depth_registered /zed/confidence/confidence_map",
        {"zed_left": "/zed/left_raw/image_raw_color"},
    ),
    "one namespace": (
        "/rig/left_image /rig/right_image",
        {"rig_left": "/rig/left_image", "rig_right": "/rig/right_image"},
    ),
    "no namespace": ("/image_raw /image_raw/compressed", {"camera": "/image_raw"}),
    "a depth camera's colour": (
        "/depth_camera/rgb/image_raw /depth_camera/depth/image_raw",
        {"depth_camera_rgb": "/depth_camera/rgb/image_raw"},
    ),
    "gazebo": ("/rgbd_camera/image /rgbd_camera/depth_image", {"rgbd_camera": "/rgbd_camera/image"}),
    "no pictures": ("/thermal/image_raw /yolov14/front/annotated /cam/image_raw/compressedDepth /yolo/dbg_image", {}),
    "awkward names": (
        "/360/image /a_b/image /a/b/image",
        {"camera_360": "/360/image", "a_b": "/a/b/image", "a_b_2": "/a_b/image"},
    ),
}


@pytest.mark.parametrize(("topics", "expected"), RIGS.values(), ids=RIGS)
def test_one_topic_for_each_camera(topics, expected):
    types = {topic: COMPRESSED_IMAGE if "/compressed" in topic else IMAGE for topic in topics.split()}
    types["/cam/camera_info"] = "sensor_msgs/msg/CameraInfo"
    assert choose_cameras(types) == choose_cameras(dict(reversed(types.items()))) == expected


@pytest.mark.parametrize(
    ("image", "info"),
    [
        ("/front/image_raw", "/front/camera_info"),
        ("/front/image_raw/compressed", "/front/camera_info"),
        ("/front/compressed", "/front/camera_info"),
        ("/image", "/camera_info"),
        ("/image/compressed", "/camera_info"),
        ("image", "camera_info"),
    ],
)
def test_info_topic(image, info):
    assert info_topic(image) == info


@pytest.mark.parametrize("cap", [1, 7, 10, 20, 29, 30, 100, None])
def test_max_rate_is_met_despite_jitter(cap):
    stamps = 1.7e9 + np.arange(900) / 30 + np.random.default_rng(0).uniform(-0.004, 0.004, 900)
    limit = RateLimit(cap)
    assert sum(limit.admits(stamp) for stamp in stamps) == pytest.approx(30 * min(cap or 30, 30), abs=1)


@pytest.mark.parametrize("stamp", [None, 0.0])
def test_frames_without_stamps_come_at_fps(stamp):
    limit = RateLimit(5, fps=20)
    assert [index for index in range(13) if limit.admits(stamp)] == [0, 4, 8, 12]


def test_max_rate_survives_a_loop_and_saves_nothing_up_in_a_pause():
    limit = RateLimit(1)
    stamps = [50, 50.5, 3, 3.5, 4, 20, 20.1, 20.2, 21]
    assert [stamp for stamp in stamps if limit.admits(stamp)] == [50, 3, 4, 20, 21]
