"""Names and files as people really type and save them."""

import json
import unicodedata

import numpy as np
import PIL.Image
import pytest
from skimage import data

from yolov14_core import Camera, Detector
from yolov14_core.errors import InputError
from yolov14_core.evaluate.classes import match_classes
from yolov14_core.evaluate.formats import read_labelled
from yolov14_core.live.parameter_file import read_parameters


def test_a_class_is_the_same_however_it_is_spelled(weights):
    labelled = [unicodedata.normalize("NFD", "Anhänger"), "traffic\xa0light"]
    assert not match_classes(labelled, ["anhänger", "traffic light"]).unmatched_labels
    typed = "Traffic_Light, stop\xa0sign"
    assert Detector(weights, classes=typed).settings.classes == ("traffic light", "stop sign")


def test_a_picture_that_passed_through_macos_keeps_its_labels(tmp_path):
    PIL.Image.new("RGB", (8, 6)).save(tmp_path / unicodedata.normalize("NFD", "Tür.png"))
    images = [{"id": 1, "file_name": "Tür.png", "width": 8, "height": 6}]
    labels = {"images": images, "annotations": [], "categories": [{"id": 1, "name": "door"}]}
    (path := tmp_path / "labels.json").write_text(json.dumps(labels))
    assert read_labelled(path).samples[0].frame.picture.size == (8, 6)


def test_a_mistyped_distortion_model_gets_the_nearest(tmp_path):
    (path := tmp_path / "a.yaml").write_text("K: [9, 0, 4, 0, 9, 3, 0, 0, 1]\nD: [0]\ndistortion_model: equidistnat")
    assert "(did you mean 'equidistant'?)" in Camera.load(path).problem


def test_a_parameter_file_reads_as_in_ros(tmp_path):
    text = (
        "\ufeff/**:\r\n  ros__parameters:\r\n    roll:\t90\t# on its side\r\n---\r\n/**: {ros__parameters: {fov: 80}}"
    )
    (path := tmp_path / "node.yaml").write_bytes(text.encode())
    assert read_parameters(path) == {"roll": 90, "fov": 80}


@pytest.mark.parametrize(
    ("name", "mode", "turns"),
    [
        ("a.png", "1", 0),
        ("a.png", "P", 0),
        ("a.bmp", "1", 0),
        ("a.JPG", "CMYK", 0),
        ("a.jpg", "L", 1),
        ("a.jpg", "L", 2),
    ],
)
def test_a_mask_hides_what_its_editor_showed(tmp_path, name, mode, turns):
    shown, exif = np.full((48, 64), 255, np.uint8), PIL.Image.Exif()
    shown[32:, :16] = 0
    exif[0x112] = (1, 6, 3)[turns]
    PIL.Image.fromarray(np.rot90(shown, turns)).convert(mode).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(Camera(mask=str(tmp_path / name)).mask.hidden, 255 - shown)


@pytest.mark.parametrize("paint", [(255, 0, 0), (0, 255, 0), (255, 255, 0), (128, 128, 128)])
@pytest.mark.parametrize("opacity", [0, 255])
def test_a_mask_in_another_colour_is_not_guessed_at(tmp_path, paint, opacity):
    pixels = np.full((48, 64, 4), (255, 255, 255, opacity), np.uint8)
    pixels[36:] = (*paint, 255)
    PIL.Image.fromarray(pixels).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="colours or greys"):
        Camera(mask=tmp_path / "mask.png")


def test_paint_over_a_frame_is_refused_and_a_soft_brush_is_not(tmp_path):
    photo, soft = data.camera().copy(), np.ones((480, 640), np.uint8)
    photo[400:] = 0
    PIL.Image.fromarray(photo).save(tmp_path / "photo.png")
    with pytest.raises(InputError, match="painted over a frame"):
        Camera(mask=tmp_path / "photo.png")
    soft *= np.interp(np.arange(480), (329.5, 389.5), (255, 0)).round().astype(np.uint8)[:, None]
    PIL.Image.fromarray(soft).save(tmp_path / "soft.png")
    assert Camera(mask=tmp_path / "soft.png").mask.hidden.mean() == 255 / 4
