"""A bag whose truth is on Detection2DArray topics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from yolov14_core.errors import InputError
from yolov14_core.evaluate.labelled import ANY_CLASS, LabelledSet, Labels, Sample, sound_boxes
from yolov14_core.evaluate.recording import Answer, Recording
from yolov14_core.sources.bags.layout import METADATA


@dataclass(frozen=True)
class BagSamples:
    recording: Recording
    labels: dict[int, Labels]
    """By the frame's index in the recording, in that order."""

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Sample]:
        for index, frame in self.recording.read_frames() if self.labels else ():
            if index in self.labels:
                yield Sample(frame, self.labels[index], frame.source)


def read_bag_truth(recording: Recording, topics: Sequence[str]) -> LabelledSet:
    """A frame with an empty message shows no object, and a frame with no message is not labelled.

    An item with no hypothesis is an ignored region.
    """
    answers, all_names, notes = recording.answers(topics)
    names = tuple(name for name in all_names if name)
    if topics and not names:
        raise InputError(f"There is no labelled object on {', '.join(topics)}.")
    labels = {index: replace(_labels(answers[index], names), ids=answers[index].found.ids) for index in sorted(answers)}
    cameras = {recording.frames[index].topic for index in labels}
    if bare := sum(frame.topic in cameras for frame in recording.frames) - len(labels):
        notes.append(f"{bare} frame(s) have no message with their truth, and are left out.")
    bag = recording.bag
    name = bag.files[0].resolve().parent.name if bag.path.name == METADATA else bag.path.resolve().name
    samples, has_ids = BagSamples(recording, labels), any(one.ids is not None for one in labels.values())
    return LabelledSet(name, names, samples, tuple(bag.inputs), (*bag.problems, *notes), has_ids=has_ids)


def _labels(answer: Answer, names: tuple[str, ...]) -> Labels:
    boxes = answer.found.boxes.astype(np.float64)
    if not sound_boxes(boxes).all():
        message = answer.message
        raise InputError(f"{message.topic} at {message.stamp:.3f} s: a box has a negative size, or is not a number.")
    return Labels.from_rows(
        (box, names.index(name) if name else ANY_CLASS, not name, None)
        for box, name in zip(boxes.tolist(), answer.found.names, strict=True)
    )
