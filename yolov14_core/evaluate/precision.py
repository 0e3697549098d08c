"""COCO's average precision, computed by faster-coco-eval."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from yolov14_core.evaluate.labelled import ANY_CLASS
from yolov14_core.evaluate.matching import overlaps
from yolov14_core.evaluate.outcome import Outcome

log = logging.getLogger(__name__)

Measure = Callable[[Outcome], tuple[NDArray[Any], NDArray[Any]]]
"""A number for each label and for each detection of a frame, by which they fall into bands: an area, an angle."""


def precision_table(
    outcomes: Sequence[Outcome], classes: int, measure: Measure, bands: Sequence[tuple[float, float]], most: int
) -> NDArray[np.float64]:
    """Precision by IoU threshold (10), recall (101), class and band. NaN where a class has no object in a band.

    `most` is how many detections of one class count in one frame.
    """
    true: list[dict[str, Any]] = []
    found: list[dict[str, Any]] = []
    for image_id, outcome in enumerate(outcomes):
        labels, detections = outcome.labels, outcome.found
        of_labels, of_detections = measure(outcome)
        for entry, crowd in zip(_entries(image_id, labels, of_labels), labels.crowd.tolist(), strict=True):
            everywhere = entry["category_id"] == ANY_CLASS
            for class_id in np.unique(detections.class_ids).tolist() if everywhere else [entry["category_id"]]:
                true.append({**entry, "category_id": class_id, "iscrowd": int(crowd), "id": len(true) + 1})
        for entry, score in zip(_entries(image_id, detections, of_detections), detections.scores.tolist(), strict=True):
            found.append({**entry, "score": score, "iscrowd": 0, "id": len(found) + 1})
    common = {
        "images": [{"id": image_id} for image_id in range(len(outcomes))],
        "categories": [{"id": class_id} for class_id in range(classes)],
    }
    evaluation = _SeamAware(
        COCO({**common, "annotations": true}), COCO({**common, "annotations": found}), "bbox", print_function=log.debug
    )
    evaluation.seams = [outcome.size[0] if outcome.wraps else None for outcome in outcomes]
    evaluation.params.areaRng = [list(band) for band in bands]
    evaluation.params.maxDets = [most]
    evaluation.evaluate()
    evaluation.accumulate()
    table = np.array(evaluation.eval["precision"], np.float64)[..., 0]
    return np.where(table < 0, np.nan, table)


def _entries(image_id: int, objects: Any, measures: NDArray[Any]) -> list[dict[str, Any]]:
    boxes = objects.boxes.astype(np.float64)
    boxes[:, 2:] -= boxes[:, :2]
    return [
        {"image_id": image_id, "category_id": class_id, "bbox": box, "area": float(value)}
        for box, class_id, value in zip(boxes.tolist(), objects.class_ids.tolist(), measures.tolist(), strict=True)
    ]


class _SeamAware(COCOeval_faster):
    """In a panorama, a box that leaves by one edge overlaps those at the other."""

    seams: list[int | None]

    def computeIoU(self, imgId: int, catId: int) -> Any:
        if not self.seams[imgId]:
            return super().computeIoU(imgId, catId)
        true, found = (
            [entry for entry in coco.imgToAnns[imgId] if entry["category_id"] == catId]
            for coco in (self.cocoGt, self.cocoDt)
        )
        if not true or not found:
            return []
        crowd = np.array([entry["iscrowd"] for entry in true], bool)
        return overlaps(_corners(found[: self.params.maxDets[-1]]), _corners(true), crowd, self.seams[imgId])


def _corners(entries: list[dict[str, Any]]) -> NDArray[np.float64]:
    boxes = np.array([entry["bbox"] for entry in entries])
    boxes[:, 2:] += boxes[:, :2]
    return boxes
