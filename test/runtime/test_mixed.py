"""Mixed precision is the default where the CPU has it, so it must be right without anyone's pictures."""

import copy

import cv2
import numpy as np
import pytest
import torch

from yolov14_core import Detector
from yolov14_core.errors import ModelError
from yolov14_core.render import Game
from yolov14_core.runtime.backends.onnxruntime import dense_runner
from yolov14_core.runtime.backends.openvino import OpenVino
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant

LIGHTS = {
    "day": lambda picture: picture,
    "night": lambda picture: picture // 8,
    "fog": lambda picture: picture // 5 + 190,
    "garish": lambda picture: Game()(picture, np.empty((0, 4)), np.random.default_rng(0)).image,
}


@pytest.fixture(scope="module")
def backend(trained_onnx):
    try:
        return OpenVino(StoredModel(str(trained_onnx)), "mixed")
    except ModelError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("variant", [Variant(320, 416), Variant(256, 512, "panoramic", wraps=True)], ids=str)
def test_logits_hold_on_unseen_pictures_in_any_light(backend, trained_onnx, data, variant):
    (mixed,) = backend.load(variant, backend.compile(variant), 1)
    exact = dense_runner(StoredModel(str(trained_onnx)).specialised(variant).SerializeToString(), 1)
    files = sorted((data / "coco_train" / "images").iterdir())[:8]
    pictures = [cv2.resize(cv2.imread(str(file)), (variant.width, variant.height)) for file in files]
    for light, show in LIGHTS.items():
        errors = []
        for canvas in map(show, pictures):
            wanted = exact(canvas).logits
            errors += list(np.abs(mixed(canvas).logits - wanted)[wanted > -2])
        assert len(errors) > 30
        assert 0 < np.median(errors) < 0.1, light


@pytest.mark.usefixtures("backend")
def test_it_is_the_default(detector):
    assert detector.backend == "openvino mixed" or "cuda" in detector.backend or "tensorrt" in detector.backend


@pytest.mark.usefixtures("backend")
def test_weights_for_faint_pictures_stay_in_floats(weights, tmp_path, caplog):
    """Ordinary photographs drive such a model far past what its own pictures do, so its steps would be too coarse."""
    checkpoint, gain = copy.deepcopy(StoredModel(str(weights)).checkpoint), 10
    first = checkpoint.network.down1
    with torch.no_grad():
        first.norm.running_mean += (gain - 1) * 114 / 255 * first.conv.weight.sum((1, 2, 3))
        first.conv.weight *= gain
    checkpoint.save(tmp_path / "faint.safetensors")
    assert Detector(tmp_path / "faint.safetensors", backend="openvino").backend in ("openvino bf16", "openvino fp32")
    assert "Not using openvino mixed" in caplog.text
