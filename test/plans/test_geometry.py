"""Plans without the network: a stand-in finds red blobs on the canvases."""

import logging

import cv2
import numpy as np
import pytest

from yolov14_core import Camera, Detections
from yolov14_core.camera.gravity import gravity_at, level_axes
from yolov14_core.camera.lenses import DoubleSphere, Equirectangular, KannalaBrandt, Pinhole, Unified
from yolov14_core.errors import FrameError, InputError
from yolov14_core.intake import Intake
from yolov14_core.overlap import iou_matrix
from yolov14_core.picture import ArrayPicture, resize
from yolov14_core.plans import Planner

RED, BLUE, BACKGROUND = (0, 0, 255), (255, 0, 0), (70, 90, 70)
LENSES = {
    "equidistant": (KannalaBrandt(190, 190, 319.5, 319.5, (0.01, -0.003)), (640, 640), 95),
    "cropped": (DoubleSphere(230, 230, 410, 220, -0.2, 0.57), (800, 450), 180),
    "unified": (Unified(560, 560, 399.5, 299.5, (-0.1, 0.2, 0.001, 0), xi=2.1), (800, 600), 100),
    "narrow": (KannalaBrandt(420, 420, 319.5, 239.5), (640, 480), 180),
    "panorama": (Equirectangular.covering((1024, 512)), (1024, 512), 180),
}


def blobs(canvas, wraps):
    red = cv2.inRange(canvas, (0, 0, 160), (60, 60, 255))
    width = red.shape[1]
    _, _, stats, _ = cv2.connectedComponentsWithStats(np.tile(red, (1, 3)) if wraps else red)
    boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]]).astype(np.float32)
    if wraps:
        boxes[:, ::2] -= width
        boxes = boxes[(boxes[:, 0] + boxes[:, 2] >= 0) & (boxes[:, 0] + boxes[:, 2] < 2 * width)]
    return Detections(boxes, np.full(len(boxes), 0.9, np.float32), np.zeros(len(boxes), np.int64), ("blob",))


def detect(frame, camera, gravity=None, planner=None):
    picture = ArrayPicture(frame)
    plan = (planner or Planner()).plan(camera, picture)
    rendering = plan.render(picture, gravity)
    found = [blobs(canvas, plan.wraps and not index) for index, canvas in enumerate(rendering.canvases)]
    return rendering.project_back(found, 0.7), rendering.canvases


def empty(size):
    return np.full((size[1], size[0], 3), BACKGROUND, np.uint8)


class World:
    def __init__(self, name):
        self.lens, self.size, reach = LENSES[name]
        self.rays, valid = self.lens.unproject(np.dstack(np.meshgrid(*map(np.arange, self.size))))
        self.lit = valid & (self.rays[..., 2] >= np.cos(np.radians(reach)))

    def frame(self, *spots):
        frame = empty(self.size)
        for direction, degrees, colour in spots:
            frame[self.rays @ direction > np.cos(np.radians(degrees))] = colour
        frame[~self.lit] = 0
        return frame

    def directions(self, rng, count):
        clear = cv2.erode(np.pad(self.lit, 1).astype(np.uint8), np.ones((71, 71), np.uint8))[1:-1, 1:-1] > 0
        return self.rays[clear][rng.integers(clear.sum(), size=count)]


@pytest.mark.parametrize("name", LENSES)
@pytest.mark.parametrize("moving", [False, True])
def test_whatever_the_lens_sees_comes_back_once_in_its_place(name, moving):
    rng, world, planner = np.random.default_rng(0), World(name), Planner()
    for pitch in (0, -25, -50, -90, 90):
        camera = Camera.from_lens(world.lens, world.size, pitch=pitch, roll=rng.uniform(-180, 180))
        shapes = set()
        for direction in world.directions(rng, 5):
            gravity = gravity_at(rng.uniform(-180, 180), rng.uniform(-90, 90)) if moving else None
            frame = world.frame((direction, 4, RED))
            found, canvases = detect(frame, camera, gravity, planner)
            shapes.add(tuple(canvas.shape for canvas in canvases))
            found = found.select(found.scores > 0.5)
            assert len(found) == 1
            if name != "panorama" or abs(direction[1]) < 0.9:
                assert np.degrees(np.arccos(min(found.bearings[0] @ direction, 1))) < 1.5
            true = blobs(frame, name == "panorama").boxes
            assert iou_matrix(found.boxes, true).max() > 0.5
        assert len(shapes) == 1


