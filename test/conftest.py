import os
from pathlib import Path

import pytest

from yolov14_core.demo.weights import STAND_IN
from yolov14_core.errors import ModelError
from yolov14_core.runtime.network import find_model
from yolov14_core.runtime.store import StoredModel

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep tests out of the user's cache, and make rclpy check the types of message fields."""
    own = tmp_path_factory.getbasetemp()
    whole_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    os.environ["YOLOV14_CACHE"] = os.environ.get("YOLOV14_TEST_CACHE") or str(whole_run / "cache")
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party test data."""
    folder = Path(os.environ.get("YOLOV14_TEST_DATA", ROOT.parent / "shared")).resolve()
    if not (folder / "data" / "coco_val").is_dir():
        pytest.skip(f"no test data in {folder}; YOLOV14_TEST_DATA names the folder")
    return folder


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def weights(shared):
    """Where there is no PyTorch, scripts/test names an export of them."""
    return Path(os.environ.get("YOLOV14_TEST_WEIGHTS") or shared / "weights" / "yolo12n-8bit.pt")


@pytest.fixture(scope="session")
def hub_weights():
    """DETR. Where the tests have no network, scripts/test has fetched it beforehand."""
    try:
        find_model(STAND_IN)
    except ModelError as error:
        pytest.skip(str(error))
    return STAND_IN


@pytest.fixture(scope="session")
def detector(weights):
    """One detector with default settings for the whole run. Tests must not change it."""
    from yolov14_core import Detector

    detector = Detector(weights)
    detector.expect_few_frames()  # or, on a GPU, every shape in the tests would get an engine
    return detector


@pytest.fixture(scope="session")
def trained(weights):
    """Real weights, with no added module left as the identity."""
    from networks import with_trained_additions

    from yolov14_core.model.yolo12 import import_yolo12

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
