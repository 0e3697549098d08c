from dataclasses import replace

import cv2
import onnx
import pytest
from networks import with_trained_additions

from yolov14_core.runtime.calibrate import measure_ranges
from yolov14_core.runtime.card import METADATA_KEY
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant


@pytest.fixture(scope="session")
def calibrated(tmp_path_factory):
    """Return a function that exports a stored model with the INT8 ranges of some pictures of one shape."""

    def export(model, pictures):
        canvases = [(Variant(*picture.shape[:2]), picture) for picture in pictures]
        card = replace(model.card, precision="int8", ranges=measure_ranges(model, canvases))
        exported, path = model.exported(), tmp_path_factory.mktemp("int8") / "int8.onnx"
        onnx.helper.set_model_props(exported, {METADATA_KEY: card.to_json()})
        onnx.save(exported, path)
        return path

    return export


@pytest.fixture(scope="session")
def onnx_file(weights, tmp_path_factory):
    path = tmp_path_factory.mktemp("deploy") / "model.onnx"
    onnx.save(StoredModel(str(weights)).exported(), path)
    return path


@pytest.fixture(scope="session")
def int8_file(calibrated, onnx_file, data):
    files = sorted((data / "coco_train" / "images").iterdir())[:8]
    return calibrated(StoredModel(str(onnx_file)), [cv2.resize(cv2.imread(str(file)), (320, 320)) for file in files])


@pytest.fixture(scope="session")
def trained_model(weights, tmp_path_factory):
    """Real weights, with no added module left as the identity."""
    path = tmp_path_factory.mktemp("trained") / "n.safetensors"
    with_trained_additions(StoredModel(str(weights)).checkpoint).save(path)
    return StoredModel(str(path))


@pytest.fixture
def fresh_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("YOLOV14_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def gpu(monkeypatch, fresh_cache):
    """A stand-in GPU with TensorRT 11. Whatever a test does with it, nothing may be misused."""
    pytest.importorskip("cuda.bindings")
    from deploy.machines import plug_in

    state = plug_in(monkeypatch)
    yield state
    assert not state.cuda.misuse
