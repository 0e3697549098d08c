"""Starting, failing, the transitions, and stopping."""

import os
import signal
from pathlib import Path

import psutil
import pytest

pytest.importorskip("rclpy")

from lifecycle_msgs.msg import Transition
from ros.harness import frame, names, photo
from sensor_msgs.msg import Image

from yolov14_ros.diagnostics import DETECTOR


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"weights": "missing.pt"}, "missing.pt"),
        ({"confidnce": 0.5}, "Did you mean 'confidence'"),
        ({"confidence": "high"}, "must be a number"),
        ({"use_sim_time": "on"}, "use_sim_time"),
        ({"classes": "persn"}, "Did you mean 'person'"),
        ({"image": "my camera"}, "no valid topic name"),
        ({"image": "cam", "calibration": "missing.yaml"}, "missing.yaml"),
    ],
)
def test_a_bad_parameter_ends_the_process_with_its_cause(robot, parameters, cause):
    assert robot.start(**parameters).exit_status() == 1
    assert cause in robot.log and "[ERROR]" in robot.log


def test_a_bad_model_file_ends_the_process_with_its_cause(robot, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(b"\x08\x09\xff not a model")
    assert robot.start(weights=str(tmp_path / "cut.onnx")).exit_status() == 1
    assert "cut.onnx" in robot.log


def test_parameters_for_other_nodes_are_reported(robot, tmp_path):
    arguments = []
    for name, section in (("other", "yolov14"), ("any", "/**/yolov14"), ("exact", f"{robot.namespace}/yolov14")):
        (tmp_path / f"{name}.yaml").write_text(f"{section}:\n  ros__parameters:\n    classes: []\n    iou: 1\n")
        arguments += ["--params-file", str(tmp_path / f"{name}.yaml")]
    # ROS reads a byte order mark and tabs.
    shared = "\ufeff/**:\r\n  ros__parameters:\r\n    robot_name:\tr2\t# ours\r\n    lidar: {fov: 270}\r\n"
    (tmp_path / "shared.yaml").write_bytes(shared.encode())
    arguments += ["--params-file", str(tmp_path / "shared.yaml")]
    assert robot.start(arguments, autostart=False).get("iou") == 1.0
    robot.until(lambda: "other.yaml has no effect: it is for /yolov14" in robot.log)
    robot.until(lambda: "mean nothing to this one: robot_name, lidar.fov." in robot.log)
    assert robot.log.count("has no effect") == 1


def test_only_a_parameter_files_own_paths_start_beside_it(robot, tmp_path):
    for name in ("mask.png", "lens.yaml", "launched.onnx"):
        (tmp_path / name).touch()
    (tmp_path / "robot.yaml").write_text("/**: {ros__parameters: {mask: mask.png, calibration: robot.yaml}}")
    (temporary := tmp_path / "temporary").mkdir()
    (temporary / "launched.onnx").touch()
    arguments = ["--params-file", str(tmp_path / "robot.yaml"), "-p", "calibration:=lens.yaml"]
    robot.start(arguments, env=os.environ | {"TMPDIR": str(temporary)}, autostart=False, weights="launched.onnx")
    found = [robot.get(name) for name in ("mask", "calibration", "weights")]
    assert found == [str(tmp_path / "mask.png"), "lens.yaml", "launched.onnx"]


def test_an_unknown_parameter_that_is_surely_for_this_node_ends_it(robot):
    assert robot.start(["-p", "threshold:=0.5"]).exit_status() == 1
    assert "There is no setting 'threshold'" in robot.log


def test_transitions_repeat_without_a_leak_and_invalid_ones_are_refused(robot):
    robot.start(["-p", "confidence:=1"], autostart=False, image="cam")
    publisher, heard = robot.node.create_publisher(Image, "cam", 1), robot.listen("camera/detections")
    assert robot.state() == "unconfigured" and robot.get("confidence") == 1.0
    assert not robot.transition(Transition.TRANSITION_ACTIVATE) and not robot.transition(250)

    assert robot.set(weights="missing.pt").successful
    assert not robot.transition("configure") and robot.state() == "unconfigured"
    assert "missing.pt" in robot.status(DETECTOR)["message"]
    assert robot.set(weights=str(robot.weights), confidence="0.3").successful

    process, used = psutil.Process(robot.process.pid), []
    for _ in range(6):
        assert robot.transition("configure") and not robot.transition(Transition.TRANSITION_CONFIGURE)
        for _ in range(2):
            assert robot.transition("activate") and not robot.transition("cleanup")
            assert "person" in names(robot.answer(publisher, frame(photo()), heard))
            assert robot.transition("deactivate")
            robot.until(lambda: not publisher.get_subscription_count())
        assert robot.transition("cleanup")
        used.append((process.num_threads(), process.num_fds(), process.memory_info().rss >> 20))
    threads, files, megabytes = (last - early for early, last in zip(used[2], used[-1], strict=True))
    assert threads <= 1 and files <= 2 and megabytes < 40, used

    assert robot.transition("configure") and robot.transition("activate") and robot.transition("shutdown")
    assert robot.state() == "finalized" and not robot.transition("configure")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(robot, number):
    abandoned = set(Path("/dev/shm").glob("fastrtps_*_el"))  # by killed processes; the node holds them to keep off them
    heard = robot.start(image="cam").listen("camera/detections")
    publisher = robot.node.create_publisher(Image, "cam", 1)
    robot.answer(publisher, frame(photo()), heard)
    publisher.publish(frame(photo()))
    locks = {Path(file.path) for file in psutil.Process(robot.process.pid).open_files()} - abandoned
    robot.process.send_signal(number)
    assert robot.exit_status() == 0 and "[ERROR]" not in robot.log
    assert not [lock for lock in locks if lock.match("/dev/shm/fastrtps_*_el") and lock.exists()]


def test_a_signal_does_not_wait_for_the_model(robot, tmp_path):
    robot.start(env=os.environ | {"YOLOV14_CACHE": str(tmp_path)}, image="cam")
    robot.until(lambda: "This happens once" in robot.log)
    robot.process.send_signal(signal.SIGINT)
    assert robot.exit_status() == 0 and "Camera 'camera'" not in robot.log
