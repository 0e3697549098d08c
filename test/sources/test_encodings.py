"""Uncompressed Image messages. Each is built from its encoding's definition, with NumPy alone."""

import array

import cv2
import numpy as np
import pytest
from recordings import image_message, scene

from yolov14_core.errors import FrameError
from yolov14_core.sources.levels import WhiteLevel
from yolov14_core.sources.messages import picture_from_message

SCENE = scene()
HEIGHT, WIDTH = SCENE.shape[:2]
PLANES = dict(zip("bgra", [*np.moveaxis(SCENE, 2, 0), np.full((HEIGHT, WIDTH), 255, np.uint8)], strict=True))
GREY = np.dstack([PLANES["g"]] * 3)
MOSAICS = [f"bayer_{cell}" for cell in ("rggb", "bggr", "gbrg", "grbg")]
NAMED = ["mono", "rgb", "bgr", "rgba", "bgra", *MOSAICS]
SIZES = [None, (48, 36), (32, 24), (21, 15), (128, 96)]


def samples(order):
    if order == "mono":
        return PLANES["g"]
    if order not in MOSAICS:
        return np.dstack([PLANES[letter] for letter in order])
    mosaic = np.empty((HEIGHT, WIDTH), np.uint8)
    for index, letter in enumerate(order[-4:]):
        mosaic[index // 2 :: 2, index % 2 :: 2] = PLANES[letter][index // 2 :: 2, index % 2 :: 2]
    return mosaic


def yuv():
    """BT.601 with limited range."""
    b, g, r = (PLANES[letter] / 255 for letter in "bgr")
    luma = 0.299 * r + 0.587 * g + 0.114 * b
    planes = (16 + 219 * luma, 128 + 224 * (b - luma) / 1.772, 128 + 224 * (r - luma) / 1.402)
    return [plane.round().astype(np.uint8) for plane in planes]


def padded(values, padding):
    rows = np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8)
    return np.pad(rows, ((0, 0), (0, padding)), constant_values=255)


def message(values, encoding, padding=0):
    rows = padded(values, padding)
    data = array.array("B", rows.tobytes())
    return image_message(data, encoding, WIDTH, HEIGHT, rows.shape[1], values.dtype.byteorder == ">")


def assert_shows(message, expected, tolerance, shared_chroma=False):
    picture = picture_from_message(message)
    assert picture.size == (WIDTH, HEIGHT)
    for size in SIZES:
        pixels, wanted = picture.bgr(size), cv2.resize(expected, size or picture.size)
        assert (pixels.dtype, pixels.shape) == (np.uint8, wanted.shape)
        # Two pixels share their chroma, so its error grows as the gradients steepen.
        allowed = tolerance + (5 * WIDTH / wanted.shape[1] if shared_chroma else 0)
        assert np.abs(pixels.astype(int) - wanted)[2:-2, 2:-2].max() <= allowed, size


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("order", NAMED)
def test_8_bits(order, padding):
    assert_shows(
        message(samples(order), f"{order}8", padding), GREY if order == "mono" else SCENE, 3 * (order in MOSAICS)
    )


@pytest.mark.parametrize(("dtype", "padding"), [("<u2", 0), (">u2", 0), ("<u2", 3), (">u2", 6)])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("order", NAMED)
def test_16_bits_have_the_right_brightness(order, bits, dtype, padding):
    values = (samples(order) / 255 * (2**bits - 1)).round().astype(dtype)
    if order.endswith("a"):
        values[..., 3] = 65535
    assert_shows(message(values, f"{order}16", padding), GREY if order == "mono" else SCENE, 1 + 3 * (order in MOSAICS))


@pytest.mark.parametrize(("channels", "order"), [("", "mono"), (1, "mono"), (3, "bgr"), (4, "bgra")])
@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("8U", "u1", 255),
        ("8S", "i1", 127),
        ("16U", ">u2", 4095),
        ("16S", "<i2", 1023),
        ("32S", "<i4", 255),
        ("32F", "<f4", 1),
        ("32F", ">f4", 255),
        ("64F", "<f8", 1),
    ],
)
def test_generic_types(name, dtype, white, channels, order):
    values = (samples(order) / 255 * white).astype(dtype)
    assert_shows(message(values, f"{name}C{channels}", 3), GREY if order == "mono" else SCENE, 3)


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "YUYV", "8UC2"])
def test_packed_yuv(encoding, padding):
    y, u, v = yuv()
    parts = [y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]]
    order = [1, 0, 3, 2] if encoding in ("yuv422", "uyvy") else [0, 1, 2, 3]
    assert_shows(message(np.dstack([parts[index] for index in order]), encoding, padding), SCENE, 3, True)


