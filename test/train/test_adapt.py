"""`yolov14 adapt`, on recordings made of real pictures."""

import json
import logging
from itertools import pairwise

import cv2
import numpy as np
import pytest
from evaluate import bags
from networks import photos
from recordings import write_video

from yolov14_core import Camera
from yolov14_core.cli.main import main
from yolov14_core.errors import InputError
from yolov14_core.evaluate import read_labelled
from yolov14_core.frame import Frame
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.picture import ArrayPicture
from yolov14_core.runtime.store import StoredModel
from yolov14_core.sources.bags.frames import BrokenPicture
from yolov14_core.sources.source import Clip, Source
from yolov14_core.train.adapt.frames import split, take_frames
from yolov14_core.train.adapt.settings import AdaptSettings
from yolov14_core.train.adapt.teacher import Teacher
from yolov14_core.train.data import read_sets

SMALL = ["--effort", "0.05", "--teacher-effort", "0.6"]


class Counted(ArrayPicture):
    decoded = 0

    def bgr(self, size=None):
        Counted.decoded += 1
        return super().bgr(size)


def recording(count, stated, topics=("/front",), fps=30):
    picture, Counted.decoded = Counted(np.zeros((8, 8, 3), np.uint8)), 0
    frames = (Frame(topic, picture, number / fps) for number in range(count) for topic in topics)
    return Source(frames, stated, [], {topic: Clip(topic[1:], fps) for topic in topics})


def panning(pixels, count, size=(512, 384)):
    """The camera sways before one scene."""
    scene = cv2.resize(pixels, (size[0] + 48, size[1] + 48))
    corners = np.random.default_rng(0).integers(48, size=(count, 2))
    return [np.ascontiguousarray(scene[y : y + size[1], x : x + size[0]]) for x, y in corners]


@pytest.mark.parametrize("stated", [50_000, None, 100])
def test_a_long_recording_gives_few_frames_from_end_to_end(stated):
    taken = take_frames(recording(50_000, stated), 100, 30)
    numbers = [each.number for each in taken]
    assert len(taken) == 100
    assert numbers[0] == 0 and numbers[-1] > 48_500
    assert max(later - earlier for earlier, later in pairwise(numbers)) <= 1024
    assert Counted.decoded <= (100 if stated == 50_000 else 1200)


def test_held_back_frames_are_stretches_of_each_camera_with_a_gap_either_side():
    taken = take_frames(recording(1000, 2000, ("/front", "/rear"), fps=10), 400, 30)
    trained, held_back = ([taken[index] for index in indices] for indices in split(taken))
    for name in ("front", "rear"):
        held, seen = (np.array([t.seconds for t in part if t.camera_name == name]) for part in (held_back, trained))
        assert (len(held), (np.diff(held) > 0.6).sum(), len(seen)) == (40, 1, 148)
        assert np.abs(held[:, None] - seen).min() >= 2
    assert all(split(take_frames(recording(10, 10), 400, 30)))


def test_broken_frames_are_named_and_too_few_are_refused(caplog):
    frames = [Frame("/front", BrokenPicture("It is cut short."), 1.5), *recording(9, 9).frames]
    with pytest.raises(InputError, match="at least 10 frames, and only 9"):
        take_frames(Source(iter(frames), 10, []), 400, 30)
    assert "/front" in caplog.text and "It is cut short." in caplog.text


def test_a_teacher_with_other_class_names_is_paired_by_name_and_by_rule(detector, trained_onnx, tmp_path):
    import onnx

    from yolov14_core.runtime.card import METADATA_KEY

    model = onnx.load(trained_onnx)
    (entry,) = (entry for entry in model.metadata_props if entry.key == METADATA_KEY)
    card = json.loads(entry.value)
    card["names"] = [{"person": "astronaut", "cup": "CUP"}.get(name, f"no {name}") for name in card["names"]]
    entry.value = json.dumps(card)
    onnx.save(model, tmp_path / "other.onnx")
    settings = AdaptSettings(teacher=tmp_path / "other.onnx", teacher_effort=0.2)
    assert Teacher(detector, settings).class_names == ("cup",)
    with pytest.raises(InputError, match="cannot tell"):
        Teacher(detector, settings, ["person,dog=astronaut"])

    teacher = Teacher(detector, settings, ["person=astronaut"])
    frames = [Frame("a", ArrayPicture(photo), camera=Camera()) for photo in photos(320, 256) * 4]
    labelled = teacher.label(take_frames(Source(iter(frames), 12, []), 400, 30))
    found = [{teacher.class_names[n] for n in each.labels.class_ids[~each.labels.crowd]} for each in labelled[:3]]
    assert found == [{"person"}, {"cup"}, set()]


@pytest.fixture(scope="module")
def video(data, tmp_path_factory):
    street = cv2.imread(str(min((data / "tracking" / "images").iterdir())))
    return write_video(tmp_path_factory.mktemp("adapt") / "street.avi", panning(street, 30), 1, "MJPG")


def test_the_model_learns_a_camera_and_its_labels_can_be_read_back(video, weights, tmp_path, capsys):
    output, labels = tmp_path / "out", tmp_path / "labels"
    words = ["adapt", video, "--weights", weights, "--output", output, "--labels", labels, "--steps", "48", *SMALL]
    assert main(list(map(str, words))) == 0
    report = json.loads((output / "adapted.json").read_text())
    assert (report["trained_frames"], report["held_back_frames"], report["improved"]) == (20, 6, True)
    assert report["after"]["map"] > report["before"]["map"] + 5
    assert "holds the new weights" in capsys.readouterr().out
    assert Checkpoint.load(output / "adapted.safetensors").names == StoredModel(str(weights)).card.names

    document = json.loads((labels / "annotations.json").read_text())
    assert "Model-labelled" in document["info"]["description"]
    assert all(annotation["model_labelled"] for annotation in document["annotations"])
    assert len(read_labelled(labels)) == len(read_sets([labels])) == 30

    before = (output / "adapted.safetensors").read_bytes()
    assert main(list(map(str, words))) == 1
    words[3] = output / "adapted.safetensors"
    assert main([*map(str, words), "--overwrite"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert (output / "adapted.safetensors").read_bytes() == before


def test_weights_that_agree_less_are_not_kept(video, weights, tmp_path, capsys):
    words = [
        "adapt",
        video,
        "--weights",
        weights,
        "--output",
        tmp_path,
        "--frames",
        "10",
        "--steps",
        "4",
        "--lr",
        "1",
    ]
    assert main([*map(str, words), *SMALL]) == 0
    assert "holds the old weights" in capsys.readouterr().out
    kept, old = Checkpoint.load(tmp_path / "adapted.safetensors"), StoredModel(str(weights)).checkpoint
    pairs = zip(kept.network.head.parameters(), old.network.head.parameters(), strict=True)
    assert all(ours.equal(theirs) for ours, theirs in pairs)


def test_a_bag_of_nothing_is_labelled_but_not_learnt(weights, tmp_path, capsys, caplog):
    blank = np.zeros((384, 512, 3), np.uint8)
    bag = bags.write_bag(tmp_path / "bag", [("/top/image", n, bags.image(n, pixels=blank)) for n in range(10)])
    words = [*map(str, ["adapt", bag, "--weights", weights, "--output", tmp_path / "out"]), *SMALL]
    with caplog.at_level(logging.INFO):
        assert main([*words, "--labels", str(tmp_path / "labels")]) == 1
    assert "The teacher found no object" in capsys.readouterr().err
    assert (tmp_path / "labels/images/top/000009.jpg").is_file() and not (tmp_path / "out").exists()
    assert main([*words, "--steps", "0"]) == 1
