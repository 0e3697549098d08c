"""Replaying a training step as one CUDA graph. Launching its thousands of kernels takes longer than running them."""

from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from yolov14_core.train.inputs import Inputs

Step = Callable[[Inputs, bool], Tensor]
_EAGER_STEPS = 2
"""For each shape. They let the libraries and the optimiser make their state."""


class Graphed:
    """Takes inputs from the CPU. What it returns is valid until its next call."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step, self._device = step, device
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._seen: Counter[Hashable] = Counter()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Inputs, Tensor]] = {}

    def __call__(self, inputs: Inputs, wraps: bool) -> Tensor:
        shape = (inputs.images.shape, inputs.boxes.shape, wraps)
        self._seen[shape] += 1
        if self._seen[shape] <= _EAGER_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                terms = self._step(inputs.to(self._device), wraps)
            torch.cuda.current_stream().wait_stream(self._stream)
            return terms
        if shape not in self._graphs:
            graph, held = torch.cuda.CUDAGraph(), inputs.to(self._device)
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                self._graphs[shape] = graph, held, self._step(held, wraps)
        graph, held, terms = self._graphs[shape]
        for place, part in zip(held, inputs, strict=True):
            place.copy_(part.pin_memory(), non_blocking=True)
        graph.replay()
        return terms
