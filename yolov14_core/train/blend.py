"""Weights between two models that come from the same start."""

import copy
from dataclasses import replace

from yolov14_core.model.checkpoint import Checkpoint


def blended(old: Checkpoint, new: Checkpoint, share: float) -> Checkpoint:
    """This share of the way from the old weights to the new."""
    network, before = copy.deepcopy(new.network), old.network.state_dict()
    for name, weights in network.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(before[name], 1 - share)
    return replace(new, network=network)
