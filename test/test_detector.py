"""The Python interface, with trained weights."""

import copy
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import cv2
import numpy as np
import pytest
import torch
from networks import eager, photos
from torchvision.ops import batched_nms

from yolov14_core import Camera, Detector
from yolov14_core.errors import FrameError, SettingError
from yolov14_core.frame import Frame
from yolov14_core.model.yolo12 import import_yolo12
from yolov14_core.overlap import iou_matrix
from yolov14_core.picture import ArrayPicture

PERSON, CUP, CAT = PHOTOS = photos(640, 384)


@pytest.fixture
def own(detector):
    """A detector whose settings a test may change."""
    return copy.copy(detector)


@pytest.fixture(scope="module")
def overlapping(weights):
    return Detector(weights, streams=2)


def test_it_finds_what_is_in_the_photographs(detector):
    for photo, name in zip(PHOTOS, ("person", "cup", "cat"), strict=True):
        found = detector(photo)
        assert name in found.names
        assert (found.boxes.dtype, found.scores.dtype, found.class_ids.dtype) == (np.float32, np.float32, np.int64)
        assert (np.diff(found.scores) <= 0).all() and found.scores.min() >= 0.25
        assert (found.boxes >= 0).all() and (found.boxes <= (640, 384, 640, 384)).all()
        assert json.loads(json.dumps(found.records()))[0]["class"] == found.names[0]


def test_a_call_equals_the_network_and_torchvision_s_suppression(weights):
    frame = np.vstack([np.hstack([PERSON, CUP]), np.hstack([CAT, PERSON[:, ::-1]])])
    boxes, logits = map(torch.tensor, eager(import_yolo12(weights), cv2.resize(frame, (640, 384))))
    scores, class_ids = logits.sigmoid().max(1)
    kept = batched_nms(boxes, scores, class_ids, 0.5)
    kept = kept[scores[kept] >= 0.02]
    found = Detector(weights, precision="fp32", backend="openvino", confidence=0.02, iou=0.5)(frame)
    assert len(found) > 5
    assert found.class_ids.tolist() == class_ids[kept].tolist()
    np.testing.assert_allclose(found.scores, scores[kept], atol=1e-3)
    np.testing.assert_allclose(found.boxes, (2 * boxes[kept].numpy()).clip(0, (1280, 768, 1280, 768)), atol=0.1)


def test_a_blank_frame_gives_empty_arrays(detector):
    found = detector(np.zeros_like(CAT))
    assert (len(found), found.boxes.shape, found.names, found.records()) == (0, (0, 4), [], [])


def test_a_result_outlives_the_next_call_and_the_frame_is_untouched(detector):
    frame = PERSON.copy()
    found = detector(frame)
    before = found.records()
    detector(CUP)
    assert found.records() == before
    assert np.array_equal(frame, PERSON)


def test_arrays_in_any_layout_give_the_same_result(detector):
    frozen = PERSON.copy()
    frozen.flags.writeable = False
    forms = [frozen, np.asfortranarray(PERSON), PERSON[..., ::-1].copy()[..., ::-1], np.hstack([PERSON, CAT])[:, :640]]
    for frame in (*forms, cv2.cvtColor(PERSON, cv2.COLOR_BGR2BGRA)):
        assert detector(frame).records() == detector(PERSON).records()
    grey = PERSON[..., 1]
    assert detector(grey).records() == detector(grey[..., None]).records() == detector(np.dstack([grey] * 3)).records()


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "cv2.imread"),
        ("a.jpg", "not str"),
        (PERSON / 255, "float64"),
        (PERSON.transpose(2, 0, 1), r"\(3, 384, 640\)"),
        (PERSON[None], r"\(1, 384, 640, 3\)"),
        (PERSON[:0], "empty"),
    ],
    ids=range(6),
)
def test_what_is_no_image_is_refused(detector, frame, cause):
    with pytest.raises(FrameError, match=cause):
        detector(frame)


