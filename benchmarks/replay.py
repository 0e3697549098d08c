"""Offline replay against the bare Detector, and its memory on a bag ten times the size.

    python benchmarks/replay.py --weights W --pictures FOLDER

Replay is the real `yolov14 detect BAG --json -` in a process of its own, timed by when its lines arrive. The bare
Detector gets the same frames as decoded arrays, one call after another. Rounds alternate between the two.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "test")]

from recordings import START, Messages, write_bag  # noqa: E402

from yolov14_core import Detector  # noqa: E402
from yolov14_core.frame import Frame  # noqa: E402
from yolov14_core.picture import ArrayPicture, Image  # noqa: E402
from yolov14_core.sources.files import FilePicture, list_pictures  # noqa: E402

WARM_UP = 20
CASES = {
    "vga-raw-mcap": ((640, 480), False, "mcap"),
    "720p-raw-mcap": ((1280, 720), False, "mcap"),
    "720p-raw-sqlite3": ((1280, 720), False, "sqlite3"),
    "720p-raw-ros1": ((1280, 720), False, "ros1"),
    "720p-jpeg-mcap": ((1280, 720), True, "mcap"),
    "1080p-raw-mcap": ((1920, 1080), False, "mcap"),
    "1080p-jpeg-mcap": ((1920, 1080), True, "mcap"),
}


def record(path: Path, pictures: Sequence[Image], count: int, jpeg: bool, form: str) -> Path:
    make = Messages(form)
    if jpeg:
        quality = [cv2.IMWRITE_JPEG_QUALITY, 80]
        images = [make.compressed(START, cv2.imencode(".jpg", picture, quality)[1].tobytes()) for picture in pictures]
    else:
        images = [make.image(START, picture[..., ::-1], "rgb8") for picture in pictures]
    frames = (("/camera/image", START + index * 10**9 // 30, images[index % len(images)]) for index in range(count))
    bag = write_bag(path, form, frames)
    os.sync()
    return bag


def replay(bag: Path, weights: str) -> tuple[float, float]:
    """Frames a second, and the highest resident memory in MiB."""
    command = [sys.executable, "-m", "yolov14_core", "detect", str(bag), "--weights", weights, "--json", "-"]
    arrivals, peak = [], 0
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=ROOT) as process:
        for _ in process.stdout:
            arrivals.append(time.perf_counter())
            if len(arrivals) % 10 == 1:
                peak = max(peak, process.memory_info().rss)
        if process.wait():
            sys.exit(f"This failed: {' '.join(command)}")
    return rate(arrivals), peak / 2**20


def bare(detector: Detector, pictures: Sequence[Image], count: int) -> float:
    """With more than one stream, the frames overlap as they do in replay."""
    images = (pictures[index % len(pictures)] for index in range(count))
    frames = (Frame("", ArrayPicture(image)) for image in images)
    return rate(
        [time.perf_counter() for _ in (detector.stream(frames) if detector.streams > 1 else map(detector, images))]
    )


def rate(times: Sequence[float]) -> float:
    return (len(times) - 1 - WARM_UP) / (times[-1] - times[WARM_UP])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weights", default="yolov14n")
    parser.add_argument("--pictures", type=Path, required=True, help="a folder of real pictures")
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--memory", action="store_true", help="compare memory with a bag ten times as long instead")
    args = parser.parse_args()
    weights = str(Path(args.weights).resolve()) if Path(args.weights).exists() else args.weights
    single, overlapped = Detector(weights), Detector(weights, streams=2)
    for name in args.cases:
        size, jpeg, form = CASES[name]
        pictures = [FilePicture(path).bgr(size) for path in list_pictures(args.pictures)[:25]]
        single(pictures[0]), overlapped(pictures[0])  # Compiling belongs to neither side.
        with tempfile.TemporaryDirectory() as folder:
            bag = record(Path(folder, "usual"), pictures, args.frames, jpeg, form)
            if args.memory:
                long = record(Path(folder, "long"), pictures, 10 * args.frames, jpeg, form)
                print(f"{name}: {replay(bag, weights)[1]:.0f} MiB, and {replay(long, weights)[1]:.0f} MiB at ten times")
                continue
            rounds = [
                (replay(bag, weights)[0], bare(single, pictures, args.frames), bare(overlapped, pictures, args.frames))
                for _ in range(args.rounds)
            ]
        ours, calls, stream = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(
            f"{name}: replay {ours:.1f} frames/s; bare calls {calls:.1f} ({ours / calls:.0%}); "
            f"bare with 2 streams {stream:.1f} ({ours / stream:.0%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
