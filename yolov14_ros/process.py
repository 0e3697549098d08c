"""Runs the node as a child process, for the demo, the tests and the benchmarks."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import yaml


@contextmanager
def node_process(
    parameters: Mapping[str, Any],
    namespace: str = "/",
    ros_args: Sequence[str] = (),
    prefix: Sequence[str] = (),
    **options: Any,
) -> Iterator["subprocess.Popen[bytes]"]:
    """`prefix` is a command to run it under, and `options` go to `Popen`. The process is stopped on the way out."""
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump({"/**": {"ros__parameters": dict(parameters)}}, file)
        file.flush()
        arguments = ["--ros-args", "-r", f"__ns:={namespace}", "--params-file", file.name, *ros_args]
        process = subprocess.Popen([*prefix, sys.executable, "-m", "yolov14_ros", *arguments], **options)
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
