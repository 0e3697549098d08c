"""`yolov14 export` to ONNX and checkpoints, and a robot that has no PyTorch."""

import json
import subprocess
import sys

import cv2
import numpy as np
from networks import photos

from yolov14_core.cli.main import main
from yolov14_core.runtime.store import StoredModel

ROBOT = """
import json, sys
sys.modules["torch"] = None
import cv2
from yolov14_core import Camera, Detector
detector, photo = Detector(sys.argv[1], backend="onnxruntime"), cv2.imread(sys.argv[2])
found = {}
for view, size in {"pinhole": (641, 361), "fisheye": (300, 300), "panoramic": (700, 350), "drone": (250, 333)}.items():
    camera = Camera(view=view, effort=None if view == "pinhole" else 0.2)
    found[view] = detector(cv2.resize(photo, size), camera).names
print(json.dumps(found))
"""


def test_an_fp16_file_runs_every_size_and_view_without_pytorch(trained_model, tmp_path):
    path = tmp_path / "model.onnx"
    assert main(["export", "--weights", str(trained_model.path), "--precision", "fp16", "--output", str(path)]) == 0
    assert path.stat().st_size < 0.62 * trained_model.exported().ByteSize()
    card = StoredModel(str(path)).card
    assert (card.precision, card.trained_parts) == ("fp16", trained_model.card.trained_parts)
    cv2.imwrite(str(tmp_path / "photo.png"), photos(512, 512)[0])
    found = json.loads(subprocess.check_output([sys.executable, "-c", ROBOT, path, tmp_path / "photo.png"]))
    assert [view for view, names in found.items() if "person" in names] == ["pinhole", "fisheye", "panoramic", "drone"]


def test_a_checkpoint_keeps_every_weight(trained_model, tmp_path):
    path = tmp_path / "copy.safetensors"
    assert main(["export", "--weights", str(trained_model.path), "--output", str(path)]) == 0
    theirs = trained_model.checkpoint.network.state_dict()
    for name, tensor in type(trained_model.checkpoint).load(path).network.state_dict().items():
        np.testing.assert_array_equal(tensor, theirs.pop(name))
    assert not theirs


def test_refusals_name_the_cause_and_write_nothing(plain_onnx, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("yolov14_core.runtime.targets.has_nvidia_gpu", lambda: False)
    (tmp_path / "old.onnx").write_text("mine")
    for output, options, complaint in (
        (tmp_path / "old.onnx", [], "--overwrite"),
        (plain_onnx, ["--overwrite"], "is an input"),
        (tmp_path / "model.trt", [], "must end in .onnx"),
        (tmp_path / "model.safetensors", [], "is an exported model"),
        (tmp_path / "model.safetensors", ["--precision", "fp16"], "always FP32"),
        (tmp_path / "model.onnx", ["--frames", "64x64"], "are for an .engine"),
        (tmp_path / "model.engine", ["--frames", "64x64"], "built on the device that runs them"),
    ):
        assert main(["export", "--weights", str(plain_onnx), "--output", str(output), *options]) == 1
        assert complaint in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
