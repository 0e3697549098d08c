"""Score a model, or a recorded detector, against labels: COCO JSON, a YOLO data.yaml, VisDrone text files or a bag."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.camera.settings import POSITION_SETTINGS
from yolov14_core.cli.options import add_settings, given_settings, named_files
from yolov14_core.detector import Detector
from yolov14_core.errors import InputError, SettingError
from yolov14_core.evaluate import LabelledSet, Result, read_labelled, render_set, run_detector, score
from yolov14_core.evaluate.detect import SCORING_CONFIDENCE
from yolov14_core.evaluate.outcome import Run
from yolov14_core.evaluate.result import read_results, results_to_json
from yolov14_core.evaluate.scoring import MOST_DETECTIONS
from yolov14_core.evaluate.suites import BENCHMARKS, PAPER_SUITE, benchmark
from yolov14_core.evaluate.terminal import print_results
from yolov14_core.evaluate.worst import draw_worst
from yolov14_core.files import atomic_path
from yolov14_core.outputs.output import check_targets
from yolov14_core.settings import ModelSettings, Spec
from yolov14_core.sources.bags import is_bag

_STANDARD_OUTPUT = Path("-")
_UNUSED = ("max_rate", "streams", *POSITION_SETTINGS)
_WHOLE = {"limit": 1, "max_detections": 1, "seed": 0}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Scoring needs the weak detections too, so --confidence is {SCORING_CONFIDENCE} unless given."
    parser.epilog += " Labels with identities are also scored for tracking, with or without --track."
    add = parser.add_argument
    add("source", nargs="?", type=Path, help="a label file, its folder, or a bag")
    add("--split", choices=("train", "val", "test"), help="the part of the set to score (default: val)")
    add("--images", type=Path, metavar="DIR", help="the pictures' folder, if it is not beside COCO or VisDrone labels")
    add("--map", action="append", default=[], metavar="LABELLED=DETECTED", help="pair classes: vehicle=car,truck,bus")
    add("--limit", metavar="N", help="score only the first N labelled frames")
    add(
        "--max-detections",
        metavar="N",
        default=MOST_DETECTIONS,
        help="of one class in one frame (default: %(default)s)",
    )

    add = parser.add_argument_group("bags").add_argument
    add("--truth", action="append", default=[], metavar="TOPIC", help="a Detection2DArray topic with the true boxes")
    add("--topic", action="append", default=[], help="an image topic (default: every camera)")
    add(
        "--detections",
        action="append",
        default=[],
        metavar="TOPIC[,TOPIC]",
        help="score a recorded detector, with a topic for each of its cameras; --weights puts a model beside it",
    )

    add = parser.add_argument_group("benchmarks and comparisons").add_argument
    add("--suite", action="store_true", help=f"render the paper's benchmarks from the set: {', '.join(PAPER_SUITE)}")
    add("--benchmarks", metavar="A,B", help=f"render these instead, out of {', '.join(BENCHMARKS)}")
    add("--seed", metavar="N", default=0, help="of the rendering (default: 0)")
    add("--plain", action="store_true", help="also score the plain resize, which knows nothing of the camera")
    add("--compare", action="append", default=[], type=Path, metavar="FILE", help="show an earlier --json file beside")

    add = parser.add_argument_group("output").add_argument
    add("--json", type=Path, metavar="FILE|-", help="write every figure as JSON")
    add("--html", type=Path, metavar="FILE", help="write a self-contained report")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    groups = (ModelSettings, CameraSettings)
    add_settings(parser, *groups, only=[name for group in groups for name in group.specs() if name not in _UNUSED])


def run(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    _check(args, settings)
    earlier = [replace(old, name=f"{old.name} ({path.stem})") for path in args.compare for old in read_results(path)]
    camera = Camera.pick(settings)
    labelled = replace(_read(args, camera), limit=args.limit) if args.source else None
    _check_outputs(args, [*args.compare, *named_files(settings), *(labelled.files if labelled is not None else ())])

    results: list[Result] = []
    pictures = []
    for suite, finished in _runs(args, settings, labelled, camera) if labelled is not None else ():
        results.append(score(finished, args.max_detections, suite))
        pictures.append(draw_worst(finished, results[-1]) if args.html else {})
    results = _named_apart(results + earlier)

    try:
        if args.json:
            _write(args.json, results_to_json(results))
        if args.html:
            from yolov14_core.evaluate.report import html_report

            _write(args.html, html_report(results, pictures))
    finally:  # A full disk does not cost the figures, and a closed pipe does not cost the files.
        print_results(results, stderr=args.json == _STANDARD_OUTPUT)


def _check(args: argparse.Namespace, settings: dict[str, Any]) -> None:
    """Refuse what cannot work before any time is spent, and fill in `args.benchmarks`."""
    if not args.source and not args.compare:
        raise SettingError("Name a labelled set or a bag to score, or earlier results with --compare.")
    for name, lowest in _WHOLE.items():
        setattr(args, name, Spec("integer", None, "", limits=(lowest, 2**31)).parse(name, getattr(args, name)))
    args.max_detections, args.seed = args.max_detections or MOST_DETECTIONS, args.seed or 0
    names = Spec("names", PAPER_SUITE if args.suite else (), "").parse("benchmarks", args.benchmarks)
    args.benchmarks = {name: benchmark(name) for name in names}
    ModelSettings.pick(settings)
    if args.benchmarks and args.detections:
        raise SettingError("Recorded detections belong to the bag's own frames, so --suite cannot score them.")
    if args.benchmarks and (
        given := [name for name in CameraSettings.specs() if name in settings and name != "effort"]
    ):
        raise SettingError(f"Each rendered benchmark has its own camera, so '{given[0]}' cannot be set; 'effort' can.")


def _read(args: argparse.Namespace, camera: Camera) -> LabelledSet:
    if not is_bag(args.source):
        if args.source.exists() and (args.truth or args.detections or args.topic):
            raise InputError(f"{args.source} is not a bag, so it has no topics.")
        return read_labelled(args.source, args.split, args.images)
    from yolov14_core.evaluate.formats.bag import read_bag_truth
    from yolov14_core.evaluate.recording import Recording

    if args.split or args.images:
        raise SettingError("--split and --images are for label files, not for a bag.")
    recording = Recording(args.source, args.topic, camera)
    if not args.truth and (not args.detections or args.plain or "weights" in given_settings(args)):
        topics = ", ".join(recording.detection_topics()) or "none"
        raise InputError(
            f"Name the topic with the true boxes with --truth. {args.source} has Detection2DArray on: {topics}."
        )
    return read_bag_truth(recording, args.truth)


def _runs(
    args: argparse.Namespace, settings: dict[str, Any], labelled: LabelledSet, camera: Camera
) -> Iterator[tuple[str | None, Run]]:
    """Each finished run, with the name of its benchmark."""
    model = ModelSettings.pick({"confidence": SCORING_CONFIDENCE, **settings})
    for topics in args.detections:
        from yolov14_core.evaluate.recorded import run_recorded

        floor = model.confidence if "confidence" in settings else 0.0
        yield None, run_recorded(labelled, topics.split(","), mapping=args.map, confidence=floor)
    if args.detections and "weights" not in settings and not args.plain:
        return
    detector = Detector(**model.values())
    if not is_bag(args.source):  # A bag is scored on what the robot would run.
        detector.expect_few_frames()
    for suite, renderer in (args.benchmarks or {None: None}).items():
        rendered = render_set(labelled, renderer, args.seed, camera.settings.effort)
        for plain in (False, True) if args.plain else (False,):
            finished = run_detector(
                detector, rendered, camera, mapping=args.map, confidence=model.confidence, plain=plain
            )
            if renderer:
                finished.settings["seed"] = args.seed
            yield suite, finished


def _named_apart(results: Sequence[Result]) -> list[Result]:
    """Two runs on one benchmark never share a name, or one would hide the other in a table."""
    named: dict[tuple[str, str | None], Result] = {}
    for result in results:
        name = result.name
        while (name, result.suite) in named:
            name += "′"
        named[name, result.suite] = replace(result, name=name)
    return list(named.values())


def _check_outputs(args: argparse.Namespace, inputs: Sequence[Path]) -> None:
    outputs = [path for path in (args.json, args.html) if path and path != _STANDARD_OUTPUT]
    if args.html == _STANDARD_OUTPUT:
        raise SettingError("--html needs a file.")
    for path in outputs:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name the file to write.")
    check_targets(outputs, inputs, args.overwrite)


def _write(path: Path, text: str) -> None:
    if path == _STANDARD_OUTPUT:
        sys.stdout.write(text)
        return
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
