"""The node on a stand-in GPU."""

import os
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("cuda.bindings")

from ros.harness import frame, names, photo
from sensor_msgs.msg import Image

STAND_IN = """
import pathlib, time, pytest
from deploy.machines import plug_in

def until_released():
    while not pathlib.Path(__file__).with_name("released").exists():
        time.sleep(0.05)

gpu = plug_in(pytest.MonkeyPatch(), "10.3.0")
gpu.during_build, gpu.epoch = until_released, time.time()  # a new epoch refuses an engine from an earlier run
"""


def test_the_diagnostics_say_that_an_engine_is_building(robot, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    tests = Path(__file__).parents[1]
    path = os.pathsep.join([str(tmp_path), str(tests), str(tests.parent), os.environ.get("PYTHONPATH", "")])
    robot.start(env={**os.environ, "PYTHONPATH": path}, image="cam")
    publisher, message = robot.node.create_publisher(Image, "cam", 1), frame(photo())
    heard = robot.listen("camera/detections")
    status = robot.status("camera", lambda one: "Building" in one["message"], lambda: publisher.publish(message))
    assert "tensorrt fp16" in status["message"]
    (tmp_path / "released").touch()
    assert "person" in names(robot.answer(publisher, message, heard))
    assert robot.status("(detector)")["backend"] == "tensorrt fp16"
    assert robot.transition("deactivate") and robot.transition("cleanup")
    assert "While releasing" not in robot.log
