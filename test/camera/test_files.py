import cv2
import numpy as np
import pytest

from yolov14_core import Camera
from yolov14_core.camera.lenses import DoubleSphere, ExtendedUnified, KannalaBrandt, Pinhole, Unified
from yolov14_core.errors import InputError

ROS = """image_width: 640
image_height: 480
camera_name: tête
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 501, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients:
  data: [-0.2, 5e-2, 1e-4, 0., 0]
"""
KALIBR = """cam0: {camera_model: eucm, distortion_model: none, intrinsics: [0.6, 1.1, 190, 191, 255, 256],
       resolution: [512, 512]}
cam1: {camera_model: pinhole, distortion_model: radtan, distortion_coeffs: [-0.2, 0.1, 0, 0], rostopic: /right,
       intrinsics: [400, 401, 255, 256], resolution: [512, 512]}
"""


@pytest.mark.parametrize(
    ("name", "kind", "fx", "cy", "last"),
    [
        ("camodocal_kannala_brandt_tumvi.yaml", KannalaBrandt, 190.978, 256.897, 0.000202937),
        ("camodocal_mei_tumvi.yaml", Unified, 533.341, 256.484, 0.000574075),
        ("echo_ros1_t265_equidistant_5coeff.yaml", KannalaBrandt, 286.157, 401.768, 0.00802249),
        ("kalibr_ds.yaml", DoubleSphere, 420.039, 244.909, 0.913808),
        ("kalibr_omni_radtan_quadcam.yaml#cam0", Unified, 1162.543, 386.166, 2.16536e-05),
        ("kalibr_pinhole_equi_t265_openvins.yaml#cam0", KannalaBrandt, 282.020, 396.661, 0.0107492),
        ("opencv_fisheye_voxl.yml", KannalaBrandt, 460.895, 398.422, 0.00136453),
        ("ros_odd_camera_model_fisheye.yaml", KannalaBrandt, 403.976, 597.373, -0.000719),
        ("ros_plumb_bob_utbm.yaml", Pinhole, 831.561, 391.521, 0.00073),
        ("ros_rational_polynomial.yaml", Pinhole, 1501.928, 940.805, -0.0216304),
    ],
)
def test_real_files_give_their_lens(data, name, kind, fx, cy, last):
    camera = Camera.load(data / "calibrations" / name)
    optics = camera.optics(camera.calibration.size)
    lens = optics.lens
    assert (type(lens), optics.problem) == (kind, None)
    assert (lens.fx, lens.cy, lens.alpha if kind is DoubleSphere else lens.distortion[-1]) == pytest.approx(
        (fx, cy, last), rel=1e-5
    )


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("echo_ros1_t265_mislabelled_plumb_bob.yaml", (848, 800), "set lens to equidistant"),
        ("echo_ros2_equidistant_wild_coeffs.yaml", (1920, 1200), "fold the picture over"),
        ("echo_ros2_oak_zero_k.yaml", (1280, 720), "uncalibrated"),
    ],
)
def test_real_files_that_cannot_be_true_name_the_cause(data, name, size, cause):
    optics = Camera.load(data / "calibrations" / name).optics(size)
    assert optics.lens is None
    assert cause in optics.problem


def test_lens_corrects_the_mislabelled_t265(data):
    camera = Camera.load(data / "calibrations/echo_ros1_t265_mislabelled_plumb_bob.yaml", lens="equidistant")
    lens = camera.optics((848, 800)).lens
    assert isinstance(lens, KannalaBrandt)
    assert lens.distortion == pytest.approx((-0.00217446, 0.0376055, -0.0364043, 0.00593686), rel=1e-5)


@pytest.mark.parametrize(
    "content",
    [
        ROS.encode(),
        ROS.replace("\n", "\r\n").encode("utf-8-sig"),
        ROS.encode("cp1252"),
        f"%YAML:1.0\n---\n{ROS}---\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (path := tmp_path / "a#1.yaml").write_bytes(content)
    assert Camera.load(path).optics((640, 480)).lens == Pinhole(500, 501, 320, 240, (-0.2, 0.05, 0.0001))


def test_what_opencv_writes(tmp_path):
    storage = cv2.FileStorage(str(path := tmp_path / "c.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("cameraMatrix", np.array([[500.0, 0, 320], [0, 501, 240], [0, 0, 1]]))
    storage.write("distCoeffs", np.array([[-0.2, 0.05, 0, 0, 0]]))
    storage.release()
    camera = Camera.load(path)
    assert camera.optics((640, 480)).lens == Pinhole(500, 501, 320, 240, (-0.2, 0.05))
    assert "states no image size" in camera.optics((1280, 960)).problem


def test_one_of_several_cameras_must_be_chosen(tmp_path):
    (path := tmp_path / "chain.yaml").write_text(KALIBR)
    assert Camera.load(f"{path}#cam0").calibration.lens == ExtendedUnified(190, 191, 255, 256, 0.6, 1.1)
    assert Camera.load(f"{path}#cam1").calibration.lens == Pinhole(400, 401, 255, 256, (-0.2, 0.1))
    with pytest.raises(InputError, match=r"cam0, cam1 \(/right\).*chain.yaml#cam0"):
        Camera.load(path)
    with pytest.raises(InputError, match="no camera 'cam7'"):
        Camera.load(f"{path}#cam7")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no YAML keys"),
        ("a:\n\tb: 1", "not valid YAML on line 2"),
        ("a: " + "[" * 5000, "nested"),
        ("name: front", "none of camera_matrix"),
        ("<?xml version='1.0'?>", "XML"),
        (ROS.replace("501,", "501,5,"), "10 numbers where 9"),
        (ROS.replace("501", "5o1"), "'5o1' where a number"),
        (ROS.replace("640", "640.5"), "whole numbers"),
        (ROS.replace("320, 0, 501, 240, 0, 0", "0, 0, 501, 0, 320, 240"), "transposed"),
        (ROS.split("distortion_coefficients")[0], "'distortion_coefficients' is missing"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "broken.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"(?s)broken.yaml.*{cause}"):
        Camera.load(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        Camera.load(tmp_path / "gone.yaml")


def test_damaged_files_give_a_lens_or_a_message(tmp_path):
    rng, path, outcomes = np.random.default_rng(0), tmp_path / "fuzz.yaml", set()
    for _ in range(300):
        text, suffix = (ROS, "") if rng.random() < 0.5 else (KALIBR, "#cam0")
        start = rng.integers(len(text))
        text = (
            text[:start]
            + rng.choice(["", "-", "nan", "9e99", "[]", "{}", "\n", ":", "0"])
            + text[start + rng.integers(6) :]
        )
        path.write_text(text, encoding="utf-8")
        try:
            optics = Camera.load(f"{path}{suffix}").optics((640, 480) if not suffix else (512, 512))
        except InputError:
            outcomes.add("refused")
        else:
            assert (optics.lens is None) == (optics.problem is not None)
            outcomes.add(optics.lens is None)
    assert outcomes == {"refused", True, False}


def test_four_coefficients_without_a_model_are_not_guessed_at(tmp_path):
    (path := tmp_path / "c.yaml").write_text("K: [400, 0, 320, 0, 400, 240, 0, 0, 1]\nD: [0.05, 0.01, -0.004, 0.001]")
    assert "set lens to pinhole or equidistant" in Camera.load(path).optics((640, 480)).problem
    for lens, kind in ("pinhole", Pinhole), ("equidistant", KannalaBrandt):
        assert Camera.load(path, lens=lens).optics((640, 480)).lens == kind(
            400, 400, 320, 240, (0.05, 0.01, -0.004, 0.001)
        )
