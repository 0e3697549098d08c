"""VisDrone-DET: one text file for each picture, with a line `left,top,width,height,score,category,...` for each box."""

import re
from pathlib import Path

from yolov14_core.errors import InputError
from yolov14_core.evaluate.formats.files import (
    LabelFiles,
    corners,
    entries,
    lines,
    make_samples,
    naming,
    numbers,
    read_each,
)
from yolov14_core.evaluate.labelled import ANY_CLASS, LabelledSet, Row
from yolov14_core.sources.files import list_pictures

CLASSES = ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor")
_IGNORED_REGION, _OTHERS = 0, 11


def read_visdrone(folder: Path, images: Path | None = None) -> LabelledSet:
    beside = [path for path in entries(folder.parent) if path.name.lower() == "images"]
    pictures = list_pictures(images) if images else list_pictures(folder) or (beside and list_pictures(beside[0]))
    if not pictures:
        raise InputError(
            f"There are no pictures in {images or folder.parent / 'images'}. --images names their folder. "
            "For YOLO labels, give their data.yaml."
        )
    label_files = LabelFiles()
    labelled = read_each(pictures, lambda picture: _read_rows(label_files.find(picture.path, folder)))
    name = folder.parent.name if folder.name.lower() == "annotations" else folder.name
    return LabelledSet(name, CLASSES, make_samples(labelled), (*pictures, *label_files.files()), label_files.notes())


def _read_rows(path: Path | None) -> list[Row]:
    rows: list[Row] = []
    for place, line in lines(path) if path else ():
        if not (filled := line.replace('"', "").rstrip(",; \t")):
            continue
        with naming(place):
            fields = re.split("[,;\t]", filled)
            if len(fields) not in (6, 8):
                raise ValueError(
                    f"a VisDrone line has 8 numbers with commas between them, and this one has {len(fields)} field(s). "
                    "For YOLO labels, give their data.yaml."
                )
            left, top, width, height, counts, category = numbers(fields)[:6]
            if category not in range(_OTHERS + 1):
                raise ValueError(f"the category is {category:g}, and VisDrone's run from 0 to {_OTHERS}.")
            region = category in (_IGNORED_REGION, _OTHERS)
            class_id = ANY_CLASS if region else int(category) - 1
            rows.append((corners(left, top, width, height), class_id, region or not counts, None))
    return rows
