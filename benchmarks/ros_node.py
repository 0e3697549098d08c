"""The node over real DDS, beside the bare Detector and Ultralytics' predict, interleaved in one run.

    python benchmarks/ros_node.py --weights W --pictures FOLDER [--only latency,large,cameras,start]

The node, the bare Detector and Ultralytics each have a process of their own. This one plays the cameras, with the
shipped Fast DDS profile, and times each frame from its stamp to the arrival of its detections.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from scenes import FULL_HD, HD, HD_CANVAS, sparse
from sensor_msgs.msg import Image
from sides import Calls, Ours, Ultralytics
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray
from workshop import SCRATCH, Workshop

from yolov14_core.live import transport
from yolov14_core.sources.messages import stamp_seconds
from yolov14_ros.images import image_message
from yolov14_ros.process import node_process

USERS_ENVIRONMENT = dict(os.environ)


def peer(detector: Ours | Ultralytics, args: argparse.Namespace, size: tuple[int, int]) -> "closing[Calls]":
    return closing(Calls(detector, sparse(args.pictures, size)))


class Cameras:
    """Best-effort cameras, and the milliseconds from stamp to detections of each one's answered frames."""

    def __init__(self, args: argparse.Namespace, size: tuple[int, int], count: int = 1) -> None:
        self._args, self._node = args, rclpy.create_node("cameras", start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._frames = cycle([image_message(picture, Header()) for picture in sparse(args.pictures, size)])
        self._names = [f"camera{index}" for index in range(count)]
        self._publishers = [self._node.create_publisher(Image, name, qos_profile_sensor_data) for name in self._names]
        self.latencies: list[list[float]] = [[] for _ in self._names]
        for name, latencies in zip(self._names, self.latencies, strict=True):
            self._node.create_subscription(
                Detection2DArray,
                f"yolov14/{name}/detections",
                lambda found, into=latencies: into.append(1000 * (time.time() - stamp_seconds(found.header))),
                100,
            )

    @contextmanager
    def served(self) -> Iterator[psutil.Process]:
        """Start the node as a user would, and wait until it answers every camera."""
        parameters = {"weights": self._args.weights, "cameras": self._names}
        parameters |= {f"{name}.image": name for name in self._names}
        self._spin_until(time.perf_counter() + 0.2)  # An earlier node's last answers must not count for this one.
        self.started = time.perf_counter()
        with node_process(parameters, env=USERS_ENVIRONMENT, stderr=subprocess.DEVNULL) as process:
            for latencies in self.latencies:
                latencies.clear()
            while not all(self.latencies):
                if process.poll() is not None:
                    raise SystemExit("The node has stopped. Run it by hand to see why.")
                self._round(time.perf_counter(), 1 / 30)
            yield psutil.Process(process.pid)

    def play(self, seconds: float, rate: float) -> list[list[float]]:
        """The latencies of the frames that were answered within that time."""
        self._spin_until(time.perf_counter() + 0.2)
        for latencies in self.latencies:
            latencies.clear()
        began = time.perf_counter()
        for index in range(round(seconds * rate)):
            self._round(began + index / rate, 1 / rate)
        return [list(latencies) for latencies in self.latencies]

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _round(self, began: float, period: float) -> None:
        for index, publisher in enumerate(self._publishers, 1):
            frame = next(self._frames)
            frame.header.stamp = self._node.get_clock().now().to_msg()
            publisher.publish(frame)
            self._spin_until(began + period * index / len(self._publishers))

    def _spin_until(self, end: float) -> None:
        self._executor.spin_once(0)
        while (left := end - time.perf_counter()) > 0:
            self._executor.spin_once(left)


def summary(times: list[float]) -> str:
    return f"{np.median(times):.1f} ms (p95 {np.percentile(times, 95):.1f})"


def report(size: str, args: argparse.Namespace, latencies: list[float]) -> None:
    rate = len(latencies) / args.rounds / args.seconds
    print(f"{size} at {args.rate:g} Hz: {rate:.1f} Hz out, stamp to detections {summary(latencies)}")


def resident(process: psutil.Process) -> float:
    return process.memory_info().rss / 2**20


def latency(args: argparse.Namespace) -> None:
    exported = Workshop(SCRATCH, args.weights, args.pictures).exported(HD_CANVAS)
    cameras, ours, theirs = Cameras(args, HD), [], {"default": [], "tuned": []}
    with (
        closing(cameras),
        cameras.served(),
        peer(Ultralytics(args.weights), args, HD) as default,
        peer(exported, args, HD) as tuned,
    ):
        for _ in range(args.rounds):
            ours += cameras.play(args.seconds, args.rate)[0]
            theirs["default"] += default.times(args.seconds)
            theirs["tuned"] += tuned.times(args.seconds, args.rate)
    report("720p", args, ours)
    for name, times in theirs.items():
        print(f"  Ultralytics' {name} predict alone: {summary(times)}; ratio {np.median(ours) / np.median(times):.2f}")


def large(args: argparse.Namespace) -> None:
    cameras, ours, paced, looped = Cameras(args, FULL_HD), [], [], []
    with closing(cameras), cameras.served(), peer(Ours(args.weights), args, FULL_HD) as bare:
        for _ in range(args.rounds):
            ours += cameras.play(args.seconds, args.rate)[0]
            paced += bare.times(args.seconds, args.rate)
            looped += bare.times(args.seconds / 2)
    report("1080p", args, ours)
    for name, times in ((f"at {args.rate:g} Hz", paced), ("back to back", looped)):
        print(f"  bare call, {name}: {summary(times)}; the node adds {np.median(ours) - np.median(times):.1f} ms")


def cameras(args: argparse.Namespace) -> None:
    one = Cameras(args, HD)
    with closing(one), one.served() as node:
        one.play(args.seconds, args.rate)
        alone = resident(node)
    four, answered, bare, playing = Cameras(args, HD, 4), np.zeros(4), [], 0.0
    with closing(four), four.served() as node, peer(Ours(args.weights), args, HD) as calls:
        for _ in range(args.rounds):
            bare += calls.times(args.seconds)
            # Together the cameras offer a fifth more than the bare Detector can take.
            offered = round(1.2 * 1000 / np.mean(bare) / 4)
            began = time.process_time()
            answered += [len(latencies) for latencies in four.play(args.seconds, offered)]
            playing += (time.process_time() - began) / args.seconds / args.rounds
        shared = resident(node)
    rates, bare_rate = answered / args.rounds / args.seconds, 1000 / np.mean(bare)
    print(f"4 cameras, 720p at {offered} Hz each: {' + '.join(f'{rate:.1f}' for rate in rates)} = {rates.sum():.1f} Hz")
    print(f"  bare calls, back to back: {bare_rate:.1f} Hz; the node reaches {rates.sum() / bare_rate:.0%}")
    print(f"  playing the cameras took {playing / len(os.sched_getaffinity(0)):.0%} of the cores from the node")
    print(f"Resident: {alone:.0f} MiB with one camera, {(shared - alone) / 3:.0f} MiB for each further one")


def start(args: argparse.Namespace) -> None:
    cameras, times = Cameras(args, HD), []
    with closing(cameras):
        for _ in range(3 * args.rounds):
            with cameras.served():
                times.append(time.perf_counter() - cameras.started)
    quick = f"{sum(seconds < 1 for seconds in times)} of {len(times)} under 1 s"
    print(f"Start to first detection, warm cache: {statistics.median(times):.2f} s ({quick}; slowest {max(times):.2f})")


def main() -> None:
    parts = {part.__name__: part for part in (latency, large, cameras, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weights", required=True, help="a YOLO12 .pt file, which Ultralytics reads too")
    parser.add_argument(
        "--pictures", required=True, type=Path, help="a folder; its first pictures are resized and played"
    )
    parser.add_argument("--only", default=",".join(parts), help="default: %(default)s")
    parser.add_argument("--rate", type=float, default=30, help="of a single camera, in Hz")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=2.0, help="of each side in each round")
    args = parser.parse_args()
    transport.apply()
    rclpy.init(args=[])
    warm_up = Cameras(args, HD)
    with closing(warm_up), warm_up.served():
        pass
    for name in args.only.split(","):
        parts[name](args)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
