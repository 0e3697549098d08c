"""Runs one model on canvases of any shape, compiling for each shape the first time."""

import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.build import Builder
from yolov14_core.runtime.candidates import Candidates, pick_candidates
from yolov14_core.runtime.card import ModelCard
from yolov14_core.runtime.machine import fingerprint, has_nvidia_gpu, is_installed
from yolov14_core.runtime.race import race
from yolov14_core.runtime.shortlist import Shortlist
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
        self._builders: dict[Target, Builder] = {}
        targets = allowed_targets(model, backend, precision)
        self._cpu_targets = [target for target in targets if not target.on_gpu]
        self._gpu_targets = self._open_gpus([target for target in targets if target.on_gpu])
        self._loaded: dict[Variant, _Loaded] = {}
        self._loading: dict[Variant, threading.Lock] = {}
        self._opening, self._compiling = threading.Lock(), threading.Lock()
        self._lanes = threading.Semaphore(streams)
        self._told_brief = False
        self.brief = False
        """Whether too few frames will come to repay building an engine, where the settings leave a choice."""
        self.building: Target | None = None
        """The target whose engine is being built."""
        self.target = (self._gpu_targets or self._ranked_cpu_targets)[0]
        if backend == "auto" and has_nvidia_gpu() and not is_installed("tensorrt"):
            log.warning("There is an NVIDIA GPU, but TensorRT is not installed. `yolov14 doctor` names the fix.")
        why = ", the fastest here that passes the self-check" if backend == "auto" and not self.target.on_gpu else ""
        log.info("Running on %s%s.", self.target, why)

    def is_ready(self, variant: Variant) -> bool:
        return essential(variant, self._model.card) in self._loaded

    def prepare(self, variant: Variant) -> SimpleQueue[Runner]:
        """Return the variant's idle runners, compiling or loading them if need be."""
        variant = essential(variant, self._model.card)
        if (loaded := self._loaded.get(variant)) is None:
            with self._loading.setdefault(variant, threading.Lock()):
                loaded = self._loaded.get(variant) or self._load(variant)
        loaded.last_used = time.monotonic()
        return loaded.idle

    def run(self, variant: Variant, canvas: Image, confidence: float, wanted: NDArray[np.bool_] | None) -> Candidates:
        idle = self.prepare(variant)
        with self._lanes:
            runner = idle.get()
            try:
                output = runner(canvas)
                if isinstance(output, Shortlist):
                    return output.pick(confidence, wanted)
                return pick_candidates(output, confidence, wanted, self._model.card.class_sets)
            finally:
                idle.put(runner)

    def _load(self, variant: Variant) -> _Loaded:
        loaded = _Loaded(SimpleQueue(), time.monotonic())
        for runner in self._runners(variant):
            loaded.idle.put(runner)
        if len(others := self._loaded.copy()) >= _MOST_LOADED:
            self._loaded.pop(min(others, key=lambda key: others[key].last_used), None)
        self._loaded[variant] = loaded
        return loaded

    def _open_gpus(self, targets: list[Target]) -> list[Target]:
        """They are not raced, which would build engines only to drop them, and are tried anew at every start."""
        failures: dict[Target, str] = {}
        for target in targets:
            if target.library == "torch" and any(opened.builds_engines for opened in self._builders):
                continue  # only a fallback, and slow to import: it is opened if it is needed
            try:
                self._builders[target] = Builder(self._model, target)
            except Exception as error:  # each library has its own exceptions
                failures[target] = str(error)
        if not (self._builders or self._cpu_targets):
            raise nothing_runs(failures)
        for library, why in {target.library: why for target, why in failures.items()}.items():
            log.warning("Not using %s on the GPU: %s. `yolov14 doctor` names the fix.", library, why)
        return [target for target in targets if target not in failures]

    @cached_property
    def _ranked_cpu_targets(self) -> list[Target]:
        return _ranked(self._model, self._cpu_targets) if self._cpu_targets else []

    def _targets_for(self, variant: Variant) -> Iterator[Target]:
        has_choice = bool(self._cpu_targets) or not all(target.builds_engines for target in self._gpu_targets)
        for target in self._gpu_targets:
            if self.brief and has_choice and target.builds_engines and not self._builders[target].is_cached(variant):
                if not self._told_brief:
                    log.info("So few frames do not repay the build of a TensorRT engine. Backend tensorrt builds it.")
                self._told_brief = True
            else:
                yield target
        yield from self._ranked_cpu_targets

    def _runners(self, variant: Variant) -> list[Runner]:
        failures: dict[Target, str] = {}
        for target in self._targets_for(variant):
            if failures:
                failed, why = list(failures.items())[-1]
                log.warning("Using %s for %s, and not %s: %s", target, variant, failed, why)
            try:
                with self._opening:
                    if target not in self._builders:
                        self._builders[target] = Builder(self._model, target)
                runners = self._from_builder(self._builders[target], variant)
            except Exception as error:  # each library has its own exceptions
                failures[target] = str(error)
                continue
            if target != self.target and not failures:
                log.info("Running on %s for %s.", target, variant)
            self.target = target
            return runners
        raise nothing_runs(failures)

    def _from_builder(self, builder: Builder, variant: Variant) -> list[Runner]:
        """One build at a time, for the memory's sake. What is cached does not wait for it."""
        if builder.is_cached(variant):
            return builder.runners(variant, self._streams)
        with self._compiling:
            self.building = builder.target if builder.target.builds_engines else None
            try:
                return builder.runners(variant, self._streams)
            finally:
                self.building = None


def essential(variant: Variant, card: ModelCard) -> Variant:
    """Views share a graph until the view embedding is trained."""
    return variant if "view embedding" in card.trained_parts else variant._replace(view="pinhole")


def _ranked(model: StoredModel, targets: list[Target]) -> list[Target]:
    """Race the targets once for each model and machine."""
    by_name = {str(target): target for target in targets}
    entry = f"ranking-{fingerprint(*by_name)}.txt"
    ranking = model.cache.fetch(entry, lambda: "\n".join(map(str, race(model, targets))).encode())
    return [by_name[name] for name in ranking.decode().splitlines()]
