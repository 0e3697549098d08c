"""The node's process: signals, logging and the exit status."""

import gc
import logging
import os
import signal
import sys
import threading
from importlib import import_module
from typing import NoReturn

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.impl.rcutils_logger import RcutilsLogger
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from yolov14_core.errors import Yolov14Error
from yolov14_core.live import transport
from yolov14_ros.joining import Scout
from yolov14_ros.spin import spin

log = logging.getLogger(__name__)

_SWITCH_INTERVAL = 0.0003
"""Seconds that a thread waits for the GIL. With Python's 5 ms, a core idles while its next frame waits."""


class RosLog(logging.Handler):
    """Sends Python's log records to the console and /rosout."""

    def __init__(self) -> None:
        super().__init__()
        self.logger: RcutilsLogger = get_logger("yolov14")

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties each line of code to one logger and one severity.
        text = self.format(record)
        if record.levelno >= logging.ERROR:
            self.logger.error(text)
        elif record.levelno >= logging.WARNING:
            self.logger.warning(text)
        else:
            self.logger.info(text)


def main() -> NoReturn:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    transport.apply()
    transport.avoid_dead_ports()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    handler = RosLog()
    for package in ("yolov14_core", "yolov14_ros"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).propagate = False
    # The node logs each view itself, with its camera's name.
    logging.getLogger("yolov14_core.plans").setLevel(logging.WARNING)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        if "initialize logging" in str(error):
            sys.exit(f"ROS cannot write its log. Set ROS_LOG_DIR to a folder that it can write to. It said: {error}")
        sys.exit(f"Cannot start ROS with these arguments: {error}")
    try:
        status = _run(stopping, handler)
    finally:
        rclpy.try_shutdown()
    # A download or a compilation cannot be interrupted, and Python would wait for it or crash beneath it.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _run(stopping: threading.Event, handler: RosLog) -> int:
    scout = Scout(stopping)
    # On a small computer the imports take seconds, which neither discovery nor a signal should wait for.
    importing = threading.Thread(target=import_module, args=("yolov14_ros.node",), daemon=True)
    importing.start()
    try:
        with scout.joined():
            while importing.is_alive() and not stopping.is_set():
                importing.join(0.05)
            if stopping.is_set():
                return 0
            from yolov14_ros.node import DetectorNode

            gc.freeze()  # Or each full collection walks through all the libraries, while frames wait.
            node = DetectorNode(stopping)
    except ParameterException as error:  # One of those that every node has, such as use_sim_time.
        log.error("%s", error)
        return 1
    handler.logger = node.get_logger()
    try:
        node.start()
        spin(node, stopping.is_set)
    except Yolov14Error as error:
        node.abort(error)
    finally:
        node.release()
        node.destroy_node()
    return int(node.failed)
