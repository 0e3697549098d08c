"""Detect in pictures, a folder of them, a video, or a ROS 1 or ROS 2 bag. With no output named, print what is found."""

import argparse
import logging
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.cli.options import add_settings, given_settings, named_files
from yolov14_core.detector import Detector
from yolov14_core.errors import FrameError, InputError, SettingError
from yolov14_core.frame import Frame
from yolov14_core.outputs.geojson import GeoJson
from yolov14_core.outputs.output import Output, check_targets
from yolov14_core.outputs.pictures import AnnotatedPictures, Canvases
from yolov14_core.outputs.text import JsonLines, Tally, describe, tally
from yolov14_core.outputs.video import AnnotatedVideos
from yolov14_core.picture import Image
from yolov14_core.printable import printable
from yolov14_core.progress import progress
from yolov14_core.settings import ModelSettings
from yolov14_core.sources.open import open_source
from yolov14_core.sources.source import Source

logger = logging.getLogger(__name__)

_STREAMS = 2
_FRAMES_WORTH_STREAMS = 20
_FRAMES_WORTH_AN_ENGINE = 2000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", type=Path, metavar="SOURCE", help="pictures, a folder, a video or a bag")
    parser.add_argument(
        "--topic", action="append", default=[], help="a bag's image topic; may be repeated (default: every camera)"
    )
    parser.add_argument("--json", metavar="FILE|-", help="write one line of JSON for each frame; - is standard output")
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="write annotated pictures, or a video of each camera"
    )
    parser.add_argument("--bag", type=Path, metavar="DIR|FILE.mcap", help="write a ROS 2 bag, as the node would")
    parser.add_argument("--geojson", type=Path, metavar="FILE", help="write a bag's objects as map points; needs --gps")
    parser.add_argument("--canvases", type=Path, metavar="DIR", help="write what the network saw, to check a lens")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier outputs (never an input)")
    add_settings(parser, ModelSettings, CameraSettings)


def run(args: argparse.Namespace) -> None:
    given = given_settings(args)
    model, camera = ModelSettings.pick(given), Camera.pick(given)

    def canvases(frame: Frame) -> Sequence[Image]:
        return detector.prepare(frame.picture, frame.camera, frame.gravity).rendering.canvases

    with open_source(args.source, camera, args.topic) as source:
        outputs = _outputs(args, source, camera, canvases)
        inputs = [*source.files, *named_files(given)]
        check_targets([path for output in outputs for path in output.targets()], inputs, args.overwrite)
        many = (source.total or _FRAMES_WORTH_STREAMS) >= _FRAMES_WORTH_STREAMS
        detector = Detector(**{**model.values(), "streams": model.streams or (_STREAMS if many else None)})
        if not source.clips or (source.total or _FRAMES_WORTH_AN_ENGINE) < _FRAMES_WORTH_AN_ENGINE:
            detector.expect_few_frames()  # Loose pictures come in dozens of shapes, each with its own engine.
        # Lines that scroll by on the same terminal are progress enough, and a bar would garble them.
        prints = args.json == "-" or isinstance(outputs[0], Tally)
        _detect_all(detector, source, outputs, quiet=prints and sys.stdout.isatty())


def _outputs(
    args: argparse.Namespace, source: Source, camera: Camera, canvases: Callable[[Frame], Sequence[Image]]
) -> list[Output]:
    outputs: list[Output] = []
    if args.json:
        outputs.append(JsonLines(None if args.json == "-" else Path(args.json)))
    if args.output:
        outputs.append((AnnotatedVideos if source.clips else AnnotatedPictures)(args.output, source))
    if args.bag:
        from yolov14_core.outputs.bag import DetectionBag

        outputs.append(DetectionBag(args.bag, source, camera.settings.fps))
    if args.geojson:
        if not (camera.settings.gps and camera.settings.locates):
            raise SettingError("--geojson needs --gps, and one of --height, --height-from and --depth.")
        outputs.append(GeoJson(args.geojson))
    if args.canvases:
        outputs.append(Canvases(args.canvases, source, canvases))
    return outputs or [Tally()]


def _detect_all(detector: Detector, source: Source, outputs: list[Output], quiet: bool) -> None:
    objects: Counter[str] = Counter()
    done, broken, start = 0, 0, time.perf_counter()
    with ExitStack() as stack:
        # Being told to stop, as by `timeout` or systemd, closes the outputs just as Ctrl-C does.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        for output in outputs:
            stack.enter_context(closing(output))
        advance = (lambda: None) if quiet else stack.enter_context(progress("Detecting", source.total))
        for frame, found in detector.stream(source.frames):
            advance()
            if isinstance(found, FrameError):
                broken += 1
                logger.warning("%s", printable(str(found) if frame.stamp is None else f"{describe(frame)}: {found}"))
                continue
            for output in outputs:
                output.write(frame, found)
            objects.update(found.names)
            done += 1
    if done:
        seconds = time.perf_counter() - start
        logger.info("%s in %.1f s. Found: %s.", _frames(done), seconds, printable(tally(objects)))
        _report_written([path for output in outputs for path in output.targets() if path.is_file()])
    faults = [f"{broken} of {_frames(done + broken)} could not be read."] if broken else []
    if faults or source.problems:
        raise InputError(" ".join(faults + source.problems[:3]))


def _report_written(files: list[Path]) -> None:
    for folder, count in Counter(file.parent for file in files).items():
        names = ", ".join(str(file) for file in files if file.parent == folder) if count <= 4 else None
        logger.info("Wrote %s.", printable(names or f"{count} files in {folder}"))


def _frames(count: int) -> str:
    return f"{count} frame{'' if count == 1 else 's'}"
