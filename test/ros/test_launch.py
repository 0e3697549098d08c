"""The real `ros2 launch`, wherever it and this package are installed: after `colcon build`, source the workspace."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

pytest.importorskip("launch_ros", reason="ROS's launch packages are not installed")

from ament_index_python import get_packages_with_prefixes
from ros.harness import frame, names, photo
from sensor_msgs.msg import Image

from yolov14_core.live import transport

if not shutil.which("ros2") or "yolov14_ros" not in get_packages_with_prefixes():
    pytest.skip("no workspace with yolov14_ros is sourced", allow_module_level=True)


def launch(file, **arguments):
    return ["ros2", "launch", "yolov14_ros", file, *(f"{name}:={value}" for name, value in arguments.items())]


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_arguments_override_the_file_and_reach_the_node(robot, weights, tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**/yolov14:\n  ros__parameters:\n    cameras: [front]\n    confidence: 0.9\n    iou: 0.5\n")
    given = {"params_file": file, "confidence": 0.3, "classes": "person,cat", "front.image": "cam", "max_rate": 10}
    command = launch("detect.launch.py", namespace=robot.namespace, weights=weights, use_sim_time="True", **given)
    with running(command) as process:
        publisher = robot.node.create_publisher(Image, "cam", 1)
        assert names(robot.answer(publisher, frame(photo()), robot.listen("front/detections"))) == ["person"]
        values = [robot.get(name) for name in ("confidence", "iou", "classes", "max_rate", "use_sim_time")]
        assert values == [0.3, 0.5, ["person", "cat"], 10.0, True]
        node = psutil.Process(process.pid).children()[0]
        assert "fastdds_large_frames" in node.environ()[transport.profile_variable()]


ROBOTS_LAUNCH = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, LogInfo
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter
from ament_index_python import get_package_share_directory

def generate_launch_description():
    return LaunchDescription([
        PushRosNamespace(LaunchConfiguration("robot")),
        SetParameter("robot_name", "r2"),
        SetParameter("use_sim_time", True),
        IncludeLaunchDescription(get_package_share_directory("yolov14_ros") + "/launch/detect.launch.py"),
        DeclareLaunchArgument("params_file", default_value="navigation.yaml"),
        LogInfo(msg=["navigating with ", LaunchConfiguration("params_file")]),
    ])
"""


def test_it_leaves_a_launch_file_that_includes_it_alone(robot, weights, tmp_path):
    (tmp_path / "robot.launch.py").write_text(ROBOTS_LAUNCH)
    command = ["ros2", "launch", tmp_path / "robot.launch.py", f"robot:={robot.namespace}", f"weights:={weights}"]
    with (tmp_path / "log").open("w") as log, running(command, stdout=log):
        assert robot.state() == "active" and robot.get("use_sim_time")
    assert "navigating with navigation.yaml" in (tmp_path / "log").read_text()


def test_the_users_profile_stays(robot, weights, tmp_path):
    own = str(shutil.copy(transport.profile(), tmp_path / "mine.xml"))
    command = launch("detect.launch.py", namespace=robot.namespace, weights=weights, params_file="fisheye")
    with running(command, env=os.environ | {transport.profile_variable(): own}) as process:
        assert robot.get("view") == "fisheye"
        assert psutil.Process(process.pid).children()[0].environ()[transport.profile_variable()] == own


@pytest.mark.parametrize(
    ("file", "given", "cause"),
    [
        ("detect.launch.py", {"confidnce": 0.5}, "Did you mean 'confidence'"),
        ("detect.launch.py", {"params_file": "dron"}, "Did you mean 'drone'"),
        ("replay.launch.py", {"bag": "missing_bag"}, "missing_bag"),
    ],
)
def test_a_mistake_fails_the_launch(ros, weights, file, given, cause):
    done = subprocess.run(launch(file, weights=weights, **given), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and cause in done.stdout + done.stderr


@pytest.mark.parametrize("rate", [0, 1])
def test_replay_plays_a_bag_and_ends(ros, weights, bag, rate):
    command = launch("replay.launch.py", bag=bag, weights=weights, rate=rate, namespace="recorded")
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "Played 12 frames" in done.stdout
    assert rate or "11 came back" in done.stdout
