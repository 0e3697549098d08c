"""Compiling for a target, with the self-check and the cache."""

import logging

from yolov14_core.runtime import selfcheck
from yolov14_core.runtime.backends.protocol import Runner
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

    def runners(self, variant: Variant, streams: int) -> list[Runner]:
        name = f"{variant}-{str(self.target).replace(' ', '-')}-{fingerprint()}.bin"
        return self._backend.load(variant, self._model.cache.fetch(name, lambda: self._compile(variant)), streams)

    def _compile(self, variant: Variant) -> bytes:
        from yolov14_core.runtime.backends.onnxruntime import dense_runner

        log.info("Compiling for %d×%d on %s. This happens once.", variant.width, variant.height, self.target)
        compiled = self._backend.compile(variant)
        (runner,) = self._backend.load(variant, compiled, 1)
        reference = dense_runner(self._model.specialised(variant).SerializeToString(), usable_cores())
        canvas = selfcheck.probe_canvas(variant)
        selfcheck.check(runner(canvas), reference(canvas))
        return compiled
