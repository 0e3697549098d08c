import os

import pytest


@pytest.fixture(scope="session")
def ros():
    """A ROS domain of this run's own, on this machine only."""
    rclpy = pytest.importorskip("rclpy")
    from rclpy.signals import SignalHandlerOptions

    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    os.environ["ROS_DOMAIN_ID"] = str(1 + (2 * os.getppid() + worker) % 100)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def robot(ros, weights):
    from ros.harness import Robot

    robot = Robot(weights)
    yield robot
    robot.close()
    assert "Traceback" not in robot.log


@pytest.fixture(scope="session")
def bag(ros, tmp_path_factory):
    """Two cameras, one of them calibrated, with a broken frame among the good ones."""
    import numpy as np
    from rclpy.serialization import serialize_message
    from ros.harness import frame, header, photo
    from rosbags.rosbag2 import Writer
    from sensor_msgs.msg import CameraInfo

    from yolov14_core.sources.bags.types import standard_types

    path = tmp_path_factory.mktemp("replay") / "bag"
    with Writer(path, version=9) as writer:
        front, rear, infos = (
            writer.add_connection(topic, f"sensor_msgs/msg/{kind}", typestore=standard_types())
            for topic, kind in (
                ("/recorded/front/image_raw", "Image"),
                ("/recorded/rear/image_raw", "Image"),
                ("/recorded/front/camera_info", "CameraInfo"),
            )
        )
        for index in range(6):
            seconds = 100 + index / 10
            info = CameraInfo(header=header(seconds), width=640, height=384, distortion_model="plumb_bob", d=[0.0] * 5)
            info.k = [500.0, 0.0, 320.0, 0.0, 500.0, 192.0, 0.0, 0.0, 1.0]
            ahead, behind = (frame(np.roll(photo(name), 20 * index, 1), seconds) for name in ("astronaut", "coffee"))
            if index == 3:
                behind.data = behind.data[:100]
            for order, (connection, message) in enumerate(((front, ahead), (infos, info), (rear, behind))):
                writer.write(connection, round(seconds * 1e9) + order, serialize_message(message))
    return path
