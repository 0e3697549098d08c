"""ONNX files that Ultralytics exported, against its own `predict`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from deploy.on_cpu import graph_detector
from networks import photos

from yolov14_core import Camera, Detector
from yolov14_core.cli.main import main
from yolov14_core.demo.scenes import scenes
from yolov14_core.errors import ModelError
from yolov14_core.runtime.cache import Cache
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt.builder import build_engine
from yolov14_core.runtime.tensorrt.graph import engine_graph
from yolov14_core.runtime.variant import Variant

HERE = Path(__file__).parent


def written(folder, *weights):
    environment = {**os.environ, "PYTHONPATH": str(HERE.parent)}
    subprocess.run([sys.executable, HERE / "write_exports.py", folder, *weights], check=True, env=environment)
    return folder


@pytest.fixture(scope="module")
def real(weights, tmp_path_factory):
    return written(tmp_path_factory.mktemp("real"), weights)


@pytest.fixture(scope="module")
def random(tmp_path_factory):
    return written(tmp_path_factory.mktemp("random"))


def assert_agrees(detector, answer, pixels=0.05, score=1e-3):
    """Either side's ten strongest boxes are among the other's."""
    answer = np.load(answer)
    found, theirs = detector(answer["picture"]), answer["rows"]
    assert detector.names == tuple(answer["names"])
    ours = np.column_stack([found.boxes, found.scores, found.class_ids])
    theirs = theirs[(theirs[:, 2:4] > theirs[:, :2]).all(axis=1)]  # we drop what lies wholly in the padding
    for one, other in ((ours, theirs), (theirs, ours)):
        strongest = one[one[:, 4] > 0.1][:10]
        assert len(strongest)
        assert (np.abs(strongest[:, None] - other) <= [*[pixels] * 4, score, 0]).all(axis=2).any(axis=1).all()


@pytest.mark.parametrize("name", ["square", "dynamic", "nms", "half"])
def test_trained_exports_find_what_ultralytics_does(real, name):
    detector = Detector(real / f"{name}.onnx", backend="onnxruntime", confidence=0.05)
    assert_agrees(detector, real / f"{name}.npz", pixels=1, score=0.01)


@pytest.mark.parametrize("name", ["v8", "11", "26", "p6", "grey"])
def test_every_version_finds_what_ultralytics_does(random, name):
    iou = 1 if name == "26" else 0.7  # Ultralytics suppresses nothing behind an NMS-free head
    detector = Detector(random / f"{name}.onnx", backend="onnxruntime", confidence=0.05, iou=iou)
    assert_agrees(detector, random / f"{name}.npz", **({"pixels": 0.5, "score": 0.01} if name == "grey" else {}))


def test_a_fourth_scale_takes_every_multiple_of_32(random):
    graph = StoredModel(str(random / "p6.onnx")).specialised(Variant(96, 160))
    cells = onnx.shape_inference.infer_shapes(graph).graph.output[0].type.tensor_type.shape.dim[1].dim_value
    assert cells == sum(128 * 192 // stride**2 for stride in (8, 16, 32, 64))


@pytest.mark.parametrize("name", ["square", "nms"])
def test_the_graph_for_tensorrt_finds_the_same_in_fp16(real, name):
    detector = graph_detector(real / f"{name}.onnx", "fp16")
    detector.update(confidence=0.05)
    assert_agrees(detector, real / f"{name}.npz", pixels=2, score=0.03)


@pytest.mark.filterwarnings("ignore:.*Timing cache operations are no-ops")
@pytest.mark.parametrize("name", ["square", "nms"])
def test_tensorrt_rtx_builds_it(real, tmp_path, name):
    from deploy.test_rtx import LIBRARY

    model = StoredModel(str(real / f"{name}.onnx"))
    graph = engine_graph(model, model.card.course, "fp16")
    assert len(build_engine(LIBRARY, graph, 1 << 30, Cache(tmp_path))) > len(graph.content) / 4


def test_a_threshold_that_the_export_baked_in_does_not_hold(real):
    found = Detector(real / "nms.onnx", backend="onnxruntime", confidence=0.001)(photos(400, 400)[0])
    assert found.scores.min() < 0.01


def test_a_fixed_size_serves_every_view_and_the_seam(real):
    detector = Detector(real / "square.onnx")
    for scene in scenes():
        found = detector(scene.image, scene.camera, scene.gravity)
        assert found.names.count("person") >= 2 and "cup" in found.names, scene.name
        if scene.name == "panorama":
            on_seam = found.select(np.array(found.names) == "person").boxes
            assert ((on_seam[:, 0] < 0) | (on_seam[:, 2] > 1920)).sum() == 1


def test_effort_finds_what_one_window_is_too_coarse_for(real, data):
    frame, detector = cv2.imread(str(min((data / "drone" / "images").iterdir()))), Detector(real / "square.onnx")
    assert len(detector(frame, Camera(effort=4))) > 3 * len(detector(frame))


def test_tracking_bench_and_doctor_take_it(real, tmp_path, capsys):
    options = ["--weights", str(real / "square.onnx")]
    for index in range(4):
        cv2.imwrite(str(tmp_path / f"{index}.png"), np.roll(photos(320, 320)[0], 3 * index, axis=1))
    assert main(["detect", str(tmp_path), "--track", "--classes", "person", "--json", "-", *options]) == 0
    assert [json.loads(line)["detections"][0]["id"] for line in capsys.readouterr().out.splitlines()][-2:] == [1, 1]
    assert main(["bench", "--runs", "1", "--warm-up", "0", "--backend", "onnxruntime", *options]) == 0
    assert "YOLO12n on" in capsys.readouterr().out
    main(["doctor", *options])
    assert "ms for 320×320" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("name", ["segment", "pose", "obb", "classify", "batch"])
def test_other_tasks_and_batches_are_refused(random, name):
    with pytest.raises(ModelError, match="batch=1" if name == "batch" else f"the task '{name}'"):
        Detector(random / f"{name}.onnx")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"names": None}, "not written by"),
        ({"names": "{0: 'a', 2: 'b'}"}, "damaged"),
        ({"names": "open('x')"}, "damaged"),
        ({"stride": "wide"}, "damaged"),
        ({"names": "['only one']"}, "the 1 classes"),
    ],
)
def test_damaged_metadata_is_named(random, tmp_path, changes, cause):
    model = onnx.load(random / "v8.onnx")
    metadata = {entry.key: entry.value for entry in model.metadata_props} | changes
    onnx.helper.set_model_props(model, {key: value for key, value in metadata.items() if value})
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(ModelError, match=cause):
        Detector(tmp_path / "model.onnx", backend="onnxruntime")


def test_another_head_and_weights_in_another_file_are_refused(random, tmp_path):
    model = onnx.load(random / "classify.onnx")
    onnx.helper.set_model_props(model, {"names": "['a']", "stride": "32"})
    onnx.save(model, tmp_path / "head.onnx")
    onnx.save(onnx.load(random / "v8.onnx"), tmp_path / "split.onnx", save_as_external_data=True)
    for name, cause in (("head", "detection head"), ("split", "single file")):
        with pytest.raises(ModelError, match=cause):
            Detector(tmp_path / f"{name}.onnx")


def test_it_is_neither_exported_nor_trained(random, tmp_path, capsys):
    assert main(["export", "--weights", str(random / "v8.onnx"), "--output", str(tmp_path / "out.onnx")]) == 1
    assert "cannot be exported or trained" in capsys.readouterr().err
    with pytest.raises(ModelError, match="cannot be exported or trained"):
        StoredModel(str(random / "v8.onnx")).checkpoint  # noqa: B018
