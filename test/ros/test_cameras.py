"""Several cameras, found cameras, attitude, and cameras that stay silent."""

import math
import shlex
from array import array
from pathlib import Path

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import TransformStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from ros.harness import Robot, frame, header, names, photo
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu
from tf2_msgs.msg import TFMessage

from yolov14_core.detection_messages import detections_from_message
from yolov14_core.sources.messages import stamp_seconds
from yolov14_ros.diagnostics import DETECTOR


def test_a_flood_starves_no_one_and_max_rate_caps(robot):
    cameras = ["flood", "slow", "capped"]
    robot.start(cameras=", ".join(cameras), capped__max_rate=2, **{f"{name}__image": name for name in cameras})
    publishers = {name: robot.node.create_publisher(Image, name, 10) for name in cameras}
    heard = {name: robot.listen(f"{name}/detections") for name in cameras}
    small = photo(size=(160, 96))
    for name in cameras:
        robot.answer(publishers[name], frame(small, 1), heard[name])

    sent = []

    def flood():
        sent.append(100 + len(sent) / 100)
        for _ in range(3):
            publishers["flood"].publish(frame(small, sent[-1]))

    for stamp in range(10, 20):
        publishers["slow"].publish(frame(small, stamp))  # once only
        robot.until(lambda stamp=stamp: stamp_seconds(heard["slow"][-1].header) == stamp, flood, 0.003)
    robot.until(lambda: stamp_seconds(heard["flood"][-1].header) == pytest.approx(sent[-1]))
    stamps = [stamp_seconds(one.header) for one in heard["flood"]]
    assert stamps == sorted(stamps)
    assert int(robot.status("flood")["dropped for newer"]) > 0

    heard["capped"].clear()
    ticks = iter(range(10_000))
    robot.until(
        lambda: len(heard["capped"]) > 4,
        lambda: publishers["capped"].publish(frame(small, 50 + next(ticks) / 10)),
        0.02,
    )
    stamps = [stamp_seconds(one.header) for one in heard["capped"] if one.header.stamp.sec >= 50]
    assert (stamps[-1] - stamps[0]) / (len(stamps) - 1) >= 0.45
    assert int(robot.status("capped")["dropped by max_rate"]) > 0
    assert robot.statuses[DETECTOR]["cameras"] == "3"


def test_it_finds_the_cameras_of_its_namespace(robot):
    def advertise(topic, kind=Image):
        return robot.node.create_publisher(kind, topic, 1)

    for topic in ("front/depth/image_rect_raw", "front/image_mono", "thermal/image_raw", "/other_robot/cam/image_raw"):
        advertise(topic)
    advertise("front/image_raw/compressed", CompressedImage)
    front, distances = advertise("front/image_raw"), advertise("tof/image_raw")
    robot.start()
    assert "person" in names(robot.answer(front, frame(photo()), robot.listen("front/detections")))

    late = advertise("rear/image_raw/compressed", CompressedImage)
    jpeg = CompressedImage(
        header=header(), format="jpeg", data=array("B", cv2.imencode(".jpg", photo("chelsea"))[1].tobytes())
    )
    assert "cat" in names(robot.answer(late, jpeg, robot.listen("rear/detections")))

    millimetres = Image(width=4, height=4, step=8, encoding="16UC1", data=array("B", bytes(32)))
    robot.until(lambda: "it holds depth" in robot.log, lambda: distances.publish(millimetres))
    robot.statuses.clear()
    robot.status(DETECTOR, lambda status: status["cameras"] == "2")
    assert {robot.statuses[name]["topic"] for name in ("front", "rear")} == {front.topic_name, late.topic_name}
    assert f"Found camera 'front': {front.topic_name} " in robot.log


