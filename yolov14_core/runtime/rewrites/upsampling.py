"""A rewrite that moves work in the neck from the finer map to the coarser one."""

from yolov14_core.runtime.graph import Graph


def convolve_before_upsampling(graph: Graph) -> None:
    """Split each 1×1 convolution of [upsampled, fine] into two, and upsample the result of the first.

    Repeating cells commutes with a 1×1 convolution, so that half costs a quarter, and the join is never made.
    """
    for conv in graph.nodes():
        join = graph.producers.get(conv.input[0])
        if conv.op_type != "Conv" or join is None or join.op_type != "Concat":
            continue
        upsample = graph.producers[join.input[0]]
        if upsample.op_type == "Resize":
            weight, channels = graph.constants[conv.input[1]], graph.shapes[upsample.input[0]][1]
            halves = {f"{conv.input[1]}.coarse": weight[:, :channels], f"{conv.input[1]}.fine": weight[:, channels:]}
            graph.constants.update(halves)
            coarse_weight, fine_weight = halves
            coarse = graph.add_like(conv, upsample.input[0], coarse_weight)
            fine = graph.add_like(conv, join.input[1], fine_weight, conv.input[2])
            graph.replace(conv.output[0], graph.add("Add", fine, graph.add_like(upsample, coarse, *upsample.input[1:])))
