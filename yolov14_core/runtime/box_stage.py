"""Computing boxes only at the cells that may hold an object.

The box branch is a sixth of the network's work, and nearly all of its output is thrown away. So the graph is cut in
two. The first stage gives the class logits, each cell's best one, and the feature pyramid. The second is the box branch
with its convolutions rewritten as matrix products over gathered neighbourhoods. It gives the same boxes for any cells.
"""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper

from yolov14_core.runtime.graph import Graph
from yolov14_core.strides import STRIDES


def split_off_boxes(graph: Graph) -> onnx.ModelProto:
    """Turn `graph` into the first stage, and return the second."""
    by_weight = {node.input[1]: node for node in graph.nodes() if node.op_type == "Conv"}
    branches = [
        [by_weight[f"network.head.boxes.{level}.{layer}.weight"] for layer in ("0.conv", "1.conv", "2")]
        for level in range(len(STRIDES))
    ]
    levels = [_unwrapped(graph, branch[0].input[0]) for branch in branches]
    inputs = [
        helper.make_tensor_value_info(
            f"patches{index}", TensorProto.FLOAT, [f"near{index}", 9 * graph.shapes[level][1]]
        )
        for index, level in enumerate(levels)
    ]
    near = [_silu(graph, _product(graph, branch[0], rows.name)) for branch, rows in zip(branches, inputs, strict=True)]
    width = graph.shapes[branches[0][0].output[0]][1]
    table = graph.add("Concat", np.zeros((1, width), np.float32), *near, axis=0)  # row 0 is the zero padding
    sides = []
    for index, (_, middle, last) in enumerate(branches):
        inputs.append(helper.make_tensor_value_info(f"rows{index}", TensorProto.INT32, [f"cells{index}", 9]))
        patches = graph.add("Flatten", graph.add("Gather", table, inputs[-1].name))
        sides.append(_product(graph, last, _silu(graph, _product(graph, middle, patches))))
    inputs.append(helper.make_tensor_value_info("cells", TensorProto.INT32, ["cells"]))

    boxes, logits = graph.outputs
    best = graph.add("ReduceMax", logits, axes=[2], keepdims=0)
    graph.outputs = [logits, best, *(graph.add("Transpose", level, perm=[0, 2, 3, 1]) for level in levels)]
    return graph.model([_decoding(graph, boxes, graph.add("Concat", *sides, axis=0), graph.shapes[boxes][1])], inputs)


def _unwrapped(graph: Graph, name: str) -> str:
    """A convolution's input as it was before any circular padding."""
    node = graph.producers[name]
    return str(node.input[1]) if node.op_type == "Concat" else name


def _product(graph: Graph, conv: NodeProto, patches: str) -> str:
    weight, bias = (graph.constants[name] for name in conv.input[1:])
    return graph.add("Gemm", patches, weight.transpose(0, 2, 3, 1).reshape(len(weight), -1), bias, transB=1)


def _silu(graph: Graph, name: str) -> str:
    return graph.add("Mul", name, graph.add("Sigmoid", name))


def _decoding(graph: Graph, name: str, sides: str, cell_count: int) -> str:
    """Copy the nodes from the side distributions to `name`, with each constant that varies by cell gathered."""
    if name in graph.constants:
        return graph.add("Gather", name, "cells", axis=1) if graph.constants[name].shape == (1, cell_count, 4) else name
    node = graph.producers[name]
    if node.op_type == "Reshape":
        return graph.add("Reshape", sides, np.array([1, -1, *graph.shapes[name][2:]]))
    return graph.add_like(node, *(_decoding(graph, source, sides, cell_count) for source in node.input))