def test_it_is_never_silent(robot, ros, weights):
    """Every kind of silence at once, since each takes 5 s. Simulated time stands still meanwhile."""
    cameras = ["typo", "mute", "lossy", "wrong"]
    topics = {f"{name}__image": f"{name}/image" for name in [*cameras, "blind"]}
    metadata = {"blind__camera_info": "lossy/camera_inf", "blind__attitude": "blind/angles"}
    robot.start(cameras=[*cameras, "blind"], use_sim_time=True, **topics, **metadata)
    empty = Robot(weights).start()
    try:
        robot.node.create_publisher(CompressedImage, "typo/image/compressed", 1)
        robot.node.create_publisher(Image, "mute/image", qos_profile_sensor_data)
        robot.node.create_publisher(Image, "lossy/image", qos_profile_sensor_data)
        robot.node.create_publisher(Imu, "wrong/image", 1)
        infos = robot.node.create_publisher(CameraInfo, "lossy/camera_info", 10)
        blind = robot.node.create_publisher(Image, "blind/image", 1)
        robot.node.create_publisher(Vector3Stamped, "blind/angles", 1)

        def send():
            infos.publish(CameraInfo(width=1920, height=1080))
            blind.publish(frame(photo(size=(160, 96))))

        robot.until(lambda: robot.log.count("No frames on") == 4 and "No CameraInfo" in robot.log, send, 0.2)
        unfed = robot.status("blind", lambda status: "Using the mount" in status["message"], send)
        empty.until(lambda: f"No camera found under {empty.namespace}" in empty.log)
    finally:
        empty.close()
    said = {name: next(line for line in robot.log.splitlines() if f"{name}: No frames" in line) for name in cameras}
    assert "Nothing publishes it" in said["typo"] and f"{robot.namespace}/typo/image/compressed" in said["typo"]
    assert f"{robot.namespace}/tester (sensor_msgs/msg/Image, best effort, volatile)" in said["mute"]
    assert "too large for best effort" in said["mute"] and "too large" not in said["typo"]
    assert "sensor_msgs/msg/Imu" in said["wrong"] and "Its type must be" in said["wrong"]
    assert robot.status("mute")["level"] == 2
    assert unfed["level"] == 1 and f"Topics that would do: {infos.topic_name}." in unfed["message"]
    assert "(geometry_msgs/msg/Vector3Stamped, reliable, volatile). Its type must be" in unfed["message"]
    advice = next(line for line in robot.log.splitlines() if "being lost" in line)
    assert "lossy" in advice and "CameraInfo messages arrived with 0 images" in advice
    assert Path(shlex.split(advice.partition("_DEFAULT_PROFILES_FILE=")[2])[0]).is_file()


def test_attitude_from_a_topic_or_tf_at_the_images_stamp(robot, detector):
    """The robot is upside down at second 10 and upright again by second 12, before the image of second 10 arrives."""
    sources = {"a__attitude": "imu", "b__attitude": "map", "c__attitude": "odom"}
    robot.start(cameras=["a", "b", "c"], a__image="a", b__image="b", c__image="c", **sources)
    odometry = robot.node.create_publisher(Odometry, "odom", 10)
    imus = robot.node.create_publisher(Imu, "imu", qos_profile_sensor_data)
    moving = robot.node.create_publisher(TFMessage, "/tf", 100)
    fixed = robot.node.create_publisher(
        TFMessage, "/tf_static", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    mount = TransformStamped(header=header(0, "base"), child_frame_id="optical")
    turn = mount.transform.rotation
    turn.x, turn.y, turn.z, turn.w = -0.5, 0.5, -0.5, 0.5
    fixed.publish(TFMessage(transforms=[mount]))
    robot.until(lambda: all(one.get_subscription_count() for one in (imus, moving, odometry)))

    def report():
        for stamp, roll in ((9.9, math.pi), (10.1, math.pi), (11.9, 0), (12.1, 0)):
            imu, link = (
                Imu(header=header(stamp, "base")),
                TransformStamped(header=header(stamp, "map"), child_frame_id="base"),
            )
            imu.orientation.x, imu.orientation.w = math.sin(roll / 2), math.cos(roll / 2)
            link.transform.rotation = imu.orientation
            imus.publish(imu)
            pose = Odometry(header=link.header)
            pose.pose.pose.orientation = imu.orientation
            odometry.publish(pose)
            moving.publish(TFMessage(transforms=[link]))

    report()
    upright = detector(photo())
    for name in "abc":
        publisher, heard = robot.node.create_publisher(Image, name, 1), robot.listen(f"{name}/detections")
        robot.answer(publisher, frame(photo(), 12), heard)
        found = detections_from_message(robot.answer(publisher, frame(photo()[::-1, ::-1], 10), heard))
        assert found.names[0] == "person" and found.scores[0] == pytest.approx(upright.scores[0], abs=0.03)
        np.testing.assert_allclose(found.boxes[0], [640, 384, 640, 384] - upright.boxes[0][[2, 3, 0, 1]], atol=6)
        assert "person" in names(robot.answer(publisher, frame(photo(), 30), heard))
    assert "Using the mount" in robot.status("b")["message"]
