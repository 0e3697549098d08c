"""Scoring the weights of a run in progress, through the same plans and rules as `yolov14 eval`."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.class_sets import class_sets
from yolov14_core.detector import Detector
from yolov14_core.errors import InputError
from yolov14_core.evaluate import evaluate
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.model.deployed import Deployed, convolving_in
from yolov14_core.picture import Image
from yolov14_core.plans import Planner
from yolov14_core.runtime.candidates import Candidates, Cells, pick_candidates
from yolov14_core.runtime.variant import Variant
from yolov14_core.settings import ModelSettings
from yolov14_core.train.data import TrainingSet, TrainingSets, read_set
from yolov14_core.train.hardware import Hardware
from yolov14_core.views import VIEWS

log = logging.getLogger(__name__)


def own_validation(specs: Sequence[str], sets: TrainingSets) -> list[TrainingSet]:
    """The val splits of those training sets that have one."""
    found = []
    for spec, trained in zip(specs, sets.sets, strict=True):
        try:
            other = read_set(spec, "val")
        except InputError as error:
            log.warning("Not validating on %s. %s", spec, error)
            continue
        if (other.labelled.name, other.labelled.files) != (trained.labelled.name, trained.labelled.files):
            found.append(other)
    if not found:
        log.info("There is nothing to validate on. --val names a set.")
    return found


def validate(checkpoint: Checkpoint, sets: Sequence[TrainingSet], hardware: Hardware) -> dict[str, float]:
    """Means over the sets, from 0 to 100. Empty if none has an object to find."""
    detector = InMemoryDetector(checkpoint, hardware)
    scores = []
    for each in sets:
        try:
            result = evaluate(detector, each.labelled, each.camera)
        except InputError as error:  # which must not cost the steps since the last checkpoint
            log.warning("Not validating on %s. %s", each.labelled.name, error)
        else:
            scores.append((result.map, result.ap50))
    return dict(zip(("mAP", "AP50"), np.mean(scores, axis=0).tolist(), strict=True)) if scores else {}


class InMemoryDetector(Detector):
    """A detector for weights that are about to change: it exports, compiles and caches nothing."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.camera, self.names, self.streams = Camera(), checkpoint.names, 1
        self.settings = ModelSettings(weights="validation")
        self._engine, self._planner = _Eager(checkpoint, hardware), Planner()


class _Eager:
    brief = True
    building = None

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.target = f"torch {hardware.precision}"
        self._network, self._hardware = checkpoint.network, hardware
        self._sets = class_sets(len(checkpoint.names), checkpoint.added_at)
        self._deployed: dict[bool, Deployed] = {}

    def is_ready(self, variant: Variant) -> bool:
        return variant.wraps in self._deployed

    def prepare(self, variant: Variant) -> Deployed:
        if not self.is_ready(variant):
            deployed = Deployed(self._network, variant.wraps).to(self._hardware.device)
            self._deployed[variant.wraps] = convolving_in(deployed, self._hardware.dtype)
        return self._deployed[variant.wraps]

    def run(self, variant: Variant, canvas: Image, confidence: float, wanted: NDArray[np.bool_] | None) -> Candidates:
        device, dtype, network = self._hardware.device, self._hardware.dtype, self.prepare(variant)
        view = torch.tensor([VIEWS.index(variant.view)], device=device)
        with torch.inference_mode(), torch.autocast(device.type, dtype, dtype != torch.float32):
            outputs = network(torch.tensor(canvas[None], device=device), view)
        return pick_candidates(Cells.dense([part.cpu().numpy() for part in outputs]), confidence, wanted, self._sets)
