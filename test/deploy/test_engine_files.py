"""`yolov14 export --output model.engine`, and those files as `weights`."""

import json
import shutil

import cv2
import pytest
from networks import photos

from yolov14_core import Camera, Detector
from yolov14_core.cli.main import main
from yolov14_core.errors import InputError, ModelError, SettingError
from yolov14_core.live import config
from yolov14_core.live.ahead import needed_variants
from yolov14_core.live.parameter_file import read_parameters
from yolov14_core.runtime.variant import Variant

CONFIG = """
camera_driver: {{ros__parameters: {{exposure: 3}}}}
/**: {{ros__parameters: {{use_sim_time: true, effort: 0.1}}}}
rover:
  yolov14:
    ros__parameters:
      weights: {weights}
      cameras: [front, top]
      front: {{image: front/image_raw}}
      top.image: top/image_raw
      top.view: panoramic
"""
FRONT, TOP = photos(256, 256)[0], photos(512, 256)[0]
_EXPORTED = []


def export(plain_onnx, folder, *options):
    (folder / "rover.yaml").write_text(CONFIG.format(weights=plain_onnx))
    frames = ["--frames", "256x256", "--frames", "top=512×256"]
    return main(["export", "--config", f"{folder}/rover.yaml", "--output", f"{folder}/m.engine", *frames, *options])


@pytest.fixture
def engine(gpu, plain_onnx, fresh_cache, tmp_path, tmp_path_factory):
    """As copied to a robot whose cache is empty."""
    if not _EXPORTED:
        folder = tmp_path_factory.mktemp("engines")
        assert export(plain_onnx, folder) == 0
        _EXPORTED.append(folder)
        shutil.rmtree(fresh_cache)
        gpu.builds.clear()
    return shutil.copytree(_EXPORTED[0], tmp_path / "robot") / "m.engine"


def test_the_configured_cameras_start_without_a_build(gpu, engine, caplog):
    detector = Detector(engine)
    assert "person" in detector(FRONT, Camera(effort=0.1)).names
    assert detector(TOP, Camera(effort=0.1, view="panoramic")).view == "panoramic"
    assert (detector.backend, gpu.builds) == ("tensorrt fp16", [])
    assert "Not using" not in caplog.text
    manifest = json.loads(engine.with_name("m.engine.json").read_text())
    assert (manifest["format_version"], manifest["names"][0]) == (1, "person")
    assert len(list(engine.parent.glob("*.engine"))) == len(manifest["engines"]) >= 2
    assert engine.read_bytes().startswith(b"b'Orin' 11.0.0")  # just what TensorRT serialised


@pytest.mark.parametrize("change", ["gpu", "shape", "damage"])
def test_an_engine_that_does_not_fit_is_built_again_with_the_reason(gpu, engine, caplog, change):
    gpu.cuda.name = b"Tesla T4" if change == "gpu" else gpu.cuda.name
    if change == "damage":
        engine.write_bytes(engine.read_bytes()[:-9])
    assert "person" in Detector(engine)(FRONT, Camera(effort=0.16 if change == "shape" else 0.1)).names
    assert len(gpu.builds) == 1
    reasons = {"gpu": "built for Orin (SM 8.7, 8 multi", "shape": "a camera needs 256x256", "damage": "is damaged"}
    assert reasons[change] in caplog.text


def test_files_that_cannot_work_are_refused_with_the_reason(engine, monkeypatch):
    with pytest.raises(SettingError, match=r"Only TensorRT runs .*m\.engine\.onnx"):
        Detector(engine, backend="onnxruntime")
    monkeypatch.setattr("yolov14_core.runtime.targets.has_nvidia_gpu", lambda: False)
    with pytest.raises(ModelError, match="no NVIDIA GPU"):
        Detector(engine)
    manifest, model = engine.with_name("m.engine.json"), engine.with_name("m.engine.onnx")
    model.write_bytes(model.read_bytes()[:-1])
    with pytest.raises(ModelError, match="not the model that"):
        Detector(engine)
    for text, complaint in (('{"format_version": 2}', "format 2.*Upgrade"), ("[1", "damaged"), ("[]", "damaged")):
        manifest.write_text(text)
        with pytest.raises(ModelError, match=complaint):
            Detector(engine)
    manifest.unlink()
    with pytest.raises(ModelError, match=r"needs m\.engine\.json beside it"):
        Detector(engine)


def test_export_overwrites_nothing_and_writes_no_engine_that_failed(gpu, plain_onnx, tmp_path, capsys, caplog):
    (tmp_path / "m.engine.json").write_text("mine")
    assert export(plain_onnx, tmp_path) == 1
    assert "--overwrite" in capsys.readouterr().err
    gpu.faults = {"parse": True}
    assert export(plain_onnx, tmp_path, "--overwrite") == 1
    assert "No engine was written" in capsys.readouterr().err
    assert "safer precision than fp16" in caplog.text
    assert [file.read_text() for file in tmp_path.glob("m.*")] == ["mine"]


def test_frames_come_from_a_size_a_picture_a_calibration_or_a_bag(tmp_path, data):
    cv2.imwrite(str(tmp_path / "a=b.png"), TOP)
    assert needed_variants(config.read({}), [str(tmp_path / "a=b.png")]) == [Variant(320, 640)]
    assert needed_variants(config.read({"roll": 90}), ["1280 X 720"]) == [Variant(640, 384)]
    (tmp_path / "lens.yaml").write_text(
        "image_width: 800\nimage_height: 600\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [700, 0, 400, 0, 700, 300, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}\n"
    )
    assert needed_variants(config.read({"calibration": str(tmp_path / "lens.yaml")}), []) == [Variant(480, 640)]
    bag = str(data / "bags" / "converted_ubiquity_db3")
    assert needed_variants(config.read({"view": "ground"}), [bag]) == [Variant(480, 640, "ground")]
    two = config.read({"cameras": ["front", "top"], "front.image": "a", "top.image": "b"})
    for samples, complaint in (
        (["front=64x64"], "camera 'top' is unknown"),
        (["frnt=64x64"], "Did you mean 'front'"),
        (["64x64", "32x32"], "twice"),
        (["720p"], "no size such as"),
        (["99999x99999"], "too large"),
    ):
        with pytest.raises((SettingError, InputError), match=complaint):
            needed_variants(two, samples)


def test_parameter_files(tmp_path, pytestconfig):
    for shipped in (pytestconfig.rootpath / "config").glob("*.yaml"):
        assert needed_variants(config.read(read_parameters(shipped)), ["1280x640"])
    path = tmp_path / "p.yaml"
    path.write_bytes("renamed:\r\n  ros__parameters:\r\n    roll: 90  # °\r\n".encode("utf-8-sig"))
    assert read_parameters(path) == {"roll": 90}
    for text, complaint in (
        ("roll: 90", "no ros__parameters"),
        ("a: [", "not YAML"),
        ("a: {ros__parameters: {}}\nb: {ros__parameters: {}}", r"several nodes \(/a, /b\)"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=complaint):
            read_parameters(path)
