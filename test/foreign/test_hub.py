"""Hub models: DETR as it is published, and a small RT-DETR with random weights in a folder."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
import torch
from networks import enliven, photos
from PIL import Image
from safetensors.torch import load_file, save_file

from yolov14_core import Camera, Detector
from yolov14_core.cli.main import main
from yolov14_core.errors import ModelError, SettingError
from yolov14_core.runtime.foreign.classes import class_names
from yolov14_core.runtime.network import find_model


@pytest.fixture(scope="module")
def detr(hub_weights):
    return Detector(hub_weights, confidence=0.5)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    import transformers

    torch.manual_seed(0)
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 32, 64], depths=[1] * 4, out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[16, 32, 64],
        encoder_hidden_dim=32,
        d_model=32,
        decoder_in_channels=[32] * 3,
        decoder_layers=1,
        num_queries=20,
        id2label={0: "sofa", 1: "N/A", 2: "cone"},
    )
    folder, network = tmp_path_factory.mktemp("small"), transformers.RTDetrForObjectDetection(config)
    enliven(network, lambda: network(torch.rand(2, 3, 128, 192)))
    network.save_pretrained(folder)
    transformers.RTDetrImageProcessor(size={"height": 128, "width": 192}).save_pretrained(folder)
    return folder


def as_transformers_finds(folder, bgr, threshold, **processing):
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor = AutoImageProcessor.from_pretrained(folder, **processing)
    with torch.no_grad():
        network = AutoModelForObjectDetection.from_pretrained(folder)
        outputs = network(**processor(Image.fromarray(bgr[..., ::-1]), return_tensors="pt"))
    (found,) = processor.post_process_object_detection(outputs, threshold, [bgr.shape[:2]])
    names = np.array([network.config.id2label[label] for label in found["labels"].tolist()])
    order = [row for row in found["scores"].argsort(descending=True).tolist() if names[row] != "N/A"]
    return (
        names[order].tolist(),
        found["scores"][order].numpy(),
        found["boxes"][order].numpy().clip(0, bgr.shape[1::-1] * 2),
    )


def assert_same(found, names, scores, boxes):
    assert found.names == names and names
    np.testing.assert_allclose(found.scores, scores, atol=1e-3)
    np.testing.assert_allclose(found.boxes, boxes, atol=0.1)


def test_detr_finds_what_transformers_does(detr, hub_weights):
    picture = photos(640, 416)[1]
    found = detr(picture)
    assert "cup" in found.names
    assert_same(found, *as_transformers_finds(find_model(hub_weights).path, picture, 0.5, do_resize=False))


def test_detr_has_the_classes_of_coco_and_no_others(detr, detector):
    assert detr.names == detector.names
    assert detr.card.licence in ("apache-2.0", "not stated")


def test_a_fixed_size_model_finds_what_transformers_does(small):
    detector, picture = Detector(f"hf:{small}", confidence=0.01, iou=1), photos(192, 128)[0]
    assert detector.names == ("sofa", "cone")
    assert_same(detector(picture), *as_transformers_finds(small, picture, 0.01))
    detector.update(classes="cone")
    assert set(detector(picture).names) == {"cone"}
    canvases = detector.prepare(picture, Camera(view="panoramic", effort=0.3)).rendering.canvases
    assert len(canvases) > 2 and {canvas.shape for canvas in canvases} == {(128, 192, 3)}


def test_older_spellings_are_renewed_in_a_model_of_coco_only():
    older = ["person", "motorbike", "aeroplane", "sofa", "tvmonitor", *map(str, range(74)), "toothbrush"]
    assert list(class_names(dict(enumerate(older))).values())[1:5] == ["motorcycle", "airplane", "couch", "tv"]
    assert class_names({0: "N/A", 1: "sofa", 26: "hat"}) == {1: "sofa", 26: "hat"}


def test_the_command_line_takes_it(small, tmp_path, capsys):
    options = ["--weights", f"hf:{small}"]
    cv2.imwrite(str(tmp_path / "a.png"), photos(192, 128)[0])
    assert main(["detect", str(tmp_path), "--confidence", "0.01", "--json", "-", *options]) == 0
    assert json.loads(capsys.readouterr().out)["detections"]
    assert main(["bench", "--runs", "1", "--warm-up", "0", "--json", "--precision", "bf16", *options]) == 0
    assert json.loads(capsys.readouterr().out)["backend"].endswith("bf16")
    main(["doctor", *options])
    assert "runs the model" in capsys.readouterr().out
    assert main(["export", "--output", str(tmp_path / "out.onnx"), *options]) == 1
    assert "cannot be exported or trained" in capsys.readouterr().err
    with pytest.raises(SettingError, match="torch only"):
        Detector(f"hf:{small}", backend="openvino")


def configured(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_a_folder_runs_no_code_of_its_own(small, tmp_path):
    folder, trace = shutil.copytree(small, tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(trace)!r}, 'w')")
    configured(folder, model_type="own", auto_map={"AutoConfig": "own.A", "AutoModelForObjectDetection": "own.B"})
    with pytest.raises(ModelError, match="custom code"):
        Detector(f"hf:{folder}")
    assert not trace.exists()


def test_what_is_wrong_with_a_folder_is_named(small, tmp_path):
    folder = shutil.copytree(small, tmp_path / "model")
    tensors = load_file(folder / "model.safetensors")
    for harm, cause in [
        (lambda: save_file(dict(list(tensors.items())[::2]), folder / "model.safetensors"), "lacks .* tensors"),
        (lambda: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot load"),
        (lambda: configured(folder, architectures=["ResNetForImageClassification"]), "no object detector"),
        (lambda: (folder / "config.json").write_text("[1"), "damaged"),
        (lambda: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "safetensors only"),
    ]:
        harm()
        with pytest.raises(ModelError, match=cause):
            Detector(f"hf:{folder}")
    for weights, cause in (("hf:detr", "OWNER/NAME"), ("owner/detr-50", "write hf:owner/detr-50")):
        with pytest.raises(ModelError, match=cause):
            Detector(weights)


@pytest.fixture
def empty_server():
    """Stands in for the hub and for the default weights' server. It has no file, and notes what was asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, address = [], f"http://127.0.0.1:{server.server_port}"
        server.environment = {**os.environ, "HF_ENDPOINT": address, "YOLOV14_WEIGHTS_URL": address, "no_proxy": "*"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run(server, folder, *arguments):
    environment = server.environment | {"YOLOV14_CACHE": str(folder / "cache")}
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=400)


@pytest.mark.parametrize("weights", ["hf:nobody/nothing", "yolov14n"])
def test_weights_that_were_named_are_never_replaced(empty_server, tmp_path, weights):
    done = run(empty_server, tmp_path, "yolov14_core", "demo", "--weights", weights)
    assert done.returncode == 1 and "Cannot download" in done.stderr and "Traceback" not in done.stderr
    assert "goes on" not in done.stderr


def test_the_demo_goes_on_with_detr_through_the_node_and_asks_the_hub_nothing(hub_weights, empty_server, tmp_path):
    pytest.importorskip("rclpy")
    empty_server.environment["ROS_DOMAIN_ID"] = "101"
    done = run(empty_server, tmp_path, "yolov14_ros.demo")
    assert done.returncode == 0, done.stderr
    assert f"The demo goes on with {hub_weights}" in done.stderr
    assert empty_server.asked == ["/yolo12n.pt"]
    for scene in done.stdout.strip().split("\n\n"):
        names = [line.split()[0] for line in scene.splitlines()[1:]]
        assert names.count("person") == 2 and {"cat", "cup"} <= set(names)
