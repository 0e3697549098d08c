"""The teacher's labels as a COCO set, for people to correct."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yolov14_core.files import atomic_path
from yolov14_core.sources.files import FilePicture
from yolov14_core.train.adapt.frames import Taken
from yolov14_core.train.adapt.teacher import Labelled, Teacher
from yolov14_core.train.data.spool import SpooledPicture

FORMAT = "yolov14-model-labels-1"
LABEL_FILE = "annotations.json"


def picture_names(taken: Sequence[Taken]) -> list[str]:
    """Below the folder of pictures. Each camera has a folder of its own."""
    files = [each.frame.picture.path if isinstance(each.frame.picture, FilePicture) else None for each in taken]
    distinct = len({file.name.casefold() for file in files if file}) == len(files)
    return [
        (file.name if distinct else f"{each.number:06d}-{file.name}")
        if file
        else f"{each.camera_name}/{each.number:06d}.jpg"
        for each, file in zip(taken, files, strict=True)
    ]


def targets(folder: Path, taken: Sequence[Taken]) -> list[Path]:
    return [folder / LABEL_FILE, *(folder / "images" / name for name in picture_names(taken))]


def export_labels(folder: Path, taken: Sequence[Taken], labelled: Sequence[Labelled], teacher: Teacher) -> None:
    """The label file is written last, so a set that has one is whole."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, sample) in enumerate(zip(picture_names(taken), labelled, strict=True), 1):
        frame, picture, labels = sample.frame, sample.frame.picture, sample.labels
        assert isinstance(picture, (FilePicture, SpooledPicture))
        with atomic_path(folder / "images" / name) as partial:
            partial.write_bytes(picture.path.read_bytes() if isinstance(picture, FilePicture) else picture.jpeg())
        stamp = {} if frame.stamp is None else {"stamp": frame.stamp}
        images.append({"id": number, "file_name": name, "width": picture.size[0], "height": picture.size[1], **stamp})
        columns = (labels.boxes, labels.class_ids, labels.crowd, labels.areas, sample.scores)
        for (x0, y0, x1, y1), class_id, doubted, area, score in zip(*(c.tolist() for c in columns), strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": class_id + 1,
                    "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
                    "area": round(area, 1),
                    "iscrowd": int(doubted),
                    "score": round(score, 4),
                    "model_labelled": True,
                }
            )
    info = {
        "description": f"Model-labelled by {teacher.name} with `yolov14 adapt`. No person has checked these labels.",
        "format": FORMAT,
        "model_labelled": True,
    }
    categories = [{"id": number, "name": name} for number, name in enumerate(teacher.class_names, 1)]
    with atomic_path(folder / LABEL_FILE) as partial:
        document = {"info": info, "categories": categories, "images": images, "annotations": annotations}
        partial.write_text(json.dumps(document) + "\n", encoding="utf-8")
