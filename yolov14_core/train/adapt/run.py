"""Learning the teacher's labels, and keeping the result only if it agrees better on frames that it has not seen."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from yolov14_core.errors import InputError
from yolov14_core.evaluate import LabelledSet, evaluate
from yolov14_core.evaluate.labelled import Sample
from yolov14_core.evaluate.result import Score
from yolov14_core.model.addition import trained_parts
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.train.adapt.frames import Taken, split
from yolov14_core.train.adapt.settings import AdaptSettings
from yolov14_core.train.adapt.teacher import Teacher
from yolov14_core.train.blend import blended
from yolov14_core.train.data import DataSettings, TrainingSet, TrainingSets
from yolov14_core.train.data.settings import RENDERED_VIEWS
from yolov14_core.train.hardware import Hardware
from yolov14_core.train.run import DivergedError, train
from yolov14_core.train.settings import PARTS, TrainSettings
from yolov14_core.train.validation import InMemoryDetector

logger = logging.getLogger(__name__)

FORMAT = "yolov14-adapt-1"

_DATA = {
    **dict.fromkeys((*RENDERED_VIEWS, "game", "pairs", "policy", "mosaic", "mixup", "flip"), 0),
    **{"whole": True, "batch": 1, "colour": 0.2, "zoom": 0.3},
}
_TRAINING = {
    **dict.fromkeys(("adversary", "cross_view", "distil", "features", "validations"), 0),
    **{"optimiser": "scaled", "boost": 1, "stem": 1, "statistics": "frozen", "freeze": ("down1", "down2", "stage2")},
}


@dataclass(frozen=True)
class Report:
    """Agreement is mAP on the held-back frames, with the teacher's labels as the truth."""

    teacher: str
    teacher_efforts: dict[str, float]
    trained_frames: int
    held_back_frames: int
    before: Score
    after: Score

    @property
    def improved(self) -> bool:
        return (self.after.map or 0) > (self.before.map or 0)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self), "improved": self.improved}, indent=2) + "\n"


def adapt(
    start: Checkpoint,
    teacher: Teacher,
    taken: Sequence[Taken],
    labelled: Sequence[Sample],
    settings: AdaptSettings,
) -> tuple[Checkpoint, Report]:
    """The weights come back unchanged unless the new ones agree better."""
    trained, held_back = (
        _as_set(name, teacher, [labelled[index] for index in indices])
        for name, indices in zip(("frames to learn from", "held-back frames"), split(taken), strict=True)
    )
    before = agreement(start, held_back)
    try:
        learnt = learn(start, TrainingSet(trained), settings)
    except DivergedError:
        logger.warning("Training diverged. Try a lower --lr.")
        learnt = start
    after = agreement(learnt, held_back)
    report = Report(teacher.name, teacher.efforts, len(trained), len(held_back), before, after)
    return learnt if report.improved else start, report


def learn(start: Checkpoint, frames: TrainingSet, settings: AdaptSettings) -> Checkpoint:
    data = DataSettings.pick({**_DATA, "seed": settings.seed})
    epochs = max(1, round(settings.steps / math.ceil(len(frames.labelled) / data.batch)))
    # A module that is still the identity stays out, so that the adapted model runs as fast as the old one.
    off = [switch for switch, part in PARTS.items() if part not in trained_parts(start.network)]
    training = {**_TRAINING, "epochs": epochs, "warm_up": epochs / 20, "lr": settings.lr, "off": off}
    # Going only part of the way keeps what the frames never showed.
    return blended(start, train(start, TrainingSets([frames]), TrainSettings.pick(training), data), settings.blend)


def agreement(weights: Checkpoint, labelled: LabelledSet) -> Score:
    return evaluate(InMemoryDetector(weights, Hardware.choose(TrainSettings())), labelled).overall


def _as_set(name: str, teacher: Teacher, samples: list[Sample]) -> LabelledSet:
    if all(sample.labels.crowd.all() for sample in samples):
        raise InputError(
            f"The teacher found no object in the {len(samples)} {name}. Record a busier stretch, check the camera's "
            "settings with `yolov14 detect --canvases`, or lower --teacher-confidence."
        )
    return LabelledSet(name, teacher.class_names, samples)
