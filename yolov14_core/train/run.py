"""A whole run, from the first weights to the last."""

import gc
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from yolov14_core.errors import ModelError, Yolov14Error
from yolov14_core.evaluate.labelled import some
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.progress import progress
from yolov14_core.runtime.cache import digest
from yolov14_core.train.blend import blended
from yolov14_core.train.data import Batch, Batches, DataSettings, TrainingSet, TrainingSets
from yolov14_core.train.folder import RunFolder
from yolov14_core.train.hardware import Hardware
from yolov14_core.train.inputs import as_rgb
from yolov14_core.train.optimise import schedule
from yolov14_core.train.record import Record
from yolov14_core.train.settings import LAYERS, TrainSettings
from yolov14_core.train.start import Start
from yolov14_core.train.trainer import Trainer
from yolov14_core.train.validation import validate

log = logging.getLogger(__name__)

_STEPS_BETWEEN_LOOKS = 10
"""Reading the losses makes a GPU wait."""
_FREE = ("workers", "cache", "device", "precision", "validations", "save_every")
"""Settings that may change when a run is resumed."""


class DivergedError(ModelError):
    """A loss or a weight is no longer finite."""


def train(
    origin: Checkpoint | str,
    sets: TrainingSets,
    settings: TrainSettings,
    data: DataSettings,
    output: Path | RunFolder | None = None,
    validation: Sequence[TrainingSet] | None = None,
    recipe: str = "",
) -> Checkpoint:
    """Train a copy of a model, or random weights if `origin` is a scale. Returns the averaged weights.

    If `output` holds the same run, that run goes on. `recipe` is kept there, as the way to repeat it.
    """
    start = Start.of(origin, sets.class_names, settings, data.seed)
    folder = RunFolder(output) if isinstance(output, Path) else output
    return _train(start, sets, settings, data, folder, validation or (), recipe)


def _train(
    start: Start,
    sets: TrainingSets,
    settings: TrainSettings,
    data: DataSettings,
    folder: RunFolder | None,
    validation: Sequence[TrainingSet] = (),
    recipe: str = "",
) -> Checkpoint:
    hardware = Hardware.choose(settings)
    solo = settings.for_solo(start.warm, not all(start.known)) if settings.solo else None
    data = data if settings.has_teacher(start.warm) else replace(data, straighten=False)
    batches = Batches(sets, start.checkpoint.names, data, settings.epochs, hardware.rank, hardware.world)
    with hardware.joined(), ExitStack() as stack:
        trainer = Trainer(start, settings, hardware, batches.steps_per_epoch * settings.epochs, data.seed)
        record, state = None, None
        if folder and hardware.rank == 0:
            record = stack.enter_context(Record.open(folder, _identity(trainer, sets, data), trainer, recipe))
            state = record.resumed
        if state := hardware.from_first(state):
            trainer.load_state_dict(state)
        partner = None
        if solo:
            log.info("First the solo run, on labels alone.")
            own_draws = replace(data, seed=(data.seed + 1) % 2**31)
            partner = _train(start, sets, solo, own_draws, folder and folder.solo)
            gc.collect()  # Its trainer and CUDA graphs refer to each other, and hold the GPU's memory.
            log.info("Now the run with the teacher. Its weights are averaged with the solo run's.")
        if hardware.rank == 0:
            _introduce(trainer, len(sets), folder)
        loop = _Loop(trainer, batches, record, validation if hardware.rank == 0 else (), partner)
        loop.run()
        return loop.result()


def _identity(trainer: Trainer, sets: TrainingSets, data: DataSettings) -> dict[str, Any]:
    """All that decides the result."""
    weights = {name: part.contiguous() for name, part in trainer.start.checkpoint.network.state_dict().items()}
    chosen = {name: value for name, value in (trainer.settings.values() | data.values()).items() if name not in _FREE}
    return chosen | {
        "freeze": trainer.settings.frozen(trainer.start.warm),
        "number of processes": trainer.hardware.world,
        "data's digest": sets.digest,
        "first weights' digest": digest(save(weights)),
    }


