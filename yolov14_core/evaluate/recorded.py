"""Any ROS detector, judged by what it published while a bag was recorded."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.errors import FrameError, InputError
from yolov14_core.evaluate.formats.bag import BagSamples
from yolov14_core.evaluate.labelled import LabelledSet, sound_boxes
from yolov14_core.evaluate.outcome import Run
from yolov14_core.evaluate.recording import Answer, Recording

_SAME_CLOCK = (-0.005, 5.0)
"""Seconds from a frame's stamp to its recording. Outside these, the stamps are on another clock than the recorder's."""


def run_recorded(
    labelled: LabelledSet, topics: Sequence[str], *, mapping: Iterable[str] = (), confidence: float = 0.0
) -> Run:
    """Score one detector's topics on the labelled frames that it answered, and count the frames that it did not."""
    samples = labelled.samples
    if not isinstance(samples, BagSamples) or labelled.render:
        raise InputError("Recorded detections can be scored only on the frames of their own bag.")
    answers, names, notes = samples.recording.answers(topics)
    run = Run.start(", ".join(topics), labelled, [name for name in names if name], mapping)
    run.notes += [note for note in (*samples.recording.bag.problems, *notes) if note not in labelled.notes]
    _time(run, samples.recording, answers)

    scored = islice(samples.labels, len(labelled))
    answered = {place: answers[index] for place, index in enumerate(scored) if index in answers}
    if samples.labels and not answered:
        raise InputError(f"{run.name} answered none of the {len(labelled)} labelled frames.")
    unreadable, unsound = [], 0
    for place, sample in labelled.each(answered):
        found = answered[place].found
        sound = sound_boxes(found.boxes) & np.isfinite(found.scores)
        unsound += int((~sound).sum())
        try:
            run.add(place, sample, sample.frame.camera or Camera(), found.select(sound & (found.scores >= confidence)))
        except FrameError as error:
            unreadable.append((sample, error))
    run.account_for(unreadable)

    if unsound:
        run.notes.append(f"{unsound} detection(s) have a negative size or are not numbers, and are left out.")
    if len(answered) < len(labelled):
        run.notes.append(f"It answered {len(answered)} of the {len(labelled)} labelled frames, and is scored on those.")
    if run.classes.unmatched_labels:
        run.notes.append("Its classes are those that it reported or that its LabelInfo lists. It may know others.")
    lowest = min((float(outcome.found.scores.min()) for outcome in run.outcomes if len(outcome.found)), default=0.0)
    if lowest > 0.05:
        run.notes.append(f"Its lowest score is {lowest:.2f}. Recording with a lower confidence would raise its AP.")
    return run


def _time(run: Run, recording: Recording, answers: dict[int, Answer]) -> None:
    frames = [recording.frames[index] for index in answers]
    cameras = {frame.topic for frame in frames}
    run.frames_recorded = sum(frame.topic in cameras for frame in recording.frames)
    run.frames_dropped = run.frames_recorded - len(answers)
    lag = float(np.median([frame.recorded - frame.stamp for frame in frames]))
    if _SAME_CLOCK[0] <= lag <= _SAME_CLOCK[1]:
        starts, origin = [frame.stamp for frame in frames], "the image's stamp"
    else:
        starts, origin = (
            [frame.recorded for frame in frames],
            "the recording of the image, whose stamp is on another clock,",
        )
    run.latencies = [answer.message.recorded - start for answer, start in zip(answers.values(), starts, strict=True)]
    run.latency_means = f"from {origin} to the recording of its detections"
