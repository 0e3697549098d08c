"""A disk that is full, and a cache that would fill it."""

import json
import os
import resource
import subprocess
import sys

import cv2
from networks import photos

from yolov14_core.runtime import cache
from yolov14_core.runtime.cache import Cache, digest


def run_with_room_for(size, *arguments, **variables):
    """The kernel fails each write past that many bytes of a file, as on a full disk."""
    return subprocess.run(
        [sys.executable, "-m", "yolov14_core", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=200,
    )


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_full_disk_costs_only_the_cache(plain_onnx, tmp_path):
    cv2.imwrite(str(picture := tmp_path / "a.jpg"), photos(640, 360)[0])
    arguments = ("detect", picture, "--weights", plain_onnx, "--backend", "onnxruntime", "--json", "-")
    done = run_with_room_for(10, *arguments, YOLOV14_CACHE=str(tmp_path / "cache"))
    assert done.returncode == 0 and "Cannot cache" in done.stderr, done.stderr
    assert "person" in [one["class"] for one in json.loads(done.stdout)["detections"]]
    assert not files(tmp_path / "cache")


def test_what_the_disk_refuses_is_not_made_again_and_again(tmp_path):
    (tmp_path / "a file").touch()
    refusing, made = Cache(tmp_path / "a file" / "cache"), []
    for shape in range(20):
        refusing.fetch("exported.onnx", lambda: made.append(1) or b"model")
        refusing.fetch(f"{shape}.bin", lambda: b"graph")
    assert len(made) == 1 and refusing.read("0.bin") is None


def test_an_output_that_does_not_fit_is_named_and_the_old_one_stays(plain_onnx, weights, tmp_path):
    (output := tmp_path / "model.onnx").write_bytes(b"the old one")
    done = run_with_room_for(1000, "export", "--weights", weights, "--output", output, "--overwrite")
    assert done.returncode == 1 and str(output) in done.stderr.splitlines()[-1], done.stderr
    assert files(tmp_path) == [output] and output.read_bytes() == b"the old one"


def test_the_cache_drops_what_has_been_unused_for_longest(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 4500)
    caches = [Cache(tmp_path / digest(str(index))) for index in range(6)]
    (own := tmp_path / "my own models").mkdir()
    (own / "best.pt").write_bytes(bytes(9000))
    os.utime(own, (0, 0))
    for age, one in enumerate(caches[:5]):
        one.write("graph.bin", bytes(1000))
        os.utime(one.folder, (age, age))
    assert caches[0].read("graph.bin")
    caches[5].write("graph.bin", bytes(1000))
    assert [one.has("graph.bin") for one in caches] == [True, False, True, True, True, True]

    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    caches[2].write("other.bin", bytes(1000))
    assert [one.has("graph.bin") for one in caches] == [True, False, True, False, False, True]
    assert (own / "best.pt").exists()


def test_what_a_killed_process_left_is_removed_and_a_write_in_progress_is_not(tmp_path):
    old, busy = tmp_path / ".partial-1.bin", tmp_path / ".partial-2.bin"
    old.touch(), busy.touch(), os.utime(old, (0, 0))
    Cache(tmp_path).write("graph.bin", b"1")
    assert busy.exists() and not old.exists()
