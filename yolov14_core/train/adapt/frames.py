"""Which frames of a long recording are used, and which of those are held back."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from yolov14_core.errors import FrameError, InputError
from yolov14_core.frame import Frame
from yolov14_core.outputs.text import describe
from yolov14_core.progress import track
from yolov14_core.sources.files import FilePicture
from yolov14_core.sources.source import Source
from yolov14_core.train.data.spool import Spool

logger = logging.getLogger(__name__)

FEWEST_FRAMES = 10
_HELD_BACK = ((0.3, 0.4), (0.8, 0.9))
"""Shares of each camera's frames, in their order."""
_GUARD_SECONDS, _MOST_GUARD = 2.0, 0.05
"""Frames this near to a held-back stretch are too like it to be trained on. The second is a share of the frames."""


@dataclass(frozen=True, eq=False)
class Taken:
    """A frame whose picture can be decoded at any time."""

    frame: Frame
    camera_name: str
    number: int
    """Among all the frames of its camera."""
    seconds: float
    """From the camera's first frame, by its rate. Stamps may jump or stand still."""


def take_frames(source: Source, most: int, fps: float) -> list[Taken]:
    """At most this many frames, at even steps. Only they are decoded, and they wait on disk."""
    spool, seen, taken = Spool(), Counter[str](), []
    stride = max(1, math.ceil((source.total or 0) / most))
    for frame in track(source.frames, "Reading", source.total):
        clip = source.clips.get(frame.source)
        name = clip.name if clip else ""
        number = seen[name]
        seen[name] += 1
        if number % stride:
            continue
        try:
            pixels = frame.picture.bgr()
        except FrameError as error:
            logger.warning("%s It is left out.", error if frame.stamp is None else f"{describe(frame)}: {error}")
            continue
        picture = frame.picture if isinstance(frame.picture, FilePicture) else spool.add(pixels)
        kept = Frame(frame.source, picture, frame.stamp, frame.camera, frame.gravity)
        taken.append(Taken(kept, name, number, number / (clip.fps if clip else fps)))
        if len(taken) >= 2 * most + len(seen):  # The source is longer than it said.
            stride *= 2
            taken = [each for each in taken if each.number % stride == 0]
    if len(taken) < FEWEST_FRAMES:
        raise InputError(f"Adapting needs at least {FEWEST_FRAMES} frames, and only {len(taken)} can be read.")
    taken.sort(key=lambda each: each.camera_name)
    return taken if len(taken) <= most else [taken[index * len(taken) // most] for index in range(most)]


def split(taken: Sequence[Taken]) -> tuple[list[int], list[int]]:
    """The indices to train on, and those to hold back: two unbroken stretches of each camera."""
    cameras: dict[str, list[int]] = {}
    for index, each in enumerate(taken):
        cameras.setdefault(each.camera_name, []).append(index)
    trained, held_back = [], []
    for indices in cameras.values():
        count, held, near = len(indices), set(), set()
        for start, end in ((round(start * count), round(end * count)) for start, end in _HELD_BACK):
            if end > start:
                early, late = taken[indices[start]].seconds, taken[indices[end - 1]].seconds
                reach = math.ceil(_MOST_GUARD * count)
                beside = indices[max(start - reach, 0) : end + reach]
                near |= {i for i in beside if early - _GUARD_SECONDS < taken[i].seconds < late + _GUARD_SECONDS}
                held |= set(indices[start:end])
        trained += [index for index in indices if index not in near]
        held_back += sorted(held)
    return trained, held_back
