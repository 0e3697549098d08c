"""One node for half an hour: four cameras of different views, tracking on, and 1% of the frames broken.

    python benchmarks/soak.py --weights W --pictures FOLDER [--minutes 30] [--load 1]

After the warm-up, the run's first third is compared with its last. The exit status is 1 if the node crashed, left a
broken frame unreported, grew by more than 5% or let its p99 latency drift.
"""

import argparse
import heapq
import os
import random
import subprocess
import sys
import tempfile
import time
from array import array
from copy import copy
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from scenes import FULL_HD, HD, crowded, rendered, sparse
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolov14_core.live import transport
from yolov14_core.render import Fisheye, Panorama
from yolov14_core.sources.messages import stamp_seconds
from yolov14_ros.images import image_message
from yolov14_ros.process import node_process

BROKEN = 0.01
SCENE_SECONDS = 2.0
"""How long each picture stays, so that tracks are born, confirmed and lost."""
WARM_UP = 0.1
"""The share of the run."""
MOST_GROWTH, MOST_DRIFT = 0.05, 0.2


@dataclass
class Camera:
    name: str
    rate: float
    settings: dict[str, Any]
    frames: list[Any]
    sent: int = 0
    broken: int = 0
    reported_broken: int = 0
    tracked: int = 0
    answers: list[tuple[float, float]] = field(default_factory=list)
    """Each one's stamp, and the milliseconds since."""

    def on_detections(self, found: Detection2DArray) -> None:
        stamp = stamp_seconds(found.header)
        self.answers.append((stamp, 1000 * (time.time() - stamp)))
        self.tracked += any(item.id for item in found.detections)

    def latencies(self, start: float, end: float) -> list[float]:
        return [latency for stamp, latency in self.answers if start <= stamp < end]


def make_cameras(pictures: Path, load: float) -> list[Camera]:
    def raw(frames: Any) -> list[Image]:
        return [image_message(frame, Header()) for frame in frames]

    def jpeg(frames: Any) -> list[CompressedImage]:
        encoded = (cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames)
        return [CompressedImage(format="jpeg", data=array("B", data)) for data in encoded]

    drone = {"view": "drone", "pitch": -50, "fov": 80, "height": 30}
    return [
        Camera("pinhole", 8 * load, {"fov": 70, "height": 1}, raw(sparse(pictures, HD))),
        Camera("fisheye", 3 * load, {"view": "fisheye", "fov": 190}, jpeg(rendered(pictures, Fisheye())[0])),
        Camera("panorama", 3 * load, {"view": "panoramic"}, jpeg(rendered(pictures, Panorama())[0])),
        Camera("drone", 1 * load, drone, raw(crowded(pictures, FULL_HD))),
    ]


