"""Adapt a model to a camera from its unlabelled bag, video or folder. A slow teacher labels the frames."""

import argparse
import logging
from pathlib import Path

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.cli.options import add_settings, given_settings, named_files
from yolov14_core.detector import Detector
from yolov14_core.errors import ModelError, SettingError
from yolov14_core.files import atomic_path
from yolov14_core.outputs.output import check_targets
from yolov14_core.printable import printable
from yolov14_core.runtime.store import StoredModel
from yolov14_core.settings import ModelSettings
from yolov14_core.sources.open import open_source

try:
    from yolov14_core.train.adapt import export
    from yolov14_core.train.adapt.frames import take_frames
    from yolov14_core.train.adapt.run import adapt
    from yolov14_core.train.adapt.settings import AdaptSettings
    from yolov14_core.train.adapt.teacher import Teacher
except ImportError as error:
    raise ModelError(f"Adapting needs PyTorch ({error}).") from error

logger = logging.getLogger(__name__)

_WEIGHTS, _REPORT = "adapted.safetensors", "adapted.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Give the camera's settings and effort as the robot will have them."
    add = parser.add_argument
    add("source", nargs="+", type=Path, metavar="SOURCE", help="a bag, a video, or a folder of pictures in their order")
    add("--topic", action="append", default=[], help="a bag's image topic; may be repeated (default: every camera)")
    add("--output", type=Path, default=Path("adapted"), metavar="DIR", help=f"for {_WEIGHTS} (default: %(default)s)")
    add("--labels", type=Path, metavar="DIR", help="also write the frames and the teacher's labels, as a COCO set")
    add("--map", action="append", default=[], metavar="MODEL=TEACHER", help="pair classes: vehicle=car,truck,bus")
    add("--overwrite", action="store_true", help="replace earlier outputs (never an input)")
    only = ["weights", "classes", *AdaptSettings.specs(), *_camera_settings()]
    add_settings(parser, ModelSettings, AdaptSettings, CameraSettings, only=only)


def _camera_settings() -> list[str]:
    """Those that decide what the network sees."""
    return [
        *("view", "calibration", "lens", "fov", "mount", "roll", "pitch"),
        *("attitude", "attitude_axes", "effort", "mask", "fps"),
    ]


def run(args: argparse.Namespace) -> None:
    given = given_settings(args)
    wanted, settings, camera = ModelSettings.pick(given), AdaptSettings.pick(given), Camera.pick(given)
    if not settings.steps and not args.labels:
        raise SettingError("With --steps 0 nothing is trained, so name a folder for the labels with --labels.")
    outputs = [args.output / _WEIGHTS, args.output / _REPORT] if settings.steps else []

    with open_source(args.source, camera, args.topic) as source:
        inputs = [*source.files, *named_files(given)]
        check_targets([*outputs, *([args.labels / export.LABEL_FILE] if args.labels else [])], inputs, args.overwrite)
        start = StoredModel(wanted.weights).checkpoint if settings.steps else None
        model = Detector(**wanted.values())
        model.expect_few_frames()
        teacher = Teacher(model, settings, args.map)
        taken = take_frames(source, settings.frames, camera.settings.fps)
    if args.labels:
        check_targets([*outputs, *export.targets(args.labels, taken)], inputs, args.overwrite)
    labelled = teacher.label(taken)
    if args.labels:
        export.export_labels(args.labels, taken, labelled, teacher)
        logger.info("Wrote %d model-labelled frames to %s.", len(taken), args.labels)
    if start is None:
        return

    kept, report = adapt(start, teacher, taken, labelled, settings)
    kept.save(outputs[0])
    with atomic_path(outputs[1]) as partial:
        partial.write_text(report.to_json(), encoding="utf-8")
    print(
        f"Agreement with the teacher, on {report.before.objects} objects in {report.held_back_frames} held-back frames:"
    )
    for name, score in (("before", report.before), ("after", report.after)):
        print(f"  {name:<6}  mAP {score.map:5.1f}  AP50 {score.ap50:5.1f}")
    verdict = "holds the new weights" if report.improved else "holds the old weights, since it did not improve"
    print(printable(f"{outputs[0]} {verdict}."))
