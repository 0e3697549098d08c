import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from evaluate.bags import boxes, image, label_info, write_bag

from yolov14_core.errors import InputError
from yolov14_core.evaluate import score
from yolov14_core.evaluate.formats.bag import read_bag_truth
from yolov14_core.evaluate.recorded import run_recorded
from yolov14_core.evaluate.recording import Recording

FRONT, REAR = "/front/image_raw/compressed", "/rear/image_raw/compressed"
TIMES = [index / 10 for index in range(10)]


def person(seconds, name="person", sure=1.0):
    """It moves by its own width from one frame to the next, so a wrong pairing scores nothing."""
    return name, (100 * seconds, 10, 100 * seconds + 10, 50), sure


def scene(clock=0.0):
    frames = [(FRONT, clock + time + 0.004, image(time)) for time in TIMES]
    return frames + [("/truth", clock + time + 0.5, boxes(time, [person(time)])) for time in TIMES]


def scored(tmp_path, entries, truth=("/truth",), found=("/found",), **options):
    labelled = read_bag_truth(Recording(write_bag(tmp_path / "bag", entries)), truth)
    return score(run_recorded(labelled, found, **options))


@pytest.mark.parametrize(("clock", "latency"), [(0, 130), (5000, 126)], ids=["live", "replayed"])
def test_accuracy_latency_and_drops(tmp_path, clock, latency):
    answers = [("/found", clock + time + 0.13, boxes(time + 2e-7, [person(time, sure=0.8)])) for time in TIMES[:7]]
    result = scored(tmp_path, scene(clock) + answers)
    assert (result.map, result.frames, result.frames_dropped, result.frames_recorded) == (100, 7, 3, 10)
    assert result.latency["p50"] == pytest.approx(latency, abs=0.01)
    assert ("another clock" in result.latency["measures"]) == bool(clock)
    assert "answered 7 of the 10" in " ".join(result.notes)


def test_latency_and_drops_need_no_truth(tmp_path):
    answers = [("/found", time + 0.05, boxes(time, [])) for time in TIMES[::2]]
    result = scored(tmp_path, scene() + answers, truth=())
    assert (result.overall.map, result.frames_dropped, result.latency["p95"]) == (None, 5, 50)


def test_an_empty_message_is_truth_and_a_missing_one_is_not(tmp_path):
    entries = [(FRONT, time, image(time)) for time in TIMES[:3]]
    entries += [("/truth", 0, boxes(0, [person(0)])), ("/truth", 0.1, boxes(0.1, []))]
    entries += [("/found", time, boxes(time, [person(time, sure=0.5 + time)])) for time in TIMES[:3]]
    result = scored(tmp_path, entries)
    assert (result.map, result.frames) == (50, 2)
    assert "1 frame(s) have no message with their truth" in result.notes[0]


def test_a_truth_item_with_no_hypothesis_is_an_ignored_region(tmp_path):
    truth = boxes(0, [person(0), ("person", (100, 0, 160, 120), 1)])
    truth.detections[1].results.clear()
    found = boxes(0, [("person", (110, 10, 120, 40), 0.9), person(0, sure=0.5)])
    result = scored(tmp_path, [(FRONT, 0, image(0)), ("/truth", 0, truth), ("/found", 0, found)])
    assert (result.map, result.overall.objects) == (100, 1)


@pytest.mark.parametrize("by", ["frame id", "namespace"])
def test_cameras_that_share_their_stamps_are_told_apart(tmp_path, by):
    entries = []
    for name, topic in ("front", FRONT), ("rear", REAR):
        prefix, frame_id = ("", name) if by == "frame id" else (f"/{name}", "")
        for time in TIMES:
            rows = [person(time)] if name == "front" else [("person", (0, 70, 30, 100), 1)]
            entries += [(topic, time, image(time, name)), (f"{prefix}/truth", time, boxes(time, rows, frame_id))]
            entries += [(f"{prefix}/found", time, boxes(time, [person(time)], frame_id))]
    prefixes = [""] if by == "frame id" else ["/front", "/rear"]
    result = scored(tmp_path, entries, *([f"{prefix}/{end}" for prefix in prefixes] for end in ("truth", "found")))
    assert {camera: part.map for camera, part in result.by_camera.items()} == {FRONT: 100, REAR: 0}


def test_numbered_classes_are_named_by_label_info_or_a_mapping(tmp_path):
    def entries(topic):
        return scene() + [(topic, time, boxes(time, [person(time, "1")])) for time in TIMES]

    info = [("/net/labels", 0, label_info(["dog", "person"]))]
    named = scored(tmp_path / "a", entries("/net/front/found") + info, found=["/net/front/found"])
    assert (named.map, named.unmatched_detector) == (100, ["dog"])
    assert scored(tmp_path / "b", entries("/found"), mapping=["person=1"]).map == 100
    with pytest.raises(InputError, match="--map"):  # Another node's LabelInfo says nothing of this topic.
        scored(tmp_path / "c", entries("/found") + info)


def test_boxes_that_are_not_numbers_are_left_out(tmp_path):
    answers = [("/found", time, boxes(time, [person(time), ("person", (0, 0, np.nan, 5), 1)])) for time in TIMES]
    result = scored(tmp_path, scene() + answers)
    assert result.map == 100
    assert "10 detection(s)" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ([("/found", 0, boxes(0.05, []))], "must carry their image's header"),
        ([("/fund", 0, boxes(0, []))], "no Detection2DArray topic '/found'. Did you mean '/fund'"),
        ([("/found", 0, boxes(0, [])), (FRONT, 0, image(0))], "Several frames"),
        ([("/found", 0, boxes(0, [], "")), (REAR, 0, image(0, "rear"))], "Name its camera with --topic"),
    ],
)
def test_what_cannot_be_paired_is_explained(tmp_path, extra, cause):
    with pytest.raises(InputError, match=cause):
        scored(tmp_path, scene() + extra)


def test_a_limit_counts_only_the_frames_within_it(tmp_path):
    answers = [("/found", time, boxes(time, [person(time)])) for time in TIMES[1:]]
    labelled = read_bag_truth(Recording(write_bag(tmp_path / "bag", scene() + answers)), ["/truth"])
    assert "answered 2 of the 3" in " ".join(run_recorded(replace(labelled, limit=3), ["/found"]).notes)
    with pytest.raises(InputError, match="none of the 1 "):
        run_recorded(replace(labelled, limit=1), ["/found"])


def test_boxes_with_another_cameras_frame_id_are_pointed_out(tmp_path):
    result = scored(tmp_path, scene() + [("/found", time, boxes(time, [person(time)], "infra1")) for time in TIMES])
    assert "/found has the frame id 'infra1' and its images have 'front'" in " ".join(result.notes)


def test_damage_is_logged_once_and_reaches_the_notes(tmp_path, caplog):
    path = write_bag(tmp_path / "bag", scene() + [("/found", time, boxes(time, [person(time)])) for time in TIMES])
    with closing(sqlite3.connect(path / "bag.db3", isolation_level=None)) as database:
        database.execute(
            "UPDATE messages SET data = x'00010000' WHERE id IN (SELECT max(id) FROM messages GROUP BY topic_id)"
        )
    result = score(run_recorded(read_bag_truth(Recording(path), ["/truth"]), ["/found"]))
    for topic in FRONT, "/truth", "/found":
        assert " ".join(result.notes).count(f"on {topic} were skipped") == caplog.text.count(f"on {topic} were") == 1
