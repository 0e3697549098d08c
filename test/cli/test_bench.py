"""`yolov14 bench`. Its arithmetic is checked on a clock that the test winds."""

import json
from itertools import count
from types import SimpleNamespace

import cv2
import pytest
from networks import photos
from recordings import START, Messages, write_bag

from yolov14_core import timing
from yolov14_core.cli import bench as verb
from yolov14_core.cli.main import main
from yolov14_core.runtime.machine import has_nvidia_gpu

PHOTOS = photos(640, 360)


@pytest.fixture
def bench(weights, capsys):
    """Return the command's status, output and errors."""
    return lambda *words: (main(["bench", "--weights", str(weights), *map(str, words)]), *capsys.readouterr())


@pytest.fixture
def only_the_default_backend(detector, monkeypatch):
    monkeypatch.setattr(verb, "backends_here", lambda settings: [("auto", "auto")])
    monkeypatch.setattr(verb, "Detector", lambda **settings: detector)


def test_every_backend_is_timed_and_finds_the_same(bench):
    status, out, _ = bench("--runs", 3, "--warm-up", 1, "--json")
    results = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    expected = {"openvino fp32", "onnxruntime fp32", "torch cuda fp32" if has_nvidia_gpu() else "torch fp32"}
    assert expected <= {result["backend"] for result in results}
    assert {(*result["frame"], *result["canvases"][0], result["runs"]) for result in results} == {
        (1280, 720, 640, 384, 3)
    }
    assert len({result["objects"] for result in results if result["backend"] in expected}) == 1
    assert results[0]["objects"] > 0
    totals = [result["ms"]["total"]["p50"] for result in results]
    assert totals == sorted(totals)


def test_settings_narrow_the_table(bench):
    status, out, _ = bench("--runs", 2, "--warm-up", 0, "--backend", "onnxruntime", "--size", "1920×1080")
    assert status == 0
    assert "1920×1080, pinhole, as 640×384" in out
    rows = [line.split() for line in out.splitlines()[3:]]
    assert rows[0][:5] == ["Backend", "Stage", "p50", "p95", "p99"]
    assert [rows[1][:3], *(row[0] for row in rows[2:])] == [
        ["onnxruntime", "fp32", "prepare"],
        "infer",
        "finish",
        "total",
    ]


def test_the_paper_s_protocol_on_a_wound_clock(bench, monkeypatch):
    """Run n takes 1 ms to prepare, n ms to infer and 2 ms to finish."""
    clock, numbers = SimpleNamespace(now=0.0), count(1)

    def spend(milliseconds, result=None):
        clock.now += milliseconds / 1000
        return result

    def prepare(picture, *_):
        rendering = SimpleNamespace(canvases=[picture.bgr()])
        return spend(1, SimpleNamespace(plan=SimpleNamespace(view="pinhole"), rendering=rendering))

    steps = {
        "compile": lambda _: spend(5000),
        "infer": lambda _: spend(next(numbers)),
        "finish": lambda _: spend(2, []),
    }
    wound = SimpleNamespace(backend="wound", card=SimpleNamespace(title="YOLOv14n"), prepare=prepare, **steps)
    monkeypatch.setattr(verb, "backends_here", lambda settings: [("auto", "auto")])
    monkeypatch.setattr(verb, "Detector", lambda **settings: wound)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    result = json.loads(bench("--preset", "paper", "--json")[1])
    assert (result["frame"], result["warm_up"], result["runs"], next(numbers)) == ([640, 640], 100, 1000, 1101)
    assert result["ms"]["infer"] == pytest.approx({"p50": 600.5, "p95": 1050, "p99": 1090, "mean": 600.5}, abs=0.1)
    assert [result["ms"][stage]["p50"] for stage in ("prepare", "finish", "total")] == [1, 2, 603.5]


@pytest.mark.usefixtures("only_the_default_backend")
@pytest.mark.parametrize("kind", ["folder", "bag"])
def test_it_goes_round_the_user_s_own_frames(bench, detector, tmp_path, kind):
    source, make = tmp_path, Messages()
    if kind == "bag":
        images = [("/image", START + index, make.image(START + index, photo)) for index, photo in enumerate(PHOTOS)]
        source = write_bag(tmp_path / "run", "mcap", images)
    else:
        for index, photo in enumerate(PHOTOS):
            cv2.imwrite(str(tmp_path / f"{index}.png"), photo)
    result = json.loads(bench(source, "--runs", 6, "--warm-up", 1, "--json", "--view", "ground")[1])
    assert (result["frame"], result["view"]) == ([640, 360], "ground")
    assert result["objects"] == pytest.approx(sum(len(detector(photo)) for photo in PHOTOS) / 3, abs=0.01)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--size", "640"], "width and a height"),
        (["--size", "0x480"], "from 1 to"),
        (["--size", "100000x100000"], "from 1 to"),
        (["--runs", "0"], "'runs'"),
        (["--warm-up", "many"], "'warm-up'"),
        (["--topic", "/image"], "needs a bag"),
        (["absent.jpg"], "no such file"),
        (["--backend", "onnxruntime", "--precision", "bf16"], "no precision bf16"),
    ],
)
def test_wrong_options_are_refused(bench, words, cause):
    status, out, err = bench(*words)
    assert (status, out) == (1, "")
    assert cause in err
