"""COCO JSON: `images`, `annotations` and `categories` in one file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from yolov14_core.detection_messages import identity_number
from yolov14_core.errors import InputError
from yolov14_core.evaluate.formats.files import MOST_MIB, corners, entries, make_samples, naming, numbers, size_of
from yolov14_core.evaluate.labelled import LabelledSet, Row, Sample, some
from yolov14_core.files import read_whole
from yolov14_core.sources.files import FilePicture
from yolov14_core.spelling import folded


def read_coco(path: Path, images: Path | None = None) -> LabelledSet:
    document = _load(path)
    names: dict[str, str] = {}
    for place, category in _items(path, document, "categories", "id", "name"):
        names[_new_id(place, category, names)] = str(category["name"]).strip()
    pictures: dict[str, dict[str, Any]] = {}
    for place, image in _items(path, document, "images", "id", "file_name"):
        pictures[_new_id(place, image, pictures)] = image
    if not pictures:
        raise InputError(f"{path} lists no images.")

    class_ids = {key: index for index, key in enumerate(names)}
    rows: dict[str, list[Row]] = {key: [] for key in pictures}
    ids: dict[str, list[int]] = {key: [] for key in pictures}
    for place, annotation in _items(path, document, "annotations", "image_id", "category_id", "bbox"):
        with naming(place):
            image_id, category_id = _id(annotation["image_id"]), _id(annotation["category_id"])
            if image_id not in rows:
                raise ValueError(f"no image has the id {image_id}.")
            if category_id not in class_ids:
                raise ValueError(f"no category has the id {category_id}.")
            rows[image_id].append(_row(annotation, class_ids[category_id]))
            ids[image_id].append(_identity(annotation, pictures[image_id]))

    files = _find_pictures(path, [str(image["file_name"]).replace("\\", "/") for image in pictures.values()], images)
    labelled = [
        (picture, _as_shown(path, image, picture, rows[key]))
        for (key, image), picture in zip(pictures.items(), map(FilePicture, files), strict=True)
    ]
    samples = [
        replace(sample, camera_name=str(image.get("camera", sample.camera_name)))
        for sample, image in zip(make_samples(labelled), pictures.values(), strict=True)
    ]
    if has_ids := any(map(any, ids.values())):
        samples = _as_videos(samples, pictures.values(), ids.values())
    name = path.parent.name if "annotations" in path.stem.lower() else path.stem
    return LabelledSet(name, tuple(names.values()), samples, (path, *files), has_ids=has_ids)


def _identity(annotation: dict[str, Any], image: dict[str, Any]) -> int:
    """MOT converters write track_id, CVAT puts it among the attributes, and MMTracking's videos have instance_id."""
    attributes = annotation.get("attributes")
    spellings = (
        annotation.get("track_id"),
        attributes.get("track_id") if isinstance(attributes, dict) else None,
        annotation.get("instance_id") if "video_id" in image else None,
    )
    return next((identity_number(_id(value)) for value in spellings if value is not None), 0)


def _as_videos(samples: list[Sample], images: Iterable[dict[str, Any]], ids: Iterable[list[int]]) -> list[Sample]:
    """In the order of `frame_id` where each picture has one, and else as they are listed."""
    samples = [
        replace(
            sample,
            labels=replace(sample.labels, ids=np.array(own, np.int64)),
            video=_id(image.get("video_id", "")),
            number=int(number) if (number := _id(image.get("frame_id"))).isdecimal() and len(number) < 16 else None,
        )
        for sample, image, own in zip(samples, images, ids, strict=True)
    ]
    if any(sample.number is None for sample in samples):
        return samples
    return sorted(samples, key=lambda sample: (sample.camera_name, sample.video, sample.number))


