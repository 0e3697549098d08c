"""`yolov14 detect`, with the real model."""

import json
import os
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from recordings import START, Messages, write_bag, write_video
from skimage.data import astronaut

from yolov14_core.cli import detect as verb
from yolov14_core.cli.main import main
from yolov14_core.detection_messages import detections_from_message
from yolov14_core.sources.bags import Bag

PHOTO = cv2.resize(astronaut()[:384, :, ::-1], (640, 480))
TIMES = [START + index * 10**8 for index in range(6)]


@pytest.fixture
def detect(detector, monkeypatch, capsys, tmp_path):
    """Run the command in this process, on a model that is loaded once. Return its status, output and errors."""
    monkeypatch.setattr(verb, "Detector", lambda **_: detector)
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["detect", *map(str, words)]), *capsys.readouterr())


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "fotos è"
    folder.mkdir()
    for name in ("b10.png", "b2.JPG", "ä.jpg"):
        (folder / name).write_bytes(cv2.imencode(name[-4:], PHOTO)[1])
    return folder


@pytest.fixture
def bag(tmp_path):
    make, messages = Messages(), []
    for time in TIMES:
        messages += [
            ("/front/camera_info", time, make.info(time, 640, 480, 600.0)),
            ("/front/image_raw", time, make.image(time, PHOTO[..., ::-1], "rgb8")),
            ("/front/image_raw/compressed", time, make.compressed(time, PHOTO)),
            ("/rear/image/compressed", time + 1, make.compressed(time, np.zeros_like(PHOTO))),
        ]
    return write_bag(tmp_path / "run", "mcap", messages)


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def video_facts(path):
    capture = cv2.VideoCapture(str(path))
    frames = list(iter(capture.grab, False))
    return len(frames), capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_WIDTH)


def test_a_real_process_prints_only_json_and_obeys_settings(bag, weights):
    words = [bag, "--weights", weights, "--json", "-", "--classes", "person", "--confidence", "0.5", "--streams", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "yolov14_core", "detect", *words], capture_output=True, check=True, timeout=120
    )
    names = [[found["class"] for found in line["detections"]] for line in parsed(done.stdout)]
    assert names == [["person"], []] * 6
    assert b"12 frames" in done.stderr


def test_with_no_options_it_prints_a_tally_and_writes_nothing(detect, photos, tmp_path):
    before = contents(tmp_path)
    status, out, _ = detect(photos / "b10.png")
    assert status == 0
    assert out.startswith(f"{photos / 'b10.png'}: 1 person")
    assert contents(tmp_path) == before


def test_a_folder_gives_json_and_pictures_by_name(detect, detector, photos):
    assert detect(photos, "--json", "new/a.jsonl", "--output", "seen")[:2] == (0, "")
    lines = parsed(Path("new/a.jsonl").read_text())
    assert [Path(line["source"]).name for line in lines] == ["b2.JPG", "b10.png", "ä.jpg"]
    assert lines[1] == {"source": str(photos / "b10.png"), "view": "pinhole", "detections": detector(PHOTO).records()}
    assert sorted(path.name for path in Path("seen").iterdir()) == ["b10.png", "b2.JPG", "ä.jpg"]
    assert 0.001 < (cv2.imread("seen/b10.png") != PHOTO).mean() < 0.1


def test_a_broken_file_is_named_and_the_rest_is_done(detect, photos, caplog):
    (photos / "b3.jpg").write_bytes((photos / "ä.jpg").read_bytes()[:9000])
    (photos / "phone.HEIC").touch()
    status, out, err = detect(photos, "--json", "-")
    assert "phone.HEIC" in caplog.text
    assert (status, len(parsed(out))) == (1, 3)
    assert "b3.jpg: The JPEG is truncated" in caplog.text
    assert "1 of 4 frames could not be read" in err


