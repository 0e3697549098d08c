"""The one door through which a detector gets its network, whatever `weights` names."""

import logging
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image
from yolov14_core.runtime.candidates import Candidates
from yolov14_core.runtime.engine import Engine
from yolov14_core.runtime.foreign.hub import PREFIX, HubModel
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


def find_model(weights: str) -> StoredModel | HubModel:
    """Fetch the weights if need be, and read their card."""
    return HubModel(weights) if weights.startswith(PREFIX) else StoredModel(weights)


def open_model(weights: str) -> StoredModel | HubModel:
    model = find_model(weights)
    log.info("%s: %s", weights if isinstance(model, HubModel) else model.path.name, model.card.describe())
    return model


def start_network(model: StoredModel | HubModel, backend: str, precision: str, streams: int) -> Network:
    if isinstance(model, HubModel):
        from yolov14_core.runtime.foreign.transformers import HubNetwork

        return HubNetwork(model, backend, precision, streams)
    return Engine(model, backend, precision, streams)
