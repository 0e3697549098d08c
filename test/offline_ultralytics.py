"""Ultralytics as an oracle and a peer. Importing it patches torch and OpenCV, so give it a process of its own."""

import os
import sys
from pathlib import Path


def go_offline(scratch: Path) -> None:
    """Call before importing it: no network, no analytics, no installing, and its settings stay in `scratch`."""
    scratch.mkdir(parents=True, exist_ok=True)
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=str(scratch))
    sys.modules.setdefault("openvino_telemetry", None)
