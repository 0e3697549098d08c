"""One step of training, and all the state that the next one depends on."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.train.data import Batch
from yolov14_core.train.graphs import Graphed
from yolov14_core.train.hardware import Hardware
from yolov14_core.train.inputs import Inputs
from yolov14_core.train.objective import Objective
from yolov14_core.train.optimise import Average, NewClasses, make_optimiser, peak_rates, schedule
from yolov14_core.train.settings import TrainSettings
from yolov14_core.train.start import Start, seeded

_LONGEST_GRADIENT = 10.0
_SETTLING_STEPS = 97


class Trainer:
    def __init__(self, start: Start, settings: TrainSettings, hardware: Hardware, steps: int, seed: int = 0) -> None:
        self.start, self.settings, self.hardware, self.steps = start, settings, hardware, steps
        self.done = 0
        device = hardware.device
        with seeded(seed):
            self.objective = Objective(start, settings, hardware.dtype)
        self.objective.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        peaks = peak_rates(self.objective.network, self.objective.adversary, start, settings)
        self.optimiser = make_optimiser(peaks, settings, device)
        self.average = Average(self.objective.network, settings.ema)
        self.peaks = peaks
        self.names: dict[Tensor, str] = {part: name for name, part in self.objective.named_parameters()}
        self._new_classes = NewClasses(self.objective.network, start, settings)
        self._scaler = torch.amp.GradScaler(device.type, 256.0, enabled=hardware.precision == "fp16")
        self._forward = DistributedDataParallel(self.objective) if hardware.world > 1 else self.objective
        replays = device.type == "cuda" and hardware.world == 1 and not self._scaler.is_enabled()
        replays &= settings.optimiser != "soap"  # it waits for the device while it finds its axes
        self._graphed = Graphed(self._learn, device) if replays else None
        self._rows = 1
        self._term_names: list[str] = []
        self._terms: list[Tensor] = []

    def step(self, batch: Batch) -> None:
        """On a GPU this returns before the step is done."""
        share = schedule(self.done, self.steps, self.settings)
        for group in self.optimiser.param_groups:
            group["lr"].fill_(group["peak"] * share)
        settling = not self.start.warm and self.done <= _SETTLING_STEPS
        if settling:  # Random weights change too fast for BatchNorm's usual memory, which this comes down to.
            for module in self.objective.network.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.momentum = 3 / (3 + self.done)
        rows = max(batch.classes.shape[1], 1)
        # With offsets, the teacher's input has another shape at every step.
        if self._graphed and not settling and not batch.offsets.numel():
            while self._rows < max(rows, 64):  # each number of rows needs its own graph, so it only ever doubles
                self._rows *= 2
            terms = self._graphed(Inputs.of(batch, self._rows), batch.wraps)
        else:
            terms = self._learn(Inputs.of(batch, rows).to(self.hardware.device), batch.wraps)
        self._terms.append(terms.clone())
        self.average.update(self.done)
        self.done += 1

    def losses(self) -> dict[str, float]:
        """The mean of each term over the steps since the last call, and over the processes."""
        means = self.hardware.mean(torch.stack(self._terms).mean(0))
        self._terms.clear()
        return dict(zip(self._term_names, means.tolist(), strict=True))

    def checkpoint(self) -> Checkpoint:
        """The averaged weights, on the CPU."""
        return self.start.with_weights(self.average.weights)

    def state_dict(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "weights": {name: module.state_dict() for name, module in self._learners().items()},
            "average": self.average.weights,
            "optimiser": {self.names[part]: moments for part, moments in self.optimiser.state.items()},
            "scaler": self._scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Before the first step. The state may come from another device or precision."""
        self.done = state["done"]
        for name, module in self._learners().items():
            module.load_state_dict(state["weights"][name])
        self.average.load(state["average"])
        order = [self.names[part] for group in self.optimiser.param_groups for part in group["params"]]
        moments = {number: state["optimiser"][name] for number, name in enumerate(order) if name in state["optimiser"]}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])

    def _learn(self, inputs: Inputs, wraps: bool) -> Tensor:
        self.optimiser.zero_grad()
        named = self._forward(inputs, wraps)
        self._term_names, terms = list(named), torch.stack(list(named.values()))
        # YOLO's learning rates are for the sum over a batch's pictures.
        self._scaler.scale(terms.sum() * (len(inputs.images) * self.hardware.world)).backward()
        self._scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.peaks, _LONGEST_GRADIENT, foreach=True)
        with self._new_classes.hastened():
            self._scaler.step(self.optimiser)
        self._scaler.update()
        return terms.detach()

    def _learners(self) -> dict[str, nn.Module]:
        return {name: module for name, module in self.objective.named_children() if name != "teacher"}
