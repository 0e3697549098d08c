"""Other processes that misbehave around the node, and what the node itself does on the network."""

import itertools
import os
import re
import signal
import subprocess
import sys

import pytest

pytest.importorskip("rclpy")

import rclpy
from faults.offline import Watch, needs_strace
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from ros.harness import Robot, frame, header, names, photo
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from yolov14_ros.spin import spin

VIEWER = """
import sys, rclpy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray
rclpy.init()
node = rclpy.create_node("viewer", namespace=sys.argv[1])
node.create_subscription(Detection2DArray, "yolov14/camera/detections", lambda _: None, 10)
node.create_subscription(Image, "yolov14/camera/annotated", lambda _: print("seen", flush=True), 10)
rclpy.spin(node)
"""


@pytest.fixture(scope="module")
def running(ros, weights):
    robot = Robot(weights).start(image="cam/image_raw", track=True)
    robot.heard = robot.listen("camera/detections")
    robot.camera = robot.node.create_publisher(Image, "cam/image_raw", 10)
    robot.answer(robot.camera, frame(photo()), robot.heard)
    yield robot
    robot.close()
    assert "Traceback" not in robot.log


def test_bytes_that_are_no_message_do_not_end_it(running):
    infos = running.node.create_publisher(CameraInfo, "cam/camera_info", 10)
    running.until(infos.get_subscription_count)
    image = serialize_message(frame(photo(size=(160, 96))))
    for wire in (
        image[:30],
        image[:-100],
        image.replace(b"optical", b"opt\xe9cal"),
        image.replace(b"bgr8", b"\xff\xfe88"),
    ):
        running.camera.publish(wire)
        infos.publish(wire)
        assert "person" in names(running.answer(running.camera, frame(photo()), running.heard))


def test_a_callback_that_fails_is_logged_and_the_next_message_is_taken(ros, caplog):
    node, taken = rclpy.create_node("spun"), []
    node.create_subscription(Header, "spun", lambda message: taken.append(1 / message.stamp.sec), 10)
    publisher, seconds = node.create_publisher(Header, "spun", 10), itertools.cycle([0, 0, 1])
    node.create_timer(0.01, lambda: publisher.publish(header(next(seconds))))
    spin(node, lambda: len(taken) > 1)
    node.destroy_node()
    assert "Dropped a message of /spun" in caplog.text and "ZeroDivisionError" in caplog.text


def test_tracks_go_on_through_odd_stamps_and_changes_of_size(running):
    stamps = (0, 0, 0, 2**31 - 1, 50, 49, 48, 48, 1e-9)
    for stamp, size in zip(stamps, itertools.cycle([(640, 384), (320, 192)])):
        assert "person" in names(running.answer(running.camera, frame(photo(size=size), stamp), running.heard))
    answers = [running.answer(running.camera, frame(photo(), 100 + n / 10), running.heard) for n in range(6)]
    assert answers[-1].detections[0].id == answers[-2].detections[0].id != ""


def test_a_frozen_viewer_holds_up_no_one_else(running, tmp_path):
    with (said := tmp_path / "said").open("w") as output:
        viewer = subprocess.Popen([sys.executable, "-c", VIEWER, running.namespace], stdout=output)
    try:
        running.until(said.read_text, lambda: running.camera.publish(frame(photo())))
        viewer.send_signal(signal.SIGSTOP)
        for _ in range(25):  # The pictures for the viewer would overfill the node's shared memory.
            running.answer(running.camera, frame(photo(size=(1280, 768))), running.heard)
        assert running.transition("deactivate") and running.transition("activate")
        said.write_text("")
        viewer.send_signal(signal.SIGCONT)
        running.until(said.read_text, lambda: running.camera.publish(frame(photo())))
    finally:
        viewer.kill()
        viewer.wait()


def test_it_is_served_again_after_a_crash_and_a_restart(robot):
    """Fast DDS would hand it the dead process's port, and the second start after that would get no frames."""
    camera, heard = (
        robot.node.create_publisher(Image, "cam", qos_profile_sensor_data),
        robot.listen("camera/detections"),
    )
    for ending in (signal.SIGKILL, signal.SIGTERM, signal.SIGTERM):
        robot.start(image="cam")
        for _ in range(3):
            assert "person" in names(robot.answer(camera, frame(photo(size=(320, 192))), heard))
        robot.process.send_signal(ending)
        robot.exit_status()


def test_a_log_folder_that_cannot_be_made_is_named_with_the_fix(robot, tmp_path):
    (tmp_path / "a file").touch()
    assert robot.start(env=os.environ | {"ROS_LOG_DIR": str(tmp_path / "a file" / "log")}).exit_status() == 1
    assert "Set ROS_LOG_DIR" in robot.log and "a file" in robot.log


def test_a_signal_does_not_wait_for_a_cameras_compilation(robot):
    heard = robot.start(image="cam").listen("camera/detections")
    camera = robot.node.create_publisher(Image, "cam", qos_profile_sensor_data)
    robot.answer(camera, frame(photo(size=(160, 96))), heard)
    robot.until(lambda: " for 96×640" in robot.log, lambda: camera.publish(frame(photo(size=(24, 160)))))
    robot.process.send_signal(signal.SIGTERM)
    assert robot.exit_status() == 0 and "[ERROR]" not in robot.log


@needs_strace
def test_it_reaches_for_nothing_but_dds_and_leaves_no_identifier(robot, tmp_path):
    """DDS only sends datagrams to its own ports."""
    watch = Watch(tmp_path)
    robot.start(prefix=watch.prefix, env=watch.environment | {"ROS_LOG_DIR": str(tmp_path / "log")}, image="cam")
    robot.answer(robot.node.create_publisher(Image, "cam", 1), frame(photo()), robot.listen("camera/detections"))
    robot.process.terminate()
    assert robot.exit_status() == 0
    reached, first = watch.reached(), 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])
    assert reached and not [line for line in reached if "connect(" in line]
    assert {int(re.search(r"htons\((\d+)", line)[1]) for line in reached} <= set(range(first, first + 250))
    assert not watch.left_at_home()
