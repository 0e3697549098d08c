"""What each plan costs on a 1080p frame at effort 1, in calls of cv2.remap at the size of its canvases.

    python benchmarks/plans.py

A frame's cost is choosing the plan, rendering, and mapping back the boxes. The limit is two calls, or three while the
attitude moves. With --weights it also times the whole aerial path for each unit of effort, on a 4K frame.
"""

import argparse
import itertools
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from yolov14_core import Camera, Detections, Detector
from yolov14_core.camera.gravity import gravity_at, mount_angles
from yolov14_core.camera.lenses import KannalaBrandt, Pinhole, Unified
from yolov14_core.picture import ArrayPicture, Image
from yolov14_core.plans import Planner

SIZE = (1920, 1080)
FISHEYE = KannalaBrandt(330, 330, 959.5, 539.5, (0.003, 0.0007, -0.002, 0.0002))
UNIFIED = Unified(930, 930, 959.5, 539.5, (-0.06, 0.17, 0.0007, 0.0006), xi=1.79)
PINHOLE = Pinhole(1400, 1400, 959.5, 539.5, (-0.2, 0.08, 0.0004, 0.0007))
CAMERAS = {
    "fisheye, forward": Camera.from_lens(FISHEYE, SIZE),
    "fisheye, forward, unified": Camera.from_lens(UNIFIED, SIZE),
    "fisheye, down": Camera.from_lens(FISHEYE, SIZE, mount="down"),
    "fisheye, down, no calibration": Camera(view="fisheye", mount="down"),
    "panorama": Camera(view="panoramic"),
    "pinhole, rolled 30°": Camera.from_lens(PINHOLE, SIZE, roll=30, effort=1),
    "drone": Camera.from_lens(PINHOLE, SIZE, pitch=-45, effort=1),
}


def medians(calls: list[Callable[[], object]], rounds: int) -> list[float]:
    """Milliseconds for each call, interleaved."""
    seconds = np.empty((rounds, len(calls)))
    for round_, (index, call) in itertools.product(range(rounds), enumerate(calls)):
        start = time.perf_counter()
        call()
        seconds[round_, index] = time.perf_counter() - start
    return (1000 * np.median(seconds, axis=0)).tolist()


def scene(size: tuple[int, int], circle: bool) -> Image:
    pixels = np.random.default_rng(0).integers(60, 255, (size[1], size[0], 3), np.uint8)
    if circle:
        y, x = np.ogrid[: size[1], : size[0]]
        pixels[np.hypot(x - size[0] / 2, y - size[1] / 2) > size[1] / 2] = 0
    return pixels


def scattered(canvas: Image, count: int) -> Detections:
    rng = np.random.default_rng(0)
    corners = rng.random((count, 2)) * (np.array(canvas.shape[1::-1]) - (30, 60))
    boxes = np.hstack([corners, corners + (30, 60)]).astype(np.float32)  # noqa: RUF005
    return Detections(boxes, np.linspace(0.9, 0.3, count, dtype=np.float32), np.zeros(count, np.int64), ("person",))


def frame_cost(camera: Camera, pixels: Image, moving: bool, objects: int) -> Callable[[], object]:
    planner, picture, clock = Planner(), ArrayPicture(pixels), itertools.count()
    roll, pitch = mount_angles(camera.settings)
    canvases = planner.plan(camera, picture).render(picture, None).canvases
    found = [scattered(canvas, round(objects * canvas.size / sum(c.size for c in canvases))) for canvas in canvases]

    def frame() -> Detections:
        now = next(clock) / 30  # It banks by 25° and pitches by 10°, about 1° from frame to frame.
        gravity = gravity_at(roll + 25 * math.sin(2 * now), pitch + 10 * math.cos(3 * now)) if moving else None
        return planner.plan(camera, picture).render(picture, gravity).project_back(found, 0.7)

    return frame


def one_remap(pixels: Image) -> Callable[[], object]:
    """The frame's central square onto 640×640, turned a little, with the float maps that cv2.remap is usually given."""
    x, y = np.meshgrid(*[np.linspace(-480, 480, 640, dtype=np.float32)] * 2)
    map_x, map_y = SIZE[0] / 2 + x + 0.1 * y, SIZE[1] / 2 + y - 0.1 * x
    return lambda: cv2.remap(pixels, map_x, map_y, cv2.INTER_LINEAR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--objects", type=int, default=30, help="boxes in each frame")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--threads", type=int, default=1, help="OpenCV's threads")
    parser.add_argument("--weights")
    args = parser.parse_args()
    cv2.setNumThreads(args.threads)

    print("| Camera | Fixed, ms | In remaps | Moving, ms | In remaps |\n|---|---|---|---|---|")
    for name, camera in CAMERAS.items():
        pixels = scene(SIZE, circle=name.startswith("fisheye"))
        calls = [one_remap(pixels), *(frame_cost(camera, pixels, moving, args.objects) for moving in (False, True))]
        remap, fixed, moving = medians(calls, args.rounds)
        print(f"| {name} | {fixed:.2f} | {fixed / remap:.1f} | {moving:.2f} | {moving / remap:.1f} |")

    if args.weights:
        detector, pixels, efforts = Detector(args.weights), scene((3840, 2160), circle=False), (1, 4, 10, 20)
        cameras = [Camera(view="drone", effort=effort) for effort in efforts]
        times = medians([lambda camera=camera: detector(pixels, camera) for camera in cameras], 5)
        print("\n| Effort | ms | ms for each unit |\n|---|---|---|")
        for effort, taken in zip(efforts, times, strict=True):
            print(f"| {effort} | {taken:.0f} | {taken / effort:.1f} |")


if __name__ == "__main__":
    main()
