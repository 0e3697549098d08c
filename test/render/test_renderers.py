import pickle

import cv2
import numpy as np
import pytest

from yolov14_core.camera.lenses import DoubleSphere, Unified
from yolov14_core.errors import SettingError
from yolov14_core.render import Aerial, Barrel, Fisheye, Game, Panorama, Turned

SMALL = (640, 640)
WARPS = {
    "barrel": Barrel(),
    "turned 90": Turned(90),
    "turned 180": Turned(180),
    "turned -90": Turned(-90),
    "fisheye": Fisheye(SMALL),
    "ceiling": Fisheye(SMALL, mount="down", off_axis=(0, 60)),
    "upward": Fisheye(SMALL, mount="up"),
    "tilted": Fisheye(SMALL, pitch=(-60, 60), roll=(-180, 180)),
    "double sphere": Fisheye((720, 640), 200, DoubleSphere(150, 150, 350, 325, xi=-0.2, alpha=0.6), off_axis=40),
    "unified": Fisheye(SMALL, 200, Unified(420, 420, 320, 320, xi=1.5, distortion=(-0.1, 0.02, 0, 0))),
    "aerial": Aerial((960, 540), pitch=(-45, -25), roll=(-30, 30), span=0.4),
    "seam": Panorama(1024),
    "polar": Panorama(1024, "anywhere", latitude=(-65, 65)),
}


def rng(seed=0):
    return np.random.default_rng(seed)


def red_ellipse(box, size=(400, 300)):
    x, y = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)
    x0, y0, x1, y1 = box
    image = np.full((size[1], size[0], 3), (255, 0, 0), np.uint8)
    image[np.hypot((2 * x - x0 - x1) / (x1 - x0), (2 * y - y0 - y1) / (y1 - y0)) <= 1] = (0, 0, 255)
    return image


def red_box(rendered):
    """The box around the red pixels, counting columns from opposite the rendered box so that a seam does not matter."""
    rows, columns = np.nonzero(rendered.image[..., 2] > 127)
    width = rendered.image.shape[1]
    if rendered.camera.settings.view == "panoramic":
        start = round(rendered.boxes[0, ::2].mean() - width / 2)
        columns = (columns - start) % width + start
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def rays_of_centres(rendered):
    lens = rendered.camera.optics(rendered.image.shape[1::-1]).lens
    return lens.unproject((rendered.boxes[:, :2] + rendered.boxes[:, 2:]) / 2 - 0.5)[0]


@pytest.mark.parametrize("name", WARPS)
def test_boxes_hug_the_rendered_pixels(name):
    for seed in range(8):
        corner = rng(seed).integers(10, (220, 130))
        box = np.concatenate([corner, corner + rng(seed + 99).integers(40, 160, 2)])
        rendered = WARPS[name](red_ellipse(box), box[None], rng(seed))
        assert rendered.visible[0] == 1
        slack = 1.6 + 0.01 * (rendered.boxes[0, 2] - rendered.boxes[0, 0])
        np.testing.assert_allclose(rendered.boxes[0], red_box(rendered), atol=slack)
        assert (
            rendered.regions[0, 2:] - rendered.regions[0, :2] >= np.diff(rendered.boxes.reshape(2, 2), axis=0) - 1e-6
        ).all()


@pytest.mark.parametrize("renderer", [*WARPS.values(), Game()], ids=[*WARPS, "game"])
def test_a_seed_fixes_the_result_and_any_picture_will_do(renderer):
    for shape in (120, 160, 3), (1, 1, 3), (2, 900, 3):
        image = rng().integers(0, 256, shape, np.uint8)
        image.flags.writeable = False
        first, second = (
            one(image, np.empty((0, 4)), rng(5)) for one in (renderer, pickle.loads(pickle.dumps(renderer)))
        )
        assert np.array_equal(first.image, second.image)
        assert first.camera == second.camera
        assert first.boxes.shape == (0, 4)


@pytest.mark.parametrize("name", ["fisheye", "ceiling", "upward", "tilted", "double sphere", "aerial", "polar"])
def test_the_picture_is_upright_for_the_declared_camera(name):
    top_middle_bottom = np.array([[199.9, y, 200.1, y + 0.2] for y in (119.9, 149.9, 179.9)])
    for seed in range(6):
        rendered = WARPS[name](np.zeros((300, 400, 3), np.uint8), top_middle_bottom, rng(seed))
        top, middle, bottom = rays_of_centres(rendered)
        gravity = np.array(rendered.camera.gravity)
        sideways = np.cross(top, bottom)
        assert abs(sideways @ gravity) / np.linalg.norm(sideways) < 1e-3
        assert (bottom - top) @ (gravity - middle * (middle @ gravity)) > 0


