"""Picks the verb, and turns known failures into one message and an exit status."""

import argparse
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from yolov14_core.errors import Yolov14Error
from yolov14_core.printable import printable

VERBS = {
    "adapt": "teach the model one camera, from its unlabelled frames",
    "bench": "time this machine's backends, stage by stage",
    "demo": "detect in three rendered scenes",
    "detect": "detect in a picture, a folder, a video or a bag",
    "doctor": "check this machine, and name the fix for each trouble",
    "eval": "score a model against labels",
    "export": "write a model that runs without PyTorch",
    "train": "train on labelled pictures",
}


def _harmless(text: str) -> str:
    """Messages quote file, topic and class names, which must not steer the terminal."""
    return "\n".join(map(printable, text.split("\n")))


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _harmless(super().format(record))


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="yolov14", description="YOLOv14 object detection for fisheye, panoramic and drone cameras."
    )
    verbs = parser.add_subparsers(metavar="VERB", required=True)
    for verb, summary in VERBS.items():
        options = verbs.add_parser(verb, help=summary, allow_abbrev=False)
        if words[:1] == [verb]:  # the other verbs' imports would only slow the start
            module = import_module(f"yolov14_core.cli.{verb}")
            options.description = module.__doc__
            options.set_defaults(run=module.run)
            module.configure(options)
    return parser.parse_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("yolov14_core").setLevel(logging.INFO)
    warnings.filterwarnings("ignore", ".*decompression bomb")  # Pillow's limit; frames have one of their own.
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        args.run(args)
    except BrokenPipeError:  # as in `yolov14 detect ... --json - | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Yolov14Error, OSError) as error:
        print(_harmless(f"yolov14: {error}"), file=sys.stderr)
        return 1
    except MemoryError:
        print("yolov14: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
