"""Never silent: turns a camera's health into its diagnostic status, and logs what keeps it from detecting."""

import logging
import time

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

from yolov14_core.live import transport
from yolov14_core.live.health import WINDOW, Report
from yolov14_ros.diagnostics import IN_PROGRESS, Level, status, status_name
from yolov14_ros.feed import Feed
from yolov14_ros.subscriptions import describe_image_topics

log = logging.getLogger(__name__)

_REPEAT = 30.0
_LARGE_FRAME = 200_000
"""Bytes. Smaller frames fit into the default buffers, so a gap among them is not the transport's doing."""


class Monitor:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._told: dict[str, float] = {}
        self._began = time.monotonic()

    def warn(self, key: str, text: str | None) -> None:
        """Log a lasting trouble when it begins, and again now and then. None ends it."""
        if text is None:
            self._told.pop(key, None)
        elif time.monotonic() - self._told.get(key, -_REPEAT) >= _REPEAT:
            self._told[key] = time.monotonic()
            log.warning("%s", text)

    def status(self, feed: Feed, building: str | None) -> DiagnosticStatus:
        """`building` is the backend whose engine is being built, if any."""
        report = feed.health.report()
        values = {
            "view": feed.view,
            "view reason": feed.slot.reason or None,
            "input rate (Hz)": report.input_rate,
            "output rate (Hz)": report.output_rate,
            "latency from stamp (ms)": _milliseconds(report.latency),
            "latency from arrival (ms)": _milliseconds(report.processing),
            "frames received": report.received,
            "frames published": report.published,
            IN_PROGRESS: feed.slot.in_progress + feed.slot.compiling,
            "dropped for newer": feed.slot.skipped,
            "dropped by max_rate": feed.cap.refused,
            "dropped as broken": report.broken,
        }
        level, message = self._judge(feed, report, building)
        return status(status_name(self._node, feed.name), feed.images.topic, level, message, values)

    def _judge(self, feed: Feed, report: Report, building: str | None) -> tuple[Level, str]:
        if feed.slot.compiling and building:  # A replay holds its frames back meanwhile, which is no silence.
            return Level.WARN, f"Building an engine for {building}, which may take many minutes"
        silence, loss = self._silence(feed, report), self._loss(feed, report)
        self.warn(f"{feed.name} silent", silence and f"{feed.name}: {silence}")
        if loss:
            self.warn(f"{feed.name} lossy", f"{feed.name}: {loss}")
        missing = self._missing_metadata(feed)
        if time.monotonic() - self._began >= WINDOW:
            self.warn(f"{feed.name} metadata", missing and f"{feed.name}: {missing}")
        if silence:
            return Level.ERROR, f"{silence} {loss}" if loss else silence
        if report.error:
            return Level.WARN if report.output_rate else Level.ERROR, f"Dropping frames. {report.error}"
        if loss:
            return Level.WARN, loss
        if feed.slot.compiling:
            return Level.WARN, "Compiling the model for this camera"
        if not report.received:
            return Level.WARN, "Waiting for the first frame"
        if missing:
            return Level.WARN, missing
        return Level.OK, "Detecting"

    def _silence(self, feed: Feed, report: Report) -> str | None:
        if report.silence < WINDOW:
            return None
        suspect = feed.images.best_effort and not report.loss and self._node.count_publishers(feed.images.topic)
        return (
            f"No frames on {feed.images.topic} for {report.silence:.0f} s. "
            f"{feed.images.describe_publishers()} {describe_image_topics(self._node)}"
        ) + (f" If it is sending, its frames may be too large for best effort. {_advice()}" if suspect else "")

    def _missing_metadata(self, feed: Feed) -> str | None:
        """A topic that the user named, and that is mistyped or of another type, would only cost accuracy."""
        troubles = []
        if feed.owes_info:
            troubles.append(f"No CameraInfo on {feed.infos.topic}. {feed.infos.describe()}")
        if feed.attitude and (problem := feed.attitude.buffer.problem):
            troubles.append(f"Using the mount: {problem}. {feed.attitude.describe()}".strip())
        return " ".join(troubles + feed.position_troubles()) or None

    def _loss(self, feed: Feed, report: Report) -> str | None:
        if not (report.loss and feed.images.best_effort) or 0 < feed.frame_bytes < _LARGE_FRAME:
            return None
        return f"Best-effort frames of {feed.images.topic} are being lost: {report.loss}. {_advice()}"


def _advice() -> str:
    return transport.advice(get_rmw_implementation_identifier())


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else 1000 * seconds
