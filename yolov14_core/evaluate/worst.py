"""The worst frames of a run, drawn."""

from dataclasses import replace

import cv2
import numpy as np

from yolov14_core.evaluate.matching import judge
from yolov14_core.evaluate.outcome import Outcome, Run
from yolov14_core.evaluate.result import Result
from yolov14_core.outputs.draw import draw_box
from yolov14_core.picture import Image, Picture

# BGR. The template's legend has the same colours.
RIGHT, FALSE, MISSED, IGNORED = (120, 220, 60), (90, 90, 255), (0, 215, 255), (200, 200, 200)
_LONGER_SIDE = 960
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 80)


def draw_worst(run: Run, result: Result) -> dict[int, bytes]:
    """A JPEG for each of the result's worst frames, by its index. The frames are read again for it."""
    wanted = {frame["index"] for frame in result.worst_frames}
    outcomes = {outcome.index: outcome for outcome in run.outcomes if outcome.index in wanted}
    confidence = result.best_threshold["confidence"] if result.best_threshold else 0.0
    return {
        index: cv2.imencode(".jpg", _draw(sample.frame.picture, outcomes[index], confidence), _JPEG)[1].tobytes()
        for index, sample in (run.labelled.each(wanted) if wanted else ())
    }


def _draw(picture: Picture, outcome: Outcome, confidence: float) -> Image:
    scale = _LONGER_SIDE / max(outcome.size)
    width, height = (max(round(side * scale), 1) for side in outcome.size)
    canvas = np.array(cv2.resize(picture.bgr(), (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    labels, found = outcome.labels, outcome.found.select(outcome.found.scores.astype(np.float64) >= confidence)
    verdicts = judge(replace(outcome, found=found))
    missed = labels.select(verdicts.found_at < confidence)
    marks = [(box, IGNORED, "") for box in labels.boxes[labels.crowd]]
    marks += [(box, RIGHT, "") for box in found.boxes[verdicts.right]]
    marks += [
        (box, MISSED, found.class_names[index]) for box, index in zip(missed.boxes, missed.class_ids, strict=True)
    ]
    false = found.select(verdicts.false)
    marks += [
        (box, FALSE, f"{name} {score:.2f}")
        for box, name, score in zip(false.boxes, false.names, false.scores, strict=True)
    ]
    for box, colour, label in marks:
        draw_box(
            canvas, np.clip(box * scale, -2 * _LONGER_SIDE, 2 * _LONGER_SIDE).tolist(), colour, label, outcome.wraps
        )
    return canvas
