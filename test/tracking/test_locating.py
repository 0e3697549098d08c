"""Positions on scenes of known geometry."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from recordings import image_message
from scipy.spatial.transform import Rotation
from tracking.ground_errors import MOUNTS, errors
from tracking.world import CENTRE, LENSES, SIZE, View, detections, spheroid, turned, upright

from yolov14_core import Camera
from yolov14_core.errors import FrameError
from yolov14_core.locating import locate
from yolov14_core.situation import Situation
from yolov14_core.sources.depth import depth_from_message


@pytest.mark.parametrize(
    ("mount", "body"),
    [(mount, body) for mount in MOUNTS for body in ("spheroid", "ball")]
    + [("drone", body) for body in ("figure", "walker", "cut-out", "rectangle", "cylinder", "crate", "marker")]
    + [("robot", "figure"), ("ceiling", "figure")],
)
def test_ground_positions_are_within_two_per_cent_of_range(mount, body):
    """The pairs that are not here miss 2%: docs/tracking.md gives by how much."""
    for lens in LENSES:
        assert errors(lens, mount, body).max() < 0.02, lens


@pytest.mark.parametrize("lens", ["pinhole", "equidistant"])
def test_a_person_who_lies_under_a_drone_is_not_taken_for_a_standing_giant(lens):
    view, rotation = View(lens, mount="down", height=15), turned(pitch=-90)
    for middle in np.array([(5, 0, 0), (0, -6, 0), (-3, 4, 0)]):
        along = Rotation.from_euler("yz", [np.pi / 2, np.arctan2(middle[1], middle[0])])
        body = middle + along.apply(spheroid(np.array([0, 0, -0.875]))) * (1, 1, 0)
        found = locate(view.found(view.box(body, rotation, (0, 0, 15))), view.camera, Situation())
        assert rotation.apply(found.positions[0]) == pytest.approx(middle - (0, 0, 15), abs=0.1)
        assert found.solids[0, 9] < 0.5


@pytest.mark.parametrize("name", ["drone", "bev", "ground"])
def test_a_tilted_view_with_no_tilt_is_never_taken_for_a_level_camera(name, caplog):
    box, view = [(600, 700, 620, 720)], View("pinhole", view=name, height=30)
    assert locate(view.found(box), view.camera, Situation()).positions is None
    assert "Give 'mount', 'pitch' or 'attitude'" in caplog.text
    assert locate(view.found(box), view.camera, Situation(gravity=(0, 0, 1))).positions[0, 2] == pytest.approx(30)
    mounted = View("pinhole", view=name, height=30, mount="down").camera
    assert locate(view.found(box), mounted, Situation()).positions[0, 2] == pytest.approx(30)


def test_a_car_seen_from_straight_above_is_at_its_middle():
    view = View("pinhole", mount="down", height=40)
    corners = np.array([(x, y, z) for x in (-2.2, 2.2) for y in (-0.9, 0.9) for z in (0, 1.4)])
    for foot in np.array([(0, 0, 0), (10, -15, 0)]):
        box = view.box(corners + foot, turned(pitch=-90), (0, 0, 40))
        position = locate(view.found(box, 1), view.camera, Situation()).positions[0]
        assert position == pytest.approx([-foot[1], -foot[0], 40], abs=0.5)


def test_the_solid_stands_on_the_position_and_has_the_bodys_size():
    view, rotation = View("pinhole", height=2, pitch=-20, roll=10), turned(0, -20, 10)
    found = locate(view.found(view.box(spheroid([6, 1, 0]), rotation, (0, 0, 2))), view.camera, Situation())
    centre, turn, size = np.split(found.solids[0], [3, 7])
    assert rotation.apply(centre) == pytest.approx([6, 1, 0.875 - 2], abs=0.03)
    assert (rotation * Rotation.from_quat(turn)).apply([0, 0, 1]) == pytest.approx([0, 0, 1], abs=1e-6)
    assert size == pytest.approx([0.5, 0.5, 1.75], abs=0.03)


@pytest.mark.parametrize("lens", LENSES)
def test_no_position_at_or_above_the_horizon(lens):
    view = View(lens, height=1.5)
    middle = view.size[0] / 2
    boxes = [(middle - 10, bottom - 60, middle + 10, bottom) for bottom in (100, 470, 480, 520)]
    found = locate(view.found(boxes), view.camera, Situation())
    assert ["position" in record for record in found.records()] == [False, False, False, True]
    assert np.isnan(found.covariances[:3]).all() and len(found.located()) == 1


def test_no_position_for_feet_below_the_picture_or_an_attitude_that_is_missing():
    # The network's boxes stop up to 0.5% of their height short of the edge.
    view, boxes = View("pinhole", height=1.5), [(600, 300, 700, 960), (600, 60, 700, 955.5), (600, 0, 700, 900)]
    assert np.isnan(locate(view.found(boxes), view.camera, Situation()).positions[:, 0]).tolist() == [True, True, False]
    for settings in ({"attitude": "/imu"}, {"target_frame": "map"}):
        assert locate(view.found(boxes), View("pinhole", height=1.5, **settings).camera, Situation()).positions is None


def test_no_lens_is_said(caplog):
    assert locate(detections([(0, 300, 9, 400)]), Camera(height=1.234), Situation()).positions is None
    assert "no lens is known" in caplog.text


def test_covariance_grows_with_range_and_grazing_angle_and_matches_a_shaky_attitude():
    def spread(distance, height):
        view, rotation = View("equidistant", height=height), turned()
        box = view.box(spheroid([(distance**2 - height**2) ** 0.5, 0, 0]), rotation, (0, 0, height))
        found = locate(view.found(box), view.camera, Situation())
        assert np.linalg.eigvalsh(found.covariances[0]).min() > 0
        tilted = [locate(view.found(box), view.camera, Situation(turned(0, tilt).as_matrix())) for tilt in (0.5, -0.5)]
        deviation = found.covariances[0, 2, 2] ** 0.5
        assert 1 < deviation / (abs(tilted[0].positions[0, 2] - tilted[1].positions[0, 2]) / 2) < 3
        return deviation

    assert spread(10, 4) < spread(20, 8) < spread(20, 4) < spread(20, 1.5)


@pytest.mark.parametrize("lens", LENSES)
def test_any_box_gives_a_sound_position_or_none(lens):
    view, rng = View(lens, height=2), np.random.default_rng(2)
    for _ in range(30):
        boxes = np.sort(rng.choice([0, 1, 300, 479.5, 480, 640, 960], (rng.integers(20), 2, 2)), axis=1)
        rotation = turned(*rng.choice([0, 90, -90, 180, 33], 3))
        depth = rng.choice([0, 1.5, 1.6, 9, np.inf, np.nan, -1], np.array(view.size[::-1]) // 40)
        for known in (None, depth):
            found = locate(view.found(boxes), view.camera, Situation(rotation.as_matrix(), depth=known)).located()
            assert np.isfinite(found.solids).all() and (np.linalg.eigvalsh(found.covariances) > 0).all()
            assert known is not None or rotation.apply(found.positions)[:, 2] == pytest.approx([-2] * len(found))


def room(fill):
    """A wall 7 m away behind a person at 3 m, who fills this share of the box (500, 200, 700, 800)."""
    depth = np.full(SIZE[::-1], 7.0, np.float32)
    depth[200:800, round(600 - 100 * fill) : round(600 + 100 * fill)] = 3
    return depth


@pytest.mark.parametrize("trouble", ["none", "thin", "holes", "hollow", "table in front", "half size", "millimetres"])
def test_depth_is_within_ten_centimetres(trouble):
    rng, depth = np.random.default_rng(0), room(0.15 if trouble == "thin" else 0.6)
    if trouble == "hollow":
        depth[400:800, 575:625] = 7
    if trouble == "table in front":
        depth[520:, 300:900] = 1.5
    depth += rng.normal(0, 0.02, depth.shape)
    if trouble in ("holes", "millimetres"):
        depth[rng.random(depth.shape) < 0.6] = 0 if trouble == "millimetres" else np.nan
    depth = {"half size": depth[::2, ::2], "millimetres": (np.nan_to_num(depth) * 1000).astype("u2")}.get(
        trouble, depth
    )
    view = View("pinhole")
    found = locate(view.found([(500, 200, 700, 800)]), view.camera, Situation(depth=depth))
    assert np.linalg.norm(found.positions[0] - 3 * np.append(((599.5, 499.5) - CENTRE) / 800, 1)) < 0.1


@pytest.mark.parametrize("lens", ["distorted", "equidistant", "panorama"])
@pytest.mark.parametrize(("height", "pitch", "distance"), [(3, -30, 3), (3, -60, 1.7), (6, -50, 5)])
def test_depth_from_above_gives_a_point_on_the_object_even_if_the_floor_shows_through(lens, height, pitch, distance):
    """A board stands on the floor, so its top is much nearer than its middle."""
    view, rotation, rng = View(lens), turned(10, pitch), np.random.default_rng(0)
    pixels = np.stack(np.meshgrid(*(np.arange(1.5, side, 4) for side in view.size)), axis=-1)
    own = view.lens.unproject(pixels)[0]
    east, north, up = np.moveaxis(own @ rotation.as_matrix().T, -1, 0)
    board, floor = distance / east, height / np.maximum(-up, 0.05)
    box = view.box(upright(np.array([distance, 0, 0]), [0.4] * 9, [0] * 9), rotation, (0, 0, height))
    for slot, allowed in ((0, 0.1), (0.1, 0.3)):
        aside = np.abs(board * north)
        hit = (board > 0) & (board < floor) & (height + board * up < 1.75) & (aside >= slot) & (aside < 0.4)
        depth = np.where(hit, board, floor) * (1 if view.wraps else own[..., 2]) + rng.normal(0, 0.02, hit.shape)
        position = locate(view.found(box), view.camera, Situation(depth=depth)).positions[0]
        assert position * abs(1 - distance / rotation.apply(position)[0]) == pytest.approx(0, abs=allowed)


def test_a_person_almost_under_the_camera_is_never_fitted_as_a_flat_disc():
    """The network's box of a photograph that stands 0.89 m from the point below the camera."""
    view = View("pinhole", mount="down", height=3)
    found = locate(view.found([(168.5, 422.6, 348.3, 661.8)]), view.camera, Situation())
    assert found.solids[0, 9] > 0.8