@pytest.mark.parametrize("moving", [False, True])
def test_fisheye_canvases_are_upright(moving):
    rng, world = np.random.default_rng(1), World("equidistant")
    for _ in range(6):
        roll, pitch = rng.uniform(-180, 180), rng.uniform(-90, 0)
        right, down, ahead = level_axes(roll, pitch)
        head, feet = (np.cos(tilt) * (0.8 * ahead + 0.6 * right) + np.sin(tilt) * down for tilt in (0.2, 0.5))
        camera = Camera.from_lens(world.lens, world.size, **({} if moving else {"roll": roll, "pitch": pitch}))
        _, canvases = detect(world.frame((head, 2, RED), (feet, 2, BLUE)), camera, tuple(down) if moving else None)
        (top, x0), (bottom, x1) = (
            np.argwhere(cv2.inRange(canvases[0], colour, colour)).mean(axis=0) for colour in (RED, BLUE)
        )
        assert bottom - top > 30
        assert abs(x1 - x0) < 0.12 * (bottom - top)


@pytest.mark.parametrize("effort", [0.05, 0.3, 1, 4, 9])
def test_canvases_keep_to_the_effort(effort):
    for size, settings in [
        ((900, 900), {"view": "fisheye"}),
        ((960, 540), {"view": "fisheye", "mount": "down"}),
        ((960, 540), {"view": "fisheye", "pitch": -40, "roll": 20}),
        ((1024, 512), {"view": "panoramic"}),
        ((960, 540), {"view": "drone"}),
        ((480, 640), {"roll": 30}),
    ]:
        _, canvases = detect(empty(size), Camera(effort=effort, **settings))
        assert all(canvas.flags.c_contiguous and not any(side % 32 for side in canvas.shape[:2]) for canvas in canvases)
        assert (0.85 if effort >= 1 else 0.5) <= sum(canvas.size for canvas in canvases) / 3 / 640**2 / effort <= 1


@pytest.mark.parametrize("size", [(1, 2), (2, 1), (3000, 2), (5, 900), (32766, 3)])
@pytest.mark.parametrize("view", ["auto", "fisheye", "panoramic", "drone"])
def test_absurd_frames_do_no_harm(size, view):
    assert len(detect(empty(size), Camera(view=view, effort=0.5))[0]) == 0


@pytest.mark.parametrize(("size", "cause"), [((1, 1), "empty"), ((0, 5), "empty"), ((40000, 4), "too large")])
def test_arrays_that_opencv_cannot_take_are_refused_like_files(size, cause):
    with pytest.raises(FrameError, match=cause):
        detect(empty(size), Camera(view="fisheye"))


def test_a_lone_pixel_can_be_resized():
    assert np.array_equal(resize(empty((1, 1)), (3, 2)), empty((3, 2)))


def test_a_fisheye_canvas_wastes_nothing_outside_the_circle():
    world = World("equidistant")
    for mount in ("forward", "down", "up"):
        _, canvases = detect(world.frame(), Camera.from_lens(world.lens, world.size, mount=mount))
        assert cv2.inRange(canvases[0], BACKGROUND, BACKGROUND).mean() / 255 > 0.97


@pytest.mark.parametrize("fov", [180, 190, 200])
def test_a_level_fisheye_spends_its_pixels_on_the_band_and_still_sees_the_poles(fov):
    frame = cv2.circle(np.zeros((800, 800, 3), np.uint8), (400, 400), 399, BACKGROUND, -1)
    for y in (50, 750):
        cv2.circle(frame, (400, y), 15, RED, -1)
    found, (band, caps) = detect(frame, Camera(view="fisheye", fov=fov))
    assert caps.size < 0.07 * band.size
    np.testing.assert_allclose(np.sort(found.boxes[:, 1] + found.boxes[:, 3]) / 2, [50, 750], atol=3)


@pytest.mark.parametrize("effort", [1, 9])
@pytest.mark.parametrize("heading", [170, 179, 184])
def test_an_object_on_the_seam_is_one_box_of_its_true_width(effort, heading):
    world = World("panorama")
    direction = np.array([np.sin(np.radians(heading)), 0, np.cos(np.radians(heading))])
    found, _ = detect(world.frame((direction, 25, RED)), Camera(view="panoramic", effort=effort))
    ((left, _, right, _),) = found.boxes
    assert right - left == pytest.approx(1024 * 50 / 360, abs=3)
    assert (left + right) / 2 == pytest.approx(1024 * ((heading + 180) % 360) / 360, abs=2)


