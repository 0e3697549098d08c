"""Starting from the cache, and starting in spite of it."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from networks import photos

from yolov14_core import Detector
from yolov14_core.runtime.cache import Cache
from yolov14_core.runtime.store import StoredModel

FRAME = photos(640, 360)[0]
START = """
import json, sys
for name in sys.argv[3:]:
    sys.modules[name] = None  # as if it were not installed
import numpy
from yolov14_core import Detector
found = Detector(sys.argv[1])(numpy.load(sys.argv[2]))
print(json.dumps([found.names, [name for name, module in sys.modules.items() if module]]))
"""


def start(weights, tmp_path, *absent):
    np.save(tmp_path / "frame.npy", FRAME)
    command = [sys.executable, "-c", START, weights, tmp_path / "frame.npy", *absent]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


def test_a_warm_start_imports_no_torch(detector, weights, tmp_path):
    expected = detector(FRAME).names
    names, modules = json.loads(start(weights, tmp_path).stdout)
    assert names == expected
    assert not {"torch", "onnx", "ultralytics", "torchvision", "openvino_telemetry"} & set(modules)


def test_an_exported_file_needs_no_torch_even_from_a_cold_cache(plain_onnx, weights, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLOV14_CACHE", str(tmp_path / "cache"))
    done = start(plain_onnx, tmp_path, "torch", "openvino")
    assert done.returncode == 0, done.stderr
    assert "person" in json.loads(done.stdout)[0]
    assert "needs PyTorch" in start(weights, tmp_path, "torch").stderr


def detect(path):
    return Detector(path, backend="onnxruntime")(FRAME).records()


def entries(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def warm(plain_onnx, tmp_path_factory):
    """A cache folder, and what was found while filling it."""
    folder = tmp_path_factory.mktemp("warm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLOV14_CACHE", str(folder))
        return folder, detect(plain_onnx)


@pytest.fixture
def cache(warm, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLOV14_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(warm[0], tmp_path / "cache")


def test_a_warm_cache_serves_a_renamed_file_and_is_left_alone(plain_onnx, warm, cache, tmp_path):
    before = entries(cache)
    assert detect(shutil.copy(plain_onnx, tmp_path / "Kopie (1).ONNX")) == warm[1] != []
    assert entries(cache) == before


def test_new_weights_under_an_old_name_and_date_are_noticed(plain_onnx, trained_onnx, cache, tmp_path):
    path, cards = tmp_path / "model.onnx", []
    for source in (plain_onnx, trained_onnx):
        os.utime(shutil.copy(source, path), (0, 0))
        cards.append(StoredModel(str(path)).card)
    assert cards[0] != cards[1]


@pytest.mark.parametrize("damage", ["emptied", "one bit"])
def test_a_damaged_cache_is_reported_and_mended(plain_onnx, warm, cache, caplog, damage):
    for path in entries(cache):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0x40
        path.write_bytes(b"" if damage == "emptied" else content)
    assert detect(plain_onnx) == warm[1]
    assert "damaged" in caplog.text
    caplog.clear()
    assert detect(plain_onnx) == warm[1]
    assert "damaged" not in caplog.text


def test_a_cache_that_cannot_be_written_only_costs_time(plain_onnx, warm, tmp_path, monkeypatch, caplog):
    (tmp_path / "a file").touch()  # permissions would not stop root
    monkeypatch.setenv("YOLOV14_CACHE", str(tmp_path / "a file" / "cache"))
    assert detect(plain_onnx) == warm[1]
    assert "YOLOV14_CACHE" in caplog.text


def test_of_several_starts_at_once_one_does_the_work(tmp_path):
    made = []

    def make():
        made.append(os.urandom(10**6))
        return made[-1]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: Cache(tmp_path / "[x] y").fetch("graph.bin", make), range(4)))
    assert len(made) == 1
    assert results == made * 4
