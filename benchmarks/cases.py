"""What benchmarks/peers.py compares. Each group yields its cases, and a side starts only when its case runs."""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import scenes
from recordings import write_video
from replay import record
from scenes import FULL_HD, HD, HD_CANVAS
from sides import Calls, Command, Ours, Ultralytics
from workshop import Workshop

from yolov14_core import Camera
from yolov14_core.picture import ArrayPicture, Image, Size
from yolov14_core.plans import Planner
from yolov14_core.plans.canvas import STRIDE, padded
from yolov14_core.render import Aerial, Fisheye, Panorama, Turned
from yolov14_core.runtime.machine import usable_cores

Side = Callable[[], Calls | Command]
TUNED = "Tuned peer"
OURSELVES = "Ours, modules off"


class Case(NamedTuple):
    name: str
    ours: Side
    others: dict[str, Side]


def as_many_pixels(frame: Image, camera: Camera | None) -> tuple[Size, int]:
    """The input of the frame's shape that is nearest to the pixels which our plan gives the network, and those."""
    picture = ArrayPicture(frame)
    pixels = sum(
        canvas.size // 3 for canvas in Planner().plan(camera or Camera(), picture).render(picture, None).canvases
    )
    scales = [side / max(picture.size) for side in range(STRIDE, 8192, STRIDE)]
    sizes = [(padded(picture.size[0] * scale), padded(picture.size[1] * scale)) for scale in scales]
    return min(sizes, key=lambda size: abs(size[0] * size[1] - pixels)), pixels


