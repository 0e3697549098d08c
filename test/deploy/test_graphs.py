"""The numerics of the graphs that TensorRT gets, computed by ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest
from deploy.on_cpu import graph_detector, runner
from networks import photos

from yolov14_core.evaluate import evaluate, read_labelled
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt.graph import engine_graph
from yolov14_core.runtime.variant import Variant


def test_fp16_keeps_boxes_and_sampling_exact_beyond_2048(trained_model):
    variant, canvas = Variant(256, 2304, "panoramic", True), np.tile(photos(256, 256)[0], (1, 9, 1))
    graphs = [engine_graph(trained_model, variant, precision).content for precision in ("fp32", "fp16")]
    exact, half = (runner(graph)(canvas).all_cells() for graph in graphs)
    sure = exact[:, 4] > 0
    assert (exact[sure, 0] > 2048).any()
    assert 0 < np.abs(half - exact)[sure, 4].max() < 0.1
    assert np.abs(half - exact)[sure, :4].mean() < 0.08  # FP16's own steps are 1 and 2 pixels here
    model = onnx.load_from_string(graphs[1])
    onnx.checker.check_model(model, full_check=True)
    assert [opset.version for opset in model.opset_import] == [17]
    types = {tensor.name: tensor.data_type for tensor in model.graph.initializer}
    assert {types[node.input[1]] for node in model.graph.node if node.op_type == "Conv"} == {onnx.TensorProto.FLOAT16}


def test_int8_convolutions_sit_right_behind_symmetric_quantisers(int8_file):
    graph = onnx.load_from_string(engine_graph(StoredModel(str(int8_file)), Variant(64, 128), "int8").content).graph
    makers = {name: node.op_type for node in graph.node for name in node.output}
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    quantised = [node for node in convolutions if makers.get(node.input[1]) == "DequantizeLinear"]
    assert len(quantised) > 50
    assert {makers[node.input[0]] for node in quantised} == {"DequantizeLinear"}
    assert {constants[node.input[1]].dtype for node in convolutions if node.input[1] in constants} == {np.dtype("f2")}
    zeros = [constants[node.input[2]] for node in graph.node if node.op_type.endswith("uantizeLinear")]
    assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros)


def test_accuracy_on_a_few_pictures(int8_file, data, tmp_path):
    """So few leave room for chance. benchmarks/engine_graphs.py scores them all."""
    everything = json.loads((data / "coco_val" / "annotations.json").read_bytes())
    images = [one for one in everything["images"] if (one["width"], one["height"]) == (640, 427)][:16]  # one shape
    labels = [one for one in everything["annotations"] if one["image_id"] in {image["id"] for image in images}]
    (tmp_path / "few.json").write_text(json.dumps({**everything, "images": images, "annotations": labels}))
    labelled = read_labelled(tmp_path / "few.json", None, data / "coco_val" / "images")
    exact, half, integer = (
        evaluate(graph_detector(int8_file, precision), labelled).map for precision in ("fp32", "fp16", "int8")
    )
    assert exact > 30
    assert half == pytest.approx(exact, abs=0.3)
    assert integer == pytest.approx(exact, abs=3)