@pytest.mark.parametrize("layout", ["tight", "padded", "chroma in the step"])
@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
def test_planar_yuv(encoding, layout):
    y, u, v = yuv()
    padding = 8 * (layout == "padded")
    chroma = np.dstack([v, u] if encoding == "nv21" else [u, v])
    chroma = padded(chroma, 2 * padding) if encoding == "nv24" else padded(chroma[::2, ::2], padding)
    data = padded(y, padding).tobytes() + chroma.tobytes()
    step = len(data) // HEIGHT if layout == "chroma in the step" else WIDTH + padding
    assert_shows(image_message(data, encoding, WIDTH, HEIGHT, step), SCENE, 3, True)


@pytest.mark.parametrize("step", [0, WIDTH])
def test_a_careless_step_is_understood(step):
    assert_shows(image_message(SCENE.tobytes(), "bgr8", WIDTH, HEIGHT, step), SCENE, 0)


def test_bgr_is_not_copied():
    sent = message(SCENE, "bgr8", padding=4)
    assert np.shares_memory(picture_from_message(sent).bgr(), np.frombuffer(sent.data, np.uint8))


def test_an_8k_panorama_works():
    sent = image_message(bytes([90]) * (7680 * 3840), "mono8", 7680, 3840, 7680)
    assert (picture_from_message(sent).bgr((896, 448)) == 90).all()


def shown(peaks):
    """How bright a sample of 800 looks in frames with these peaks."""
    level = WhiteLevel()
    frames = [image_message(np.array([800, peak], "<u2").tobytes(), "mono16", 2, 1, 4) for peak in peaks]
    return [int(picture_from_message(frame, level).bgr()[0, 0, 0]) for frame in frames]


def test_brightness_is_steady_when_the_scene_darkens():
    assert set(shown([4000, 900, 1100, 1000, 4095] + [900] * 300)) == {round(800 / 4095 * 255)}


@pytest.mark.parametrize("before", [[4000] * 5 + [65535], [65535] * 50], ids=["corrupt frame", "change of mode"])
def test_a_camera_does_not_stay_dark(before):
    assert shown(before + [4000] * 110)[-1] == round(800 / 4095 * 255)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (image_message(b"", "bgr8", 4, 4, 12), "empty"),
        (image_message(b"1", "bgr8", 0, 4, 0), "empty"),
        (image_message(bytes(47), "bgr8", 4, 4, 12), "truncated: it has 47 of 48 bytes"),
        (image_message(bytes(16), "nv12", 4, 4, 4), "truncated: it has 16 of 24 bytes"),
        (image_message(bytes(30), "bgr8", 4, 4, 7), "step is 7"),
        (image_message(bytes(30000), "mono8", 100, 100, 100), "30000 bytes, where 10000"),
        (image_message(bytes(6), "yuyv", 3, 1, 6), "even"),
        (image_message(bytes(48), "rgb88", 4, 4, 12), "unknown encoding 'rgb88'. Did you mean 'rgb8'"),
        (image_message(bytes(48), "", 4, 4, 12), "unknown encoding ''"),
        (image_message(bytes(48), "h264", 4, 4, 12), "H.264"),
        (image_message(bytes(48), "mono8", 20000, 20000, 20000), "too large"),
    ],
)
def test_a_bad_frame_names_its_cause(sent, cause):
    with pytest.raises(FrameError, match=cause):
        picture_from_message(sent)


@pytest.mark.filterwarnings("error")
def test_no_message_raises_anything_but_frame_error():
    random = np.random.default_rng(0)
    names = [f"{order}{bits}" for order in NAMED for bits in (8, 16)]
    names += ["yuyv", "uyvy", "nv12", "nv21", "nv24", "32FC1", "64FC3", "8SC4", "32SC1", "16SC3", "jpeg", "?"]
    decoded = 0
    for _ in range(6000):
        width, height = random.integers(0, 13, 2).tolist()
        step = width * int(random.choice([0, 1, 2, 3, 4, 6, 8, 24])) + int(random.choice([0, 0, 1, 2]))
        length = max(0, int(step * height * random.choice([1, 1, 1.5, 3])) + int(random.choice([0, 0, -1, 1])))
        sent = image_message(random.bytes(length), random.choice(names), width, height, step, random.random() < 0.5)
        size = tuple(random.integers(2, 9, 2).tolist())
        try:
            picture = picture_from_message(sent)
        except FrameError:
            continue
        assert picture.bgr(size).shape == (size[1], size[0], 3)
        assert picture.bgr().shape == (height, width, 3)
        decoded += 1
    assert decoded > 500
