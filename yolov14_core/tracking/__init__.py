"""Identities that last from frame to frame."""

from yolov14_core.tracking.cameras import Trackers
from yolov14_core.tracking.tracker import WEAKEST, Tracker

__all__ = ["WEAKEST", "Tracker", "Trackers"]