def test_the_plain_plan_is_a_centred_resize():
    frame = np.random.default_rng(0).integers(0, 100, (720, 1280, 3), np.uint8)
    found, (canvas,) = detect(frame, Camera())
    assert canvas.shape == (384, 640, 3)
    assert np.array_equal(canvas[12:372], cv2.resize(frame, (640, 360)))
    assert (canvas[:12] == 114).all()
    assert found.bearings is None


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_quarter_turns_give_the_upright_canvas_exactly(quarters):
    frame = empty((640, 427))
    frame[100:200, 50:90] = RED
    rolled = np.rot90(frame, quarters)  # A camera that rolls clockwise sees the world turn the other way.
    found, (canvas,) = detect(rolled, Camera(roll=90 * quarters))
    assert np.array_equal(canvas, detect(frame, Camera())[1][0])
    np.testing.assert_allclose(found.boxes, blobs(np.ascontiguousarray(rolled), False).boxes, atol=1e-3)


@pytest.mark.parametrize("view", ["pinhole", "drone"])
def test_a_banking_pinhole_keeps_its_canvases_and_stays_upright(view):
    lens, planner, shapes = Pinhole(500, 500, 399.5, 224.5), Planner(), set()
    camera = Camera.from_lens(lens, (800, 450), view=view, attitude="/imu", effort=1 if view == "drone" else None)
    for roll in (None, 15, -40, 90, 135):
        frame = cv2.ellipse(empty((800, 450)), ((600, 150), (40, 120), -(roll or 0)), RED, -1)
        found, canvases = detect(frame, camera, roll and gravity_at(roll, -20), planner)
        shapes.add(canvases[0].shape)
        ((left, top, right, bottom),) = blobs(canvases[0], False).boxes
        assert (bottom - top) / (right - left) == pytest.approx(3, abs=0.25)
        np.testing.assert_allclose(found.boxes, blobs(frame, False).boxes, atol=2.5)
        np.testing.assert_allclose(found.bearings[0], lens.unproject([600, 150])[0], atol=0.004)
    assert len(shapes) == 1


def test_tiles_of_a_4k_frame_give_each_object_once():
    frame = empty((3840, 2160))
    for x in range(60, 3780, 155):
        for y in range(60, 1100, 130):
            frame[y : y + 60, x : x + 70] = RED
    frame[1300:2000, 700:2900] = RED
    found, canvases = detect(frame, Camera(view="drone", effort=16))
    true = blobs(frame, False).boxes
    assert len(canvases) > 4
    assert max(canvas.size for canvas in canvases) <= 2.5 * 3 * 640**2
    assert len(found) == len(true)
    assert iou_matrix(true, found.boxes).max(axis=1).min() > 0.9


@pytest.mark.parametrize(
    "settings", [{}, {"roll": 30}, {"view": "fisheye", "mount": "down"}, {"view": "panoramic"}, {"view": "drone"}]
)
def test_the_mask_hides_the_body_and_nothing_else(tmp_path, settings):
    mask = np.full((200, 400), 255, np.uint8)
    mask[120:, 100:300] = 0
    cv2.imwrite(str(path := tmp_path / "mask.png"), mask)
    frame = empty((800, 400))
    frame[260:340, 300:500] = frame[100:150, 250:290] = RED
    found, _ = detect(frame, Camera(mask=path, **settings))
    assert len(found) == 1
    assert iou_matrix(found.boxes, np.array([[250, 100, 290, 150]])) > 0.5


def test_a_box_that_is_mostly_on_the_mask_is_dropped(tmp_path):
    mask = np.zeros((640, 640, 4), np.uint8)
    mask[400:, :, 3] = 255  # Black paint on a clear layer.
    cv2.imwrite(str(path := tmp_path / "mask.png"), mask)
    picture = ArrayPicture(empty((640, 640)))
    boxes = np.array([[0, 380, 100, 600], [200, 100, 300, 450]], np.float32)
    seen = Detections(boxes, np.ones(2, np.float32), np.zeros(2, np.int64), ("blob",))
    found = Planner().plan(Camera(mask=path), picture).render(picture, None).project_back([seen], 0.7)
    assert found.boxes.tolist() == boxes[1:].tolist()


def test_unusable_masks_and_gravity_are_refused(tmp_path):
    cv2.imwrite(str(path := tmp_path / "mask.png"), np.zeros((10, 10), np.uint8))
    with pytest.raises(InputError, match="whole frame"):
        Camera(mask=path)
    cv2.imwrite(str(path), np.ones((10, 10), np.uint8))
    with pytest.raises(FrameError, match="another shape"):
        detect(empty((640, 480)), Camera(mask=path))
    with pytest.raises(FrameError, match="Gravity"):
        detect(empty((64, 48)), Camera(), (0, float("nan"), 0))