class Groups:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args, self._pictures = args, args.pictures
        self._shop = Workshop(args.scratch, args.weights, args.pictures)
        self._ours = Ours(str(self._shop.weights))
        self._hd = scenes.sparse(self._pictures, HD)

    def main(self) -> Iterator[Case]:
        yolo26 = self._shop.random("yolo26n")
        peers = {
            TUNED: self._shop.exported(HD_CANVAS),
            "Default PyTorch": Ultralytics(self._ours.weights),
            "YOLO26n, tuned, random weights": self._shop.exported(HD_CANVAS, weights=yolo26),
            "The same, NMS-free head": self._shop.exported(HD_CANVAS, weights=yolo26, nms=False),
        }
        yield _calls("1280×720", self._hd, self._ours, peers)

    def quick(self) -> Iterator[Case]:
        yield self._against_tuned("1280×720", self._hd)

    def sizes(self) -> Iterator[Case]:
        for size in ((320, 240), (640, 480), FULL_HD, (3840, 2160)):
            yield self._against_tuned("{}×{}".format(*size), scenes.sparse(self._pictures, size))

    def crowded(self) -> Iterator[Case]:
        for size in ((320, 240), HD, (3840, 2160)):
            yield self._against_tuned("{}×{}, crowded".format(*size), scenes.crowded(self._pictures, size))
        peer = replace(self._shop.exported(HD_CANVAS), options={"conf": 0.02})
        name = "1280×720, crowded, confidence 0.02"
        yield _calls(name, scenes.crowded(self._pictures, HD), self._with(confidence=0.02), {TUNED: peer})

    def views(self) -> Iterator[Case]:
        renderers = {
            "pinhole on its side": Turned(90),
            "fisheye, forward": Fisheye(),
            "fisheye, down": Fisheye(mount="down"),
            "panoramic": Panorama(place="anywhere"),
        }
        for name, renderer in renderers.items():
            yield self._view(name, *scenes.rendered(self._pictures, renderer))
        yield self._view("ground", self._hd, Camera(view="ground"))

    def aerial(self) -> Iterator[Case]:
        frames, camera = scenes.rendered(self._pictures, Aerial())
        yield self._view("drone", frames, camera)
        yield self._view("bev", frames, Camera(view="bev"))

    def scales(self) -> Iterator[Case]:
        weights = self._shop.random("yolo12s")
        peer = self._shop.exported(HD_CANVAS, weights=weights)
        yield _calls("Scale s, random weights", self._hd, Ours(str(weights)), {TUNED: peer})

    def cameras(self) -> Iterator[Case]:
        tuned = self._shop.exported(HD_CANVAS)
        peers = {
            f"{TUNED}, in turn": partial(Calls, tuned, self._hd),
            f"{TUNED}, batch of 4": partial(Calls, self._shop.exported(HD_CANVAS, batch=4), self._hd, batch=4),
            f"{TUNED}, 4 processes": partial(Calls, tuned, self._hd, processes=4),
        }
        ours = self._with(streams=min(4, usable_cores()))  # as the node chooses
        yield Case("4 cameras, for each frame", partial(Calls, ours, self._hd, threads=4), peers)

    def files(self) -> Iterator[Case]:
        frames = list(islice(cycle(self._hd), self._args.frames))
        with tempfile.TemporaryDirectory() as folder:
            for index, frame in enumerate(frames):
                cv2.imwrite(f"{folder}/{index:05}.jpg", frame)
            yield self._commands(f"Folder of {len(frames)} JPEG", Path(folder), len(frames))
            yield self._commands(f"Video of {len(frames)}", write_video(Path(folder, "a.mp4"), frames, 30), len(frames))

    def bags(self) -> Iterator[Case]:
        count = self._args.frames
        for name, jpeg in (("raw", False), ("JPEG", True)):
            with tempfile.TemporaryDirectory() as folder:
                bag = record(Path(folder, "bag"), self._hd, count, jpeg, "mcap")
                yield self._commands(f"Bag of {count} {name}", bag, count)

    def start(self) -> Iterator[Case]:
        with tempfile.TemporaryDirectory() as folder:
            cv2.imwrite(path := f"{folder}/frame.jpg", self._hd[0])
            yield self._commands("Start to first detection", Path(path), 1, to_first_line=True)

    def portable(self) -> Iterator[Case]:
        peers = {TUNED: self._shop.exported(HD_CANVAS)}
        yield _calls("Held to AVX2", self._hd, self._with(backend="openvino"), peers, avx2=True)
        peers = {TUNED: self._shop.exported(HD_CANVAS, "onnx")}
        yield _calls("ONNX Runtime", self._hd, self._with(backend="onnxruntime"), peers)

    def modules(self) -> Iterator[Case]:
        trained = Ours(str(self._shop.with_additions()))
        yield _calls(
            "Added modules on", self._hd, trained, {OURSELVES: self._ours, TUNED: self._shop.exported(HD_CANVAS)}
        )
        frames, camera = scenes.rendered(self._pictures, Panorama(place="anywhere"))
        off = {OURSELVES: replace(self._ours, camera=camera)}
        yield _calls("Added modules on, panoramic", frames, replace(trained, camera=camera), off)

    def int8(self) -> Iterator[Case]:
        ours = Ours(str(self._shop.int8(self._args.calibration)), {"backend": "openvino", "precision": "int8"})
        peers = {TUNED: self._shop.exported(HD_CANVAS)}
        yield _calls("`precision: int8`", self._hd, ours, peers)
        yield _calls("`precision: int8`, held to AVX2", self._hd, ours, peers, avx2=True)

    def cuda(self) -> Iterator[Case]:
        """Without TensorRT on either side."""
        weights, ours = self._ours.weights, self._with(backend="torch", precision="fp16")
        half = Ultralytics(weights, {"device": 0, "quantize": 16})
        compiled = replace(half, options={**half.options, "compile": "reduce-overhead", "imgsz": HD_CANVAS[::-1]})
        peers = {"Default PyTorch": Ultralytics(weights), "FP16": half, "FP16, compiled to CUDA graphs": compiled}
        yield _calls("1280×720", self._hd, ours, peers)
        frames, camera = scenes.sparse(self._pictures, FULL_HD), Camera(view="drone")
        as_large = replace(half, options={**half.options, "imgsz": as_many_pixels(frames[0], camera)[0][::-1]})
        yield _calls("1920×1080, drone", frames, replace(ours, camera=camera), {"FP16, on as many pixels": as_large})

    def _with(self, **settings: Any) -> Ours:
        return replace(self._ours, settings=settings)

    def _against_tuned(self, name: str, frames: Sequence[Image]) -> Case:
        return _calls(name, frames, self._ours, {TUNED: self._shop.exported(as_many_pixels(frames[0], None)[0])})

    def _view(self, name: str, frames: Sequence[Image], camera: Camera) -> Case:
        (width, height), pixels = as_many_pixels(frames[0], camera)
        peer = {f"{TUNED} on {width * height / pixels:.0%} of our pixels": self._shop.exported((width, height))}
        name = f"{frames[0].shape[1]}×{frames[0].shape[0]}, {name}"
        return _calls(name, frames, replace(self._ours, camera=camera), peer)

    def _commands(self, name: str, source: Path, frames: int, to_first_line: bool = False) -> Case:
        ours = ["-m", "yolov14_core", "detect", source, "--weights", self._ours.weights, "--json", "-"]
        peer = ["benchmarks/peer_detect.py", self._shop.exported(HD_CANVAS).model, source]
        side = partial(Command, frames=frames, to_first_line=to_first_line)
        return Case(f"{name}, command line", partial(side, ours), {TUNED: partial(side, peer)})


def _calls(
    name: str,
    frames: Sequence[Image],
    ours: Ours,
    others: dict[str, Ours | Ultralytics],
    avx2: bool = False,
) -> Case:
    side = partial(Calls, frames=frames, avx2=avx2)
    return Case(name, partial(side, ours), {label: partial(side, other) for label, other in others.items()})
