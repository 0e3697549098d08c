"""The graph's rewrites for speed must not change what it computes."""

import numpy as np
import pytest
from networks import photos

from yolov14_core import Detector
from yolov14_core.runtime.backends.onnxruntime import OnnxRuntime, dense_runner
from yolov14_core.runtime.backends.openvino import OpenVino
from yolov14_core.runtime.graph import Graph
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant


@pytest.mark.parametrize(
    "variant", [Variant(96, 160), Variant(96, 160, "panoramic", wraps=True), Variant(32, 32)], ids=str
)
@pytest.mark.parametrize("library", [OnnxRuntime, OpenVino])
def test_boxes_at_any_cells_are_the_dense_boxes(trained_onnx, variant, library):
    model, canvas = StoredModel(str(trained_onnx)), photos(variant.width, variant.height)[0]
    backend = library(model, "fp32")
    ours = backend.load(variant, backend.compile(variant), 1)[0](canvas)
    dense = dense_runner(model.specialised(variant).SerializeToString(), 1)(canvas)
    np.testing.assert_allclose(ours.logits, dense.logits, atol=2e-3)
    np.testing.assert_array_equal(ours.best, ours.logits.max(1))

    count, random = len(dense.logits), np.random.default_rng(0)
    drawn = [np.flatnonzero(random.random(count) < share) for share in (0, 0.01, 0.1, 0.5, 1)]
    for cells in (*drawn, np.array([0]), np.array([count - 1])):
        np.testing.assert_allclose(ours.boxes_at(cells), dense.boxes_at(cells), atol=0.02)


def test_warps_survive_the_precision_that_the_plain_model_gets(trained_onnx, detector):
    """Cell numbers computed in floats would be rounded by bf16, and the self-check would refuse the graph."""
    backend, precision = detector.backend.split()[0], detector.backend.split()[-1]
    assert "person" in Detector(trained_onnx, backend=backend, precision=precision)(photos(640, 360)[0]).names


def test_export_format_1_decodes_boxes_as_the_second_stage_expects(plain_onnx):
    """Users keep exported files. If this changes, raise the format's version, and keep reading the old layout."""
    graph = Graph(StoredModel(str(plain_onnx)).specialised(Variant(32, 64)))
    steps, name = [], graph.outputs[0]
    while (node := graph.producers[name]).op_type != "Concat":
        steps.append(node.op_type)
        name = next(source for source in node.input if source in graph.producers)
    assert steps == ["Add", "Mul", "ReduceSum", "Mul", "Softmax", "Reshape"]
