"""COCO's average precision, computed by faster-coco-eval."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from yolov14_core.detections import Detections
from yolov14_core.evaluate.labelled import ANY_CLASS, Labels
from yolov14_core.evaluate.matching import overlaps
from yolov14_core.evaluate.outcome import Outcome

log = logging.getLogger(__name__)

_CLASS, _LAST = 0, -1

Measure = Callable[[Outcome], tuple[NDArray[Any], NDArray[Any]]]
"""A number for each label and for each detection of a frame, by which they fall into bands: an area, an angle."""


def precision_table(
    outcomes: Sequence[Outcome], classes: int, measure: Measure, bands: Sequence[tuple[float, float]], most: int
) -> NDArray[np.float64]:
    """Precision by IoU threshold (10), recall (101), class and band. NaN where a class has no object in a band.

    `most` is how many detections of one class count in one frame.
    """
    true_rows, found_rows = [], []
    for image_id, outcome in enumerate(outcomes):
        of_labels, of_detections = measure(outcome)
        true_rows.append(_rows(image_id, outcome.labels, of_labels, outcome.labels.crowd))
        found_rows.append(_rows(image_id, outcome.found, of_detections, outcome.found.scores))
    true, found = np.concatenate(true_rows), np.concatenate(found_rows)
    seams = [outcome.size[0] if outcome.wraps else None for outcome in outcomes]

    # One class at a time, because the library's time and memory grow with frames × classes × bands.
    table = np.full((10, 101, classes, len(bands)), -1.0)
    for class_id in np.unique(true[true[:, _LAST] == 0, _CLASS]).astype(int).tolist():
        truth = _coco(true[np.isin(true[:, _CLASS], (class_id, ANY_CLASS))], "iscrowd")
        detections = _coco(found[found[:, _CLASS] == class_id], "score")
        evaluation = _SeamAware(truth, detections, "bbox", print_function=log.debug)
        evaluation.seams = seams
        evaluation.params.imgIds = sorted({*truth.imgs, *detections.imgs})
        evaluation.params.areaRng = [list(band) for band in bands]
        evaluation.params.maxDets = [most]
        evaluation.evaluate()
        evaluation.accumulate()
        table[:, :, class_id] = np.asarray(evaluation.eval["precision"])[:, :, 0, :, 0]
    return np.where(table < 0, np.nan, table)


def _rows(image_id: int, objects: Labels | Detections, measures: NDArray[Any], last: NDArray[Any]) -> NDArray[Any]:
    """Class, image, measure, left, top, width, height, and a label's crowd flag or a detection's score."""
    boxes = objects.boxes.astype(np.float64)
    image_ids = np.full(len(boxes), image_id)
    return np.column_stack([objects.class_ids, image_ids, measures, boxes[:, :2], boxes[:, 2:] - boxes[:, :2], last])


def _coco(rows: NDArray[Any], last_key: str) -> COCO:
    kind = int if last_key == "iscrowd" else float
    entries = [
        {"id": number, "image_id": int(image_id), "category_id": 1, "area": value, "bbox": box, last_key: kind(last)}
        for number, (_, image_id, value, *box, last) in enumerate(rows.tolist(), 1)
    ]
    images = [{"id": image_id} for image_id in {entry["image_id"] for entry in entries}]
    return COCO({"images": images, "categories": [{"id": 1}], "annotations": entries})


class _SeamAware(COCOeval_faster):
    """In a panorama, a box that leaves by one edge overlaps those at the other."""

    seams: list[int | None]

    def computeIoU(self, imgId: int, catId: int) -> Any:
        if not self.seams[imgId]:
            return super().computeIoU(imgId, catId)
        true, found = self.cocoGt.imgToAnns[imgId], self.cocoDt.imgToAnns[imgId]
        if not true or not found:
            return []
        crowd = np.array([entry["iscrowd"] for entry in true], bool)
        return overlaps(_corners(found[: self.params.maxDets[-1]]), _corners(true), crowd, self.seams[imgId])


def _corners(entries: list[dict[str, Any]]) -> NDArray[np.float64]:
    boxes = np.array([entry["bbox"] for entry in entries])
    boxes[:, 2:] += boxes[:, :2]
    return boxes
