"""Naming a set and its camera in one word: `PATH#view=fisheye,mount=down`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.errors import InputError, SettingError
from yolov14_core.evaluate.formats import NoSplitError, read_labelled
from yolov14_core.evaluate.labelled import LabelledSet
from yolov14_core.settings import Settings, reject_unknown, setting
from yolov14_core.sources.bags import is_bag
from yolov14_core.train.data.sets import TrainingSet, TrainingSets

Spec = str | os.PathLike[str]
_FILES = ("images", "calibration", "mask")


@dataclass(frozen=True)
class SetSettings(Settings):
    """What may follow a set's path, besides its camera's settings."""

    split: str | None = setting("text", None, "The part to read", choices=("train", "val", "test"))
    images: str | None = setting("text", None, "The pictures' folder, if it is not beside COCO or VisDrone labels")
    truth: tuple[str, ...] = setting("names", (), "A bag's Detection2DArray topics with the true boxes")
    topic: tuple[str, ...] = setting("names", (), "A bag's image topics")
    limit: int | None = setting("integer", None, "Use only the first pictures", limits=(1, 2**31))
    repeat: int = setting("integer", 1, "How often each picture comes in an epoch", limits=(1, 1000))
    game: bool = setting("switch", False, "The pictures come from a game or a simulator")


def read_sets(specs: Sequence[Spec], split: str = "train") -> TrainingSets:
    """Read and check. If some sets cannot be read, the error names the fault of each."""
    sets, faults = [], []
    for spec in specs:
        try:
            sets.append(read_set(spec, split))
        except InputError as error:
            faults.append(str(error))
    if faults or not sets:
        raise InputError("\n".join(faults) or "Name at least one labelled set.")
    return TrainingSets(sets)


def read_set(spec: Spec, split: str = "train") -> TrainingSet:
    """Take `split` of a set that has splits, and the whole of one that has none."""
    path, values = _parse(os.fspath(spec))
    reject_unknown(values, SetSettings, CameraSettings)
    own, camera = SetSettings.pick(values), Camera.pick(values)
    labelled = _read_bag(path, own, camera) if is_bag(path) else _read_files(path, own, split)
    return TrainingSet(replace(labelled, limit=own.limit), camera, own.repeat, own.game)


def absolute_spec(spec: str) -> str:
    """The same set, from any working directory."""
    path, values = _parse(spec)
    values |= {name: str(Path(values[name]).expanduser().absolute()) for name in _FILES if values.get(name)}
    settings = ",".join(f"{name}={value}" for name, value in values.items())
    return f"{path.absolute()}#{settings}" if settings else str(path.absolute())


def _parse(spec: str) -> tuple[Path, dict[str, str]]:
    """A path may hold # itself, and a value may hold commas."""
    found = None if os.path.exists(spec) else re.search(r"#(?=\s*\w+\s*=[^/]*(?:/.*)?$)", spec)  # noqa: PTH110
    if not found:
        return Path(spec).expanduser(), {}
    pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", spec[found.end() :])]
    return Path(spec[: found.start()]).expanduser(), {name.strip(): value.strip() for name, _, value in pairs}


def _read_files(path: Path, own: SetSettings, split: str) -> LabelledSet:
    if path.exists() and (own.truth or own.topic):
        raise SettingError(f"{path} is not a bag, so it has no topics.")
    try:
        return read_labelled(path, own.split or split, own.images)
    except NoSplitError:
        if own.split:
            raise
    return read_labelled(path, None, own.images)


def _read_bag(path: Path, own: SetSettings, camera: Camera) -> LabelledSet:
    from yolov14_core.evaluate.formats.bag import read_bag_truth
    from yolov14_core.evaluate.recording import Recording

    recording = Recording(path, own.topic, camera)
    if not own.truth:
        topics = ", ".join(recording.detection_topics()) or "none"
        raise InputError(
            f"Name the topic with the true boxes, as in {path}#truth=/boxes. The bag has Detection2DArray on: "
            f"{topics}. For a bag without labels, see `yolov14 adapt`."
        )
    return read_bag_truth(recording, own.truth)
