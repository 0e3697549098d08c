"""`yolov14 train` as users run it."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
import torch
from blobs import NAMES, blob_set, write_yolo
from filelock import FileLock
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from yolov14_core.cli.main import main
from yolov14_core.errors import ModelError, SettingError
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.train.data import Batches, DataSettings, read_sets
from yolov14_core.train.data.specs import absolute_spec
from yolov14_core.train.hardware import Hardware
from yolov14_core.train.inputs import Inputs
from yolov14_core.train.optimise import schedule
from yolov14_core.train.recipe import GROUPS, read_recipe
from yolov14_core.train.settings import FROM_SCRATCH, TrainSettings
from yolov14_core.train.start import Start
from yolov14_core.train.trainer import Trainer

ROOT = Path(__file__).resolve().parents[2]
DATA = {"size": 64, "batch": 2, "policy": 0, "workers": 0}


def options(values):
    return [word for name, value in values.items() for word in (f"--{name}", str(value))]


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    folder = write_yolo(tmp_path_factory.mktemp("blobs"), blob_set(4, sizes=[(128, 96)]))
    with (folder / "data.yaml").open("a") as file:
        file.write("val: images\n")
    return folder


@pytest.fixture(scope="module")
def command(blobs):
    fixed = {"data": blobs, "scratch": "n", "epochs": 4, "validations": 0, "device": "cpu", **DATA}
    return lambda output, *flags, **more: ["train", *options(fixed | {"output": output, **more}), *flags]


@pytest.fixture(scope="module")
def finished(command, tmp_path_factory):
    output = tmp_path_factory.mktemp("run")
    assert main(command(output, validations=1)) == 0
    return output


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != ".lock"}


def history(folder, column):
    with (folder / "history.csv").open() as file:
        return [(int(row["step"]), float(row[column])) for row in csv.DictReader(file) if row[column]]


def test_a_run_leaves_its_weights_and_its_story(finished):
    for name in ("last", "best"):
        assert Checkpoint.load(finished / f"{name}.safetensors").names == NAMES
    assert all(cv2.imread(str(finished / name)).std() > 10 for name in ("batch.jpg", "curves.png"))
    assert [step for step, _ in history(finished, "validation/mAP")] == [8]
    logged = EventAccumulator(str(finished / "tensorboard")).Reload().Scalars("loss/total")
    assert {event.step: event.value for event in logged} == pytest.approx(dict(history(finished, "loss/total")))


def test_after_kill_9_it_resumes_to_the_same_result(command, finished, tmp_path):
    words = command(tmp_path, save_every=0, workers=1)
    process = subprocess.Popen([sys.executable, "-m", "yolov14_core", *words])
    try:
        while not ((state := tmp_path / "state.ckpt").exists() and state.stat().st_size > 1e6):
            assert process.poll() is None
            time.sleep(0.005)
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
    assert 0 < torch.load(state)["trainer"]["done"] < 8
    (tmp_path / ".partial-0.ckpt").write_bytes(b"cut short")

    assert main(["train", "--resume", "--output", str(tmp_path), "--workers", "0", "--save-every", "60"]) == 0
    torch.testing.assert_close(*(load_file(run / "last.safetensors") for run in (tmp_path, finished)), atol=0, rtol=0)
    assert history(tmp_path, "loss/total") == history(finished, "loss/total")
    assert not list(tmp_path.glob(".partial-*"))


def test_solo_runs_once_and_is_averaged_with_the_taught_run(blobs, finished, tmp_path, monkeypatch, capsys):
    chosen = {"data": blobs, "weights": finished / "last.safetensors", "epochs": 1, "solo": 1, "validations": 0}
    words = ["train", *options(chosen | DATA | {"output": tmp_path, "device": "cpu"})]
    step, had_teacher = Trainer.step, []

    def break_off_once(trainer, batch):
        had_teacher.append(trainer.objective.teacher is not None)
        if len(had_teacher) == 3:
            raise ModelError("broken off")
        step(trainer, batch)

    monkeypatch.setattr(Trainer, "step", break_off_once)
    assert main(words) == 1
    before = contents(tmp_path), contents(tmp_path / "solo")
    for more, refusal in [
        (["--batch", "1"], f"{tmp_path} holds another run, whose batch was 2"),
        (["--overwrite", "--weights", str(tmp_path / "solo" / "last.safetensors")], "is an input"),
    ]:
        assert main([*words, *more]) == 1
        assert refusal in capsys.readouterr().err
    assert (contents(tmp_path), contents(tmp_path / "solo")) == before
    assert main(["train", "--resume", "--output", str(tmp_path)]) == 0
    assert had_teacher == [False, False, True, True, True]
    taught = torch.load(tmp_path / "state.ckpt")["trainer"]["average"]
    mean, solo = (load_file(folder / "last.safetensors") for folder in (tmp_path, tmp_path / "solo"))
    moved = [name for name in taught if not torch.equal(taught[name], solo[name])]
    assert "head.boxes.0.2.weight" in moved and not any(name.startswith("down") for name in moved)
    for name in moved:
        assert torch.equal(mean[name], taught[name].lerp(solo[name], 0.5))


@pytest.mark.parametrize(("warm", "new", "cause"), [(False, False, "this run has none"), (True, True, "new classes")])
def test_solo_is_refused_where_the_mean_would_do_no_good(warm, new, cause):
    with pytest.raises(SettingError, match=cause):
        TrainSettings(solo=1).for_solo(warm, new)


def test_two_processes_take_the_mean_of_their_gradients(command, blobs, tmp_path):
    chosen = {"epochs": 1, "optimiser": "sgd", "lr": 1.0, "precision": "fp32", "warm_up": 0, "device": "cpu"}
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    words = [*launcher, "--nproc-per-node", "2", "-m", "yolov14_core", *command(tmp_path, **chosen)]
    subprocess.run(words, check=True, timeout=200, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})

    settings, sets = TrainSettings(**FROM_SCRATCH | chosen), read_sets([blobs])
    trainer = Trainer(Start.of("n", NAMES, settings, 0), settings, Hardware(torch.device("cpu"), "fp32"), 1)
    for rank in range(2):
        batch = Batches(sets, NAMES, DataSettings(**DATA), 1, rank, 2)[0]
        (sum(trainer.objective(Inputs.of(batch, batch.classes.shape[1]), batch.wraps).values()) * 2).backward()
    torch.nn.utils.clip_grad_norm_(trainer.objective.parameters(), 10)
    for group in trainer.optimiser.param_groups:
        group["lr"].fill_(group["peak"] * schedule(0, 1, settings))
    trainer.optimiser.step()

    saved, first = load_file(tmp_path / "last.safetensors"), trainer.start.checkpoint.network.state_dict()
    wanted = dict(trainer.objective.network.named_parameters())
    error, step = (torch.cat([(wanted[name] - each[name]).flatten() for name in wanted]) for each in (saved, first))
    assert error.norm() < 0.02 * step.norm()


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(command, tmp_path, monkeypatch, capsys):
    step, before = Trainer.step, {}

    def spoil_the_third(trainer, batch):
        if trainer.done == 2:
            before.update(contents(tmp_path))
            trainer.objective.network.head.boxes[0][2].bias.data.fill_(float("inf"))
        step(trainer, batch)

    monkeypatch.setattr(Trainer, "step", spoil_the_third)
    assert main(command(tmp_path, save_every=0)) == 1
    assert f"{tmp_path / 'last.safetensors'} is the last good checkpoint" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_weights_that_the_last_step_broke_are_not_saved(command, tmp_path, capsys):
    assert main(command(tmp_path, lr=1e12, warm_up=0, epochs=1, batch=4)) == 1
    assert "not finite" in capsys.readouterr().err
    assert not (tmp_path / "last.safetensors").exists()
    assert main(command(tmp_path, epochs=1, batch=4)) == 0  # nothing was saved, so nothing is in the way


def test_a_validation_set_with_no_objects_does_not_stop_the_run(command, blobs, tmp_path, caplog):
    empty = Path(shutil.copytree(blobs, tmp_path / "empty"))
    for labels in empty.glob("labels/*.txt"):
        labels.write_text("")
    assert main(command(tmp_path / "run", val=empty, validations=1, epochs=1)) == 0
    assert "Not validating on" in caplog.text
    assert Checkpoint.load(tmp_path / "run" / "last.safetensors").names == NAMES


def test_the_saved_recipe_names_files_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wanted = f"{tmp_path}/set#view=fisheye,calibration={tmp_path}/rig.yaml#cam1,images={tmp_path}/a,b"
    assert absolute_spec("set#view=fisheye,calibration=rig.yaml#cam1,images=a,b") == absolute_spec(wanted) == wanted


def test_an_earlier_run_is_never_replaced_unasked(command, finished, blobs, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("yolov14_core.train.folder.LOCK_SECONDS", 0)
    run = Path(shutil.copytree(finished, tmp_path / "run"))
    before = contents(run)

    def refused(words, message):
        assert main(words) == 1
        assert message in capsys.readouterr().err

    assert main(command(run)) == 0  # the same run, which has finished
    refused(command(run, epochs=5), "epochs was 4")
    refused(command(run, data=f"{blobs}#limit=3"), "data's digest was")
    with FileLock(run / ".lock"):
        refused(command(run, "--overwrite"), "Another run")
    assert contents(run) == before

    torch.save({"format": "yolov14-training-state", "format_version": 99}, run / "state.ckpt")
    refused(command(run), "Upgrade")
    (run / "state.ckpt").write_bytes(before[run / "state.ckpt"][:9999])
    refused(command(run), "damaged")
    (run / "state.ckpt").unlink()
    refused(command(run), "last.safetensors exists already")
    assert (run / "last.safetensors").read_bytes() == before[run / "last.safetensors"]

    assert main(command(run, "--overwrite", epochs=1)) == 0
    assert not (run / "best.safetensors").exists()


def test_the_first_weights_survive_even_overwrite(weights, blobs, tmp_path, capsys):
    first = tmp_path / "last.safetensors"
    first.symlink_to(weights)
    assert main(["train", *options({"data": blobs, "weights": weights, "output": tmp_path, **DATA}), "--overwrite"])
    assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "recipe", "message"),
    [
        ([], "", "Name the labelled pictures"),
        (["--resume"], "", "no run to resume"),
        (["--weights", "a.pt", "--scratch", "n"], "", "not both"),
        ([], "epocs: 3", "recipe.txt: There is no setting 'epocs'. Did you mean 'epochs'?"),
        ([], "lr: fast", "recipe.txt: Setting 'lr' cannot be 'fast'"),
        ([], "data: {a: b}", "must be a path"),
        ([], "- 1", "must hold lines"),
        ([], "a: [", "not YAML"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(words, recipe, message, tmp_path, capsys):
    (tmp_path / "recipe.txt").write_text(recipe)
    assert main(["train", "--recipe", str(tmp_path / "recipe.txt"), "--output", str(tmp_path / "run"), *words]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows(encoding, tmp_path):
    (tmp_path / "a.yaml").write_bytes("off: [router]\r\nwarm-up: 1e-1 # é\r\ndata: a\r\n".encode(encoding))
    values = read_recipe(tmp_path / "a.yaml")
    assert (TrainSettings.pick(values), values["data"]) == (TrainSettings(off=("router",), warm_up=0.1), ["a"])


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("training/*.yaml")), ids=lambda path: path.stem)
def test_the_recipes_can_be_read(recipe):
    assert read_recipe(recipe)


def test_the_manual_has_every_setting():
    manual = (ROOT / "docs" / "training.md").read_text()
    for name, spec in (item for group in GROUPS for item in group.specs().items()):
        default = spec.spelled_default and f"`{spec.spelled_default}`"
        assert f"| `{name}` | {default} | {spec.help} |" in manual
