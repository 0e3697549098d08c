"""The ROS around us, seen from outside: nothing here imports it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from yolov14_core.doctor.finding import Finding
from yolov14_core.live import transport
from yolov14_core.runtime.machine import is_installed

RECEIVE_BUFFER = Path("/proc/sys/net/core/rmem_max")
_FRAME_BYTES = 1920 * 1080 * 3
_NUMPY_1 = ("humble", "jazzy", "kilted")


def examine_ros() -> Iterator[Finding]:
    distro = os.environ.get("ROS_DISTRO", "")
    if not is_installed("rclpy"):
        if distro:
            fix = "Make the environment with ROS's Python: /usr/bin/python3 -m venv --system-site-packages DIR"
            yield Finding("ROS", f"{distro} is sourced, but this Python has no rclpy", "problem", fix)
        else:
            yield Finding("ROS", "none is sourced; only the node needs it")
        return
    middleware = os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    yield Finding("ROS", f"{distro or 'rclpy'} with {middleware}")
    if not is_installed("vision_msgs"):
        yield Finding("vision_msgs", "missing", "problem", f"sudo apt install ros-{distro or 'DISTRO'}-vision-msgs")
    if distro in _NUMPY_1 and not np.__version__.startswith("1.") and is_installed("cv_bridge"):
        text = f"{distro}'s cv_bridge fails under NumPy {np.__version__}; our node does not use it, but others may"
        yield Finding("numpy", text, "warning", f"{sys.executable} -m pip install 'numpy<2' 'opencv-python<4.12'")
    yield from _examine_entry_script()
    yield from _examine_buffers(middleware)


def _examine_entry_script() -> Iterator[Finding]:
    """Plain `colcon` writes its own Python into the script, which is the system's."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    script = next(filter(Path.is_file, (Path(prefix, "lib/yolov14_ros/detector") for prefix in prefixes)), None)
    if script is None:
        return
    python = _interpreter(script)
    fix = "With the environment that has the libraries, remove build/ and install/, then: python -m colcon build"
    if python is None:
        yield Finding("entry script", f"{script} starts a Python that is not there", "problem", fix)
    elif missing := _cannot_find(python):
        if not _cannot_find(sys.executable):
            fix = f"In the workspace, remove build/ and install/, then: {shlex.quote(sys.executable)} -m colcon build"
        yield Finding("entry script", f"{script} starts {python}, which lacks {missing}", "problem", fix)
    else:
        yield Finding("entry script", f"{script} starts {python}")


def _interpreter(script: Path) -> str | None:
    first, second = [*script.read_text(errors="replace").splitlines(), "", ""][:2]
    # For a long path or one with spaces, pip writes a line of shell that starts Python.
    words = shlex.split(second)[1:] if second.startswith("'''exec'") else first.removeprefix("#!").split()
    return shutil.which(next((word for word in words if Path(word).name != "env"), ""))


def _cannot_find(python: str) -> str:
    code = "import importlib.util as u; print(*[m for m in ('onnx', 'onnxruntime', 'rclpy') if not u.find_spec(m)])"
    try:
        return subprocess.check_output([python, "-c", code], text=True, timeout=30).strip().replace(" ", ", ")
    except (OSError, subprocess.SubprocessError):
        return "a working start"


def _examine_buffers(middleware: str) -> Iterator[Finding]:
    if "fastrtps" in middleware:
        if not transport.has_room():
            text = "/dev/shm is too small, so large best-effort frames are lost"
            yield Finding("DDS memory", text, "warning", transport.advice(middleware))
        elif transport.profile().as_posix() in transport.environment().values():
            text = "a driver started from this shell has Fast DDS's 512 KiB, and loses most best-effort 1080p frames"
            yield Finding("DDS memory", text, "warning", transport.advice(middleware))
        else:
            yield Finding("DDS memory", "this shell has a Fast DDS profile")
    if RECEIVE_BUFFER.is_file() and "zenoh" not in middleware:
        size = int(RECEIVE_BUFFER.read_text())
        if size < _FRAME_BYTES:
            text = f"sockets buffer at most {size // 1024} KiB, so large best-effort frames over UDP are lost"
            yield Finding("DDS sockets", text, "warning", transport.advice("udp"))
        else:
            yield Finding("DDS sockets", f"they buffer up to {size // 2**20} MiB")
