"""Write a model as ONNX, which runs every size and view without PyTorch; as a checkpoint; or as TensorRT engines."""

import argparse
import logging
import tempfile
from pathlib import Path

from yolov14_core.camera import CameraSettings
from yolov14_core.camera.settings import POSITION_SETTINGS
from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.errors import InputError, ModelError, SettingError
from yolov14_core.files import atomic_path
from yolov14_core.live import config
from yolov14_core.live.parameter_file import read_parameters
from yolov14_core.outputs.output import check_targets
from yolov14_core.runtime.halve import halve_weights
from yolov14_core.runtime.store import StoredModel
from yolov14_core.settings import ModelSettings

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output", required=True, type=Path, metavar="FILE", help="ends in .onnx, .safetensors or .engine"
    )
    parser.add_argument(
        "--precision",
        type=str.lower,
        choices=("fp32", "fp16", "int8"),
        help="of an ONNX file's weights (default: as they are), or of engines (default: the fastest that is right)",
    )
    parser.add_argument(
        "--calibrate", metavar="SOURCE", help="for int8: a folder of pictures, a video or a bag from your own cameras"
    )
    parser.add_argument("--topic", action="append", default=[], help="for int8: the bag's image topic (default: all)")
    parser.add_argument("--config", type=Path, metavar="FILE", help="for engines: the node's parameter file")
    parser.add_argument(
        "--frames",
        action="append",
        default=[],
        metavar="[NAME=]SAMPLE",
        help="for engines: the frames of all cameras or of one, as a size such as 1280x720, a picture or a bag",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier output (never an input)")
    add_settings(
        parser, ModelSettings, CameraSettings, only={"weights", *CameraSettings.specs()} - {*POSITION_SETTINGS}
    )


def run(args: argparse.Namespace) -> None:
    output = args.output.expanduser()
    writers = {".onnx": _write_onnx, ".safetensors": _write_checkpoint, ".engine": _write_engines}
    if (write := writers.get(output.suffix.lower())) is None:
        raise InputError(f"{output} names no format: it must end in {', '.join(writers)}.")
    if write is not _write_engines and (args.config or args.frames):
        raise SettingError(f"--config and --frames are for an .engine. {output.name} serves every camera.")
    args.node = config.read(
        {**(read_parameters(args.config.expanduser()) if args.config else {}), **given_settings(args)}
    )
    weights = args.node.model.weights
    check_targets([output], [Path(weights).expanduser()], args.overwrite)
    model = StoredModel(weights)
    model.require_own()
    if args.calibrate and args.precision != "int8":
        raise SettingError("--calibrate is for --precision int8.")
    with tempfile.TemporaryDirectory() as folder:
        if args.precision == "int8" and write is not _write_checkpoint and (args.calibrate or not model.card.ranges):
            model = _calibrated(model, Path(folder, "calibrated.onnx"), args)
        write(model, output, args)
    log.info("Wrote %s (%.1f MB).", output, output.stat().st_size / 1e6)


def _calibrated(model: StoredModel, path: Path, args: argparse.Namespace) -> StoredModel:
    from yolov14_core.evaluate.int8 import write_int8
    from yolov14_core.sources.open import open_source

    if not args.calibrate:
        raise SettingError(
            "INT8 is fitted to your cameras: add --calibrate with a folder of pictures, a video or a bag."
        )
    cameras = {named.camera for named in args.node.cameras.values()} or {args.node.default_camera}
    if len(cameras) > 1:
        raise SettingError(
            f"The cameras of {args.config} differ, and --calibrate shows one kind. First export an INT8 .onnx with "
            "that camera's settings, which serves the others too, and then build the engines from it."
        )
    (camera,) = cameras
    with open_source(args.calibrate, camera, args.topic) as source:
        write_int8(model, source, path)
    return StoredModel(str(path))


def _write_onnx(model: StoredModel, output: Path, args: argparse.Namespace) -> None:
    exported = model.exported()
    if args.precision == "fp32" and model.card.precision != "fp32":
        raise SettingError(f"{model.path} is {model.card.precision} already. Export FP32 from its checkpoint.")
    if args.precision == "fp16":
        halve_weights(exported, model.card)
    with atomic_path(output) as partial:
        partial.write_bytes(exported.SerializeToString())


def _write_checkpoint(model: StoredModel, output: Path, args: argparse.Namespace) -> None:
    if args.precision not in (None, "fp32"):
        raise SettingError(f"A checkpoint is always FP32. For {args.precision}, write an .onnx file.")
    model.checkpoint.save(output)


def _write_engines(model: StoredModel, output: Path, args: argparse.Namespace) -> None:
    from yolov14_core.live.ahead import needed_variants
    from yolov14_core.runtime.engine import essential
    from yolov14_core.runtime.targets import allowed_targets
    from yolov14_core.runtime.tensorrt.ahead import export_engines
    from yolov14_core.runtime.tensorrt.engine_files import files_of

    variants = list(dict.fromkeys(essential(one, model.card) for one in needed_variants(args.node, args.frames)))
    inputs = [model.path, *(files_of(model.engine_files.path) if model.engine_files else ())]
    check_targets(files_of(output, variants), inputs, args.overwrite)
    try:
        targets = allowed_targets(model, "tensorrt", args.precision or args.node.model.precision)
    except ModelError as error:
        raise ModelError(f"Engines are built on the device that runs them; export an .onnx for it. {error}") from None
    export_engines(model, targets, variants, output)
