"""INT8, as QuantizeLinear and DequantizeLinear nodes.

The usual way puts a quantiser before each convolution, with one scale for the tensor. Here that is slow and coarse:
nodes between two quantisers (joins, residual sums) run unfused in floats, and channels differ tenfold in range.

So each tensor is quantised once, right after the node that makes it, where runtimes fuse the work. Each of its channels
is first brought to the full integer range, and the convolutions that read it undo that in their weights. All integer
tensors then have a scale of one, so that joins and upsampling only copy bytes.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto

from yolov14_core.runtime.graph import Graph, attributes

Ranges = Mapping[str, Sequence[Sequence[float]]]
Statistics = Mapping[str, NDArray[np.float32]]
"""For a tensor's name, each channel's least, greatest and mean value, as three rows."""

# Attention's products are too small to gain, and what enters them is sensitive. Warps and boxes are geometry.
_LEFT_IN_FLOATS = (".stage4.", ".stage5.", ".warp.", ".view.", ".head.")
_ONE = np.array(1, np.float32)


class Scheme(NamedTuple):
    """The integers that a runtime multiplies fastest."""

    dtype: Any
    zero: int


CPU = Scheme(np.uint8, 16)  # SiLU goes only a little below zero
SYMMETRIC = Scheme(np.int8, 0)  # the only kind that TensorRT takes


def quantisable(graph: Graph) -> list[NodeProto]:
    """The convolutions that gain from INT8."""
    convolutions = (node for node in graph.nodes() if node.op_type == "Conv")
    return [node for node in convolutions if not any(part in node.input[1] for part in _LEFT_IN_FLOATS)]


def by_tensor(graph: Graph, ranges: Ranges) -> Statistics:
    """Trace the ranges back through joins and copies. Do so before any rewrite, while the convolutions' names hold."""
    found: dict[str, NDArray[np.float32]] = {}

    def note(name: str, rows: NDArray[np.float32]) -> None:
        found.setdefault(name, rows)
        node = graph.producers[name]
        if node.op_type == "Concat" and attributes(node)["axis"] == 1:
            cuts = np.cumsum([graph.shapes[source][1] for source in node.input])[:-1]
            for source, part in zip(node.input, np.split(rows, cuts, axis=1), strict=True):
                note(source, part)
        elif node.op_type in ("Concat", "Resize", "Slice"):
            for source in node.input if node.op_type == "Concat" else node.input[:1]:
                note(source, rows)

    for conv in quantisable(graph):
        note(conv.input[0], np.array(ranges[conv.name], np.float32))
    return found


def insert_quantisers(graph: Graph, convolutions: list[NodeProto], statistics: Statistics, scheme: Scheme) -> None:
    activations = _Activations(graph, statistics, scheme)
    for conv in convolutions:
        _, _, mean = statistics[conv.input[0]]
        conv.input[0], steps = activations.integers(conv.input[0])
        _quantise_weights(graph, conv, steps, mean)
    for name, restored in activations.restored.items():
        graph.replace(name, restored)


def _quantise_weights(graph: Graph, conv: NodeProto, steps: NDArray[Any], mean: NDArray[Any]) -> None:
    weight = graph.constants[conv.input[1]] * steps[:, None, None]
    scales = (np.abs(weight).max((1, 2, 3)) / 127).clip(min=1e-12)
    # Each tap takes on the rounding error of the one before, so that errors cancel wherever the input is smooth.
    sums = np.cumsum((weight / scales[:, None, None, None]).reshape(*weight.shape[:2], -1), axis=2)
    integers = np.diff(np.round(sums), prepend=0).reshape(weight.shape).clip(-127, 127)
    conv.input[1] = graph.add(
        "DequantizeLinear", integers.astype(np.int8), scales, np.zeros(len(scales), np.int8), axis=0
    )
    if len(conv.input) > 2:  # rounding the weights shifts each output's mean, which the bias can take back
        shift = (weight - integers * scales[:, None, None, None]).sum((2, 3)) @ (mean / steps)
        conv.input[2] = graph.constant((graph.constants[conv.input[2]] + shift).astype(np.float32))


class _Activations:
    """Gives each tensor its integer form, once."""

    def __init__(self, graph: Graph, statistics: Statistics, scheme: Scheme) -> None:
        self._graph, self._statistics, self._zero = graph, statistics, np.array(scheme.zero, scheme.dtype)
        limits = np.iinfo(scheme.dtype)
        self._below, self._above = scheme.zero - limits.min, limits.max - scheme.zero
        self._made: dict[str, tuple[str, NDArray[np.float32]]] = {}
        self.restored: dict[str, str] = {}
        """For the readers that stay in floats: a tensor's name, and that of its value as the integers give it."""

    def integers(self, name: str) -> tuple[str, NDArray[np.float32]]:
        """Return the tensor in whole steps, and each channel's step."""
        if name not in self._made:
            self._made[name] = self._convert(name)
        return self._made[name]

    def _convert(self, name: str) -> tuple[str, NDArray[np.float32]]:
        graph, node = self._graph, self._graph.producers[name]
        if node.op_type == "Concat":  # a join of channels, or circular padding
            names, steps = zip(*map(self.integers, node.input), strict=True)
            return graph.add_like(node, *names), np.concatenate(steps) if attributes(node)["axis"] == 1 else steps[0]
        if node.op_type in ("Resize", "Slice"):
            source, step = self.integers(node.input[0])
            return graph.add_like(node, source, *node.input[1:]), step
        if self._zero.dtype == np.uint8 and graph.producers.get(node.input[0], node).input[0] == "image":
            pixels = graph.add("DequantizeLinear", "image", _ONE, np.array(0, np.uint8))
            return graph.add_like(node, pixels), np.ones(3, np.float32)

        low, high, _ = self._statistics[name]
        step = np.maximum(-low / self._below, high / self._above)
        step = step.clip(min=max(1e-6, 0.25 * float(np.median(step)))).astype(np.float32)  # room for quiet channels
        scaled = graph.add("Mul", graph.add_like(node, *node.input), 1 / step[None, :, None, None])
        whole = graph.add("DequantizeLinear", graph.add("QuantizeLinear", scaled, _ONE, self._zero), _ONE, self._zero)
        self.restored[name] = graph.add("Mul", whole, step[None, :, None, None])
        return whole, step
