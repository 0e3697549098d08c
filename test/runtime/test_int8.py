"""`yolov14 export --precision int8`, and running what it writes."""

import cv2
import numpy as np
import pytest
from networks import photos

from yolov14_core import Detector
from yolov14_core.cli.main import main
from yolov14_core.errors import Yolov14Error
from yolov14_core.evaluate import int8
from yolov14_core.overlap import iou_matrix
from yolov14_core.runtime.backends.onnxruntime import dense_runner
from yolov14_core.runtime.backends.openvino import OpenVino
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant


@pytest.fixture(scope="module")
def pictures(data, tmp_path_factory):
    """Frames of one size, as from one camera."""
    folder = tmp_path_factory.mktemp("frames")
    for path in sorted((data / "coco_train" / "images").iterdir())[:48]:
        cv2.imwrite(str(folder / path.name), cv2.resize(cv2.imread(str(path)), (640, 360)))
    return folder


def export(weights, output, *more):
    return main(["export", "--weights", str(weights), "--precision", "int8", "--output", str(output), *map(str, more)])


@pytest.fixture(scope="module")
def calibrated(trained_onnx, pictures, tmp_path_factory):
    path = tmp_path_factory.mktemp("int8") / "model.onnx"
    assert export(trained_onnx, path, "--calibrate", pictures) == 0
    return path


def test_int8_finds_what_fp32_does(calibrated):
    quantised, exact = Detector(calibrated, precision="int8", confidence=0.1), Detector(calibrated, precision="fp32")
    compared = 0
    for frame in photos(640, 360):
        ours, wanted = quantised(frame), exact(frame)
        sure = wanted.select(wanted.scores > 0.4)
        same = (iou_matrix(sure.boxes, ours.boxes) > 0.8) & (sure.class_ids[:, None] == ours.class_ids)
        assert same.any(1).all()
        compared += len(sure)
    assert compared


@pytest.mark.parametrize("variant", [Variant(320, 480), Variant(320, 480, "panoramic", wraps=True)], ids=str)
def test_the_ranges_serve_other_shapes_and_views(calibrated, variant):
    model = StoredModel(str(calibrated))
    backend = OpenVino(model, "int8")
    (quantised,) = backend.load(variant, backend.compile(variant), 1)
    exact = dense_runner(model.specialised(variant).SerializeToString(), 2)
    errors = []
    for canvas in photos(variant.width, variant.height):
        wanted = exact(canvas).logits
        errors += list(np.abs(quantised(canvas).logits - wanted)[wanted > -3])
    assert len(errors) > 30
    assert 0 < np.median(errors) < 0.25


def test_a_model_that_disagrees_is_not_written(trained_onnx, pictures, tmp_path, monkeypatch, capsys):
    measure = int8.measure_ranges

    def too_narrow(*arguments):
        return {name: (np.array(rows) * 0.3).tolist() for name, rows in measure(*arguments).items()}

    monkeypatch.setattr(int8, "measure_ranges", too_narrow)
    assert export(trained_onnx, tmp_path / "model.onnx", "--calibrate", pictures) == 1
    assert "self-check" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_agreement_that_is_needed_is_enforced(trained_onnx, pictures, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(int8, "_SAME_PLACE", 0.9999)
    assert export(trained_onnx, tmp_path / "model.onnx", "--calibrate", pictures) == 1
    assert "95% is needed" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_int8_without_enough_to_go_by_is_refused(trained_onnx, pictures, tmp_path, capsys):
    output = tmp_path / "model.onnx"
    assert export(trained_onnx, output) == 1
    assert "--calibrate" in capsys.readouterr().err
    assert export(trained_onnx, output, "--calibrate", next(pictures.iterdir())) == 1
    assert "at least 20" in capsys.readouterr().err
    assert not output.exists()
    with pytest.raises(Yolov14Error, match="--calibrate"):
        Detector(trained_onnx, precision="int8")


def test_stepping_back_to_fp16_leaves_int8(calibrated, tmp_path):
    output = tmp_path / "model.onnx"
    assert main(["export", "--weights", str(calibrated), "--precision", "fp16", "--output", str(output)]) == 0
    with pytest.raises(Yolov14Error, match="needs a calibrated model"):
        Detector(output, precision="int8")
