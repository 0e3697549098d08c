"""The real thing. These run wherever there is an NVIDIA GPU, and take many minutes on a Jetson."""

import gc

import numpy as np
import pytest
import torch
from deploy.on_cpu import graph_detector
from networks import photos

from yolov14_core import Camera, Detector
from yolov14_core.cli.main import main
from yolov14_core.overlap import iou_matrix
from yolov14_core.runtime.machine import has_nvidia_gpu, is_installed
from yolov14_core.runtime.tensorrt.cuda import Cuda

pytestmark = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU")
needs_tensorrt = pytest.mark.skipif(not is_installed("tensorrt"), reason="needs an NVIDIA GPU with TensorRT")
FRAMES = photos(1280, 640)


def candidates(detector, frame, camera):
    """Before suppression, where a near tie cannot change which box is kept."""
    job = detector.prepare(frame, camera)
    detector.infer(job)
    return job.candidates[0]


def assert_agrees(detector, weights, camera, tolerance):
    reference = graph_detector(weights, "int8" if detector.backend.endswith("int8") else "fp32")
    compared = 0
    for frame in FRAMES:
        ours, theirs = candidates(detector, frame, camera), candidates(reference, frame, camera)
        alike = (iou_matrix(theirs.boxes, ours.boxes) > 0.85) & (theirs.class_ids[:, None] == ours.class_ids)
        assert (alike & (np.abs(theirs.scores[:, None] - ours.scores) < tolerance)).any(1).sum() >= 0.9 * len(alike)
        compared += len(theirs.scores)
    assert compared


@needs_tensorrt
@pytest.mark.parametrize(
    ("precision", "view", "tolerance"),
    [("fp32", "pinhole", 0.01), ("fp16", "pinhole", 0.03), ("fp16", "panoramic", 0.03), ("int8", "pinhole", 0.2)],
)
def test_tensorrt(trained_model, int8_file, caplog, precision, view, tolerance):
    weights = int8_file if precision == "int8" else trained_model.path
    detector = Detector(weights, backend="tensorrt", precision=precision, streams=2, confidence=0.1)
    assert_agrees(detector, weights, Camera(view=view), tolerance)
    assert detector.backend == f"tensorrt {precision}"
    assert "without a CUDA graph" not in caplog.text


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_pytorch(trained_model, caplog, precision):
    if not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU with a PyTorch that sees it")
    detector = Detector(trained_model.path, backend="torch", precision=precision, confidence=0.1)
    assert_agrees(detector, trained_model.path, Camera(), 0.03)
    assert detector.backend == f"torch cuda {precision}"
    assert "without a CUDA graph" not in caplog.text


@needs_tensorrt
def test_an_exported_engine_runs_and_gives_its_memory_back(plain_onnx, tmp_path, caplog):
    path = tmp_path / "model.engine"
    assert main(["export", "--weights", str(plain_onnx), "--frames", "1280x640", "--output", str(path)]) == 0
    cuda, free = Cuda(), []
    for _ in range(12):
        assert "person" in Detector(path, streams=2)(FRAMES[0]).names
        gc.collect()
        free.append(cuda.call(cuda.api.cudaMemGetInfo))
    assert "Not using" not in caplog.text
    assert free[1] - free[-1] < 100e6
