"""Readers of labelled sets that are made of files."""

import os
import re
from pathlib import Path

from yolov14_core.errors import InputError
from yolov14_core.evaluate.formats.coco import read_coco
from yolov14_core.evaluate.formats.files import SPLIT_NAMES, entries
from yolov14_core.evaluate.formats.visdrone import read_visdrone
from yolov14_core.evaluate.formats.yolo import read_yolo
from yolov14_core.evaluate.labelled import LabelledSet, some

_FORMATS = "a COCO .json file, a YOLO data.yaml, or VisDrone's annotations/*.txt beside images/"


class NoSplitError(InputError):
    """A split was asked of a set that has none."""


def read_labelled(
    path: str | os.PathLike[str], split: str | None = None, images: str | os.PathLike[str] | None = None
) -> LabelledSet:
    """Read COCO JSON, a YOLO data.yaml or VisDrone text files, named directly or by their folder.

    `split` is train, val or test; by default val, where the set has splits. `images` is the pictures' folder, for COCO
    and VisDrone labels that are not beside them.
    """
    found = _locate(Path(os.path.abspath(Path(path).expanduser())), split)  # noqa: PTH100 (links must stay)
    pictures = Path(images).expanduser() if images else None
    if found.is_dir():
        return read_visdrone(found, pictures)
    if found.suffix.lower() == ".json":
        return read_coco(found, pictures)
    if pictures:
        raise InputError(f"{found} names its own pictures, so their folder cannot be given.")
    return read_yolo(found, split or "val")


def _locate(path: Path, split: str | None) -> Path:
    """The .json file, the .yaml file or the folder of text files that a path stands for."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            raise InputError(f"{path} is not a labelled set. Give {_FORMATS}.")
        return _unsplit(path, split) if path.suffix.lower() == ".json" else path
    words = SPLIT_NAMES[split or "val"]
    folders = {entry.name.lower(): entry for entry in entries(path) if entry.is_dir()}
    nested = folders.get("annotations")
    for group in (
        [file for file in entries(path, ".yaml", ".yml") if file.stem.lower() in ("data", "dataset")],
        [file for file in entries(path, ".json") if "annotations" in file.stem.lower()],
        entries(nested, ".json") if nested else [],
        [file for word in words if word in folders for file in entries(folders[word], ".json")],
        entries(path, ".json"),
        entries(path, ".yaml", ".yml"),
    ):
        of_split = [file for file in group if _names_split(str(file.relative_to(path)), split or "val")]
        choices = [file for file in of_split if file.name.startswith("instances")] or of_split or group
        if len(choices) > 1:
            raise InputError(f"{path} has several label files: {some([file.name for file in choices])}. Name one.")
        if choices:
            return choices[0] if of_split or choices[0].suffix.lower() != ".json" else _unsplit(choices[0], split)
    for folder in (nested, None if "images" in folders or "labels" in folders else path):
        if folder and entries(folder, ".txt"):
            return _unsplit(folder, split)
    raise InputError(f"{path} has no labels. Give {_FORMATS}.")


def _names_split(text: str, split: str) -> bool:
    return any(word in SPLIT_NAMES[split] for word in re.findall("[a-z]+", text.lower()))


def _unsplit(path: Path, split: str | None) -> Path:
    """Refuse to pass off a whole set as one split, unless its name says that it is."""
    if split and not _names_split("/".join(path.parts[-2:]), split):
        raise NoSplitError(f"{path} is one set, with no '{split}' split.")
    return path