def test_fps_and_max_rate_thin_a_folder(detect, photos):
    out = detect(photos, "--json", "-", "--fps", 10, "--max-rate", 5)[1]
    assert [Path(line["source"]).name for line in parsed(out)] == ["b2.JPG", "ä.jpg"]


def test_equal_names_from_two_folders_are_both_kept(detect, photos, tmp_path):
    cv2.imwrite("b10.png", PHOTO)
    assert detect(photos / "b10.png", "b10.png", "--output", "seen")[0] == 0
    assert len(contents(tmp_path / "seen")) == 2


def test_a_video_gives_stamps_and_a_video(detect, tmp_path):
    status, out, _ = detect(
        write_video(tmp_path / "clip.avi", [PHOTO] * 5, 20, "MJPG"), "--json", "-", "--output", "seen"
    )
    assert status == 0
    assert [line["stamp"] for line in parsed(out)] == [0, 0.05, 0.1, 0.15, 0.2]
    assert {line["detections"][0]["class"] for line in parsed(out)} == {"person"}
    assert video_facts("seen/clip.mp4") == (5, 20, 640)


def test_a_video_and_its_output_may_have_names_that_are_not_utf8(detect, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    write_video(tmp_path / "a.mp4", [PHOTO] * 3, 25).rename(f"{name}.mp4")
    status, out, _ = detect(f"{name}.mp4", "--output", name, "--json", "-")
    assert (status, len(parsed(out))) == (0, 3)
    Path(name, f"{name}.mp4").rename("seen.mp4")
    assert cv2.VideoCapture("seen.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 3


def test_escape_codes_in_names_do_not_reach_the_terminal(detect, photos, caplog):
    (photos / "\x1b[2J.jpg").write_bytes(b"broken")
    (photos / "b2.JPG").rename(photos / "\x1b[1m.jpg")
    _, out, _ = detect(photos)
    assert r"\x1b[1m.jpg: " in out
    assert r"\x1b[2J.jpg: " in " ".join(caplog.messages)


def test_a_pipe_is_refused_and_not_waited_for(detect, photos):
    os.mkfifo(photos / "a.jpg")
    status, out, _ = detect(photos)
    assert (status, len(out.splitlines())) == (1, 3)
    assert "is a pipe or a device" in detect(photos / "a.jpg")[2]


def test_one_name_for_a_file_and_a_folder_is_refused_before_anything_is_written(detect, photos):
    assert "both" in detect(photos, "--json", "out", "--output", "out")[2]
    assert not Path("out").exists()


def test_a_bag_gives_json_videos_and_a_bag(detect, detector, bag):
    status, out, _ = detect(bag, "--json", "-", "--output", "seen", "--bag", "found")
    lines, expected = parsed(out), detector(PHOTO)
    assert status == 0
    assert [line["source"] for line in lines] == ["/front/image_raw", "/rear/image/compressed"] * 6
    assert lines[2]["stamp"] == 1_700_000_000.1
    assert [found["box"] for found in lines[0]["detections"]] == [found["box"] for found in expected.records()]
    assert lines[0]["detections"][0]["bearing"][2] > 0.9
    assert video_facts("seen/front.mp4") == video_facts("seen/rear.mp4") == (6, 10, 640)
    with Bag("found") as found:
        assert found.counts == {"/yolov14/front/detections": 6, "/yolov14/rear/detections": 6}
        assert detections_from_message(found.first("/yolov14/front/detections")).boxes == pytest.approx(expected.boxes)


def test_a_camera_that_changes_size_keeps_all_its_frames_in_the_video(detect, tmp_path):
    pictures = [PHOTO, cv2.resize(PHOTO, (321, 241)), PHOTO]
    images = [("/image", time, Messages().image(time, pixels)) for time, pixels in zip(TIMES, pictures, strict=False)]
    assert detect(write_bag(tmp_path / "run", "sqlite3", images), "--output", "seen")[0] == 0
    assert video_facts("seen/camera.mp4") == (3, 10, 640)


def test_a_cut_off_bag_still_gives_whole_outputs(detect, bag):
    (bag / "metadata.yaml").unlink()
    data = (bag / "run.mcap").read_bytes()
    (bag / "run.mcap").write_bytes(data[: int(0.6 * len(data))])
    status, out, err = detect(bag, "--topic", "/front/image_raw", "--json", "-", "--bag", "found.mcap")
    assert (status, len(parsed(out))) == (1, 3)
    assert "cut off" in err
    with Bag("found.mcap") as found:
        assert (found.counts.total(), found.problems) == (3, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_whole_outputs(detect, detector, bag, monkeypatch, number):
    stream = detector.stream

    def interrupted(frames):
        yield from stream(islice(frames, 4))
        signal.raise_signal(number)

    monkeypatch.setattr(detector, "stream", interrupted)
    assert detect(bag, "--json", "a.jsonl", "--output", "seen", "--bag", "found")[0] == 130
    assert len(parsed(Path("a.jsonl").read_text())) == Bag("found").counts.total() == 4
    assert video_facts("seen/front.mp4") == (2, 10, 640)


def test_canvases_are_what_the_network_saw(detect, photos):
    assert detect(photos / "b10.png", "--canvases", "seen", "--roll", 180)[0] == 0
    assert np.abs(cv2.imread("seen/b10.png.canvas0.png").astype(int) - PHOTO[::-1, ::-1]).mean() < 1


@pytest.mark.parametrize(
    "option", ["--json a.jsonl", "--output seen", "--bag found", "--bag found.mcap", "--canvases seen"]
)
def test_nothing_is_overwritten_unless_told(detect, bag, tmp_path, option):
    assert detect(bag, "--max-rate", 1, *option.split())[0] == 0
    before = contents(tmp_path)
    status, _, err = detect(bag, "--max-rate", 4, *option.split())
    assert (status, contents(tmp_path)) == (1, before)
    assert "--overwrite" in err
    assert detect(bag, "--max-rate", 4, *option.split(), "--overwrite")[0] == 0
    assert contents(tmp_path) != before
    assert not list(tmp_path.rglob(".partial*"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("link --output link", "is an input"),
        ("link/b10.png --json link/../link/b10.png", "is an input"),
        ("run --bag run", "is an input"),
        ("run --json run/metadata.yaml", "is an input"),
        ("run/run.mcap --bag run/run.mcap", "is an input"),
        ("link --output seen --json seen/b10.png", "Two outputs"),
        ("link --output run/run.mcap", "is a file"),
        ("link --json run", "is a folder"),
        ("link --bag found.db3", "written as MCAP"),
        ("link --topic /front", "needs a bag"),
        ("link run", "several at a time"),
        ("absent.jpg --json a.jsonl", "no such file"),
        (". --json a.jsonl", "holds no pictures"),
    ],
)
def test_a_refusal_names_its_cause_and_touches_nothing(detect, bag, photos, tmp_path, words, cause):
    Path("link").symlink_to(photos)
    before = contents(tmp_path)
    status, out, err = detect(*words.split(), "--overwrite")
    assert (status, out, contents(tmp_path)) == (1, "", before)
    assert cause in err


@pytest.mark.parametrize("named", ["rig#2.yaml", "rig#2.yaml#cam0", "~/rig#2.yaml"])
def test_a_calibration_is_an_input_however_it_is_named(detect, photos, tmp_path, monkeypatch, named):
    monkeypatch.setenv("HOME", str(tmp_path))
    kalibr = "cam0: {camera_model: pinhole, intrinsics: [500, 500, 320, 240], distortion_model: none}"
    Path("rig#2.yaml").write_text(kalibr)
    status, _, err = detect(photos, f"--calibration={named}", "--json", "rig#2.yaml", "--overwrite")
    assert (status, Path("rig#2.yaml").read_text()) == (1, kalibr)
    assert "is an input" in err
