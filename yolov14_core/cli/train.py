"""Train on labelled pictures: COCO JSON, a YOLO data.yaml or VisDrone text files.

The defaults teach a trained model the paper's views and hold it near what it knew.
The same command resumes a broken run.
"""

import argparse
import logging
import os
from pathlib import Path
from typing import Any

from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.errors import InputError, ModelError, SettingError
from yolov14_core.runtime.published import PUBLISHED
from yolov14_core.runtime.store import StoredModel

try:
    from yolov14_core.train.data import DataSettings, read_set, read_sets
    from yolov14_core.train.data.specs import absolute_spec
    from yolov14_core.train.folder import RunFolder
    from yolov14_core.train.recipe import GROUPS, SETS, StartSettings, read_recipe, recipe_text
    from yolov14_core.train.run import train
    from yolov14_core.train.settings import FROM_SCRATCH, TrainSettings
    from yolov14_core.train.validation import own_validation
except ImportError as error:
    raise ModelError(f"Training needs PyTorch ({error}).") from error

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", action="append", metavar="FILE[#view=V]", help="a labelled set and its camera; may be repeated")
    add("--val", action="append", metavar="FILE[#view=V]", help="a set to validate on (default: the data's val split)")
    add("--recipe", type=Path, metavar="FILE", help="a YAML file of settings, which options override")
    add("--output", type=Path, metavar="DIR", default=Path("runs/train"), help="(default: %(default)s)")
    earlier = parser.add_mutually_exclusive_group().add_argument
    earlier("--resume", action="store_true", help="go on with the run in --output, without repeating its options")
    earlier("--overwrite", action="store_true", help="replace the run in --output")
    add_settings(parser, *GROUPS)


def run(args: argparse.Namespace) -> None:
    if int(os.environ.get("RANK", 0)):  # the first process speaks for all
        logging.getLogger("yolov14_core").setLevel(logging.ERROR)
    values = _values(args)
    start, settings, data = StartSettings.pick(values), TrainSettings.pick(values), DataSettings.pick(values)
    model = None if start.scratch else StoredModel(start.weights)
    origin = model.checkpoint if model else str(start.scratch)
    validation = [read_set(spec, "val") for spec in values.get("val", ())]
    sets = read_sets(values["data"])
    if settings.validations and not validation:
        validation = own_validation(values["data"], sets)

    inputs = [path for path in (model.path if model else None, args.recipe) if path]
    folder = RunFolder(
        args.output,
        args.overwrite,
        [*inputs, *sets.files, *(file for each in validation for file in each.labelled.files)],
    )
    named = start.weights if start.weights in PUBLISHED else str(Path(start.weights).expanduser().absolute())
    recipe: dict[str, Any] = {name: list(map(absolute_spec, values[name])) for name in SETS if name in values}
    recipe |= {"scratch": start.scratch} if start.scratch else {"weights": named}
    train(origin, sets, settings, data, folder, validation, recipe_text(recipe | settings.values() | data.values()))
    log.info("The weights are in %s.", folder.last)


def _values(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed, over those of the recipe."""
    typed = given_settings(args) | {name: specs for name in SETS if (specs := getattr(args, name))}
    if "weights" in typed and "scratch" in typed:
        raise SettingError("Give --weights or --scratch, and not both.")
    values = read_recipe(args.recipe) if args.recipe else {}
    if args.resume:
        if not (saved := RunFolder(args.output).recipe).is_file():
            raise InputError(f"There is no run to resume in {args.output}.")
        values = read_recipe(saved) | values
    if "weights" in typed and values.get("scratch"):
        raise SettingError("This recipe starts from random weights, so --weights cannot be given.")
    values |= typed
    if not values.get("data"):
        raise SettingError("Name the labelled pictures with --data.")
    return FROM_SCRATCH | values if values.get("scratch") else values
