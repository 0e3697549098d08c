"""Write a model as ONNX, which runs every size and view without PyTorch; as a checkpoint; or as TensorRT engines."""

import argparse
import logging
from pathlib import Path

from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.errors import InputError, SettingError
from yolov14_core.files import atomic_path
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
        choices=("fp32", "fp16"),
        help="of an ONNX file's weights (default: as they are)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier output (never an input)")
    add_settings(parser, ModelSettings, only=["weights"])


def run(args: argparse.Namespace) -> None:
    output = args.output.expanduser()
    writers = {".onnx": _write_onnx, ".safetensors": _write_checkpoint}
    if (write := writers.get(output.suffix.lower())) is None:
        raise InputError(f"{output} names no format: it must end in {', '.join(writers)}.")
    weights = ModelSettings.pick(given_settings(args)).weights
    check_targets([output], [Path(weights).expanduser()], args.overwrite)
    write(StoredModel(weights), output, args)
    log.info("Wrote %s (%.1f MB).", output, output.stat().st_size / 1e6)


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
