"""A rewrite for convolutions whose outputs fill only half of a 16-lane vector."""

import numpy as np

from yolov14_core.runtime.graph import Graph, attributes

_NARROW = 8


def pair_narrow_outputs(graph: Graph) -> None:
    """Compute two neighbouring cells as one cell of twice the channels, which in NHWC is the same memory."""
    for silu in graph.nodes():
        conv = graph.producers.get(silu.input[0])
        if silu.op_type != "Mul" or conv is None or conv.op_type != "Conv" or conv.input[1] not in graph.constants:
            continue
        weight, options = graph.constants[conv.input[1]], attributes(conv)
        if len(weight) != _NARROW or options["strides"] != [1, 1] or graph.shapes[conv.output[0]][3] % 2:
            continue
        left_and_right = np.concatenate([np.pad(weight, [(0, 0)] * 3 + [side]) for side in ((0, 1), (1, 0))])
        options.update(kernel_shape=left_and_right.shape[2:], strides=[1, 2])
        pairs = graph.add("Conv", conv.input[0], left_and_right, np.tile(graph.constants[conv.input[2]], 2), **options)
        pairs = graph.add("Transpose", graph.add("Mul", pairs, graph.add("Sigmoid", pairs)), perm=[0, 2, 3, 1])
        cells = graph.add("Reshape", pairs, np.array([1, *graph.shapes[conv.output[0]][2:], _NARROW]))
        graph.replace(silu.output[0], graph.add("Transpose", cells, perm=[0, 3, 1, 2]))
