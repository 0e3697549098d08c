"""YOLO: a data.yaml, and one text file for each picture with a box or a polygon on each line, in fractions."""

from pathlib import Path
from typing import Any

import yaml

from yolov14_core.documents import read_yaml
from yolov14_core.errors import InputError
from yolov14_core.evaluate.formats.files import (
    SPLIT_NAMES,
    LabelFiles,
    corners,
    lines,
    make_samples,
    naming,
    numbers,
    pictures_under,
    read_each,
    size_of,
)
from yolov14_core.evaluate.labelled import LabelledSet, Row, some
from yolov14_core.sources.files import FilePicture

# Labelling tools let a box overhang a little. A value beyond this is in pixels.
_MOST_OVERHANG = 0.5


def read_yolo(path: Path, split: str = "val") -> LabelledSet:
    with naming(path):
        document = _load(path)
        names = _class_names(document.get("names"))
        sources = [_resolve(path, document.get("path"), entry) for entry in _split(document, split)]
    lists = [source for source in sources if not source.is_dir()]
    pictures = list(dict.fromkeys(picture for source in sources for picture in _pictures(source, path.parent)))
    if not pictures:
        raise InputError(f"{path}: there are no pictures in {some(sources)}.")
    label_files = LabelFiles()

    def rows_of(picture: FilePicture) -> list[Row]:
        file = label_files.find(picture.path, *_label_folders(picture.path))
        return _read_rows(file, picture, names, "kpt_shape" in document) if file else []

    labelled = read_each(pictures, rows_of)
    return LabelledSet(
        f"{path.parent.name} ({split})",
        tuple(names.values()),
        make_samples(labelled),
        (path, *lists, *pictures, *label_files.files()),
        label_files.notes(all_pictures_seen=not lists),
    )


def _load(path: Path) -> dict[str, Any]:
    try:
        # This loader builds nothing but text, lists and mappings, so that a class named `no` or `007` keeps its name.
        document = read_yaml(path)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: it is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise ValueError("it is not UTF-8 text.") from None
    if not isinstance(document, dict):
        raise ValueError("a data.yaml must have 'names' and a split such as 'val'.")
    return document


def _class_names(names: Any) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not names:
        raise ValueError("'names' must list the classes, or map their numbers to them.")
    for number, name in names.items():
        if not number.isdecimal() or not isinstance(name, str):
            raise ValueError(f"in 'names', the entry '{number}' must be a class number with one name.")
    return {int(number): names[number].strip() for number in sorted(names, key=int)}


def _split(document: dict[str, Any], split: str) -> list[str]:
    given = {word: document[word] for words in SPLIT_NAMES.values() for word in words if document.get(word)}
    given = {word: value for word, value in given.items() if value not in ("null", "~")}
    value = next((given[word] for word in SPLIT_NAMES[split] if word in given), None)
    if value is None:
        raise ValueError(
            f"it has no '{split}' split." + (f" It has {some(list(given))}: see --split." if given else "")
        )
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(entry, str) for entry in values):
        raise ValueError(f"'{split}' must name a folder or a list file, or several.")
    return values


def _resolve(path: Path, root: Any, entry: str) -> Path:
    """Sets get moved, and Roboflow writes `../valid/images` for a folder beside data.yaml."""
    entry = entry.replace("\\", "/")
    stated = path.parent / Path(root.replace("\\", "/")).expanduser() if isinstance(root, str) else path.parent
    tried = [stated / Path(entry).expanduser(), path.parent / entry]
    if entry.startswith("../"):
        # Beside a Roboflow export, ../valid may well be another set's.
        tried.insert(0 if stated == path.parent else 2, path.parent / entry.removeprefix("../"))
    for candidate in tried:
        if candidate.exists():
            return candidate
    raise ValueError(f"'{entry}' is not found: there is no {some(list(dict.fromkeys(tried)))}.")


def _pictures(source: Path, beside_yaml: Path) -> list[Path]:
    if source.is_dir():
        return pictures_under(source)
    pictures = []
    for place, line in lines(source):
        with naming(place):
            tried = [folder / line.replace("\\", "/") for folder in (source.parent, beside_yaml)]
            if not (found := [picture for picture in tried if picture.is_file()]):
                raise ValueError(f"there is no picture {tried[0]}.")
        pictures.append(found[0])
    return pictures


def _label_folders(picture: Path) -> list[Path]:
    """The picture's folder with its last `images` changed to `labels`, and then that folder itself."""
    parts = picture.parent.parts
    last = [index for index, part in enumerate(parts) if part.lower() == "images"][-1:]
    twins = [Path(*parts[:index], word, *parts[index + 1 :]) for index in last for word in ("labels", "Labels")]
    return [*([twin for twin in twins if twin.is_dir()] or twins)[:1], picture.parent]


def _read_rows(path: Path, picture: FilePicture, names: dict[int, str], keypoints: bool) -> list[Row]:
    width, height = size_of(picture) or (0, 0)
    class_ids = {float(number): index for index, number in enumerate(names)}
    rows: list[Row] = []
    for place, line in lines(path):
        with naming(place):
            number, *values = numbers(line.split())
            if number not in class_ids:
                raise ValueError(f"class {number:g} is not among the {len(names)} 'names' of the data.yaml.")
            x0, y0, x1, y1 = _box(values[:4] if keypoints else values)
        rows.append(((x0 * width, y0 * height, x1 * width, y1 * height), class_ids[number], False, None))
    return rows


def _box(values: list[float]) -> tuple[float, float, float, float]:
    if len(values) < 4 or len(values) % 2:
        raise ValueError(
            f"the class must be followed by x, y, width and height, or by a polygon's points, "
            f"and here it is followed by {len(values)} number(s)."
        )
    if outside := [value for value in values if not -_MOST_OVERHANG <= value <= 1 + _MOST_OVERHANG]:
        raise ValueError(f"coordinates are fractions of the picture, from 0 to 1, and {outside[0]:g} is not.")
    if len(values) > 4:
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x, y, width, height = values
    return corners(x - width / 2, y - height / 2, width, height)
