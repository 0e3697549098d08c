"""Exporting takes seconds, so these are made once."""

import pytest
from networks import with_trained_additions

from yolov14_core.model.yolo12 import import_yolo12
from yolov14_core.runtime.store import StoredModel


@pytest.fixture(scope="session")
def trained(weights):
    """Real weights, with no added module left as the identity."""
    return with_trained_additions(import_yolo12(weights))


@pytest.fixture(scope="session")
def trained_file(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "last.safetensors"
    trained.save(path)
    return path


@pytest.fixture(scope="session")
def trained_onnx(trained_file):
    path = trained_file.with_suffix(".onnx")
    path.write_bytes(StoredModel(str(trained_file)).exported().SerializeToString())
    return path


@pytest.fixture(scope="session")
def plain_onnx(weights, tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "model.onnx"
    path.write_bytes(StoredModel(str(weights)).exported().SerializeToString())
    return path
