"""Who waits while a graph is compiled."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from yolov14_core import Camera, Detector
from yolov14_core.frame import Frame
from yolov14_core.picture import ArrayPicture
from yolov14_core.runtime.backends.onnxruntime import OnnxRuntime

BLACK = np.zeros((360, 640, 3), np.uint8)


@pytest.fixture
def fresh(plain_onnx):
    """Only the shape of BLACK is cached, and nothing is loaded."""
    return Detector(plain_onnx, backend="onnxruntime")


def test_a_cached_shape_does_not_wait_for_another_to_compile(fresh, monkeypatch):
    started, release, compile_ = threading.Event(), threading.Event(), OnnxRuntime.compile

    def held(self, variant):
        started.set()
        release.wait(60)
        return compile_(self, variant)

    monkeypatch.setattr(OnnxRuntime, "compile", held)
    with ThreadPoolExecutor(2) as pool:
        try:
            slow = pool.submit(fresh, BLACK[:40], Camera(effort=0.06))
            assert started.wait(30)
            assert len(pool.submit(fresh, BLACK).result(30)) == 0
            assert not slow.done()
        finally:
            release.set()


def test_a_stream_compiles_on_the_thread_that_ctrl_c_reaches(fresh, monkeypatch):
    threads = []

    def interrupted(self, variant):
        threads.append(threading.current_thread())
        raise KeyboardInterrupt

    monkeypatch.setattr(OnnxRuntime, "compile", interrupted)
    with pytest.raises(KeyboardInterrupt):
        list(fresh.stream(Frame("black", ArrayPicture(BLACK[:, :50]), camera=Camera(effort=0.06)) for _ in range(9)))
    assert threads == [threading.current_thread()]
