"""Lowers a specialised graph to FP16, except where FP16 is too coarse or too short. It goes by structure, not names."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_FLOAT, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16
_STATISTICS = ("ReduceMean", "GlobalAveragePool", "InstanceNormalization", "Pow")
_QUANTISING = ("QuantizeLinear", "DequantizeLinear")
_ONLY_FIRST_INPUT_IS_DATA = ("Resize", "Cast")


def delicate_tensors(model: onnx.ModelProto) -> set[str]:
    """The computed tensors that need FP32, in a graph whose types are inferred.

    Above 512, FP16 has steps of half a pixel, and its integers end at 2048: so boxes and sampling positions, back to
    the convolutions that they come from. A square overflows from 256: so the statistics of a map too.
    """
    graph, computed = model.graph, _computed_floats(model.graph)
    coordinates = {graph.output[0].name}
    for node in reversed(graph.node):
        if node.op_type == "Conv":
            coordinates.difference_update(node.output)
        elif coordinates.intersection(node.output) or (node.op_type == "Cast" and node.output[0] not in computed):
            coordinates.update(computed.intersection(node.input))
    delicate = coordinates
    for node in graph.node:
        sources = computed.intersection(node.input)
        squares = node.op_type == "Mul" and node.input[0] == node.input[1]
        follows = sources and sources <= delicate and node.op_type not in ("Conv", "Gemm", "MatMul")
        if node.op_type in _STATISTICS or squares or follows:
            delicate.update(computed.intersection(node.output))
    return delicate


def to_half(model: onnx.ModelProto, delicate: set[str]) -> None:
    """Change a graph whose types are inferred, in place. Its input and outputs keep their types."""
    graph, computed = model.graph, _computed_floats(model.graph)
    keep = delicate | {output.name for output in graph.output} | _quantised_tensors(graph, computed)
    constants = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type == _FLOAT}
    types: dict[str, int] = dict.fromkeys([*computed, *constants], _FLOAT)
    nodes: list[onnx.NodeProto] = []

    def typed(name: str, wanted: int) -> str:
        if types.get(name, wanted) == wanted:
            return name
        twin = f"{name}/{'fp16' if wanted == _HALF else 'fp32'}"
        if twin not in types:
            types[twin] = wanted
            if name in constants:
                graph.initializer.append(numpy_helper.from_array(_values(constants[name]).astype(np.float16), twin))
            else:
                nodes.append(helper.make_node("Cast", [name], [twin], twin, to=wanted))
        return twin

    for node in graph.node:
        results = computed.intersection(node.output)
        data = node.input[:1] if node.op_type in _ONLY_FIRST_INPUT_IS_DATA else node.input[:]
        lowered = results and not results & keep and _fit(constants[name] for name in data if name in constants)
        wanted = _HALF if lowered else _FLOAT
        node.input[: len(data)] = [typed(name, wanted) for name in data]
        if node.op_type == "Cast" and lowered:
            next(attribute for attribute in node.attribute if attribute.name == "to").i = _HALF
        types.update(dict.fromkeys(results, wanted))
        nodes.append(node)

    used = {name for node in nodes for name in node.input}
    initializers = [tensor for tensor in graph.initializer if tensor.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, initializers))


def _quantised_tensors(graph: onnx.GraphProto, computed: set[str]) -> set[str]:
    """Opset 17 quantises only FP32, and TensorRT makes one INT8 layer of a chain only if no cast interrupts it.

    So all stays FP32 that leads from one quantised tensor to the next, short of a matrix product or a convolution
    that is not quantised itself.
    """
    chained: set[str] = set()
    dequantised = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    for node in graph.node:
        sources = computed.intersection(node.input)
        if node.op_type in ("Conv", "MatMul", "Gemm"):
            belongs = node.input[1] in dequantised
        else:
            belongs = node.op_type in _QUANTISING or bool(sources and sources <= chained)
        if belongs:
            chained.update(node.output)
    return chained


def _computed_floats(graph: onnx.GraphProto) -> set[str]:
    floats = {info.name for info in (*graph.value_info, *graph.output) if info.type.tensor_type.elem_type == _FLOAT}
    return floats.intersection(name for node in graph.node for name in node.output)


def _values(tensor: onnx.TensorProto) -> np.ndarray:
    return numpy_helper.to_array(tensor)


def _fit(constants: Iterable[onnx.TensorProto]) -> bool:
    return all(np.abs(_values(tensor)).max(initial=0) <= np.finfo(np.float16).max for tensor in constants)
