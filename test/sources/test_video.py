import struct

import numpy as np
import pytest
from recordings import scene, write_video

from yolov14_core.camera import Camera
from yolov14_core.errors import InputError
from yolov14_core.sources.open import open_source

PICTURES = [np.roll(scene(320, 240), 5 * index, axis=1) for index in range(50)]


def read(path, **settings):
    with open_source(path, Camera(**settings)) as source:
        return list(source.frames), source


@pytest.mark.parametrize(("name", "codec"), [("vídeo: 1.MP4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")])
def test_every_frame_comes_with_its_time(tmp_path, name, codec):
    frames, source = read(write_video(tmp_path / name, PICTURES, 25, codec))
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(50) / 25)
    assert (source.total, source.problems) == (50, [])
    for frame, expected in zip(frames, PICTURES, strict=True):
        assert np.abs(frame.picture.bgr().astype(int) - expected).mean() < 4


def test_max_rate(tmp_path):
    frames, source = read(write_video(tmp_path / "a.mp4", PICTURES, 25), max_rate=5)
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(10) / 5)
    assert source.total == 10


def test_a_stream_without_times_comes_at_fps(tmp_path):
    frames, _ = read(write_video(tmp_path / "a.mjpeg", PICTURES[:4], 25, "MJPG"), fps=10)
    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3])


def test_a_cut_off_video_says_where_it_stops(tmp_path):
    path = write_video(tmp_path / "a.avi", PICTURES, 25, "MJPG")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, source = read(path)
    assert 20 < len(frames) < 30
    assert f"cut off after {len(frames)} of 50 frames" in source.problems[0]


@pytest.mark.parametrize(("name", "cause"), [("a.mp4", "cannot be opened as a video"), ("a.txt", "no picture, video")])
def test_what_is_no_video_is_named(tmp_path, name, cause):
    (tmp_path / name).write_text("words " * 500)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_trimmed_video_is_not_cut_off(tmp_path):
    """Trimming without encoding again keeps the frames, and hides them with an edit list."""
    path = write_video(tmp_path / "a.mp4", PICTURES, 25)
    data = bytearray(path.read_bytes())
    edit = data.index(b"elst") + 12
    struct.pack_into(">I", data, edit, struct.unpack_from(">I", data, edit)[0] // 2)
    struct.pack_into(">I", data, edit + 4, struct.unpack_from(">I", data, data.index(b"mdhd") + 16)[0] * 2 // 5)
    path.write_bytes(data)
    frames, source = read(path)
    assert (len(frames), source.problems) == (25, [])
    path.write_bytes(data + struct.pack(">I4s", 1000, b"mdat"))
    assert "cut off" in read(path)[1].problems[0]


@pytest.mark.parametrize("cut", [False, True])
def test_a_matroska_file_may_last_longer_than_its_pictures(tmp_path, cut):
    """As it does when its sound runs on."""
    path = write_video(tmp_path / "a.mkv", PICTURES, 25)
    data = bytearray(path.read_bytes())
    struct.pack_into(">d", data, data.index(b"\x44\x89\x88") + 3, 5000.0)
    path.write_bytes(data[: len(data) // 2] if cut else data)
    frames, source = read(path)
    assert (len(frames) < 50, bool(source.problems)) == (cut, cut)
