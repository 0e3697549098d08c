"""Reading and checking sets, and batches that depend on nothing but the seed, the step and the rank."""

import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from blobs import NAMES, blob_set, write_yolo
from evaluate import bags

from yolov14_core import Camera
from yolov14_core.errors import InputError, SettingError
from yolov14_core.evaluate import read_labelled
from yolov14_core.render import Game
from yolov14_core.train.data import Batches, DataSettings, TrainingSet, TrainingSets, draw_batch, read_set, read_sets
from yolov14_core.train.data.policy import SCENES, SceneAnalyser
from yolov14_core.train.data.settings import RENDERED_VIEWS
from yolov14_core.views import VIEWS

SMALL = {"size": 96, "batch": 4, "workers": 0, "policy": 0}
UNRENDERED = {**SMALL, **dict.fromkeys(RENDERED_VIEWS, 0)}


def same(first, second):
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return all(one.equal(other) if torch.is_tensor(one) else one == other for one, other in pairs)


@pytest.fixture
def folder(tmp_path):
    return write_yolo(tmp_path / "set #1", blob_set(6))


def test_batches_depend_on_the_seed_the_step_and_the_rank_alone(folder):
    def batches(rank=0, **settings):
        sets = read_sets([folder, f"{folder}#view=fisheye,mount=down,effort=0.2,limit=3"])
        return Batches(sets, NAMES, DataSettings(**{**SMALL, "policy": 1, "mixup": 0.3, **settings}), 3, rank, 2)

    unbroken = list(batches().stream())
    assert len(unbroken) == 6
    state = torch.get_rng_state()
    assert all(same(*pair) for pair in zip(batches(workers=2, cache=0).stream(1), unbroken[1:], strict=True))
    assert state.equal(torch.get_rng_state())
    backwards = batches()
    assert all(same(backwards[step], unbroken[step]) for step in (5, 2, 0))
    assert not same(batches(rank=1)[0], unbroken[0])
    assert not same(batches(seed=1)[0], unbroken[0])
    assert draw_batch(unbroken[0], NAMES).shape == (200, 200, 3)


