"""Joining the ROS graph early, and again if nobody answers.

Fast DDS announces a new participant a moment before it listens. Peers answer once, and a quick answer is lost: the
participant then knows nothing of them until their next regular announcement, up to 3 s later. On two cores that happens
at one start in five, or more often.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.utilities import get_rmw_implementation_identifier

_ATTEMPTS = 3
_PATIENCE = 0.18
"""Seconds. A peer that was heard shows in the graph after about 0.13."""


class Scout:
    """A hidden node that holds the process's DDS participant, so that discovery runs beside the imports."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._join()

    @contextmanager
    def joined(self) -> Iterator[None]:
        """A node that is made in this block takes over the participant, with all that it has discovered."""
        try:
            for _ in range(_ATTEMPTS - 1 if "fastrtps" in get_rmw_implementation_identifier() else 0):
                if not self._is_alone():
                    break
                self._node.destroy_node()  # The participant goes with its last node.
                self._join()
            yield
        finally:
            self._node.destroy_node()

    def _join(self) -> None:
        self._node: Node = rclpy.create_node(
            f"_yolov14_{os.getpid()}",
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
            parameter_overrides=[Parameter("start_type_description_service", value=False)],
        )
        self._deadline = time.monotonic() + _PATIENCE

    def _is_alone(self) -> bool:
        while len(self._node.get_node_names()) == 1:
            if time.monotonic() > self._deadline:
                return True
            if self._stopping.wait(0.005):
                break
        return False