def _introduce(trainer: Trainer, pictures: int, folder: RunFolder | None) -> None:
    start = trainer.start
    names = start.checkpoint.names
    if folder and trainer.done == trainer.steps:
        log.info("The run in %s has finished already.", folder.path)
        return
    log.info(
        "Training YOLOv14%s on %d pictures, for %d steps, on %s.",
        *(start.checkpoint.network.scale, pictures, trainer.steps, trainer.hardware),
    )
    if start.warm and (new := [name for name, known in zip(names, start.known, strict=True) if not known]):
        log.info("%d classes keep their weights, and %d are new: %s.", len(names) - len(new), len(new), some(new, 12))
    if frozen := set(trainer.settings.frozen(start.warm)):
        whole = [group for group, layers in LAYERS.items() if frozen >= set(layers)]
        single = sorted(frozen.difference(*(LAYERS[group] for group in whole)))
        log.info("Frozen: %s. `--freeze none` trains everything.", ", ".join(whole + single))
    if trainer.done:
        log.info("Resuming after step %d.", trainer.done)


class _Loop:
    def __init__(
        self,
        trainer: Trainer,
        batches: Batches,
        record: Record | None,
        validation: Sequence[TrainingSet],
        partner: Checkpoint | None,
    ) -> None:
        self._partner = partner
        self._trainer, self._batches, self._record, self._validation = trainer, batches, record, validation
        count = trainer.settings.validations
        self._validates_at = {math.ceil(trainer.steps * (index + 1) / count) for index in range(count)}
        self._next_save = time.monotonic() + trainer.settings.save_every
        self._between_looks = min(_STEPS_BETWEEN_LOOKS, batches.steps_per_epoch)

    def run(self) -> None:
        trainer = self._trainer
        if trainer.done == trainer.steps:
            return
        if self._record and not trainer.done:
            self._record.show(self._batches[0])
        if trainer.start.warm and self._validates_at and not trainer.done:
            self._validate()
        with ExitStack() as stack:
            bar = progress("Training", trainer.steps, "steps")
            advance = stack.enter_context(bar) if trainer.hardware.rank == 0 else lambda steps: None
            stack.enter_context(_naming_full_memory())
            advance(trainer.done)
            for batch in self._batches.stream(trainer.done):
                trainer.step(batch)
                advance(1)
                if trainer.done % self._between_looks == 0 or trainer.done in {*self._validates_at, trainer.steps}:
                    self._look(batch)

    def result(self) -> Checkpoint:
        """Labels and a teacher each lead a small run astray in their own way, and the mean halves both errors."""
        own = self._trainer.checkpoint()
        return blended(self._partner, own, 0.5) if self._partner and self._trainer.done else own

    def _look(self, batch: Batch) -> None:
        trainer = self._trainer
        losses = trainer.losses()
        if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
            raise self._diverged(f"the loss is not finite ({', '.join(broken)})")
        rate = trainer.settings.lr * schedule(trainer.done - 1, trainer.steps, trainer.settings)
        terms = {f"loss/{name}": value for name, value in losses.items()}
        self._note({"loss/total": sum(losses.values()), **terms, "lr": rate})

        validates = bool(self._validation) and trainer.done in self._validates_at
        if validates or trainer.done == trainer.steps or time.monotonic() >= self._next_save:
            checkpoint = self.result()
            if not _works(checkpoint, batch):  # the losses were those of the weights before the last step
                raise self._diverged("the network's output is not finite")
            if validates:
                self._validate()
            if self._record:
                self._record.save(checkpoint)
            self._next_save = time.monotonic() + trainer.settings.save_every

    def _validate(self) -> None:
        trainer = self._trainer
        if self._validation and (scores := validate(weights := self.result(), self._validation, trainer.hardware)):
            epoch = trainer.done / self._batches.steps_per_epoch
            log.info("After %.3g epochs: mAP %.1f, AP50 %.1f.", epoch, scores["mAP"], scores["AP50"])
            self._note({f"validation/{name}": value for name, value in scores.items()})
            if self._record and trainer.done:
                self._record.offer(weights, scores["mAP"])

    def _note(self, values: dict[str, float]) -> None:
        if self._record:
            self._record.journal.add(self._trainer.done, self._trainer.done / self._batches.steps_per_epoch, values)

    def _diverged(self, sign: str) -> Yolov14Error:
        last = self._record.folder.last if self._record else None
        kept = f" {last} is the last good checkpoint." if last and last.exists() else ""
        return DivergedError(f"Training stopped by step {self._trainer.done}, because {sign}.{kept} Try a lower --lr.")


@contextmanager
def _naming_full_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError("The GPU is out of memory. Try a smaller --batch or --size.") from error


def _works(checkpoint: Checkpoint, batch: Batch) -> bool:
    with torch.no_grad():
        outputs = checkpoint.network(as_rgb(batch.images[:1], torch.float32), batch.views[:1]).decoded()
    return all(part.isfinite().all() for part in (*outputs, *checkpoint.network.state_dict().values()))