def broken(frame: Any, rng: random.Random) -> Any:
    frame, fault = copy(frame), rng.choice(("cut", "empty", "nonsense", "huge"))
    if fault in ("cut", "empty"):
        frame.data = frame.data[: rng.randrange(len(frame.data) // 2) if fault == "cut" else 0]
    elif isinstance(frame, CompressedImage):
        frame.data = frame.data[: 2 * (fault == "huge")] + array("B", rng.randbytes(5000))
    elif fault == "huge":
        frame.width = frame.height = 2**31
    else:
        frame.encoding = "nonsense8"
    return frame


class Player:
    def __init__(self, cameras: list[Camera]) -> None:
        self.resident: list[tuple[float, float]] = []
        """The time and the node's MiB, about once a second."""
        self._cameras, self._rng = cameras, random.Random(0)
        self._node = rclpy.create_node("cameras", start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._publishers = [
            self._node.create_publisher(type(one.frames[0]), one.name, qos_profile_sensor_data) for one in cameras
        ]
        for one in cameras:
            self._node.create_subscription(Detection2DArray, f"yolov14/{one.name}/detections", one.on_detections, 100)
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def get_going(self, node: "subprocess.Popen[bytes]") -> None:
        """Play until every camera is answered, then start the counts anew."""
        while not all(one.answers for one in self._cameras) and node.poll() is None:
            self.play(node, 1, 0)
        self.spin_until(time.time() + 1)
        for one in self._cameras:
            one.answers.clear()
            one.sent = one.tracked = 0

    def play(self, node: "subprocess.Popen[bytes]", seconds: float, share_broken: float) -> None:
        """It ends early if the node does."""
        began, process = time.time(), psutil.Process(node.pid)
        due = [(began + index / 30, index) for index in range(len(self._cameras))]
        while due[0][0] < began + seconds and node.poll() is None:
            when, index = due[0]
            camera = self._cameras[index]
            heapq.heapreplace(due, (when + self._rng.uniform(0.9, 1.1) / camera.rate, index))
            self.spin_until(when)
            frame = camera.frames[int(when / SCENE_SECONDS) % len(camera.frames)]
            if self._rng.random() < share_broken:
                frame, camera.broken = broken(frame, self._rng), camera.broken + 1
            frame.header.stamp = self._node.get_clock().now().to_msg()
            self._publishers[index].publish(frame)
            camera.sent += 1
            if not self.resident or when - self.resident[-1][0] >= 1:
                self.resident.append((when, process.memory_info().rss / 2**20))

    def spin_until(self, end: float) -> None:
        self._executor.spin_once(0)
        while (left := end - time.time()) > 0:
            self._executor.spin_once(left)

    def _on_diagnostics(self, diagnostics: DiagnosticArray) -> None:
        by_topic = {one.hardware_id: {pair.key: pair.value for pair in one.values} for one in diagnostics.status}
        for camera in self._cameras:
            camera.reported_broken = int(by_topic.get(f"/{camera.name}", {}).get("dropped as broken", 0))


def report(cameras: list[Camera], resident: list[tuple[float, float]], start: float, end: float) -> list[str]:
    """Print the figures, and return what is wrong with them."""
    edges = np.linspace(start + WARM_UP * (end - start), end, 4)
    thirds, faults = list(pairwise(edges)), []
    print("| Camera | Hz | Sent | Answered | With tracks | Broken, reported | p50, ms | p99 by third, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for one in cameras:
        p99 = [np.percentile(one.latencies(*third) or [np.inf], 99) for third in thirds]
        print(
            f"| {one.name} | {one.rate:g} | {one.sent} | {len(one.answers)} | {one.tracked} "
            f"| {one.broken}, {one.reported_broken} | {np.median(one.latencies(edges[0], end)):.0f} "
            f"| {', '.join(f'{value:.0f}' for value in p99)} |"
        )
        if not p99[2] <= (1 + MOST_DRIFT) * p99[0]:
            faults.append(f"{one.name}: its p99 drifted")
        # A broken frame, like any other, may be replaced by a newer one before it is looked at.
        passed_over = one.sent - len(one.answers) - one.reported_broken
        if not one.broken - passed_over <= one.reported_broken <= one.broken or passed_over > 0.05 * one.sent:
            faults.append(f"{one.name}: {passed_over} frames were neither answered nor reported as broken")
    warm = [size for when, size in resident if when >= edges[0]]
    by_third = (np.median([size for when, size in resident if low <= when < high]) for low, high in thirds)
    growth = max(warm) / warm[0] - 1
    print(f"Resident: {warm[0]:.0f} MiB after the warm-up, at most {max(warm):.0f} ({growth:+.1%}); by third", end=" ")
    print(", ".join(f"{size:.0f}" for size in by_third))
    return faults + ["memory grew"] * (growth > MOST_GROWTH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weights", required=True)
    parser.add_argument("--pictures", required=True, type=Path, help="a folder; its first pictures are played")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--load", type=float, default=1, help="multiplies the cameras' rates of 8, 3, 3 and 1 Hz")
    args = parser.parse_args()
    cameras, users_environment = make_cameras(args.pictures, args.load), dict(os.environ)
    parameters = {"weights": args.weights, "track": True, "cameras": [one.name for one in cameras]}
    parameters |= {one.name: {"image": one.name, **one.settings} for one in cameras}
    transport.apply()
    rclpy.init(args=[])
    player = Player(cameras)
    with node_process(parameters, env=users_environment, stderr=subprocess.DEVNULL) as node:
        player.get_going(node)  # What compiling leaves in memory would hide a leak, so another process does it.
    with tempfile.TemporaryFile("w+") as log, node_process(parameters, env=users_environment, stderr=log) as node:
        player.get_going(node)
        process, start = psutil.Process(node.pid), time.time()
        used = sum(process.cpu_times()[:2])
        player.play(node, 60 * args.minutes, BROKEN)
        end = time.time()
        player.spin_until(end + 1.5)
        if lives := node.poll() is None:
            used = sum(process.cpu_times()[:2]) - used
            node.terminate()
        status = node.wait()
        log.seek(0)
        said = log.read()
    if not lives or status or "Traceback" in said:
        sys.exit(f"{said}\nThe node failed; it ended with status {status} after {(end - start) / 60:.1f} minutes.")
    print(f"No crash in {(end - start) / 60:.1f} minutes, at {used / (end - start):.2f} cores.")
    if faults := report(cameras, player.resident, start, end):
        sys.exit(f"Failed: {'; '.join(faults)}.")


if __name__ == "__main__":
    main()
