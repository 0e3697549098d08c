"""What is read from the frame itself: the image circle, and whether the edges join."""

import cv2
import numpy as np
import pytest

from yolov14_core.camera.circle import Circle, find_circle
from yolov14_core.camera.seam import edges_join


@pytest.fixture(scope="module")
def photos(data):
    return [cv2.imread(str(path)) for path in sorted((data / "coco_val/images").iterdir())[:120]]


def test_finds_whole_cropped_and_off_centre_circles_through_noise_and_a_clock(photos):
    rng, hits = np.random.default_rng(0), 0
    for photo in photos[:40]:
        width, height = [(640, 640), (960, 540), (800, 600)][rng.integers(3)]
        true = Circle(
            width / 2 + rng.uniform(-20, 20),
            height / 2 + rng.uniform(-20, 20),
            rng.uniform(0.45 * height, 0.52 * width),
        )
        y, x = np.ogrid[:height, :width]
        inside = (np.hypot(x - true.x, y - true.y) < true.radius)[..., None]
        frame = np.where(inside, cv2.resize(photo, (width, height)), rng.integers(8, 18, (height, width, 1), np.uint8))
        cv2.putText(frame, "12:30:01", (5, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
        if found := find_circle(frame):
            assert found.resembles(true)
            hits += 1
    assert hits >= 37


def test_ordinary_and_blank_frames_have_no_circle(photos):
    assert sum(find_circle(photo) is not None for photo in photos) <= 1
    for blank in (
        np.zeros((480, 640, 3), np.uint8),
        np.full((480, 640, 3), 200, np.uint8),
        np.zeros((1, 1, 3), np.uint8),
    ):
        assert find_circle(blank) is None


def test_every_real_ceiling_camera_has_a_circle_as_wide_as_its_frame(data):
    for path in (data / "fisheye_overhead/images").iterdir():
        frame = cv2.imread(str(path))
        assert find_circle(frame).radius == pytest.approx(frame.shape[1] / 2, rel=0.04)


def saved(frame):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_COLOR)


def test_edges_join_in_panoramas_but_not_in_stereo_pairs_or_wide_photos(photos):
    wide = [cv2.resize(photo, (1024, 512)) for photo in photos]
    assert sum(bool(edges_join(saved(np.roll(frame, 400, axis=1)))) for frame in wide) >= 0.95 * len(wide)
    assert sum(bool(edges_join(saved(frame))) for frame in wide) <= 1  # One is a mirrored collage, whose edges do join.
    assert not any(edges_join(saved(np.hstack([frame[:, 200:712], frame[:, 215:727]]))) for frame in wide)


def test_two_fisheye_circles_side_by_side_are_no_panorama(photos):
    y, x = np.ogrid[:512, :512]
    inside = (np.hypot(x - 255.5, y - 255.5) < 262)[..., None]
    for photo in photos[:30]:
        circle = cv2.resize(photo, (512, 512)) * inside
        assert not edges_join(np.hstack([circle, circle[:, ::-1]]))


def test_a_blank_frame_decides_nothing():
    assert edges_join(np.zeros((256, 512, 3), np.uint8)) is None
