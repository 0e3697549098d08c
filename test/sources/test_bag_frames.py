"""Images with their calibration and attitude."""

import math

import numpy as np
import pytest
from recordings import START, Messages, scene, write_bag

from yolov14_core.camera import Camera
from yolov14_core.errors import FrameError, InputError
from yolov14_core.sources.open import open_source

TOPIC, PIXELS = "/cam/image_raw", scene()
TIMES = [START + index * 10**8 for index in range(1, 11)]
MAKE = Messages()


def frames_of(path, topics=(), **settings):
    with open_source(path, Camera(**settings), topics) as source:
        return list(source.frames)


def record(tmp_path, others, form="mcap"):
    images = [(TOPIC, time + 10**6, Messages(form).image(time, PIXELS)) for time in TIMES]
    return write_bag(tmp_path / "bag", form, sorted([*images, *others], key=lambda entry: entry[1]))


def banked(time):
    """A body that rolls to the right at 1 radian a second."""
    half = (time - START) / 2e9
    return math.sin(half), 0.0, 0.0, math.cos(half)


def assert_banks(frames):
    assert len(frames) == len(TIMES)
    for frame, time in zip(frames, TIMES, strict=True):
        roll = (time - START) / 1e9
        assert frame.gravity == pytest.approx((math.sin(roll), math.cos(roll), 0), abs=1e-3)


@pytest.mark.parametrize("form", ["ros1", "mcap"])
def test_each_image_gets_the_camera_info_of_its_moment(tmp_path, form):
    make = Messages(form)
    infos = [
        ("/cam/camera_info", TIMES[index] + 2 * 10**6, make.info(TIMES[index], 96, 72, focal))
        for index, focal in [(3, 80.0), (6, 120.0)]
    ]
    frames = frames_of(record(tmp_path, infos, form))
    assert [frame.camera.calibration.lens.fx for frame in frames] == [80] * 6 + [120] * 4
    assert [frame.stamp for frame in frames] == pytest.approx([time / 1e9 for time in TIMES], abs=1e-6)


@pytest.mark.parametrize("form", ["ros1", "sqlite3"])
def test_an_imu_is_interpolated_at_the_images_stamp(tmp_path, form):
    times = range(START + 3 * 10**7, TIMES[-1] + 10**8, 10**8)
    bag = record(tmp_path, [("/imu", time, Messages(form).imu(time, banked(time))) for time in times], form)
    assert_banks(frames_of(bag, attitude="imu"))


def test_tf_is_followed_through_a_static_link(tmp_path):
    times = range(START + 3 * 10**7, TIMES[-1] + 10**8, 5 * 10**7)
    links = [("/tf", time, MAKE.tf(time, "odom", "base_link", banked(time))) for time in times]
    links.append(("/tf_static", START, MAKE.tf(0, "base_link", "optical", (-0.5, 0.5, -0.5, 0.5))))
    assert_banks(frames_of(record(tmp_path, links), attitude="odom"))


def test_a_stale_attitude_falls_back_to_the_mount(tmp_path, caplog):
    frames = frames_of(record(tmp_path, [("/imu", START, MAKE.imu(START, banked(START)))]), attitude="/imu")
    assert frames[0].gravity == pytest.approx((0, 1, 0))
    assert frames[-1].gravity is None
    assert "stale" in caplog.text


def test_max_rate_thins_by_stamp(tmp_path):
    with open_source(record(tmp_path, []), Camera(max_rate=5)) as source:
        assert [frame.log_time - 10**6 for frame in source.frames] == TIMES[::2]
        assert (source.total, source.clips[TOPIC].fps) == (5, 5)


def test_a_broken_frame_keeps_its_place(tmp_path):
    broken = MAKE.image(START, PIXELS)
    broken.data = broken.data[:100]
    first, *rest = frames_of(record(tmp_path, [(TOPIC, START, broken)]))
    with pytest.raises(FrameError, match="truncated"):
        first.picture.bgr()
    assert [np.array_equal(frame.picture.bgr(), PIXELS) for frame in rest] == [True] * 10


def test_what_is_no_picture_is_skipped_or_refused(tmp_path):
    others = [
        ("/insta/image/compressed", START, MAKE.compressed(START, b"\0\0\0\1g", "h264")),
        ("/tof/image", START, MAKE.image(START, np.ones((4, 4), np.float32), "32FC1")),
        ("/imu", START, MAKE.imu(START, banked(START))),
    ]
    bag = record(tmp_path, others)
    assert {frame.source for frame in frames_of(bag)} == {TOPIC}
    assert [frame.source for frame in frames_of(bag, ["tof/image"])] == ["/tof/image"]
    for topic, cause in [
        ("/insta/image/compressed", "H.264"),
        ("/cam/image_rwa", f"Did you mean '{TOPIC}'"),
        ("/imu", "not an image"),
    ]:
        with pytest.raises(InputError, match=cause):
            frames_of(bag, [topic])
    for attitude, cause in [("/imu/data", "no TF. Its attitude topics: /imu"), (TOPIC, "an attitude must be")]:
        with pytest.raises(InputError, match=cause):
            frames_of(bag, attitude=attitude)


@pytest.mark.parametrize(
    ("name", "count", "calibrated"),
    [
        ("converted_t265_mcap", 3, False),
        ("converted_ubiquity_db3", 1, True),
        ("roboto_tiny.mcap", 7, False),
        ("ros1_ctu_compressed.bag", 3, False),
        ("ros1_ctu_raw.bag", 3, False),
        ("ros1_librealsense_depth_color.bag", 1, True),
        ("ros1_ubiquity_aruco_images.bag", 1, True),
    ],
)
def test_real_recordings(data, name, count, calibrated):
    frames = frames_of(data / "bags" / name)
    assert len(frames) == count
    for frame in frames:
        assert "depth" not in frame.source.lower()
        assert frame.picture.bgr().std() > 5
        assert (frame.camera.calibration is not None) == calibrated


def test_a_depth_only_recording_says_so(data):
    with pytest.raises(InputError, match=r"no camera pictures(.|\n)*compressedDepth"):
        frames_of(data / "bags" / "ros1_ctu_compressedDepth.bag")
