"""A run's batches. Each depends on the seed, the step and the rank alone, so that resuming is exact."""

import logging
import math
import os
import warnings
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

from yolov14_core.errors import FrameError, InputError
from yolov14_core.evaluate.labelled import some
from yolov14_core.plans.canvas import SIDE
from yolov14_core.train.data.batch import Batch
from yolov14_core.train.data.library import Library
from yolov14_core.train.data.policy import SceneAnalyser
from yolov14_core.train.data.sets import TrainingSets
from yolov14_core.train.data.settings import DataSettings
from yolov14_core.train.data.windows import Step, Studio

logger = logging.getLogger(__name__)

_ORDER, _STEP, _POLICY = range(3)
"""Each has its own stream of random numbers."""
_ANALYSED_PICTURES = 60
_MOST_WORKERS = 8
_MOST_CLOSING = 0.2


class Batches:
    """`names` are the model's classes. Labels of any other class are left out."""

    def __init__(
        self,
        sets: TrainingSets,
        names: Sequence[str],
        settings: DataSettings,
        epochs: int,
        rank: int = 0,
        world: int = 1,
    ) -> None:
        self._sets, self._settings, self._rank, self._world = sets, settings, rank, world
        self.steps_per_epoch = math.ceil(len(sets) / (settings.batch * world))
        self._steps = epochs * self.steps_per_epoch
        self._closing_from = (
            self._steps - min(settings.close_mosaic, int(_MOST_CLOSING * epochs)) * self.steps_per_epoch
        )
        self.workers = _usual_workers() if settings.workers is None else settings.workers
        longest = max(SIDE, settings.longer_side)
        self._library = Library(sets, names, longest, (settings.cache << 20) // max(self.workers, 1))
        if not self._library.labelled.any():
            raise InputError(f"No class of the labels ({some(sets.class_names)}) is the model's ({some(names)}).")
        self._studio = Studio(sets, self._library, settings)
        self._studio.analyser = self.analyser = self._fit_analyser() if settings.policy else None
        self._order: tuple[int, NDArray[np.int64]] | None = None

    def __len__(self) -> int:
        return self._steps

    def __getitem__(self, step: int) -> Batch:
        if not 0 <= step < self._steps:
            raise IndexError(step)
        rng = np.random.default_rng([self._settings.seed, _STEP, step, self._rank])
        try:
            windows = Step(self._studio, self._entries(step), step >= self._closing_from, rng).windows()
            return Batch.of(windows, self._settings.batch)
        except FrameError as error:
            raise InputError(f"A picture has changed since it was checked. {error}") from None
        finally:
            self._library.trim()

    def stream(self, first_step: int = 0) -> Iterator[Batch]:
        """The batches from this step to the last, made ahead by the workers."""
        steps = range(first_step, self._steps)
        if not self.workers:
            yield from map(self.__getitem__, steps)
            return
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(use of fork|worker processes in total)")
            loader = DataLoader(
                _Guarded(self),
                batch_size=None,
                sampler=steps,
                num_workers=self.workers,
                pin_memory=torch.cuda.is_initialized(),
                worker_init_fn=_one_thread,
                multiprocessing_context="fork",  # Plans and spooled frames cannot be pickled.
                generator=torch.Generator(),  # Or it would take numbers from the trainer's.
            )
            threads = cv2.getNumThreads()
            cv2.setNumThreads(0)  # Its pool of threads would not survive the fork.
            try:
                batches = iter(loader)
            finally:
                cv2.setNumThreads(threads)
        try:
            for batch in batches:
                if isinstance(batch, InputError):
                    raise batch
                yield batch
        finally:
            del batches  # Which ends the workers. A traceback would keep them.

    def _entries(self, step: int) -> list[int]:
        """An epoch's last batch is filled up from its first."""
        epoch, within = divmod(step, self.steps_per_epoch)
        if self._order is None or self._order[0] != epoch:
            self._order = (
                epoch,
                np.random.default_rng([self._settings.seed, _ORDER, epoch]).permutation(self._sets.epoch),
            )
        places = (within * self._world + self._rank) * self._settings.batch + np.arange(self._settings.batch)
        return list(self._order[1].take(places, mode="wrap").tolist())

    def _fit_analyser(self) -> SceneAnalyser:
        rng = np.random.default_rng([self._settings.seed, _POLICY])
        entries = self._sets.entries
        ordinary = [index for index, entry in enumerate(entries) if not entry.plan] or list(range(len(entries)))
        chosen = rng.permutation(ordinary)[:_ANALYSED_PICTURES].tolist()
        analyser = SceneAnalyser.fit((self._library.canvases(index)[0].pixels for index in chosen), rng)
        self._library.trim()
        if not self._rank:
            logger.info("%s", analyser.describe())
        return analyser


class _Guarded(Dataset):  # type: ignore[type-arg]
    """Hands an error over as it is. PyTorch would put a traceback into its message."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches

    def __getitem__(self, step: int) -> Batch | InputError:
        try:
            return self._batches[step]
        except InputError as error:
            return error


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


def _usual_workers() -> int:
    """On two cores, a worker would only take turns with the network."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores //= int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    return min(_MOST_WORKERS, cores - 1) if cores > 2 else 0
