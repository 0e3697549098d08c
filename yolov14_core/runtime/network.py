"""The one door through which a detector gets its network, whatever `weights` names."""

import logging
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image
from yolov14_core.runtime.candidates import Candidates
from yolov14_core.runtime.engine import Engine
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)


class Network(Protocol):
    """Runs one model on canvases, for any number of threads."""

    brief: bool
    """Whether too few frames will come to repay building an engine."""

    @property
    def target(self) -> object:
        """What runs it, once it is made text."""

    @property
    def building(self) -> object | None:
        """The target whose engine is being built."""

    def is_ready(self, variant: Variant) -> bool: ...

    def prepare(self, variant: Variant) -> object: ...

    def run(
        self, variant: Variant, canvas: Image, confidence: float, wanted: NDArray[np.bool_] | None
    ) -> Candidates: ...


def open_model(weights: str) -> StoredModel:
    model = StoredModel(weights)
    log.info("%s: %s", model.path.name, model.card.describe())
    return model


def start_network(model: StoredModel, backend: str, precision: str, streams: int) -> Network:
    return Engine(model, backend, precision, streams)
