"""Every backend against the network in PyTorch, and the choice between them."""

import logging

import numpy as np
import pytest
import torch
from networks import eager, photos, random_checkpoint

from yolov14_core import Camera, Detector
from yolov14_core.errors import ModelError, SettingError
from yolov14_core.overlap import iou_matrix
from yolov14_core.runtime.backends.openvino import OpenVino

FRAME = photos(640, 360)[0]


def assert_finds_what_the_network_does(detector, checkpoint, camera):
    """Before suppression. Each side's sure cells must be among the other's, since a threshold may fall either way."""
    job = detector.prepare(FRAME, camera)
    detector.infer(job)
    exact, compared = detector.backend.endswith("fp32"), 0
    for index, (canvas, ours) in enumerate(zip(job.rendering.canvases, job.candidates, strict=True)):
        boxes, logits = eager(checkpoint, canvas, job.plan.view, job.plan.wraps and index == 0)
        scores = 1 / (1 + np.exp(-logits))
        alike = iou_matrix(ours.boxes, boxes) > (0.995 if exact else 0.85)
        alike &= np.abs(np.log(ours.scores[:, None] / scores[:, ours.class_ids].T)) < (0.005 if exact else 0.5)
        sure = scores.max(1) > detector.settings.confidence * (1.01 if exact else 2)
        assert alike.any(1).mean() >= (1 if exact else 0.9) if len(alike) else not sure.any()
        assert alike[:, sure].any(0).all()
        compared += sure.sum()
    assert compared >= 5
    return job


@pytest.mark.parametrize(
    ("backend", "precision"), [("onnxruntime", "fp32"), ("openvino", "fp32"), ("openvino", "auto"), ("torch", "fp32")]
)
def test_backends_agree_with_trained_additions(trained, trained_file, backend, precision):
    detector = Detector(trained_file, backend=backend, precision=precision, confidence=0.05)
    assert detector.backend.startswith(backend)
    assert_finds_what_the_network_does(detector, trained, Camera())
    assert assert_finds_what_the_network_does(detector, trained, Camera(view="panoramic", effort=0.2)).plan.wraps
    if backend != "openvino":  # the same canvas in another view must not get the same graph
        assert_finds_what_the_network_does(detector, trained, Camera(view="ground"))


def test_an_exported_file_detects_as_its_weights_do(plain_onnx, detector):
    backend, precision = detector.backend.split()[0], detector.backend.split()[-1]
    found = Detector(plain_onnx, backend=backend, precision=precision)(FRAME)
    assert found.names == detector(FRAME).names
    np.testing.assert_allclose(found.boxes, detector(FRAME).boxes, atol=2)


def test_auto_says_what_it_chose_and_what_is_trained(weights, caplog):
    with caplog.at_level(logging.INFO, "yolov14_core"):
        detector = Detector(weights)
    assert detector.backend in caplog.text
    assert "still the identity" in caplog.text


FAULTS = {
    "finds nothing": lambda cells: cells._replace(logits=cells.logits * 0 - 20),
    "misplaces boxes": lambda cells: cells._replace(boxes_at=lambda at: cells.boxes_at(at) + 60),
    "overflows": lambda cells: cells._replace(logits=cells.logits * np.nan),
}


@pytest.fixture
def spoil_openvino(monkeypatch, tmp_path):
    monkeypatch.setenv("YOLOV14_CACHE", str(tmp_path))
    load = OpenVino.load

    def spoil(fault):
        def spoiled(*arguments):
            return [lambda *given, run=run: FAULTS[fault](run(*given)) for run in load(*arguments)]

        monkeypatch.setattr(OpenVino, "load", spoiled if fault else load)

    return spoil


def test_auto_leaves_a_backend_that_fails_the_self_check_and_says_so(plain_onnx, spoil_openvino, caplog):
    spoil_openvino("finds nothing")
    detector = Detector(plain_onnx, precision="fp32")
    assert "person" in detector(FRAME).names
    assert detector.backend == "onnxruntime fp32"
    assert any("openvino" in line and "self-check" in line for line in caplog.messages)


def test_each_new_shape_is_checked_and_a_failed_one_is_not_kept(plain_onnx, spoil_openvino):
    detector, small = Detector(plain_onnx, backend="openvino", precision="fp32"), Camera(effort=0.15)
    for fault in FAULTS:
        spoil_openvino(fault)
        with pytest.raises(ModelError, match=r"openvino.*self-check"):
            detector(FRAME, small)
    spoil_openvino(None)
    assert "person" in detector(FRAME, small).names


def test_impossible_choices_are_refused(plain_onnx):
    with pytest.raises(ModelError, match=r"needs a \.safetensors or \.pt"):
        Detector(plain_onnx, backend="torch")
    with pytest.raises(SettingError, match="onnxruntime has no precision bf16"):
        Detector(plain_onnx, backend="onnxruntime", precision="bf16")


def test_wrong_weights_are_refused(tmp_path):
    with pytest.raises(ModelError, match="Did you mean 'yolov14s'"):
        Detector("yolo14s")
    with pytest.raises(ModelError, match=f"no weights file {tmp_path}"):
        Detector(tmp_path / "absent.pt")
    (tmp_path / "model.zip").touch()
    with pytest.raises(ModelError, match=r"must end in .*\.safetensors"):
        Detector(tmp_path / "model.zip")
    for name in ("empty.pt", "empty.onnx", "empty.safetensors"):
        (tmp_path / name).touch()
        with pytest.raises(ModelError, match=name):
            Detector(tmp_path / name)
    diverged = random_checkpoint()
    diverged.network.down2.conv.weight.data[0] = torch.nan
    diverged.save(tmp_path / "last.safetensors")
    with pytest.raises(ModelError, match="NaN"):
        Detector(tmp_path / "last.safetensors")
