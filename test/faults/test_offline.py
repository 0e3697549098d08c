"""With local weights, the command line stays off the network. The node has its own test."""

import subprocess
import sys

import cv2
from faults.offline import Watch, needs_strace
from networks import photos

pytestmark = needs_strace


def test_a_first_run_reaches_for_nothing_and_leaves_no_identifier(weights, tmp_path):
    """With an empty cache it converts the weights and tries each backend, so every library gets its chance."""
    cv2.imwrite(str(picture := tmp_path / "a.jpg"), photos(640, 360)[0])
    watch = Watch(tmp_path)
    command = [*watch.prefix, sys.executable, "-m", "yolov14_core", "detect", picture, "--weights", weights]
    environment = watch.environment | {"YOLOV14_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 and "person" in done.stdout, done.stderr
    assert not watch.reached() and not watch.left_at_home()


def test_the_watch_sees_an_attempt(tmp_path):
    watch, attempt = Watch(tmp_path), "import socket; socket.socket().connect(('127.0.0.1', 0))"
    subprocess.run([*watch.prefix, sys.executable, "-c", attempt], capture_output=True, timeout=60)
    assert len(watch.reached()) == 1
