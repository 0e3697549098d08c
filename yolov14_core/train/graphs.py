"""Replaying a training step as one CUDA graph. Launching its thousands of kernels takes longer than running them."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from yolov14_core.train.inputs import Inputs

log = logging.getLogger(__name__)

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
        self._failed = False

    def __call__(self, inputs: Inputs, wraps: bool) -> Tensor:
        shape = (inputs.images.shape, inputs.boxes.shape, wraps)
        self._seen[shape] += 1
        if self._seen[shape] == _EAGER_STEPS + 1 and not self._failed:
            self._capture(shape, inputs.to(self._device), wraps)
        if shape not in self._graphs:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                terms = self._step(inputs.to(self._device), wraps)
            torch.cuda.current_stream().wait_stream(self._stream)
            return terms
        graph, held, terms = self._graphs[shape]
        for place, part in zip(held, inputs, strict=True):
            place.copy_(part.pin_memory(), non_blocking=True)
        graph.replay()
        return terms

    def _capture(self, shape: Hashable, held: Inputs, wraps: bool) -> None:
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer block restores the thread's stream, which a failed capture leaves changed.
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"),
            ):
                terms = self._step(held, wraps)
        except RuntimeError as error:
            log.warning("Training without a CUDA graph, which is slower: %s", error)
            self._failed = True
        else:
            self._graphs[shape] = graph, held, terms
