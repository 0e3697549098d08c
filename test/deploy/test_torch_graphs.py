"""PyTorch's CUDA runner on the CPU, with a graph that records operators and replays them, as a CUDA graph does."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from networks import eager, photos
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from yolov14_core.runtime.backends.torch import TorchCuda
from yolov14_core.runtime.variant import Variant

# These copy from the host or wait for the device, which ends a capture.
UNCAPTURABLE = ("lift_fresh", "_local_scalar_dense", "item", "nonzero")


class Graph(TorchDispatchMode):
    broken, replays = False, 0

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if self.broken or operator.__name__.split(".")[0] in UNCAPTURABLE:
            raise RuntimeError(f"{operator} is not permitted when a stream is capturing")
        result = operator(*args, **kwargs or {})
        self.steps.append((operator, args, kwargs or {}, result))
        return result

    @torch.inference_mode()
    def replay(self):
        Graph.replays += 1
        for operator, args, kwargs, result in self.steps:
            for old, new in zip(tree_leaves(result), tree_leaves(operator(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.fixture(autouse=True)
def _cuda(monkeypatch):
    @contextmanager
    def capture(graph, stream, capture_error_mode):
        with graph:
            yield

    fakes = {
        "is_available": lambda: True,
        "get_device_name": lambda: "Orin",
        "Stream": lambda real=torch.cuda.Stream: mock.Mock(spec=real),
        "current_stream": lambda: None,
        "stream": lambda stream: nullcontext(),
        "CUDAGraph": Graph,
        "graph": capture,
    }
    cuda = mock.NonCallableMock(spec=torch.cuda, **fakes)
    monkeypatch.setattr("yolov14_core.runtime.backends.torch.torch", SimpleNamespace(**vars(torch) | {"cuda": cuda}))
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda self: self)
    monkeypatch.setattr(TorchCuda, "place", "cpu")
    monkeypatch.setattr(Graph, "replays", 0)


@pytest.mark.parametrize(("precision", "captures"), [("fp16", True), ("fp32", False)])
def test_replayed_frames_equal_the_network(trained_model, monkeypatch, caplog, precision, captures):
    monkeypatch.setattr(Graph, "broken", not captures)
    (runner,) = TorchCuda(trained_model, precision).load(Variant(96, 128, "panoramic", True), b"", 1)
    for photo in photos(128, 96)[:2]:
        boxes, logits = eager(trained_model.checkpoint, photo, "panoramic", True)
        output, best = runner(photo), logits.max(1).argmax()
        expected = [*boxes[best], logits[best].max(), logits[best].argmax()]
        np.testing.assert_allclose(output.all_cells()[best], expected, atol=0.01 if precision == "fp32" else 0.3)
        np.testing.assert_array_equal(output.strongest[:, 4], np.sort(output.all_cells()[:, 4])[::-1])
    assert Graph.replays == 2 * captures
    assert ("without a CUDA graph" in caplog.text) != captures
