"""CompressedImage messages and picture files."""

import io
import pickle
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from recordings import image_message, scene

from yolov14_core.errors import FrameError
from yolov14_core.sources.files import FilePicture, list_pictures
from yolov14_core.sources.messages import picture_from_message

SCENE = scene(192, 128)


def encoded(suffix, pixels=SCENE):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def decoded(data, label="jpeg"):
    return picture_from_message(SimpleNamespace(format=label, data=data))


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    "label", ["jpeg", "jpg", "", "png", "rgb8; jpeg compressed bgr8", "bgra8; png compressed bgra8"]
)
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp"])
def test_the_data_decides_the_format(suffix, label):
    picture = decoded(encoded(suffix), label)
    assert picture.size == (192, 128)
    for size in [(192, 128), (96, 64), (50, 33), (24, 16)]:
        assert difference(picture.bgr(size), cv2.resize(SCENE, size)) < 2.5


def test_reduced_decoding_does_not_shift_a_picture_of_odd_size():
    pixels = np.zeros((99, 201, 3), np.uint8)
    pixels[:, 180:] = 255
    assert difference(decoded(encoded(".jpg", pixels)).bgr((25, 12)), cv2.resize(pixels, (25, 12))) < 1


def test_grey_deep_and_mosaic_pictures():
    grey = SCENE[..., 1]
    assert difference(decoded(encoded(".jpg", grey), "mono8; jpeg compressed ").bgr(), np.dstack([grey] * 3)) < 1
    deep = decoded(encoded(".png", grey.astype(np.uint16) << 4), "mono16; png compressed ")
    assert difference(deep.bgr(), np.dstack([grey] * 3)) < 1
    red = np.tile(np.array([[200, 0], [0, 0]], np.uint8), (8, 8))
    assert decoded(encoded(".png", red), "bayer_rggb8; png compressed ").bgr()[8, 8].tolist() == [0, 0, 200]


def test_jpeg_in_an_image_message_and_with_trailing_padding():
    sent = image_message(encoded(".jpg") + bytes(5000), "mjpeg", 192, 128, 0)
    assert difference(picture_from_message(sent).bgr(), SCENE) < 2


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp"])
def test_a_cut_anywhere_is_an_error(suffix):
    data = encoded(suffix)
    for length in np.linspace(20, len(data) - 30, 25).astype(int):
        with pytest.raises(FrameError, match="truncated" if suffix in (".jpg", ".png") else None):
            decoded(data[:length]).bgr()


def test_a_thumbnail_does_not_hide_a_cut():
    whole, thumbnail = encoded(".jpg"), encoded(".jpg", SCENE[:8, :8])
    data = whole[:2] + b"\xff\xe5" + struct.pack(">H", len(thumbnail) + 2) + thumbnail + whole[2:]
    assert decoded(data).size == (192, 128)
    with pytest.raises(FrameError, match="truncated"):
        decoded(data[:-500])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12000, 60000])
def test_a_huge_frame_is_refused_from_its_header(side):
    data = bytearray(encoded(".jpg"))
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    with pytest.raises(FrameError, match=r"too large.*134 megapixels"):
        decoded(data)


@pytest.mark.parametrize(
    ("data", "label", "cause"),
    [
        (b"", "jpeg", "empty"),
        (b"hello", "jpeg", "no known picture format"),
        (b"\0\0\0\1g", "h264", "H.264"),
        (b"\0\0\0\1g", "jpeg", "H.264"),
        (b"\0\0\0\1@", "hevc", "H.265"),
        (bytes(12) + encoded(".png"), "16UC1; compressedDepth png", "compressedDepth"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_picture_is_named(data, label, cause):
    with pytest.raises(FrameError, match=cause):
        decoded(data, label)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp", ".ppm"])
def test_damage_raises_nothing_but_frame_error(suffix):
    random = np.random.default_rng(1)
    whole = np.frombuffer(encoded(suffix, SCENE[:16, :16]), np.uint8)
    for _ in range(300):
        data = whole.copy()
        data[random.integers(0, len(data), 3) % random.choice([40, 200, 10**6])] = random.integers(0, 256, 3)
        try:
            assert decoded(data).bgr((8, 8)).shape == (8, 8, 3)
        except FrameError as error:
            assert str(error)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_as_pillow_applies_it(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"café 写真{suffix.upper()}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(SCENE[..., ::-1]).save(path, exif=exif)
    stored = Image.fromarray(SCENE)
    stored.info["exif"] = exif.tobytes()
    expected = np.array(ImageOps.exif_transpose(stored))
    picture = pickle.loads(pickle.dumps(FilePicture(path)))
    assert picture.size == expected.shape[1::-1] == ((128, 192) if orientation > 4 else (192, 128))
    assert difference(picture.bgr(), expected) < 2
    assert difference(picture.bgr((30, 20)), cv2.resize(expected, (30, 20))) < 3


def test_a_message_is_never_turned_because_its_calibration_is_not():
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(SCENE[..., ::-1]).save(file, "JPEG", exif=exif)
    assert difference(decoded(file.getvalue()).bgr(), SCENE) < 2


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [("CMYK", "a.jpg", {}), ("RGB", "a.jpg", {"progressive": True}), ("P", "a.png", {}), ("RGBA", "a.png", {})],
)
def test_files_as_editors_save_them(tmp_path, mode, name, options):
    Image.fromarray(SCENE[..., ::-1]).quantize().convert(mode).save(tmp_path / name, **options)
    assert difference(FilePicture(tmp_path / name).bgr((96, 64)), cv2.resize(SCENE, (96, 64))) < 4


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    for name, cause in [("empty.jpg", "empty"), ("absent.jpg", "No such file")]:
        with pytest.raises(FrameError, match=f"{name}: .*{cause}"):
            FilePicture(tmp_path / name).bgr()


def test_a_folder_is_listed_by_name(tmp_path):
    for name in ["f10.jpg", "f2.JPG", "F3.png", "._f2.JPG", "notes.txt", "1.jpeg"]:
        (tmp_path / name).touch()
    (tmp_path / "folder.jpg").mkdir()
    assert [path.name for path in list_pictures(tmp_path)] == ["1.jpeg", "f2.JPG", "F3.png", "f10.jpg"]