def test_each_frame_of_a_folder_gets_its_own_circle():
    planner, camera = Planner(), Camera(view="fisheye", fov=180)
    for radius in (0, 200, 300, 0, 200, 250):
        frame = cv2.circle(np.zeros((600, 800, 3), np.uint8), (400, 300), radius, BACKGROUND, -1)
        if radius:
            assert planner.plan(camera, ArrayPicture(frame)).lens.fx == pytest.approx(radius / (np.pi / 2), rel=0.015)
        else:
            planner.plan(camera, ArrayPicture(frame))
    before = planner.plan(camera, ArrayPicture(frame))
    assert planner.plan(camera, ArrayPicture(0 * frame)) is before


def test_each_frame_of_a_folder_is_a_panorama_only_if_its_own_edges_join():
    photo = cv2.resize(
        np.random.default_rng(0).integers(0, 255, (8, 16, 3), np.uint8), (512, 256), interpolation=cv2.INTER_CUBIC
    )
    panorama, black, planner = np.roll(photo, 200, axis=1), 0 * photo, Planner()
    views = [planner.plan(Camera(), ArrayPicture(frame)).view for frame in (black, panorama, black, photo, panorama)]
    assert views == ["pinhole", "panoramic", "panoramic", "pinhole", "panoramic"]


def test_false_metadata_gets_the_plain_resize_and_one_warning(caplog):
    caplog.set_level(logging.INFO)
    camera, planner = Camera.from_lens(Pinhole(500, 500, 9000, 240), (640, 480)), Planner()
    for size in [(640, 480), (320, 240)] * 3:
        found, canvases = detect(empty(size), camera, planner=planner)
        assert (found.view, found.bearings, canvases[0].shape) == ("pinhole", None, (480, 640, 3))
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]
    assert "not inside" in caplog.text


INTAKES = [Intake(None, False), Intake((640, 640), False), Intake((640, 384), False), Intake((224, 224), False)]


@pytest.mark.parametrize("intake", INTAKES, ids=lambda intake: str(intake.size))
@pytest.mark.parametrize("name", ["equidistant", "narrow", "panorama"])
def test_other_models_get_their_shape_and_every_object_once(intake, name):
    rng, world, planner = np.random.default_rng(2), World(name), Planner(intake)
    for pitch, effort, moving in [(0, 1, False), (-90, 1, False), (-50, 4, False), (-90, 2, True)]:
        camera = Camera.from_lens(world.lens, world.size, pitch=pitch, effort=effort)
        for direction in world.directions(rng, 4):
            frame = world.frame((direction, 4, RED))
            gravity = gravity_at(rng.uniform(-180, 180), rng.uniform(-90, 90)) if moving else None
            found, canvases = detect(frame, camera, gravity, planner)
            assert not intake.size or {canvas.shape[1::-1] for canvas in canvases} == {intake.size}
            found = found.select(found.scores > 0.5)
            assert len(found) == 1
            assert iou_matrix(found.boxes, blobs(frame, name == "panorama").boxes).max() > 0.5


@pytest.mark.parametrize("intake", INTAKES, ids=lambda intake: str(intake.size))
def test_a_model_that_cannot_wrap_sees_the_seam_whole(intake):
    world, planner = World("panorama"), Planner(intake)
    camera, frame = Camera.from_lens(world.lens, world.size), world.frame((np.array([0.0, 0, -1]), 9, RED))
    assert not planner.plan(camera, ArrayPicture(frame)).wraps
    found, _ = detect(frame, camera, planner=planner)
    assert len(found) == 1
    assert found.scores[0] == pytest.approx(0.9)
    assert found.boxes[0, 2] - found.boxes[0, 0] == pytest.approx(1024 * 18 / 360, abs=3)


@pytest.mark.parametrize("window", [(640, 640), (640, 384), (224, 224)])
@pytest.mark.parametrize("view", ["drone", "fisheye", "panoramic"])
def test_a_fixed_size_keeps_the_detail_that_effort_asks_for(window, view):
    frame = cv2.circle(empty((1920, 960)), (1100, 400), 12, RED, -1)

    def diameter(intake, effort):
        found, canvases = detect(frame, Camera(view=view, effort=effort), planner=Planner(intake))
        assert len(found) == 1
        return max(np.sqrt(cv2.countNonZero(cv2.inRange(canvas, (0, 0, 160), (60, 60, 255)))) for canvas in canvases)

    for effort in (1, 4, 9):
        assert 0.65 < diameter(Intake(window, False), effort) / diameter(Intake(), effort) < 1.45
