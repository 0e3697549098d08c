"""A camera's annotated pictures."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from yolov14_core.detections import Detections
from yolov14_core.outputs.draw import annotate
from yolov14_core.picture import Picture
from yolov14_ros.images import image_message

log = logging.getLogger(__name__)


class Annotated:
    """Draws only while someone subscribes, and on a thread of its own, so that a viewer never delays detections."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node = node
        self._publisher = node.create_publisher(Image, topic, 1)
        self._thread = ThreadPoolExecutor(1)
        self._waiting: Future[None] = Future()

    def show(self, picture: Picture, found: Detections, header: Header) -> None:
        """It replaces a picture that is still waiting to be drawn."""
        if self._publisher.get_subscription_count():
            self._waiting.cancel()
            with suppress(RuntimeError):  # closed meanwhile
                self._waiting = self._thread.submit(self._publish, picture, found, header)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._node.destroy_publisher(self._publisher)

    def _publish(self, picture: Picture, found: Detections, header: Header) -> None:
        try:
            self._publisher.publish(image_message(annotate(picture.bgr(), found), header))
        except Exception:
            log.exception("Cannot publish on %s.", self._publisher.topic_name)
