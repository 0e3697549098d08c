"""Compiling for a target, with the self-check and the cache."""

import logging
import time
from collections.abc import Callable
from typing import cast

from yolov14_core.errors import ModelError
from yolov14_core.picture import Image
from yolov14_core.runtime import selfcheck
from yolov14_core.runtime.backends.protocol import OnDevice, Runner, StaleError
from yolov14_core.runtime.cache import digest
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.machine import fingerprint, usable_cores
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import Target
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)


class Builder:
    """Gives runners for one target. Only a graph that passed the self-check reaches the cache."""

    def __init__(self, model: StoredModel, target: Target) -> None:
        self.target = target
        self._model, self._backend = model, target.open(model)
        self.device = self._backend.device if isinstance(self._backend, OnDevice) else ""
        self._failure: str | None = None

    def runners(self, variant: Variant, streams: int) -> list[Runner]:
        if (files := self._model.engine_files) is not None:
            try:
                return self._backend.load(variant, files.read(variant, self.target.precision, self.device), streams)
            except ModelError as error:
                log.warning("Not using %s: %s. An engine built here takes its place.", files.path, error)
        was_cached = self.is_cached(variant)
        compiled = self.compiled(variant)
        try:
            return self._backend.load(variant, compiled, streams)
        except StaleError as error:
            if not was_cached:
                raise
            log.warning("The cached engine is built again, because %s", error)
            self._model.cache.discard(self._entry(variant))
            return self._backend.load(variant, self.compiled(variant), streams)

    def is_cached(self, variant: Variant) -> bool:
        return self._model.cache.has(self._entry(variant))

    def compiled(self, variant: Variant) -> bytes:
        return self._model.cache.fetch(self._entry(variant), lambda: self._compile_unless_hopeless(variant))

    def forget_failure(self, variant: Variant) -> None:
        self._model.cache.discard(self._entry(variant, ".failed"))

    def check(self, variant: Variant, runner: Runner) -> None:
        from yolov14_core.runtime.backends.onnxruntime import dense_runner

        reference = dense_runner(self._model.specialised(variant).SerializeToString(), usable_cores())
        canvas = selfcheck.probe_canvas(variant)
        selfcheck.check(runner(canvas), reference(canvas), len(self._model.card.class_sets))
        if self.target.precision == "mixed" and variant == self._model.card.course:  # which every model runs first
            from yolov14_core.runtime.mixed import check_ranges

            check_ranges(variant, cast(Callable[[Image], Cells], runner), reference)

    def _entry(self, variant: Variant, suffix: str | None = None) -> str:
        """The cache's folder stands for the weights and our code, and so for the graph."""
        machine = digest(self.device) if self.device else fingerprint()
        suffix = suffix or (".engine" if self.target.builds_engines else ".bin")
        return f"{variant}-{str(self.target).replace(' ', '-')}-{machine}{suffix}"

    def _compile_unless_hopeless(self, variant: Variant) -> bytes:
        """An engine that failed the self-check must not cost its minutes at every start, or for every camera."""
        if not self.target.builds_engines:
            log.info("Compiling for %d×%d on %s. This happens once.", variant.width, variant.height, self.target)
            return self._compile(variant)
        cache, verdict = self._model.cache, self._entry(variant, ".failed")
        if (remembered := cache.read(verdict)) is not None:
            self._failure = f"earlier, {remembered.decode()}; remove the .failed files in {cache.folder} to try again"
        if self._failure:
            raise ModelError(self._failure)
        start = time.monotonic()
        log.info(
            "Building a TensorRT engine for %d×%d in %s on %s. This happens once, and may take many minutes.",
            *(variant.width, variant.height, self.target.precision, self.device),
        )
        try:
            engine = self._compile(variant)
        except selfcheck.SelfCheckError as error:
            self._failure = f"for {variant}, {error}"
            cache.write(verdict, str(error).encode())
            raise
        log.info("The engine passed the self-check, after %.0f s.", time.monotonic() - start)
        return engine

    def _compile(self, variant: Variant) -> bytes:
        compiled = self._backend.compile(variant)
        self.check(variant, *self._backend.load(variant, compiled, 1))
        return compiled