def _load(path: Path) -> dict[str, Any]:
    with naming(path):
        try:
            document = json.loads(read_whole(path, MOST_MIB))
        except json.JSONDecodeError as error:
            place = f"{path}, line {error.lineno}, column {error.colno}"
            raise InputError(f"{place}: it is not valid JSON: {error.msg}.") from None
    for key in ("images", "annotations", "categories"):
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise InputError(f"{path} is not COCO JSON: it has no list of '{key}'.")
    return document


def _items(path: Path, document: dict[str, Any], key: str, *needed: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for index, item in enumerate(document[key]):
        place = f"{path}, {key}[{index}]"
        for field in needed:
            if not isinstance(item, dict) or item.get(field) is None:
                raise InputError(f"{place}: it has no '{field}'.")
        yield place, item


def _id(value: Any) -> str:
    """Exporters write one id as 7, 7.0 and "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _new_id(place: str, item: dict[str, Any], taken: dict[str, Any]) -> str:
    if (key := _id(item["id"])) in taken:
        raise InputError(f"{place}: the id {key} is used twice.")
    return key


def _row(annotation: dict[str, Any], class_id: int) -> Row:
    box = annotation["bbox"]
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError("'bbox' must be [left, top, width, height].")
    crowd, ignore, area = numbers([annotation.get(key) or 0 for key in ("iscrowd", "ignore", "area")])
    return corners(*numbers(box)), class_id, bool(crowd or ignore), area if area > 0 else None


def _find_pictures(path: Path, names: Sequence[str], images: Path | None) -> list[Path]:
    """Look where exporters put them: annotations/instances_val2017.json goes with val2017/ or images/val2017/."""
    split, here, above = path.stem.split("_")[-1], path.parent, path.parent.parent
    usual = [here / "images" / split, here / "images", here, here / split, here / "data"]
    folders = [images] if images else [*usual, above / split, above / "images" / split, above / "images", above]
    folders = [folder for folder in folders if folder.is_dir()] or folders
    fewest_missing = list(names)
    with naming(path):
        for folder in folders:
            files = _in_folder(folder, names)
            missing = [name for name, file in zip(names, files, strict=True) if file is None]
            if not missing:
                return [file for file in files if file]
            fewest_missing = min(fewest_missing, missing, key=len)
    raise InputError(
        f"{path}: {len(fewest_missing)} of its {len(names)} pictures cannot be found: {some(fewest_missing)}. "
        "--images names their folder."
    )


def _in_folder(folder: Path, names: Sequence[str]) -> list[Path | None]:
    """Labels made on Windows may spell a name in another case than the file has."""
    listings: dict[Path, dict[str, Path]] = {}

    def find(file: Path) -> Path | None:
        if file.is_file():
            return file
        if file.parent not in listings:
            beside = entries(file.parent) if file.parent.is_dir() else []
            listings[file.parent] = {folded(other.name): other for other in beside}
        return listings[file.parent].get(folded(file.name))

    return [find(folder / name) for name in names]


def _as_shown(path: Path, image: dict[str, Any], picture: FilePicture, rows: list[Row]) -> list[Row]:
    """Boxes belong to the picture as it is shown, unless the stated size is that of its stored, unturned pixels."""
    if not image.get("width") or not image.get("height"):
        return rows
    with naming(f"{path}, image {image['id']}"):
        width, height = numbers([image["width"], image["height"]])
    size = size_of(picture)
    if size in (None, (width, height)):
        return rows
    if picture.orientation < 5 or size != (height, width):
        raise InputError(
            f"{path} says that {picture.path.name} is {width:g}×{height:g}, but it is "
            f"{picture.size[0]}×{picture.size[1]}, so its boxes would not fit."
        )

    def turn(x0: float, y0: float, x1: float, y1: float) -> tuple[float, ...]:
        left, right = (height - y1, height - y0) if picture.orientation in (6, 7) else (y0, y1)
        top, bottom = (width - x1, width - x0) if picture.orientation in (7, 8) else (x0, x1)
        return left, top, right, bottom

    return [(turn(*row[0]), *row[1:]) for row in rows]
