"""What tracking and locating 100 objects cost, beside Ultralytics' ByteTrack, which only tracks.

    python benchmarks/tracking.py

All get the same boxes, frame by frame in turn. The limits are 1.5 ms a frame, and half of ByteTrack's time.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "test")]

from offline_ultralytics import go_offline  # noqa: E402

from yolov14_core import Camera, Detections  # noqa: E402
from yolov14_core.camera.attitude import Attitude  # noqa: E402
from yolov14_core.camera.lenses import KannalaBrandt, Pinhole  # noqa: E402
from yolov14_core.locating import locate  # noqa: E402
from yolov14_core.situation import Situation  # noqa: E402
from yolov14_core.tracking import Tracker  # noqa: E402

SIZE, FPS, CONFIDENCE = (1920, 1080), 30, 0.25
PINHOLE = Pinhole(1400, 1400, 959.5, 539.5, (-0.2, 0.08, 0.0004, 0.0007))
FISHEYE = KannalaBrandt(600, 600, 959.5, 539.5, (0.003, 0.0007, -0.002, 0.0002))
DEPTH = np.random.default_rng(0).integers(4000, 4300, SIZE[::-1], np.uint16)
CASES = {
    "pinhole, ground": (Camera.from_lens(PINHOLE, SIZE, pitch=-45, height=20), None),
    "fisheye, ground": (Camera.from_lens(FISHEYE, SIZE, mount="down", height=5), None),
    "panorama, ground": (Camera(view="panoramic", height=2), None),
    "pinhole, depth": (Camera.from_lens(PINHOLE, SIZE), DEPTH),
}
Step = Callable[[NDArray[np.float32], float], Callable[[], int]]
"""Takes a frame's boxes with their scores, and its stamp. Returns the work to time, which counts the identities."""


def crowd(objects: int, frames: int) -> Iterator[NDArray[np.float32]]:
    """People who walk about and cross. Each one's box is weak now and then."""
    rng = np.random.default_rng(0)
    homes, phases = rng.uniform((250, 200), (1670, 880), (objects, 2)), rng.uniform(0, 2 * np.pi, (objects, 2))
    halves = rng.uniform(0.6, 1.4, (objects, 1)) * (16, 40)
    for frame in range(frames):
        centres = homes + 100 * np.sin(phases + 0.4 * frame / FPS)
        boxes = np.hstack([centres - halves, centres + halves]) + rng.normal(0, 0.7, (objects, 4))
        scores = np.where(rng.random(objects) < 0.05, 0.18, rng.uniform(0.5, 0.95, objects))
        yield np.column_stack([boxes, scores])[np.argsort(-scores)].astype(np.float32)


def ours(camera: Camera, depth: NDArray[np.uint16] | None) -> Step:
    tracker, lens = Tracker(), camera.optics(SIZE).lens
    situation = Situation(Attitude(camera.settings).orientation(0), depth=depth)

    def step(rows: NDArray[np.float32], stamp: float) -> Callable[[], int]:
        every = Detections(rows[:, :4], rows[:, 4], np.zeros(len(rows), np.int64), ("person",), lens=lens, size=SIZE)
        found = replace(every.select(every.scores >= CONFIDENCE), weak=every.select(every.scores < CONFIDENCE))
        return lambda: np.count_nonzero(
            locate(tracker.follow(found, stamp, situation.orientation), camera, situation).ids
        )

    return step


def bytetrack() -> Step:
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers.byte_tracker import BYTETracker
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    tracker = BYTETracker(IterableSimpleNamespace(**YAML.load(ROOT / "cfg" / "trackers" / "bytetrack.yaml")))

    def step(rows: NDArray[np.float32], stamp: float) -> Callable[[], int]:
        boxes = Boxes(np.column_stack([rows, 0 * rows[:, 0]]), SIZE[::-1])
        return lambda: len(tracker.update(boxes))

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--objects", type=int, default=100)
    parser.add_argument("--frames", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        go_offline(Path(scratch))
        sides = {"Ultralytics' ByteTrack": bytetrack(), **{name: ours(*case) for name, case in CASES.items()}}
        measured = np.empty((args.frames, len(sides), 2))
        for frame, rows in enumerate(crowd(args.objects, args.frames)):
            for column, step in enumerate(sides.values()):
                work, start = step(rows, frame / FPS), time.perf_counter()
                tracked = work()
                measured[frame, column] = 1000 * (time.perf_counter() - start), tracked
    medians, slow = np.median(measured, axis=0), np.percentile(measured[..., 0], 95, axis=0)
    print(f"{'':24}{'ms':>6}{'p95':>7}{'share':>7}{'with an id':>12}")
    for name, (milliseconds, tracked), p95 in zip(sides, medians, slow, strict=True):
        print(f"{name:24}{milliseconds:6.2f}{p95:7.2f}{milliseconds / medians[0, 0]:7.2f}{tracked:12.0f}")


if __name__ == "__main__":
    main()
