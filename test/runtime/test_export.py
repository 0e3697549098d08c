"""The exported file: it computes what the network does, in a form that TensorRT takes."""

import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from networks import ALL_PARTS, eager, photos
from onnx import TensorProto

from yolov14_core import Detector
from yolov14_core.errors import ModelError
from yolov14_core.model.yolo12 import import_yolo12
from yolov14_core.runtime.card import ModelCard
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant
from yolov14_core.train.settings import TrainSettings
from yolov14_core.train.start import Start
from yolov14_core.views import VIEWS


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@pytest.fixture(scope="module")
def session(trained_onnx):
    return session_of(trained_onnx)


def assert_same(outputs, expected):
    for ours, theirs in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(ours[0], theirs, atol=0.02)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("view", VIEWS)
def test_export_keeps_the_result_in_every_view(session, trained, view, wrap):
    canvas = photos(160, 96)[0]
    feed = {"image": canvas[None], "view": np.array([VIEWS.index(view)]), "wrap": np.array(wrap)}
    assert_same(session.run(["boxes", "logits"], feed), eager(trained, canvas, view, wrap))


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("size", [(32, 32), (32, 128), (128, 32), (64, 64), (96, 224), (640, 384)], ids=str)
def test_export_keeps_the_result_at_any_shape(session, trained, size, wrap):
    canvas = photos(*size)[0]
    outputs = session.run(["boxes", "logits"], {"image": canvas[None], "wrap": np.array(wrap)})
    assert_same(outputs, eager(trained, canvas, wrap=wrap))


def test_only_the_image_has_to_be_fed(session, trained):
    canvas = photos(160, 96)[0]
    assert_same(session.run(["boxes", "logits"], {"image": canvas[None]}), eager(trained, canvas))


def test_the_file_is_valid_and_carries_its_card(trained_onnx, plain_onnx, trained):
    for path, parts in ((trained_onnx, ALL_PARTS), (plain_onnx, ())):
        onnx.checker.check_model(path)
        card = StoredModel(str(path)).card
        assert (card.scale, card.names, card.licence) == ("n", trained.names, trained.licence)
        assert card.trained_parts == parts
        assert ("still the identity" in card.describe()) == (not parts)


def test_a_card_of_format_1_has_one_set_of_classes():
    text = """{"format_version": 1, "scale": "n", "names": ["a", "b"], "licence": "MIT", "trained_parts": [],
        "precision": "fp32", "ranges": {}}"""
    card = ModelCard.from_json(text, "old.onnx")
    assert card == ModelCard("n", ("a", "b"), "MIT", ())
    assert card.class_sets == (slice(0, 2),)
    assert json.loads(card.to_json()) == json.loads(text)
    assert json.loads(replace(card, added_at=(1,)).to_json())["format_version"] == 2


def test_an_added_class_does_not_hide_the_one_that_it_overlaps(weights, tmp_path):
    start = Start.of(import_yolo12(weights), ["human"], TrainSettings(), 0).checkpoint
    for branch in start.network.head.classes:
        branch[2].weight.data[80], branch[2].bias.data[80] = branch[2].weight[0], branch[2].bias[0] + 1
    start.save(path := tmp_path / "both.safetensors")
    found = Detector(path, backend="onnxruntime", precision="fp32", effort=0.25, confidence=0.6)(photos(256, 256)[0])
    assert sorted(found.class_ids) == [0, 80]
    np.testing.assert_allclose(*found.boxes)


def test_identities_are_left_out(trained_onnx, plain_onnx):
    def weights_in(path):
        return sum(np.prod(tensor.dims) for tensor in onnx.load(path).graph.initializer)

    assert weights_in(plain_onnx) < 2_603_056 < weights_in(trained_onnx)  # the parameters of YOLO12n


@pytest.mark.parametrize("variant", [Variant(96, 160, "panoramic", True), Variant(32, 64, "drone")], ids=str)
def test_a_specialised_graph_keeps_the_result_and_the_rules_of_tensorrt(trained_onnx, trained, variant):
    model, canvas = StoredModel(str(trained_onnx)).specialised(variant), photos(variant.width, variant.height)[0]
    outputs = session_of(model.SerializeToString()).run(None, {"image": canvas[None]})
    assert_same(outputs, eager(trained, canvas, variant.view, variant.wraps))

    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 17)]
    assert {node.domain for node in graph.node} == {""}
    barred = {"GridSample", "ScatterND", "NonMaxSuppression", "NonZero", "TopK", "Pad", "If", "Loop", "Shape"}
    assert not barred & {node.op_type for node in graph.node}
    (image,) = graph.input
    assert image.type.tensor_type.elem_type == TensorProto.UINT8
    assert {node.op_type for node in graph.node if image.name in node.input} == {"Cast"}

    computed = {value.name: value.type.tensor_type for value in (*graph.value_info, *graph.output)}
    assert all(side.HasField("dim_value") for tensor in computed.values() for side in tensor.shape.dim)
    indices = [node.input[1] for node in graph.node if node.op_type == "Gather" and node.input[1] in computed]
    assert {computed[name].elem_type for name in indices} == {TensorProto.INT32}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("newer", "format 99.*Upgrade"), ("foreign", "not written by"), ("card", "damaged"), ("cut", "cut short")],
)
def test_a_wrong_onnx_file_is_refused(plain_onnx, tmp_path, damage, cause):
    model, path = onnx.load(plain_onnx), tmp_path / "wrong.onnx"
    (entry,) = model.metadata_props
    if damage == "newer":
        entry.value = json.dumps({**json.loads(entry.value), "format_version": 99, "novelty": 1})
    elif damage == "foreign":
        entry.key = "names"
    elif damage == "card":
        entry.value = "[]"
    path.write_bytes(model.SerializeToString()[: 10**6 if damage == "cut" else None])
    with pytest.raises(ModelError, match=cause) as refusal:
        Detector(path)
    assert "wrong.onnx" in str(refusal.value)
