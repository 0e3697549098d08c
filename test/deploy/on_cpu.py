"""A detector that computes TensorRT's graphs with ONNX Runtime, to score them without a GPU."""

from functools import lru_cache
from unittest import mock

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from yolov14_core import Detector
from yolov14_core.runtime.engine import essential
from yolov14_core.runtime.shortlist import Shortlist
from yolov14_core.runtime.tensorrt.graph import engine_graph


def with_every_rounding(content):
    """On a CPU, ONNX Runtime computes runs of FP16 nodes in FP32 and rounds only at their ends, which flatters FP16.

    This graph computes in FP32 too, but rounds the result of every FP16 node.
    """
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(content), strict_mode=True)
    graph, nodes = model.graph, []
    halves = {info.name for info in graph.value_info if info.type.tensor_type.elem_type == TensorProto.FLOAT16}
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for node in graph.node:
        nodes.append(node)
        for index, name in enumerate(node.output):
            if name in halves:
                node.output[index] = f"{name}/exact"
                nodes.append(helper.make_node("Cast", [f"{name}/exact"], [f"{name}/half"], to=TensorProto.FLOAT16))
                nodes.append(helper.make_node("Cast", [f"{name}/half"], [name], to=TensorProto.FLOAT))
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    return model.SerializeToString()


def runner(content, threads=1):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # the graph as it stands
    session = onnxruntime.InferenceSession(with_every_rounding(content), options, ["CPUExecutionProvider"])

    def run(canvas):
        strongest, cells = session.run(["strongest", "cells"], {"image": canvas[None]})
        return Shortlist(strongest[0], lambda: cells[0])

    return run


class GraphEngine:
    def __init__(self, model, precision, threads):
        self.target = f"the {precision} graph"
        self.prepare = lru_cache(24)(
            lambda variant: runner(engine_graph(model, essential(variant, model.card), precision).content, threads)
        )

    def is_ready(self, variant):
        return False

    def run(self, variant, canvas, confidence, wanted):
        return self.prepare(variant)(canvas).pick(confidence, wanted)


def graph_detector(weights, precision, threads=1):
    with mock.patch("yolov14_core.runtime.network.Engine", lambda model, *_: GraphEngine(model, precision, threads)):
        return Detector(weights)
