"""Curved views for a model that takes one size only: canvases are drawn as whole sheets, and cut into its windows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from yolov14_core.detections import Detections
from yolov14_core.picture import Size
from yolov14_core.plans.layout import Coverage, Shapes, arrange
from yolov14_core.plans.merge import Sightings, merge
from yolov14_core.plans.plan import Rendering
from yolov14_core.plans.sheet import Sheet


def in_windows(coverage: Coverage, free: Shapes, window: Size) -> tuple[Shapes, list[Sheet]]:
    """The sheets that show a coverage in about as much detail as the `free` shapes would, and their sizes."""

    def detail(shapes: Shapes) -> float:
        return math.sqrt(math.prod(arrange(coverage, shapes).tiles[0].scale))

    wanted, room = detail(free), (free.main[0] * free.count, free.main[1])
    main = Sheet.nearest(window, room, lambda sheet: detail(Shapes(sheet.size, 1, free.caps, False)) / wanted)
    caps = [Sheet.of_windows(window, free.caps, math.prod(free.caps))] if free.caps else []
    return Shapes(main.size, 1, caps[0].size if caps else None, False), [main, *caps]


def cut(rendering: Rendering, sheets: Sequence[Sheet]) -> Rendering:
    def project_back(found: Sequence[Detections], iou: float) -> Detections:
        rest = iter(found)
        return rendering.project_back([_join(sheet, list(islice(rest, sheet.count)), iou) for sheet in sheets], iou)

    pairs = zip(sheets, rendering.canvases, strict=True)
    return Rendering([window for sheet, canvas in pairs for window in sheet.cut(canvas)], project_back)


def _join(sheet: Sheet, found: Sequence[Detections], iou: float) -> Detections:
    if len(found) == 1 or not any(map(len, found)):
        return found[0]
    parts = [
        Sightings(
            seen.boxes + np.array(corner * 2, np.float32),
            seen.scores,
            seen.class_ids,
            np.full(len(seen), source),
            sheet.cut_off(seen.boxes, corner),
        )
        for source, (seen, corner) in enumerate(zip(found, sheet.corners, strict=True))
    ]
    whole = merge(parts, iou)
    whole = whole.select(~_left_over(whole))
    return replace(found[0], boxes=whole.boxes, scores=whole.scores, class_ids=whole.class_ids)


def _left_over(seen: Sightings) -> NDArray[np.bool_]:
    """Pieces inside a larger joined box. `merge` pairs neighbours only, and an object may span many small windows."""
    rows, left_over = np.flatnonzero(seen.cut), np.zeros(len(seen.cut), bool)
    low, high, classes = seen.boxes[rows, :2], seen.boxes[rows, 2:], seen.class_ids[rows]
    areas = (high - low).prod(axis=1)
    common = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(min=0).prod(axis=2)
    left_over[rows] = ((common > 0.9 * areas) & (areas[:, None] > areas) & (classes[:, None] == classes)).any(axis=0)
    return left_over
