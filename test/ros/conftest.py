import os

import pytest


@pytest.fixture(scope="session")
def ros():
    """A ROS domain of this run's own, on this machine only."""
    rclpy = pytest.importorskip("rclpy")
    from rclpy.signals import SignalHandlerOptions

    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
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
