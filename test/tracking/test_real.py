"""The detector and `eval` on a real sequence."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from tracking.world import detections

from yolov14_core import Camera, Detector
from yolov14_core.errors import FrameError
from yolov14_core.evaluate import evaluate, read_labelled
from yolov14_core.evaluate.identities import score_identities
from yolov14_core.evaluate.labelled import Labels
from yolov14_core.evaluate.outcome import Outcome
from yolov14_core.frame import Frame
from yolov14_core.picture import ArrayPicture
from yolov14_core.sources.bags.frames import BrokenPicture
from yolov14_core.sources.files import FilePicture


@pytest.fixture(scope="module")
def files(data):
    return sorted((data / "tracking" / "images").glob("*.jpg"))


@pytest.fixture(scope="module")
def pictures(files):
    return [cv2.imread(str(file)) for file in files[:6]]


def test_idf1_on_tud_stadtmitte(detector, data):
    result = evaluate(detector, read_labelled(data / "tracking"), Camera(fps=25), mapping=["pedestrian=person"])
    assert result.tracking["idf1"] >= 79 and result.tracking["hota"] > 55
    assert not detector.settings.track


def test_calls_streams_and_cameras_agree(weights, detector, files, pictures):
    tracking = Detector(weights, track=True, streams=2)
    tracking.expect_few_frames()
    alone = [tracking(picture) for picture in pictures]
    expected = [found.ids.tolist() for found in alone]
    assert set(expected[-1][:4]) <= set(expected[0]) and alone[-1].weak is None
    assert alone[-1].scores.min() >= 0.25 and detector(pictures[0]).ids is None
    assert alone[-1].select(slice(1, 3)).records()[0]["id"] == expected[-1][1]

    front, rear = Camera(), Camera()
    for picture, ids in zip(pictures, expected, strict=True):
        assert tracking(picture, front).ids.tolist() == ids
        tracking(picture[:, ::-1], rear)
        assert tracking(picture, Camera(fps=31)).ids.tolist() == ids

    frames = []
    for step, (file, picture) in enumerate(zip(files, pictures, strict=False)):
        frames += [Frame(str(file), FilePicture(file)), Frame("rear", ArrayPicture(picture[:, ::-1]), step / 30)]
    assert [found.ids.tolist() for _, found in tracking.stream(frames)][::2] == expected

    good = Frame("flaky", ArrayPicture(pictures[0]))
    *_, (_, after) = tracking.stream([good, *[Frame("flaky", BrokenPicture("cut"))] * 60, good])
    assert after.ids[0] > max(expected[0])


def test_positions_from_arguments(detector, pictures):
    camera = Camera(fov=40)
    assert detector(pictures[0], camera).positions is None
    assert detector(pictures[0], camera, depth=np.full((240, 320), 5000, np.uint16)).positions[:, 2] == pytest.approx(5)
    facing_north = [-0.7660444, 0, 0, 0.6427876]  # and 10° down
    found = detector(pictures[0], camera, orientation=facing_north, height=2, fix=(49.0, 8.0))
    mounted = detector(pictures[0], Camera(fov=40, pitch=-10, height=2))
    assert np.sort(found.positions[:, 0]) == pytest.approx(np.sort(mounted.positions[:, 0]), rel=0.05)
    assert (found.coordinates[:, 0] > 49).all() and (
        np.sign(found.coordinates[:, 1] - 8) == np.sign(found.positions[:, 0])
    ).all()
    for wrong in ({"height": -1}, {"orientation": [0, 0, 0, 0]}, {"orientation": np.ones((3, 3))}, {"fix": (120, 8)}):
        with pytest.raises(FrameError, match=next(iter(wrong))):
            detector(pictures[0], camera, **wrong)


def outcome(found_ids, video=""):
    """Two people and a crowd, each with an exact box."""
    boxes = [(0, 0, 10, 10), (20, 0, 30, 10), (50, 0, 90, 10)]
    labels = replace(Labels.from_rows((box, 0, box[0] == 50, None) for box in boxes), ids=np.array([1, 2, 3]))
    return Outcome(0, "", "", (640, 480), labels, detections(boxes, ids=np.array(found_ids)), video=video)


def test_scores_worked_by_hand():
    swapped = score_identities([outcome([7, 8, 9])] * 2 + [outcome([8, 7, 9])] * 2, [])
    assert swapped == {"idf1": 50, "hota": pytest.approx(100 * (1 / 3) ** 0.5, abs=0.01), "mota": 75, "switches": 2}
    assert score_identities([outcome([7, 8, 0], "a"), outcome([8, 7, 0], "b")], [])["idf1"] == 100
    assert score_identities([outcome([7, 0, 0]), outcome([0, 0, 0])], [])["idf1"] == 40


def test_coco_videos_are_put_in_order(files, tmp_path):
    images = [{"id": n, "file_name": files[n].name, "frame_id": 9 - n, "video_id": n % 2} for n in range(4)]
    spellings = [{"track_id": 0}, {"track_id": "7"}, {"instance_id": 5}, {"attributes": {"track_id": 7.0}}]
    labels = [{"image_id": n, "category_id": 1, "bbox": [0, 0, 9, 9], **one} for n, one in enumerate(spellings)]
    path = tmp_path / "videos.json"
    path.write_text(json.dumps({"images": images, "annotations": labels, "categories": [{"id": 1, "name": "person"}]}))
    samples = read_labelled(path, images=files[0].parent).samples
    assert [(one.video, one.number) for one in samples] == [("0", 7), ("0", 9), ("1", 6), ("1", 8)]
    assert [one.labels.ids[0] for one in samples] == [5, samples[1].labels.ids[0], 7, 7] and samples[1].labels.ids[0]
