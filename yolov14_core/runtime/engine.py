"""Runs one model on canvases of any shape, compiling for each shape the first time."""

import logging
import threading
import time
from dataclasses import dataclass
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.build import Builder
from yolov14_core.runtime.candidates import Candidates, pick_candidates
from yolov14_core.runtime.machine import fingerprint
from yolov14_core.runtime.race import race
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import Target, allowed_targets, nothing_runs
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)

_MOST_LOADED = 24
"""Shapes kept in memory. A folder of photographs has about as many; others come back from the disk cache."""


@dataclass
class _Loaded:
    idle: SimpleQueue[Runner]
    last_used: float


class Engine:
    """Thread-safe. It falls back only to targets that the `backend` and `precision` settings allow, and says so."""

    def __init__(self, model: StoredModel, backend: str, precision: str, streams: int) -> None:
        self._model, self._streams = model, streams
        self._targets = _ranked(model, allowed_targets(model, backend, precision))
        self._builders: dict[Target, Builder] = {}
        self._loaded: dict[Variant, _Loaded] = {}
        self._compiling = threading.Lock()
        self._lanes = threading.Semaphore(streams)
        self.target = self._targets[0]
        why = ", the fastest here that passes the self-check" if backend == "auto" else ""
        log.info("Running on %s%s.", self.target, why)

    def is_ready(self, variant: Variant) -> bool:
        return self._essential(variant) in self._loaded

    def prepare(self, variant: Variant) -> SimpleQueue[Runner]:
        """Return the variant's idle runners, compiling or loading them if need be."""
        variant = self._essential(variant)
        if (loaded := self._loaded.get(variant)) is None:
            with self._compiling:
                loaded = self._loaded.get(variant) or self._load(variant)
        loaded.last_used = time.monotonic()
        return loaded.idle

    def run(self, variant: Variant, canvas: Image, confidence: float, wanted: NDArray[np.bool_] | None) -> Candidates:
        idle = self.prepare(variant)
        with self._lanes:
            runner = idle.get()
            try:
                return pick_candidates(runner(canvas), confidence, wanted)
            finally:
                idle.put(runner)

    def _essential(self, variant: Variant) -> Variant:
        """Views share a graph until the view embedding is trained."""
        return variant if "view embedding" in self._model.card.trained_parts else variant._replace(view="pinhole")

    def _load(self, variant: Variant) -> _Loaded:
        loaded = _Loaded(SimpleQueue(), time.monotonic())
        for runner in self._runners(variant):
            loaded.idle.put(runner)
        if len(self._loaded) >= _MOST_LOADED:
            del self._loaded[min(self._loaded, key=lambda key: self._loaded[key].last_used)]
        self._loaded[variant] = loaded
        return loaded

    def _runners(self, variant: Variant) -> list[Runner]:
        failures: dict[Target, str] = {}
        for target in self._targets:
            try:
                if target not in self._builders:
                    self._builders[target] = Builder(self._model, target)
                runners = self._builders[target].runners(variant, self._streams)
            except Exception as error:  # each library has its own exceptions
                failures[target] = str(error)
                continue
            for failed, why in failures.items():
                log.warning("Using %s for %s, and not %s: %s", target, variant, failed, why)
            self.target = target
            return runners
        raise nothing_runs(failures)


def _ranked(model: StoredModel, targets: list[Target]) -> list[Target]:
    """Race the targets once for each model and machine."""
    by_name = {str(target): target for target in targets}
    entry = f"ranking-{fingerprint(*by_name)}.txt"
    ranking = model.cache.fetch(entry, lambda: "\n".join(map(str, race(model, targets))).encode())
    return [by_name[name] for name in ranking.decode().splitlines()]