def test_the_ranks_share_out_each_epoch():
    sets = TrainingSets([blob_set(8), TrainingSet(blob_set(2), repeat=4)])
    settings = DataSettings(**UNRENDERED, side=96, mosaic=0, pairs=0, zoom=0)
    ranks = [Batches(sets, NAMES, settings, 2, rank, 2) for rank in range(2)]
    epochs = [
        [int(row[0]) // 3 for batches in ranks for step in steps for row in batches[step].objects]
        for steps in ((0, 1), (2, 3))
    ]
    assert sorted(epochs[0]) == sorted(epochs[1]) == [*range(8), *[8] * 4, *[9] * 4]
    assert epochs[0] != epochs[1]


def test_mixed_sets_keep_their_own_views_classes_and_domains():
    other = TrainingSet(blob_set(4, names=("RED", "bird", "Blue")), Camera(view="drone", effort=0.1), game=True)
    sets = TrainingSets([blob_set(4), other])
    assert sets.class_names == (*NAMES, "bird")
    batch = Batches(sets, ("red", "cat", "green", "blue"), DataSettings(**{**UNRENDERED, "batch": 8}, game=0), 1)[0]
    for view, game, labelled, classes in zip(batch.views, batch.game, batch.labelled, batch.classes, strict=True):
        assert (VIEWS[view], labelled.tolist()) == (("drone", [1, 0, 0, 1]) if game else ("pinhole", [1, 0, 1, 1]))
        assert labelled[classes[classes >= 0]].all()
    assert batch.game.sum() == 4
    with pytest.raises(InputError, match="No class of the labels"):
        Batches(sets, ("cat",), DataSettings(**UNRENDERED), 1)


def test_each_bad_picture_and_box_is_named_and_left_out(folder, caplog):
    whole = (folder / "images/0.jpg").read_bytes()
    (folder / "images/0.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "images/1.jpg").write_bytes(b"")
    (folder / "labels/2.txt").write_text("0 0.5 0.5 0 0.2\n1 1.3 0.5 0.1 0.1\n2 0.5 0.5 0.2 0.2\n")
    with caplog.at_level(logging.WARNING):
        sets = read_sets([folder])
    assert [len(entry.labels) for entry in sets.entries] == [1, 3, 3, 3]
    for message, part in zip(caplog.messages, ("0.jpg: The JPEG is truncated", "1.jpg", "2.jpg: 2 box"), strict=True):
        assert part in message


def test_each_broken_label_file_of_each_set_is_named(folder):
    (folder / "labels/1.txt").write_text("7 0.5 0.5 0.1 0.1\n")
    (folder / "labels/4.txt").write_text("\n0 0.5 half 0.1 0.1\n")
    with pytest.raises(InputError, match=r"(?s)1.txt, line 1: class 7.*4.txt, line 2.*absent does not exist"):
        read_sets([folder, folder / "absent"])


def test_a_set_with_nothing_to_learn_is_refused(folder):
    for file in (folder / "labels").iterdir():
        file.write_text("")
    with pytest.raises(InputError, match="no object to learn"):
        read_sets([folder])


@pytest.mark.parametrize("workers", [0, 1])
def test_a_picture_that_goes_during_the_run_is_named(folder, workers):
    batches = Batches(read_sets([folder]), NAMES, DataSettings(**{**UNRENDERED, "workers": workers}), 1)
    (folder / "images/3.jpg").unlink()
    with pytest.raises(InputError, match=r"^A picture has changed .*3.jpg: No such file"):
        list(batches.stream())


def test_the_digest_follows_the_data_and_not_its_place(folder):
    digest = read_sets([folder]).digest
    moved = folder.rename(folder.with_name("moved"))
    assert read_sets([moved]).digest == digest
    assert read_sets([f"{moved}#view=drone"]).digest != digest
    (moved / "images/0.jpg").write_bytes((moved / "images/3.jpg").read_bytes())
    assert read_sets([moved]).digest != digest


def test_a_spec_names_a_camera(folder, data):
    calibration = f"{data}/calibrations/kalibr_pinhole_equi_t265_openvins.yaml#cam1"
    found = read_set(f"{folder}#calibration={calibration}, mount=down,repeat=2")
    assert (found.camera, found.repeat) == (Camera.load(calibration, mount="down"), 2)
    assert len(read_set(f"{data}/drone/annotations#view=drone").labelled) == 39
    with pytest.raises(SettingError, match="Did you mean 'view'"):
        read_set(f"{folder}#veiw=drone")


def test_a_labelled_bag_is_a_set(tmp_path):
    entries = []
    for index, sample in blob_set(4, sizes=[(160, 120)]).each():
        rows = [(NAMES[n], box, 1) for n, box in zip(sample.labels.class_ids, sample.labels.boxes, strict=True)]
        entries += [("/image", index, bags.image(index, pixels=sample.frame.picture.bgr()))]
        entries += [("/truth", index, bags.boxes(index, rows))]
    bag = bags.write_bag(tmp_path / "bag", entries)
    with pytest.raises(InputError, match=r"#truth=.*Detection2DArray on: /truth"):
        read_sets([bag])
    settings = DataSettings(**{**UNRENDERED, "workers": 1}, side=96, zoom=0, mosaic=0, game=0, colour=0)
    (batch,) = Batches(read_sets([f"{bag}#truth=/truth"]), NAMES, settings, 1).stream()
    x, y = ((batch.boxes[..., :2] + batch.boxes[..., 2:]) / 2).long().unbind(2)
    assert batch.images[torch.arange(4)[:, None], y, x].argmax(2).equal(batch.classes)


@pytest.mark.parametrize("settings", [{"size": 100}, {"fisheye": 0.6, "aerial": 0.6}, {"game": 2}])
def test_unusable_settings_are_refused(settings):
    with pytest.raises(SettingError, match=next(iter(settings))):
        DataSettings(**settings)


def test_the_policy_sends_a_picture_to_the_scene_that_it_looks_like(data):
    labelled = read_labelled(data / "coco_train")
    pictures = [sample.frame.picture.bgr() for sample in labelled.samples[:50]]
    rng = np.random.default_rng(0)
    analyser = SceneAnalyser.fit(pictures[:30], rng)
    assert analyser.confusion.sum(axis=1).tolist() == [10] * len(SCENES)
    assert np.trace(analyser.confusion) > 30
    assert [analyser.scene(each) for each in pictures[30:]].count("standard") >= 12
    assert [analyser.scene(Game()(each, [], rng).image) for each in pictures[30:]].count("game") >= 12

    sets = TrainingSets([blob_set(8)])
    for scene, shares, view in (("aerial", {"aerial": 1e-6}, "drone"), ("aerial", {}, "pinhole")):
        batches = Batches(sets, NAMES, DataSettings(**{**UNRENDERED, **shares, "policy": 1, "pairs": 0}), 1)
        batches.analyser.weights[:] = np.array(SCENES) == scene
        assert {VIEWS[index] for index in batches[0].views} == {view}  # What is switched off stays off.


def test_workers_end_with_a_killed_trainer(folder):
    script = (
        "import multiprocessing, sys, time, torch.utils.data._utils.worker as worker\n"
        "from yolov14_core.train.data import *\n"
        "worker.MP_STATUS_CHECK_INTERVAL = 0.1\n"
        "sets = read_sets(sys.argv[1:])\n"
        f"stream = Batches(sets, sets.class_names, DataSettings(**{UNRENDERED | {'workers': 1}}), 99).stream()\n"
        "next(stream)\n"
        "print(multiprocessing.active_children()[0].pid, flush=True)\n"
        "time.sleep(60)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script, folder], stdout=subprocess.PIPE) as trainer:
        status = Path(f"/proc/{int(trainer.stdout.readline())}/stat")
        os.kill(trainer.pid, signal.SIGKILL)

    def alive():
        try:
            return status.read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while alive() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive()