def test_a_frame_of_one_row_is_served(detector):
    assert len(detector(PERSON[:1])) == 0


def test_camera_settings_serve_frames_that_come_without_a_camera(detector, weights):
    upside_down = PERSON[::-1, ::-1]
    found = Detector(weights, roll=180)(upside_down)
    assert found.records() == detector(upside_down, Camera(roll=180)).records()
    np.testing.assert_allclose((640, 384, 640, 384) - found.boxes[:, [2, 3, 0, 1]], detector(PERSON).boxes, atol=0.01)


def test_confidence_iou_and_classes_change_while_it_runs(own):
    usual = own(CUP)
    own.update(confidence=0.01)
    many = own(CUP)
    assert len(many) > len(usual)
    assert many.names[: len(usual)] == usual.names
    own.update(classes="CUP, Dining Table")
    assert own(CUP).names == [name for name in many.names if name in ("cup", "dining table")] != many.names
    own.update(classes="cup", iou=1)
    boxes = own(CUP).boxes
    assert np.triu(iou_matrix(boxes, boxes), 1).max() > 0.7
    own.update(confidence=1, classes=[])
    assert len(own(CUP)) == 0
    own.update(confidence=0)
    assert len(own(CUP)) > 1000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"iou": 2}, "from 0 to 1"),
        ({"classes": ["persn"]}, "Did you mean 'person'"),
        ({"backend": "torch"}, "fixed"),
        ({"view": "drone"}, "fixed"),
        ({"conf": 0.5}, "no setting 'conf'"),
    ],
)
def test_a_wrong_update_changes_nothing(own, change, cause):
    before = own.settings
    with pytest.raises(SettingError, match=cause):
        own.update(confidence=0.9, **change)
    assert own.settings == before


def test_the_steps_equal_a_call_and_keep_the_settings_of_their_frame(own):
    expected, job = own(PERSON).records(), own.prepare(PERSON)
    own.update(confidence=1)
    own.compile(job)
    assert own.is_compiled(job)
    assert not own.is_compiled(own.prepare(PERSON[:70]))
    own.infer(job)
    assert own.finish(job).records() == expected


@pytest.mark.parametrize("which", ["detector", "overlapping"])
def test_threads_get_their_own_results(request, which):
    detector = request.getfixturevalue(which)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda photo: detector(photo).records(), PHOTOS * 8))
    assert results == [detector(photo).records() for photo in PHOTOS] * 8


class Broken:
    size = (640, 384)

    def bgr(self, size=None):
        raise FrameError("cut short")


def frames(numbers):
    return (Frame(str(number), ArrayPicture(PHOTOS[number % 3])) for number in numbers)


def test_a_stream_keeps_its_order_and_goes_on_past_a_broken_frame(overlapping):
    given = [*frames(range(4)), Frame("broken", Broken()), *frames(range(4, 15))]
    results = list(overlapping.stream(given))
    assert [frame for frame, _ in results] == given
    assert isinstance(results.pop(4)[1], FrameError)
    assert [found.records() for _, found in results] == [overlapping(photo).records() for photo in PHOTOS] * 5
    assert list(overlapping.stream([])) == []


def test_a_stream_reads_only_a_little_ahead_and_leaves_no_thread(overlapping):
    numbers, before = count(), set(threading.enumerate())
    stream = overlapping.stream(frames(numbers))
    assert len(list(islice(stream, 5))) == 5
    stream.close()
    assert next(numbers) < 20
    assert set(threading.enumerate()) <= before


def test_a_source_that_breaks_off_still_gets_its_results(overlapping):
    def source():
        yield from frames(range(4))
        raise OSError("unplugged")

    results = []
    with pytest.raises(OSError, match="unplugged"):
        results.extend(frame.source for frame, _ in overlapping.stream(source()))
    assert results == ["0", "1", "2", "3"]
