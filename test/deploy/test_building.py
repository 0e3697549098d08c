"""Which engines get built, how, and what happens when one is wrong. Through the detector, on the stand-ins."""

import _thread
import logging
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from networks import photos

from yolov14_core import Camera, Detector
from yolov14_core.errors import ModelError, SettingError
from yolov14_core.runtime import selfcheck
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.shortlist import Shortlist
from yolov14_core.runtime.tensorrt import builder

machines = pytest.importorskip("deploy.machines")

FRAME, SMALL = photos(256, 256)[0], Camera(effort=0.1)


def detects(detector, camera=SMALL):
    return "person" in detector(FRAME, camera).names


def built(gpu):
    return [build.precision for build in gpu.builds]


def finds_nothing(strongest, cells):
    strongest[..., 4] = cells[..., 4] = -20


def test_auto_builds_one_engine_when_it_is_needed_and_only_once(gpu, plain_onnx, fresh_cache, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(builder, "SECONDS_BETWEEN_MESSAGES", 0.01)
    detector, seen = Detector(plain_onnx), []
    assert (detector.backend, built(gpu)) == ("tensorrt fp16", [])
    gpu.during_build = lambda: (seen.append(detector.building), time.sleep(0.05))
    assert detects(detector)
    assert (seen, detector.building) == (["tensorrt fp16"], None)
    assert "Building engine 1/2" in caplog.text
    assert detects(Detector(plain_onnx, streams=2))
    (build,) = gpu.builds
    assert (build.precision, build.strong, build.flags, build.workspace) == ("fp16", True, set(), 1 << 30)
    assert not list(fresh_cache.rglob("*.bin"))  # no CPU backend was compiled for, either


def test_few_frames_get_an_engine_only_if_it_is_cached_or_asked_for(gpu, plain_onnx):
    def backend(**settings):
        detector = Detector(plain_onnx, precision="fp32", **settings)
        detector.expect_few_frames()
        assert detects(detector)
        return detector.backend

    assert not backend().startswith("tensorrt")
    assert not gpu.builds
    assert backend(backend="tensorrt") == backend() == "tensorrt fp32"


@pytest.mark.parametrize(
    ("version", "precision", "flags"),
    [
        ("10.3.0", "int8", {"FP16", "INT8", "OBEY_PRECISION_CONSTRAINTS"}),
        ("10.3.0", "fp16", {"FP16", "OBEY_PRECISION_CONSTRAINTS"}),
        ("10.16.1.11", "int8", set()),
    ],
)
def test_each_version_gets_its_own_way_of_typing(gpu, monkeypatch, int8_file, version, precision, flags):
    gpu = machines.plug_in(monkeypatch, version, gpu.cuda)
    assert detects(Detector(int8_file, backend="tensorrt", precision=precision))
    (build,) = gpu.builds
    assert (build.precision, build.flags, build.strong) == (precision, flags, not flags)
    pinned = {node.op_type for node in build.pinned}
    assert (pinned >= {"Softmax", "ReduceSum", "TopK"}) == bool(flags)
    assert not pinned & {"Conv", "MatMul", "Sigmoid"}


def test_a_wrong_engine_gives_way_to_a_safer_one_and_is_never_built_again(gpu, int8_file, caplog):
    gpu.faults = {"int8": "no memory", "fp16": finds_nothing}
    detector = Detector(int8_file, backend="tensorrt", precision="int8")
    assert detects(detector)
    assert (detector.backend, built(gpu)) == ("tensorrt fp32", ["int8", "fp16", "fp32"])
    assert "not tensorrt int8: TensorRT could not build the engine: Cuda Runtime (out of memory)" in caplog.text
    assert "not tensorrt fp16: it failed the self-check" in caplog.text
    assert [build.timings for build in gpu.builds] == [0, 1, 2]

    gpu.builds.clear()
    caplog.clear()
    restarted = Detector(int8_file, precision="fp16")
    assert detects(restarted)
    assert detects(restarted, Camera(effort=0.16))
    assert built(gpu) == ["fp32"]
    assert "earlier, it failed the self-check" in caplog.text


def test_the_next_backend_takes_over_unless_the_user_named_this_one(gpu, plain_onnx, caplog):
    gpu.faults = {"fp32": finds_nothing}
    detector = Detector(plain_onnx, precision="fp32")
    assert detects(detector)
    assert not detector.backend.startswith("tensorrt")
    assert "not tensorrt fp32: it failed the self-check" in caplog.text
    gpu.faults = {"parse": True}
    with pytest.raises(ModelError, match=r"fp16: TensorRT 11.0.0 rejects the graph: No importer.*fp32.*self-check"):
        detects(Detector(plain_onnx, backend="tensorrt"))


def test_another_gpu_version_or_driver_gets_its_own_engine(gpu, plain_onnx, monkeypatch, caplog):
    def start():
        assert detects(Detector(plain_onnx, backend="tensorrt", precision="fp32"))

    start()
    gpu.cuda.name = b"Tesla T4"
    start()
    assert "built again" not in caplog.text
    gpu.epoch += 1  # TensorRT refuses the engine and the timings, though nothing that we can see has changed
    start()
    assert "built again, because TensorRT could not load the engine: The engine plan file" in caplog.text
    assert [build.timings for build in gpu.builds] == [0, 0, 0]
    upgraded = machines.plug_in(monkeypatch, "11.1.0", gpu.cuda)
    start()
    assert built(upgraded) == ["fp32"]


def test_what_cannot_work_is_refused_with_the_fix(gpu, plain_onnx, monkeypatch):
    with pytest.raises(SettingError, match="--precision int8 --calibrate"):
        Detector(plain_onnx, backend="tensorrt", precision="int8")
    gpu.cuda.bindings = 13000
    with pytest.raises(ModelError, match=r"pip install 'cuda-bindings==12\.\*'"):
        Detector(plain_onnx, backend="tensorrt")
    machines.plug_in(monkeypatch, "8.6.2")
    with pytest.raises(ModelError, match=r"8\.6\.2 is too old.*JetPack 6\.1"):
        Detector(plain_onnx, backend="tensorrt")


def test_ctrl_c_cancels_the_build_and_starts_no_other(gpu, plain_onnx, monkeypatch):
    monkeypatch.setattr(builder, "SECONDS_BETWEEN_MESSAGES", 0.01)
    gpu.during_build = lambda: (_thread.interrupt_main(), time.sleep(0.3))
    with pytest.raises(KeyboardInterrupt):
        detects(Detector(plain_onnx))
    assert [build.cancelled for build in gpu.builds] == [True]


BUILD = """
import os, sys, time, pytest, numpy
from deploy.machines import plug_in
from yolov14_core import Camera, Detector
gpu = plug_in(pytest.MonkeyPatch())
gpu.during_build = lambda: (print("building", flush=True), time.sleep(float(sys.argv[2])))
Detector(sys.argv[1], backend="tensorrt", precision="fp32")(numpy.zeros((64, 64, 3), "u1"), Camera(effort=0.1))
print("done")
"""


def test_after_a_kill_in_mid_build_one_of_two_waiting_processes_builds(plain_onnx, fresh_cache, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parents[1]}:{Path(__file__).parents[2]}")

    def start(seconds):
        return subprocess.Popen(
            [sys.executable, "-c", BUILD, plain_onnx, str(seconds)], stdout=subprocess.PIPE, text=True
        )

    with start(60) as killed:
        assert killed.stdout.readline() == "building\n"
        waiting = [start(1), start(1)]
        killed.kill()
    assert sorted(process.communicate(timeout=60)[0] for process in waiting) == ["building\ndone\n", "done\n"]
    assert len(list(fresh_cache.rglob("*.engine"))) == 1


def shortlists():
    """A reference, and a table of its cells."""
    random = np.random.default_rng(0)
    logits = random.normal(-8, 2, (500, 5)).astype(np.float32)
    boxes = np.tile(random.uniform(0, 600, (500, 2)), 2).astype("f4") + np.float32([0, 0, 40, 40])
    return Cells(logits, boxes.__getitem__), np.column_stack([boxes, logits.max(1), logits.argmax(1)]).astype("f4")


@pytest.mark.parametrize(
    ("where", "value", "complaint"),
    [
        (np.s_[:, 4], -20, "logits are off"),
        (np.s_[:30, 4], 5, "logits are off"),
        (np.s_[:, 5], 2, "logits are off"),
        (np.s_[:, :2], 0, "boxes by"),
        (np.s_[7, 0], np.inf, "infinity"),
        (np.s_[7, 5], 5, "not those of the model"),
    ],
)
def test_the_self_check_sees_what_an_engine_misses_or_makes_up(where, value, complaint):
    reference, table = shortlists()

    def check():
        selfcheck.check(Shortlist(table[np.argsort(-table[:, 4])[:100]], lambda: table), reference)

    check()
    table[where] = value
    with pytest.raises(ModelError, match=complaint):
        check()


def test_the_self_check_sees_a_wrong_top_k():
    reference, table = shortlists()
    top = table[np.argsort(-table[:, 4])[:100]]
    for wrong in (table[:100], top + np.eye(6)[0]):
        with pytest.raises(ModelError, match="not its strongest"):
            selfcheck.check(Shortlist(wrong.astype("f4"), lambda: table), reference)
