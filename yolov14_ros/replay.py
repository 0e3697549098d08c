"""Play a bag's cameras into a running detector, on simulated time. It reads all that `yolov14 detect` reads.

Only images, CameraInfo, attitudes, ranges, fixes and TF are played, so a recorded command never reaches a robot.
Playing starts when the detector is ready, and pauses while it compiles for a camera's first frame.
"""

import argparse
import logging
import sys
import time
from array import array
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock

from yolov14_core.camera.attitude import ATTITUDE_TYPES, TRANSFORMS_TYPE
from yolov14_core.errors import InputError, Yolov14Error
from yolov14_core.live import transport
from yolov14_core.locating.telemetry import FIX_TYPE, HEIGHT_TYPES
from yolov14_core.sources.bags import Bag
from yolov14_core.sources.topics import CAMERA_INFO, IMAGE_TYPES
from yolov14_ros.follower import Follower
from yolov14_ros.launching import RATE
from yolov14_ros.subscriptions import message_class

log = logging.getLogger(__name__)

_PLAYED = (*IMAGE_TYPES, CAMERA_INFO, *ATTITUDE_TYPES, *HEIGHT_TYPES, FIX_TYPE, TRANSFORMS_TYPE)
_TICK = 0.01


def to_rclpy(recorded: Any, message: Any) -> Any:
    """Fill an rclpy message from a recorded one, which may be ROS 1's."""
    for name, kind in message.get_fields_and_field_types().items():
        value, blank = getattr(recorded, name if hasattr(recorded, name) else name.upper()), getattr(message, name)
        if hasattr(blank, "get_fields_and_field_types"):
            value = to_rclpy(value, blank)
        elif isinstance(blank, array):
            value = array(blank.typecode, np.asarray(value, blank.typecode).tobytes())
        elif isinstance(blank, np.ndarray):
            value = np.array(value, blank.dtype)
        elif isinstance(blank, list):
            item = message_class(kind.removeprefix("sequence<").removesuffix(">").replace("/", "/msg/"))
            value = [to_rclpy(one, item()) for one in value]
        else:
            value = type(blank)(value)
        setattr(message, name, value)
    return message


class Player:
    def __init__(self, node: Node, bag: Bag, detector: str) -> None:
        self._node, self._bag = node, bag
        self._follower = Follower(node, detector)
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._publishers: dict[str, Any] = {}
        for topic, kind in bag.types.items():
            if kind in _PLAYED:
                latched = kind == CAMERA_INFO or topic.split("/")[-1] == "tf_static"
                durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
                qos = QoSProfile(depth=1 if kind in (*IMAGE_TYPES, CAMERA_INFO) else 100, durability=durability)
                try:
                    self._publishers[topic] = node.create_publisher(message_class(kind), f"/{topic.lstrip('/')}", qos)
                except rclpy.exceptions.InvalidTopicNameException:
                    log.warning("Not playing %s: ROS 2 does not allow that name.", topic)

    def play(self, rate: float) -> str:
        """Returns a summary. At a rate of 0, each frame waits for the detections of the one before."""
        cameras = self._meet_detector()
        started: set[str] = set()
        due, before, frames = time.monotonic(), None, 0
        # Of the images, only those that are wanted: the cameras, and their depth.
        played = [
            topic
            for topic, publisher in self._publishers.items()
            if self._bag.types[topic] not in IMAGE_TYPES or publisher.get_subscription_count()
        ]
        for topic, now, recorded in self._bag.messages(played):
            if rate and before is not None:
                due += (now - before) / 1e9 / rate
                while (left := due - time.monotonic()) > 0:
                    self._tell_time(now - round(left * rate * 1e9))
                    self._follower.spin(min(left, _TICK))
            before = now
            self._tell_time(now)
            message = self._publish(topic, recorded)
            self._follower.spin(0)
            if topic in cameras:
                frames += 1
                if not rate or topic not in started:
                    self._follower.wait_for_answer(self._publishers[topic].topic_name, message.header)
                    started.add(topic)
                    due = time.monotonic()
        self._follower.wait_until_idle()
        return f"Played {frames} frames of {', '.join(cameras)}; {self._follower.answered} came back with detections."

    def _meet_detector(self) -> list[str]:
        """The recorded image topics that the detector has subscribed to."""
        images = [topic for topic in self._publishers if self._bag.types[topic] in IMAGE_TYPES]
        if not images:
            raise InputError(f"{self._bag.path} has no Image or CompressedImage topic.")
        # A calibration holds from the first frame, even if it was recorded just after it.
        for topic in self._publishers:
            if self._bag.types[topic] == CAMERA_INFO and (first := self._bag.first(topic)):
                self._publish(topic, first)
        self._follower.wait_for_cameras()
        cameras = [topic for topic in images if self._publishers[topic].topic_name in self._follower.cameras]
        if not cameras:
            wanted = ", ".join(self._follower.cameras)
            raise InputError(f"The detector waits for {wanted}, and {self._bag.path} has {', '.join(images)}.")
        self._follower.wait(lambda: all(self._publishers[topic].get_subscription_count() for topic in cameras))
        return cameras

    def _publish(self, topic: str, recorded: Any) -> Any:
        publisher = self._publishers[topic]
        message = to_rclpy(recorded, publisher.msg_type())
        publisher.publish(message)
        return message

    def _tell_time(self, nanoseconds: int) -> None:
        self._clock.publish(Clock(clock=Time(nanoseconds=max(nanoseconds, 0)).to_msg()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m yolov14_ros.replay", description=__doc__)
    parser.add_argument("bag")
    parser.add_argument("--rate", help=f"{RATE.help} (default: {RATE.default:g})")
    parser.add_argument("--detector", default="/yolov14", help="the detector's node name (default: %(default)s)")
    args = parser.parse_args(remove_ros_args()[1:])
    transport.apply()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        rate = RATE.parse("rate", args.rate)
        with Bag(args.bag) as bag:
            print(Player(Node("bag_player"), bag, args.detector).play(rate), flush=True)
    except Yolov14Error as error:
        sys.exit(f"replay: {error}")
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