def test_the_default_fisheye_has_190_degrees_and_the_picture_50_off_axis():
    rendered = Fisheye()(np.full((300, 400, 3), 200, np.uint8), [[199, 149, 201, 151]], rng())
    assert np.degrees(np.arccos(rays_of_centres(rendered)[0, 2])) == pytest.approx(50, abs=0.01)
    rows, columns = np.nonzero(rendered.image[..., 0])
    rim = np.array([[columns.max(), rows[columns.argmax()]]], float)
    ray = rendered.camera.calibration.lens.unproject(rim)[0][0]
    assert np.degrees(np.arccos(ray[2])) == pytest.approx(95, abs=0.2)
    assert rendered.camera.settings.view == "fisheye"


def test_objects_beyond_the_image_circle_are_cut_or_lost():
    halved, hidden = (150, 100, 250, 200), (350, 140, 390, 160)
    rendered = Fisheye(SMALL, off_axis=95, around=0)(red_ellipse(halved), [halved, hidden], rng())
    np.testing.assert_allclose(rendered.visible, [0.5, 0], atol=0.03)
    np.testing.assert_allclose(rendered.boxes, [red_box(rendered), [0, 0, 0, 0]], atol=2)


def test_a_fine_picture_does_not_alias():
    stripes = np.zeros((1500, 2000, 3), np.uint8)
    stripes[:, ::2] = 254
    rendered = Fisheye(SMALL, off_axis=0)(stripes, [], rng())
    assert np.abs(rendered.image[300:340, 300:340].astype(int) - 127).max() < 10


def test_the_seam_cuts_an_object_and_the_middle_shows_the_same_pixels():
    box = (120, 80, 260, 220)
    for seed in range(8):
        seam, middle = (Panorama(1024, place)(red_ellipse(box), [box], rng(seed)) for place in ("seam", "middle"))
        x0, _, x1, _ = seam.boxes[0]
        assert x0 < 0 or x1 > 1024
        assert 0 <= (x0 + x1) / 2 < 1024
        assert x1 - x0 == pytest.approx(middle.boxes[0, 2] - middle.boxes[0, 0])
        assert np.array_equal(np.roll(middle.image, round(x0 - middle.boxes[0, 0]), axis=1), seam.image)


@pytest.mark.parametrize(("latitude", "side", "edge"), [(85, 1, 0), (-85, 3, 512)])
def test_an_object_over_a_pole_spans_the_width(latitude, side, edge):
    box = (100, 50, 300, 250)
    rendered = Panorama(1024, latitude=latitude)(red_ellipse(box), [box], rng())
    assert rendered.boxes[0, side] == edge
    np.testing.assert_allclose(rendered.boxes[0], red_box(rendered), atol=1.5)


def test_a_turned_picture_declares_where_down_went():
    floor = [[0, 290, 400, 300]]
    for roll in 90, 180, 270:
        rendered = Turned(roll)(np.zeros((300, 400, 3), np.uint8), floor, rng())
        towards = rendered.boxes.reshape(2, 2).mean(axis=0) - np.array(rendered.image.shape[1::-1]) / 2
        np.testing.assert_allclose(towards / np.linalg.norm(towards), rendered.camera.gravity[:2], atol=1e-9)
    with pytest.raises(SettingError, match="not by 45"):
        Turned(45)


def test_barrel_shows_the_input_at_the_papers_radius():
    columns, rows = np.meshgrid(np.arange(250), np.arange(200))
    shown = Barrel()(np.dstack([columns, rows, rows]).astype(np.uint8), [], rng()).image
    r = np.dstack([(columns + 0.5) / 125 - 1, (rows + 0.5) / 100 - 1])
    source = r * (1 + 0.15 * np.linalg.norm(r, axis=2, keepdims=True))
    inside, outside = (np.abs(source) < 0.98).all(axis=2), (np.abs(source) > 1.02).any(axis=2)
    np.testing.assert_allclose(shown[inside][:, :2], ((source + 1) * (125, 100) - 0.5)[inside], atol=0.6)
    assert not shown[outside].any()


def test_game_follows_its_four_steps():
    from scipy.ndimage import gaussian_filter
    from skimage.color import hsv2rgb, rgb2hsv

    image = cv2.resize(rng().integers(40, 220, (12, 16, 3), np.uint8), (160, 120))
    expected = (image // 16 * 16).astype(float)
    expected = np.clip(2 * expected - gaussian_filter(expected, (2, 2, 0), mode="mirror"), 0, 255)
    hsv = rgb2hsv(expected / 255)
    hsv[..., 1] = np.minimum(hsv[..., 1] * 1.6, 1)
    expected = 255 * hsv2rgb(hsv)
    expected = np.clip(expected.mean() + 1.4 * (expected - expected.mean()), 0, 255)
    styled = Game(bits=(4, 4), saturation=1.6, contrast=1.4)(image, [], rng()).image
    assert np.abs(styled - expected).mean() < 1.5


def test_game_draws_every_bit_depth_from_three_to_six():
    ramp = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3)
    only_bits = Game(blur_sigma=0.01, contrast=1.0)
    assert {len(np.unique(only_bits(ramp, [], rng(seed)).image)) for seed in range(30)} == {8, 16, 32, 64}
