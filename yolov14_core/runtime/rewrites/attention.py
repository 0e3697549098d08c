"""Rewrites that take passes over memory out of attention."""

import numpy as np
from onnx import NodeProto

from yolov14_core.runtime.graph import Graph


def fold_attention_scales(graph: Graph) -> None:
    """Scale the weights that make the queries and the keys, in place of every query and key."""
    scaled = set()
    for product in _score_products(graph):
        for side, name in enumerate(product.input):
            scaling = projection = graph.producers[name]
            while projection.op_type != "Conv":
                projection = graph.producers[projection.input[0]]
            if projection.name not in scaled:  # a panorama's bands share their projections
                scaled.add(projection.name)
                factor = graph.constants[scaling.input[1]]
                graph.constants.update({weight: graph.constants[weight] * factor for weight in projection.input[1:]})
            product.input[side] = scaling.input[0]


def transpose_keys_as_maps(graph: Graph) -> None:
    """Write the keys' transposition as that from NHWC to NCHW, for which OpenVINO has vector code."""
    for product in _score_products(graph):
        keys = graph.producers[product.input[1]].input[0]
        areas, cells, heads, width = graph.shapes[keys]
        as_map = graph.add("Reshape", keys, np.array([areas, cells, 1, heads * width]))
        turned = graph.add("Transpose", as_map, perm=[0, 3, 1, 2])
        product.input[1] = graph.add("Reshape", turned, np.array([areas, heads, width, cells]))


def _score_products(graph: Graph) -> list[NodeProto]:
    """The products of queries and keys."""
    sources = (graph.producers[node.input[0]] for node in graph.nodes() if node.op_type == "Softmax")
    return [node for node in sources if node.op_type == "MatMul"]
