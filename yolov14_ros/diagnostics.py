"""/diagnostics: one status for the node, and one for each camera."""

from collections.abc import Iterable, Mapping
from enum import Enum

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

DETECTOR = "(detector)"
"""The node's own status. No camera can have this name."""
IN_PROGRESS = "frames in progress"


class Level(Enum):
    OK = DiagnosticStatus.OK
    WARN = DiagnosticStatus.WARN
    ERROR = DiagnosticStatus.ERROR


def status(name: str, hardware: str, level: Level, message: str, values: Mapping[str, object]) -> DiagnosticStatus:
    """Values of None are unknown, and left out."""
    pairs = [
        KeyValue(key=key, value=f"{value:.1f}" if isinstance(value, float) else str(value))
        for key, value in values.items()
        if value is not None
    ]
    return DiagnosticStatus(name=name, hardware_id=hardware, level=level.value, message=message, values=pairs)


def status_name(node: Node, part: str) -> str:
    """The namespace keeps apart the nodes that share /diagnostics."""
    return f"{node.get_fully_qualified_name().lstrip('/')}: {part}"


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(
        self, level: Level, message: str, values: Mapping[str, object], cameras: Iterable[DiagnosticStatus] = ()
    ) -> None:
        own = status(status_name(self._node, DETECTOR), self._node.get_name(), level, message, values)
        array = DiagnosticArray(status=[own, *cameras])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
