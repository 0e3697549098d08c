"""Time each backend of this machine on one frame at a time, stage by stage: prepare (decode, resize or redraw), infer
(the network and the threshold) and finish (NMS and the way back)."""

import argparse
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.camera.settings import POSITION_SETTINGS
from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.detector import Detector
from yolov14_core.errors import InputError, ModelError, SettingError
from yolov14_core.frame import Frame
from yolov14_core.picture import ArrayPicture, Size
from yolov14_core.progress import progress
from yolov14_core.runtime.machine import usable_cores
from yolov14_core.runtime.selfcheck import probe_canvas
from yolov14_core.runtime.variant import Variant
from yolov14_core.settings import ModelSettings, Spec
from yolov14_core.sources.open import open_source
from yolov14_core.timing import STAGES, backends_here, summarise, time_stages

log = logging.getLogger(__name__)

_MOST_FRAMES = 16
_LONGEST_SIDE = 8192
_FIGURES = ("p50", "p95", "p99", "mean")


class Protocol(NamedTuple):
    size: Size | None = None
    warm_up: int = 20
    runs: int = 200


_PRESETS = {"paper": Protocol((640, 640), 100, 1000)}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="*",
        type=Path,
        metavar="SOURCE",
        help=f"pictures, a folder, a video or a bag, up to its first {_MOST_FRAMES} frames (default: a photograph)",
    )
    parser.add_argument("--topic", action="append", default=[], help="a bag's image topic (default: every camera)")
    parser.add_argument(
        "--preset", choices=_PRESETS, help="paper: 640×640 with no resize, NMS included, 100 warm-up and 1,000 runs"
    )
    parser.add_argument(
        "--size", metavar="WxH", help="decode and resize the frames beforehand (default: 1280x720 with no SOURCE)"
    )
    parser.add_argument("--warm-up", metavar="N", help=f"runs that do not count (default: {Protocol().warm_up})")
    parser.add_argument("--runs", metavar="N", help=f"timed runs of each backend (default: {Protocol().runs})")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each backend, not a table")
    timed = {*ModelSettings.specs(), *CameraSettings.specs()} - {"track", *POSITION_SETTINGS}
    add_settings(parser, ModelSettings, CameraSettings, only=timed)


def run(args: argparse.Namespace) -> None:
    given, protocol = given_settings(args), _protocol(args)
    model, camera = ModelSettings.pick(given), Camera.pick(given)
    results, failures = [], []
    with _frames(args, camera, protocol.size) as frames:
        for backend, precision in backends_here(model):
            try:
                results.append(_measure(replace(model, backend=backend, precision=precision), frames, protocol))
            except ModelError as error:
                failures.append(error)
    if not results:
        raise failures[0]
    for failure in failures:
        log.info("Left out: %s", str(failure).removeprefix("Cannot run the model. "))
    results.sort(key=lambda result: result["ms"]["total"]["p50"])
    print("\n".join(map(json.dumps, results) if args.json else _table(results)))


def _protocol(args: argparse.Namespace) -> Protocol:
    usual = _PRESETS.get(args.preset, Protocol(None if args.source else (1280, 720)))
    size = usual.size
    if args.size is not None:
        if not (sides := re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", args.size)):
            raise SettingError(f"--size must be a width and a height, such as 1280x720, and not {args.size!r}.")
        side = Spec("integer", None, "", limits=(1, _LONGEST_SIDE))
        size = side.parse("size", sides[1]), side.parse("size", sides[2])
    warm_up = Spec("integer", usual.warm_up, "", limits=(0, 1e6)).parse("warm-up", args.warm_up)
    return Protocol(size, warm_up, Spec("integer", usual.runs, "", limits=(1, 1e6)).parse("runs", args.runs))


@contextmanager
def _frames(args: argparse.Namespace, camera: Camera, size: Size | None) -> Iterator[list[Frame]]:
    if not args.source:
        if args.topic:
            raise InputError("--topic needs a bag.")
        photograph = ArrayPicture(probe_canvas(Variant(360, 640)))
        yield [Frame("photograph", ArrayPicture(photograph.bgr(size)), camera=camera)]
        return
    with open_source(args.source, camera, args.topic) as source:
        frames = list(islice(source.frames, _MOST_FRAMES))
        if not frames:
            raise InputError(" ".join([f"{args.source[0]} gave no frames.", *source.problems[:1]]))
        yield [replace(frame, picture=ArrayPicture(frame.picture.bgr(size))) for frame in frames] if size else frames


def _measure(settings: ModelSettings, frames: Sequence[Frame], protocol: Protocol) -> dict[str, Any]:
    detector = Detector(**settings.values())
    with progress(detector.backend, protocol.warm_up + protocol.runs) as advance:
        times, objects = time_stages(detector, frames, protocol.warm_up, protocol.runs, advance)
    job = detector.prepare(frames[0].picture, frames[0].camera, frames[0].gravity)
    return {
        "backend": detector.backend,
        "model": detector.card.title,
        "cores": usable_cores(),
        "frame": frames[0].picture.size,
        "view": job.plan.view,
        "canvases": [canvas.shape[1::-1] for canvas in job.rendering.canvases],
        "warm_up": protocol.warm_up,
        "runs": len(times),
        "objects": round(objects, 2),
        "ms": dict(zip((*STAGES, "total"), map(summarise, (*times.T, times.sum(1))), strict=True)),
    }


def _table(results: list[dict[str, Any]]) -> Iterator[str]:
    first, width = results[0], max(len(result["backend"]) for result in results) + 2
    frame, *canvases = (f"{size[0]}×{size[1]}" for size in (first["frame"], *first["canvases"]))
    seen = f"{frame}, {first['view']}, as {' + '.join(canvases)}"
    yield f"{first['model']} on {first['cores']} cores. First frame {seen}."
    yield f"Milliseconds, over {first['runs']} runs after {first['warm_up']} to warm up.\n"
    yield f"{'Backend':{width}}{'Stage':8}" + "".join(f"{name:>9}" for name in (*_FIGURES, "frames/s", "objects"))
    for result in results:
        for index, (stage, figures) in enumerate(result["ms"].items()):
            values = [f"{figures[name]:9.2f}" for name in _FIGURES]
            if stage == "total":
                values += [f"{1000 / figures['mean']:9.1f}", f"{result['objects']:9.1f}"]
            yield f"{'' if index else result['backend']:{width}}{stage:8}{''.join(values)}"
