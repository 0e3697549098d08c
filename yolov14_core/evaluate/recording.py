"""A bag's frames, paired by their stamps with the messages of its Detection2DArray topics."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.detection_messages import DETECTION_ARRAY, detections_from_message
from yolov14_core.detections import Detections
from yolov14_core.errors import InputError, suggest
from yolov14_core.frame import Frame
from yolov14_core.sources.bags import Bag
from yolov14_core.sources.bags.cameras import image_topics, spelled
from yolov14_core.sources.bags.frames import bag_frames
from yolov14_core.sources.messages import stamp_seconds

LABEL_INFO = "vision_msgs/msg/LabelInfo"
_SAME_STAMP = 0.001
"""Seconds. Stamps that went through a float are no longer equal."""


@dataclass(frozen=True)
class Stamped:
    """A message's place in the bag. Times are in seconds."""

    topic: str
    frame_id: str
    stamp: float
    recorded: float


@dataclass(frozen=True)
class Answer:
    """One Detection2DArray."""

    message: Stamped
    found: Detections


class Recording:
    """A frame is known by its index in `frames`. Pixels are read again on each pass, and never kept."""

    def __init__(self, path: Path, topics: Sequence[str] = (), camera: Camera | None = None) -> None:
        self.path = path
        self._camera = camera or Camera()
        self.bag = Bag(path)
        with self.bag as bag:
            self._topics = image_topics(bag, topics)
            self.frames = [
                _stamped(frame.source, frame.header, frame.log_time)
                for frame in bag_frames(bag, self._topics, self._camera)
            ]

    def detection_topics(self) -> list[str]:
        return [topic for topic, kind in self.bag.types.items() if kind == DETECTION_ARRAY]

    def read_frames(self) -> Iterator[tuple[int, Frame]]:
        with self.bag as bag:
            yield from enumerate(bag_frames(bag, self._topics, self._camera))

    def answers(self, topics: Sequence[str]) -> tuple[dict[int, Answer], tuple[str, ...], list[str]]:
        """The topics' messages by the frame that they belong to, all their class names, and notes on the rest."""
        paired: dict[int, Answer] = {}
        names: dict[str, None] = {}
        notes = []
        for topic in map(self._known, dict.fromkeys(topics)):
            messages, own_names = self._read(topic)
            names |= dict.fromkeys(own_names)
            before = len(paired)
            for index, answer in self._pair(topic, messages):
                paired.setdefault(index, answer)
            if len(paired) == before:
                raise InputError(
                    f"None of the {len(messages)} messages on {topic} has the stamp of a frame of its own on "
                    f"{', '.join(self._topics)}. Detections must carry their image's header."
                )
            if strangers := sorted(self._other_frame_ids(topic, paired)):
                notes.append(
                    f"{topic} has the frame id '{strangers[0][0]}' and its images have '{strangers[0][1]}', so they "
                    "were paired by their stamps alone. If the boxes are another camera's, name that with --topic."
                )
            if spare := len(messages) - (len(paired) - before):
                notes.append(f"{spare} message(s) on {topic} have no frame of their own in the bag, and are left out.")
        return paired, tuple(names), notes

    def _other_frame_ids(self, topic: str, paired: dict[int, Answer]) -> set[tuple[str, str]]:
        ids = {
            (a.message.frame_id, self.frames[index].frame_id) for index, a in paired.items() if a.message.topic == topic
        }
        return {(own, other) for own, other in ids if own and other and own != other}

    def _known(self, topic: str) -> str:
        known = self.detection_topics()
        if (spelling := spelled(self.bag, topic)) and spelling in known:
            return spelling
        hint = suggest(topic, known) or f" It has {', '.join(known) or 'none'}."
        raise InputError(f"{self.path} has no Detection2DArray topic '{topic}'.{hint}")

    def _read(self, topic: str) -> tuple[list[Answer], tuple[str, ...]]:
        """A LabelInfo in the topic's namespace, or above it, lists its classes and names those given by number."""
        above = [
            name
            for name, kind in self.bag.types.items()
            if kind == LABEL_INFO and topic.startswith(name[: name.rfind("/") + 1])
        ]
        nearest = sorted(above, key=lambda name: name.rfind("/"))[-1:]
        answers: list[Answer] = []
        seen: tuple[str, ...] = ()
        by_number: dict[str, str] = {}
        with self.bag as bag:
            for name, log_time, message in bag.messages([topic, *nearest]):
                if name == topic:
                    answers.append(
                        Answer(_stamped(topic, message.header, log_time), detections_from_message(message, seen))
                    )
                    seen = answers[-1].found.class_names
                else:
                    by_number |= {str(entry.class_id): entry.class_name for entry in message.class_map}
        by_number = {number: name for number, name in by_number.items() if number not in by_number.values()} | {
            name: name for name in by_number.values()
        }
        names = tuple(by_number.get(name, name) for name in seen)
        answers = [replace(answer, found=replace(answer.found, class_names=names)) for answer in answers]
        return answers, (*names, *by_number.values())

    def _pair(self, topic: str, answers: Sequence[Answer]) -> Iterator[tuple[int, Answer]]:
        """One topic may serve several cameras, and cameras may share their stamps: frame ids tell them apart."""
        groups: dict[str, list[Answer]] = {}
        for answer in answers:
            groups.setdefault(answer.message.frame_id, []).append(answer)
        cameras = {(frame.frame_id, frame.topic) for frame in self.frames}
        ids_agree = any(frame_id in groups for frame_id, _ in cameras)
        for frame_id, group in groups.items():
            candidates = {camera for own_id, camera in cameras if own_id == frame_id or not ids_agree}
            matches = {camera: self._by_stamp(camera, group) for camera in sorted(candidates)}
            ranks = {camera: _shared_namespace(topic, camera) for camera, pairs in matches.items() if pairs}
            best = [camera for camera, rank in ranks.items() if rank == max(ranks.values())]
            if len(best) > 1:
                raise InputError(f"{topic} could belong to {' or '.join(best)}. Name its camera with --topic.")
            yield from matches[best[0]] if best else ()

    def _by_stamp(self, camera: str, answers: Sequence[Answer]) -> list[tuple[int, Answer]]:
        indices = np.array([index for index, frame in enumerate(self.frames) if frame.topic == camera])
        stamps = np.array([self.frames[index].stamp for index in indices])
        order = np.argsort(stamps)
        indices, stamps = indices[order], stamps[order]
        wanted = np.array([answer.message.stamp for answer in answers])
        first, last = np.searchsorted(stamps, wanted - _SAME_STAMP), np.searchsorted(stamps, wanted + _SAME_STAMP)
        if (last - first > 1).any():
            raise InputError(
                f"Several frames on {camera} have the stamp {wanted[(last - first).argmax()]:.3f}, "
                "so boxes cannot be paired with them."
            )
        return [(int(indices[first[row]]), answers[row]) for row in np.flatnonzero(last > first).tolist()]


def _stamped(topic: str, header: Any, log_time: int) -> Stamped:
    return Stamped(topic, header.frame_id.lstrip("/"), stamp_seconds(header), log_time / 1e9)


def _shared_namespace(first: str, second: str) -> int:
    return len(posixpath.commonpath([f"/{first}", f"/{second}"]).rstrip("/").split("/"))