def test_an_object_that_returns_no_depth_is_placed_on_the_ground_and_never_on_the_wall():
    depth, box = room(0.45), [(500, 200, 700, 800)]
    depth[depth == 3] = 0
    view = View("pinhole", height=1.2)
    assert np.isnan(locate(view.found(box), View("pinhole").camera, Situation(depth=depth)).positions).all()
    assert locate(view.found(box), view.camera, Situation(depth=depth)).positions[0, 2] == pytest.approx(3, abs=0.1)


def test_a_panoramas_depth_is_along_the_ray_and_wraps():
    view, depth = View("panorama"), np.full((960, 1920), 9.0)
    depth[400:560, -30:] = depth[400:560, :30] = 4
    found = locate(view.found([(-30, 400, 30, 560)]), view.camera, Situation(depth=depth))
    assert found.positions[0] == pytest.approx([0, 0, -4], abs=0.01)


@pytest.mark.parametrize("depth", [np.ones((960, 960)), np.ones((960, 1280), np.uint8), np.ones((960, 1280, 3)), [1]])
def test_what_cannot_be_the_depth_is_refused(depth):
    view = View("pinhole")
    with pytest.raises(FrameError, match="depth image"):
        locate(view.found([]), view.camera, Situation(depth=depth))


def test_depth_messages():
    values = np.array([[1000, 2000, 0], [500, 4000, 1250]])
    for encoding, kind in (("16UC1", "<u2"), ("mono16", ">u2"), ("32FC1", ">f4")):
        padded = np.pad(values, ((0, 0), (0, 2))).astype(kind)
        message = image_message(padded.tobytes(), encoding, 3, 2, padded.strides[0], kind[0] == ">")
        assert (depth_from_message(message) == values).all()
    packed = struct.pack("<iff", 0, 10100, -1009) + cv2.imencode(".png", values.astype("u2"))[1].tobytes()
    assert (depth_from_message(SimpleNamespace(format="16UC1; compressedDepth png", data=packed)) == values).all()
    metres = depth_from_message(SimpleNamespace(format="32FC1; compressedDepth", data=packed))
    assert metres[0] == pytest.approx([10100 / 2009, 10100 / 3009, np.nan], nan_ok=True)
    for broken in (
        image_message(bytes(11), "16UC1", 3, 2, 6),
        image_message(bytes(18), "rgb8", 3, 2, 9),
        SimpleNamespace(format="16UC1; compressedDepth rvl", data=bytes(40)),
        SimpleNamespace(format="16UC1; compressedDepth png", data=packed[:50]),
    ):
        with pytest.raises(FrameError):
            depth_from_message(broken)
