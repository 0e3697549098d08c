"""Importing YOLO12 weights, against Ultralytics' own output for the same file."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch

from yolov14_core.errors import ModelError
from yolov14_core.model.addition import trained_parts
from yolov14_core.model.yolo12 import import_yolo12

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def oracle(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("oracle")
    try:
        given = [request.getfixturevalue("weights")]
    except pytest.skip.Exception:
        given = []
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, HERE.parents[:2]))}
    subprocess.run([sys.executable, HERE / "write_oracle.py", folder, *given], env=environment, check=True, timeout=280)
    yield folder
    shutil.rmtree(folder)


@torch.no_grad()
def assert_computes(checkpoint, answer):
    images, theirs = torch.load(answer)
    boxes, logits = checkpoint.network(images, torch.tensor([0, 1, 5])).decoded()
    centres, sizes, scores = theirs[..., :2], theirs[..., 2:4], theirs[..., 4:]
    assert (sizes[0] - sizes[1]).abs().mean() > 0.1, "the oracle's output must depend on its input"
    torch.testing.assert_close(boxes, torch.cat([centres - sizes / 2, centres + sizes / 2], 2), atol=0.005, rtol=0)
    torch.testing.assert_close(logits.sigmoid(), scores, atol=0, rtol=1e-3)


@pytest.mark.parametrize("scale", "nsmlx")
def test_output_equals_ultralytics_at_every_scale(oracle, scale):
    checkpoint = import_yolo12(oracle / f"{scale}.pt")
    assert (checkpoint.network.scale, len(checkpoint.names), trained_parts(checkpoint.network)) == (scale, 80, ())
    assert_computes(checkpoint, oracle / f"{scale}.answer")


def test_output_equals_ultralytics_with_trained_weights(oracle, weights):
    checkpoint = import_yolo12(weights)
    assert (checkpoint.names[0], checkpoint.names[-1]) == ("person", "toothbrush")
    assert checkpoint.licence.startswith("AGPL-3.0")
    assert_computes(checkpoint, oracle / "given.answer")


@pytest.mark.parametrize(
    "form",
    [
        *("published", "fp32", "channels-last", "bare", "names-in-a-list"),
        *("unfinished", "numpy", "namespaces", "custom", "containers", "optimiser"),
    ],
)
def test_files_as_published_or_left_by_training(oracle, form):
    checkpoint = import_yolo12(oracle / f"{form}.pt")
    assert checkpoint.names == ("person", "Fußgänger", "traffic cone")
    assert checkpoint.licence == ("AGPL-3.0 (terms)" if form == "published" else "AGPL-3.0")
    assert_computes(checkpoint, oracle / "own.answer")


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("turbo", "turbo"),
        *((name, "Other YOLO versions") for name in ("yolov8n", "yolo11n", "yolo26n")),
        *((name, "not a YOLO12 detector") for name in ("segmenter", "pose")),
        ("fused", "fused"),
        ("own-dict", "plain weights.*Table"),
        ("state-dict", "not a YOLO12 detector"),
    ],
)
def test_other_models_are_refused_by_name(oracle, form, cause):
    with pytest.raises(ModelError, match=rf"{form}\.pt .*{cause}"):
        import_yolo12(oracle / f"{form}.pt")


@pytest.mark.parametrize("damage", ["empty", "cut short", "web page", "other zip", "garbled pickle"])
def test_damaged_files_are_refused_by_name(oracle, tmp_path, damage):
    path, whole = tmp_path / "best.pt", (oracle / "n.pt").read_bytes()
    garbled = whole[:2000] + bytes(range(256)) + whole[2256:]
    contents = {"cut short": whole[: len(whole) // 2], "web page": b"<!DOCTYPE html>", "garbled pickle": garbled}
    path.write_bytes(contents.get(damage, b""))
    if damage == "other zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("notes.txt", "no weights here")
    with pytest.raises(ModelError, match=r"best\.pt"):
        import_yolo12(path)


class Call:
    """Unpickling it calls a function."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("way", ["exec", "open", "os", "subprocess", "method"])
def test_code_in_a_pickle_is_not_run(tmp_path, way):
    path, mark = tmp_path / "best.pt", tmp_path / "mark"
    calls = {
        "exec": Call(exec, f"open({str(mark)!r}, 'w').close()"),
        "open": Call(open, str(mark), "w"),
        "os": Call(os.mkdir, str(mark)),
        "subprocess": Call(subprocess.call, ["touch", str(mark)]),
        "method": Call(mark.touch),
    }
    torch.save({"model": calls[way]}, path)
    with pytest.raises(ModelError):
        import_yolo12(path)
    assert not mark.exists()
    torch.load(path, weights_only=False)
    assert mark.exists(), "an ordinary load must run it, or the test shows nothing"


def test_reading_imports_nothing_and_leaves_torch_as_strict_as_it_was(oracle):
    before = set(torch.serialization.get_safe_globals())
    import_yolo12(oracle / "custom.pt")
    assert "ultralytics" not in sys.modules
    assert set(torch.serialization.get_safe_globals()) == before
