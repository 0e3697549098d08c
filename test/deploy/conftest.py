from dataclasses import replace

import cv2
import onnx
import pytest

from yolov14_core.runtime.calibrate import measure_ranges
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant


@pytest.fixture(scope="session")
def calibrated(tmp_path_factory):
    """Return a function that exports a stored model with the INT8 ranges of some pictures of one shape."""

    def export(model, pictures):
        canvases = [(Variant(*picture.shape[:2]), picture) for picture in pictures]
        card = replace(model.card, precision="int8", ranges=measure_ranges(model, canvases))
        exported, path = model.exported(), tmp_path_factory.mktemp("int8") / "int8.onnx"
        card.write_into(exported)
        onnx.save(exported, path)
        return path

    return export


@pytest.fixture(scope="session")
def int8_file(calibrated, plain_onnx, data):
    files = sorted((data / "coco_train" / "images").iterdir())[:8]
    return calibrated(StoredModel(str(plain_onnx)), [cv2.resize(cv2.imread(str(file)), (320, 320)) for file in files])


@pytest.fixture(scope="session")
def trained_model(trained_file):
    return StoredModel(str(trained_file))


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
