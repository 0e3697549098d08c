"""Start the node, play a fisheye, a panoramic and a drone camera into it over DDS, and save what comes back."""

import argparse
import math
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image, Imu
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolov14_core.camera.lenses import KannalaBrandt, Pinhole
from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.demo.scenes import Scene, scenes
from yolov14_core.demo.show import add_output, show
from yolov14_core.demo.weights import with_reachable_weights
from yolov14_core.detection_messages import detections_from_message
from yolov14_core.errors import Yolov14Error
from yolov14_core.live import transport
from yolov14_core.runtime.foreign.hub import PREFIX
from yolov14_core.runtime.machine import has_nvidia_gpu, is_installed
from yolov14_core.settings import ModelSettings
from yolov14_core.sources.messages import picture_from_message
from yolov14_ros.images import image_message
from yolov14_ros.process import node_process

NAMESPACE = "/yolov14_demo"
_RATE = 3.0
_FRAMES = 3
_PATIENCE = 900.0


class PlayedCamera:
    """Publishes what the scene's driver would, and keeps what the detector answers."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self.scene, self._node = scene, node
        self.answers: dict[str, list[Any]] = {"detections": [], "annotated": []}
        self._header = Header(frame_id=f"{scene.name}_optical")
        self._messages = {
            "imu": _imu(scene),
            "camera_info": _info(scene),
            "image_raw": image_message(scene.image, self._header),
        }
        self._publishers = {
            topic: node.create_publisher(type(message), f"{scene.name}/{topic}", 1)
            for topic, message in self._messages.items()
            if message
        }
        for topic, kind in (("detections", Detection2DArray), ("annotated", Image)):
            node.create_subscription(kind, f"yolov14/{scene.name}/{topic}", partial(self._keep, topic), 1)
        node.create_timer(1 / _RATE, self._play)

    @property
    def done(self) -> bool:
        return all(len(answers) >= _FRAMES for answers in self.answers.values())

    def parameters(self) -> dict[str, Any]:
        attitude = {"attitude": f"{NAMESPACE}/{self.scene.name}/imu"} if "imu" in self._publishers else {}
        own = {"image": f"{self.scene.name}/image_raw", **self.scene.settings, **attitude}
        return {f"{self.scene.name}.{name}": value for name, value in own.items()}

    def _play(self) -> None:
        self._header.stamp = self._node.get_clock().now().to_msg()
        for topic, publisher in self._publishers.items():
            self._messages[topic].header = self._header
            publisher.publish(self._messages[topic])

    def _keep(self, topic: str, message: Any) -> None:
        self.answers[topic] = [*self.answers[topic], message][-_FRAMES:]


def _info(scene: Scene) -> CameraInfo | None:
    """CameraInfo cannot describe a panorama."""
    lens, (width, height) = scene.sensor.lens, scene.sensor.size
    if not isinstance(lens, (KannalaBrandt, Pinhole)):
        return None
    model, count = ("equidistant", 4) if isinstance(lens, KannalaBrandt) else ("plumb_bob", 5)
    matrix = [lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=height, distortion_model=model, d=[0.0] * count, k=matrix)


def _imu(scene: Scene) -> Imu | None:
    if scene.gravity is None:
        return None
    imu = Imu()
    imu.orientation.x, imu.orientation.w = math.sin(scene.bank / 2), math.cos(scene.bank / 2)
    return imu


def play(settings: Mapping[str, Any], output: Path) -> None:
    node = Node("demo_cameras", namespace=NAMESPACE)
    cameras = [PlayedCamera(node, scene) for scene in scenes()]
    parameters = {"cameras": [camera.scene.name for camera in cameras], **settings}
    if not settings.keys() & {"backend", "precision"} and _would_build_engines(settings):
        parameters["backend"] = "onnxruntime"
    for camera in cameras:
        parameters |= camera.parameters()
    deadline = time.monotonic() + _PATIENCE
    with node_process(parameters, NAMESPACE) as detector:
        while not all(camera.done for camera in cameras):
            _check(detector, deadline)
            rclpy.spin_once(node, timeout_sec=0.2)
    for camera in cameras:
        name, (detections, annotated) = camera.scene.name, (answers[-1] for answers in camera.answers.values())
        found, drawn = detections_from_message(detections), picture_from_message(annotated).bgr()
        show(f"{NAMESPACE}/yolov14/{name}/detections", found, drawn, output / f"{name}.jpg")


def _would_build_engines(settings: Mapping[str, Any]) -> bool:
    """The node would take minutes over each of the scenes' canvases, for a few frames."""
    weights = str(settings.get("weights"))
    return (
        has_nvidia_gpu()
        and is_installed("tensorrt")
        and not (weights.endswith(".engine") or weights.startswith(PREFIX))
    )


def _check(detector: "subprocess.Popen[bytes]", deadline: float) -> None:
    if detector.poll() is not None:
        raise Yolov14Error("The node has stopped; its reason is above.")
    if time.monotonic() > deadline:
        raise Yolov14Error(f"Not every camera was answered within {_PATIENCE:.0f} s; the node's log is above.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    add_output(parser)
    add_settings(parser, ModelSettings, only=ModelSettings.specs().keys() - {"track"})
    args = parser.parse_args()
    # The demo's frames have no business on the network.
    humble = os.environ.get("ROS_DISTRO") == "humble"
    os.environ.update({"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"})
    transport.apply()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        play(with_reachable_weights(given_settings(args)), args.output)
    except (Yolov14Error, OSError) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
