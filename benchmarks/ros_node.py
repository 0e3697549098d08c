"""The node over real DDS, beside the bare Detector and Ultralytics' default predict, interleaved in one run.

    python benchmarks/ros_node.py --weights W --pictures FOLDER [--only latency,large,cameras,start]

The node, the bare Detector and Ultralytics each have a process of their own. This one plays the cameras, with the
shipped Fast DDS profile, and times each frame from its stamp to the arrival of its detections.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolov14_core.live import transport
from yolov14_core.sources.files import list_pictures
from yolov14_core.sources.messages import stamp_seconds
from yolov14_ros.images import image_message
from yolov14_ros.process import node_process

HD, FULL_HD = (1280, 720), (1920, 1080)
USERS_ENVIRONMENT = dict(os.environ)


def pictures(folder: Path, size: tuple[int, int]) -> list[np.ndarray]:
    return [cv2.resize(cv2.imread(str(path)), size) for path in list_pictures(folder)[:10]]


def serve(pipe: Connection, peer: str, weights: str, folder: Path, size: tuple[int, int]) -> None:
    """For each (seconds, rate) asked, answer with the milliseconds of every call. A rate of 0 is back to back."""
    if peer == "ultralytics":
        from ultralytics import YOLO

        detect = partial(YOLO(weights).predict, verbose=False)
    else:
        from yolov14_core import Detector

        detect = Detector(weights)
    frames = cycle(pictures(folder, size))
    while True:
        (seconds, rate), times = pipe.recv(), []
        end = time.perf_counter() + seconds
        while (began := time.perf_counter()) < end or len(times) < 3:
            detect(next(frames))
            times.append(1000 * (time.perf_counter() - began))
            time.sleep(max(began + 1 / rate - time.perf_counter(), 0) if rate else 0)
        pipe.send(times)


@contextmanager
def peer(name: str, args: argparse.Namespace, size: tuple[int, int]) -> Iterator[Callable[..., list[float]]]:
    ours, theirs = multiprocessing.Pipe()
    arguments = (theirs, name, args.weights, args.pictures, size)
    process = multiprocessing.get_context("spawn").Process(target=serve, args=arguments, daemon=True)
    process.start()
    theirs.close()

    def calls(seconds: float, rate: float = 0) -> list[float]:
        ours.send((seconds, rate))
        return ours.recv()

    try:
        calls(0)
        yield calls
    finally:
        process.terminate()


class Cameras:
    """Best-effort cameras, and the milliseconds from stamp to detections of each one's answered frames."""

    def __init__(self, args: argparse.Namespace, size: tuple[int, int], count: int = 1) -> None:
        self._args, self._node = args, rclpy.create_node("cameras", start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._frames = cycle([image_message(picture, Header()) for picture in pictures(args.pictures, size)])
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


def resident(process: psutil.Process) -> float:
    return process.memory_info().rss / 2**20


def latency(args: argparse.Namespace) -> None:
    cameras, ours, theirs = Cameras(args, HD), [], []
    with closing(cameras), cameras.served(), peer("ultralytics", args, HD) as predict:
        for _ in range(args.rounds):
            ours += cameras.play(args.seconds, 30)[0]
            theirs += predict(args.seconds)
    print(f"720p at 30 Hz: {len(ours) / args.rounds / args.seconds:.1f} Hz out, stamp to detections {summary(ours)}")
    print(f"  Ultralytics' default predict alone: {summary(theirs)}; ratio {np.median(ours) / np.median(theirs):.2f}")


def large(args: argparse.Namespace) -> None:
    cameras, ours, paced, looped = Cameras(args, FULL_HD), [], [], []
    with closing(cameras), cameras.served(), peer("bare", args, FULL_HD) as detect:
        for _ in range(args.rounds):
            ours += cameras.play(args.seconds, 30)[0]
            paced += detect(args.seconds, 30)
            looped += detect(args.seconds / 2)
    print(f"1080p at 30 Hz: {len(ours) / args.rounds / args.seconds:.1f} Hz out, stamp to detections {summary(ours)}")
    for name, bare in (("at 30 Hz", paced), ("back to back", looped)):
        print(f"  bare call, {name}: {summary(bare)}; the node adds {np.median(ours) - np.median(bare):.1f} ms")


def cameras(args: argparse.Namespace) -> None:
    one = Cameras(args, HD)
    with closing(one), one.served() as node:
        one.play(args.seconds, 30)
        alone = resident(node)
    four, answered, bare, playing = Cameras(args, HD, 4), np.zeros(4), [], 0.0
    with closing(four), four.served() as node, peer("bare", args, HD) as detect:
        for _ in range(args.rounds):
            bare += detect(args.seconds)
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
        for _ in range(args.rounds):
            began = time.perf_counter()
            with cameras.served():
                times.append(time.perf_counter() - began)
    print(f"Start to first detection, warm cache: {statistics.median(times):.2f} s (slowest {max(times):.2f})")


def main() -> None:
    parts = {part.__name__: part for part in (latency, large, cameras, start)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weights", required=True, help="a YOLO12 .pt file, which Ultralytics reads too")
    parser.add_argument("--pictures", required=True, type=Path, help="a folder; its first ten are resized and played")
    parser.add_argument("--only", default=",".join(parts), help="default: %(default)s")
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
