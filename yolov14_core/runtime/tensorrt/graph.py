"""The graph that TensorRT gets: the specialised one at some precision, ending in a shortlist."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from yolov14_core.runtime import shortlist
from yolov14_core.runtime.graph import Graph
from yolov14_core.runtime.quantise import SYMMETRIC, Ranges, by_tensor, insert_quantisers, quantisable
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt.half import delicate_tensors, to_half
from yolov14_core.runtime.variant import Variant


class EngineGraph(NamedTuple):
    content: bytes
    precision: str
    pinned: dict[str, bool] | None
    """For each computed tensor, whether a builder that chooses types must leave it FP32. None if the types hold."""


def engine_graph(model: StoredModel, variant: Variant, precision: str, strongly_typed: bool = True) -> EngineGraph:
    """Its input is `image`. Its outputs are `strongest` and `cells`, both with the columns of a shortlist."""
    graph = model.specialised(variant)
    if precision == "int8":
        graph = _quantised(graph, model.card.ranges)
    graph = onnx.shape_inference.infer_shapes(graph, strict_mode=True)
    delicate = delicate_tensors(graph)
    if strongly_typed and precision != "fp32":
        to_half(graph, delicate)
    delicate |= _append_shortlist(graph.graph, graph.opset_import[0].version, model.card.class_sets)
    pinned = {name: name in delicate for node in graph.graph.node for name in node.output}
    return EngineGraph(graph.SerializeToString(), precision, None if strongly_typed else pinned)


def _quantised(model: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """TensorRT is sure to run a convolution in INT8 only if its input comes straight from a DequantizeLinear.

    Behind a join of integer tensors, one more pair changes no value, and TensorRT merges it with those before the join.
    """
    graph = Graph(model)
    convolutions = quantisable(graph)
    insert_quantisers(graph, convolutions, by_tensor(graph, ranges), SYMMETRIC)
    whole = np.array(1, np.float32), np.array(0, np.int8)
    for conv in convolutions:
        if graph.producers[conv.input[0]].op_type != "DequantizeLinear":
            conv.input[0] = graph.add("DequantizeLinear", graph.add("QuantizeLinear", conv.input[0], *whole), *whole)
    return graph.model()


def _append_shortlist(graph: onnx.GraphProto, opset: int, sets: Sequence[slice]) -> set[str]:
    """Return the names of the new tensors. Every shape stays fixed, as a CUDA graph needs."""
    boxes, logits = graph.output
    cells = logits.type.tensor_type.shape.dim[1].dim_value * len(sets)
    length = min(cells, shortlist.LENGTH)
    nodes: list[onnx.NodeProto] = []

    def add(kind: str, *inputs: str, to_name: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [to_name or f"shortlist/{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def constant(value: int, kind: type = np.int64) -> str:
        name = f"shortlist/constant{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(np.array([value], kind), name))
        return name

    def stacked(parts: list[str]) -> str:
        return add("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]

    best, classes = [], []
    for each in sets:
        own = add("Slice", logits.name, *map(constant, (each.start, each.stop, 2))) if len(sets) > 1 else logits.name
        best.append(add("ReduceMax", own, constant(2)) if opset >= 18 else add("ReduceMax", own, axes=[2]))
        number = add("Cast", add("ArgMax", own, axis=2), to=TensorProto.FLOAT)
        classes.append(add("Add", number, constant(each.start, np.float32)) if each.start else number)
    logit, count = stacked(best), constant(length)
    rows = add("Concat", stacked([boxes.name] * len(sets)), logit, stacked(classes), to_name="cells", axis=2)
    add("TopK", add("Flatten", logit), count, axis=1)
    nodes[-1].output.append("shortlist/places")
    add("Gather", rows, add("Reshape", "shortlist/places", count), to_name="strongest", axis=1)
    graph.node.extend(nodes)
    del graph.output[:]
    graph.output.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, rows, 6])
        for name, rows in (("strongest", length), ("cells", cells))
    )
    return {name for added in nodes for name in added.output}
