"""A rewrite of the scale router's input."""

from yolov14_core.runtime.graph import Graph


def pool_maps_for_the_router(graph: Graph) -> None:
    """Average each level as a map. Averaged as cells, it would be transposed there and back for the box stage."""
    for mean in graph.nodes():
        if mean.op_type == "ReduceMean" and "/router/" in mean.name:
            node = mean
            while node.op_type != "Transpose":
                node = graph.producers[node.input[0]]
            graph.replace(mean.output[0], graph.add("Flatten", graph.add("GlobalAveragePool", node.input[0])))
