"""Boxes stay on their objects, and rendered windows are what the plans give at run time."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from blobs import NAMES, blob_set, boxes_of, pixels_of
from networks import photos

from yolov14_core import Camera
from yolov14_core.detections import Detections
from yolov14_core.evaluate import render_set
from yolov14_core.evaluate.labelled import ANY_CLASS, LabelledSet, Labels
from yolov14_core.picture import ArrayPicture
from yolov14_core.plans import Planner
from yolov14_core.render import Aerial, Fisheye, Panorama, Turned
from yolov14_core.train.data import Batches, DataSettings, TrainingSet, TrainingSets
from yolov14_core.train.data.carry import onto_pane
from yolov14_core.train.data.marks import CROWD, no_marks
from yolov14_core.train.data.rigs import Rig
from yolov14_core.train.data.settings import RENDERED_VIEWS
from yolov14_core.views import VIEWS

NO_VIEWS = dict.fromkeys(RENDERED_VIEWS, 0)
GEOMETRY = {**NO_VIEWS, "game": 0, "colour": 0, "policy": 0, "size": 384, "batch": 6, "workers": 0}
NOTHING = {**GEOMETRY, "mosaic": 0, "flip": 0, "zoom": 0, "pairs": 0}


@pytest.fixture(scope="module")
def blobs():
    return TrainingSets([blob_set()])


def batches_of(sets, count=2, **settings):
    batches = Batches(sets, NAMES, DataSettings(**{**GEOMETRY, **settings}, close_mosaic=0), epochs=count)
    return [batches[step] for step in range(count)]


def misfits(batches, uncovered=0.01):
    """Check that no coloured pixel is without its box. Returns how far each object's box is from its pixels'."""
    errors = []
    for batch in batches:
        for pixels, boxes, classes, crowd in zip(
            *map(np.asarray, (batch.images, batch.boxes, batch.classes, batch.crowd)), strict=True
        ):
            width = pixels.shape[1]
            for class_id in range(len(NAMES)):
                mask = np.tile(pixels_of(pixels, class_id), 3)
                covered = np.zeros_like(mask)
                for x0, y0, x1, y1 in np.rint(boxes[classes == class_id] + (-2, -2, 2, 2)).astype(int):
                    for lap in (0, width, 2 * width) if batch.wraps else (width,):
                        covered[max(y0, 0) : y1, max(x0 + lap, 0) : max(x1 + lap, 0)] = True
                assert (mask & ~covered)[:, width : 2 * width].sum() <= uncovered * (mask.sum() / 3 + 400)
                found = boxes_of(mask) - (width, 0, width, 0) if batch.wraps else boxes_of(mask[:, :width])
                for box in boxes[(classes == class_id) & ~crowd]:
                    errors.append(np.abs(found - box).max(axis=1).min() if len(found) else np.inf)
    return np.array(errors)


@pytest.mark.parametrize("look", ["plain", *RENDERED_VIEWS])
def test_boxes_stay_on_their_objects(blobs, look):
    batches = batches_of(blobs, 3, **({} if look == "plain" else {look: 1}))
    errors = misfits(batches)
    assert len(errors) > 12
    assert np.median(errors) < 1.6  # The rest are cut, and a cut box is looser than the cut ellipse.
    wanted = {"plain": "pinhole", "barrel": "pinhole", "panorama": "panoramic", "aerial": "drone"}.get(look, look)
    assert {VIEWS[view] for batch in batches for view in batch.views} == {wanted}
    assert look == "fisheye" or {batch.wraps for batch in batches} == {look == "panorama"}


@pytest.mark.parametrize("look", ["fisheye", "panorama", "aerial"])
def test_offsets_lead_to_the_same_things_in_the_straight_picture(blobs, look):
    alike, unmoved = [], []
    for batch in batches_of(blobs, straighten=True, **{look: 0.8}):
        for view, *parts in zip(batch.views, batch.images, batch.clean, batch.offsets, strict=True):
            window, straight, offsets = map(np.asarray, parts)
            if VIEWS[view] == "pinhole":
                assert (window == straight).all()
                assert not offsets.any()
                continue
            classes = [sum((n + 1) * pixels_of(each, n) for n in range(len(NAMES))) for each in (window, straight)]
            rows, columns = np.nonzero((classes[0][4::8, 4::8] > 0) & np.isfinite(offsets).all(2))
            here = 8 * np.stack([columns, rows], axis=1) + 4
            x, y = (np.rint(here + 384 * offsets[rows, columns]).astype(int) % 384).T
            wanted = classes[0][here[:, 1], here[:, 0]]
            alike += list(classes[1][y, x] == wanted)
            unmoved += list(classes[1][here[:, 1], here[:, 0]] == wanted)
    assert len(alike) > 500
    assert np.mean(alike) > 0.96 > 0.9 > np.mean(unmoved)


@pytest.mark.parametrize(
    ("renderer", "view", "wraps"),
    [
        (Fisheye(size=(800, 800), off_axis=(0, 50)), "fisheye", False),
        (Fisheye(size=(800, 800), mount="down", off_axis=(55, 70), picture_fov=55), "fisheye", True),
        (Panorama(width=1024, latitude=(-25, 25)), "panoramic", True),
        (Aerial(size=(960, 540), roll=25, pitch=-10, span=0.5), "drone", False),
        (Turned(90), "pinhole", False),
    ],
    ids=["forward", "ceiling", "panorama", "banked", "turned"],
)
def test_a_set_with_its_own_camera_trains_on_that_plan(renderer, view, wraps):
    sets = TrainingSets([render_set(blob_set(6), renderer)])
    for mode in ({"whole": True, "mosaic": 0, "zoom": 0, "batch": 3}, {"batch": 4}):
        batches = batches_of(sets, 2, **mode)
        # A frame's box does not tell how its object leans, and at a picture's edge these do.
        assert np.median(misfits(batches, uncovered=0.01 if isinstance(renderer, Turned) else 0.25)) < 3
        assert {VIEWS[index] for batch in batches for index in batch.views} == {view}
        assert any(batch.wraps for batch in batches) == wraps


@pytest.mark.parametrize("gravity", [None, (0.3, 0.2, 0.93)])
def test_labels_on_a_canvas_come_back_to_the_frames(gravity):
    rng = np.random.default_rng(0)
    picture = ArrayPicture(np.full((960, 960, 3), 114, np.uint8))
    plan = Planner().plan(Camera(lens="equidistant", fov=180, mount="down"), picture)
    rendering, band = plan.render(picture, gravity), plan.panes(gravity)[0]

    def back(box):
        found = [Detections(np.float32([box]), np.float32([1]), np.array([0]), ("a",))] * len(rendering.canvases)
        return rendering.project_back(found[:1] + [each.select(slice(0)) for each in found[1:]], 0.7).boxes[0]

    errors, unsure = [], 0
    for _ in range(100):
        centre, half = rng.uniform((0.1, 0.5), (0.9, 0.75)) * band.rect[2:], rng.uniform((6, 10), (20, 30))
        box = np.concatenate([centre - half, centre + half])
        (mark,) = onto_pane(np.array([[*back(box), 0, 0, 0, 1]]), band, picture.size)
        unsure += mark[CROWD]
        errors += [] if mark[CROWD] else [np.abs(mark[:4] - box).max()]
    assert np.percentile(errors, 95) < 0.2
    assert unsure < 20


@pytest.mark.parametrize("renderer", [Fisheye(), Fisheye(mount="down"), Panorama(place="middle"), Aerial()])
def test_the_joined_maps_draw_what_the_benchmark_and_its_plan_draw(renderer):
    rig, sharpness = Rig(renderer), []
    for seed, photo in enumerate(photos(640, 480)):
        shot = rig.shoot(photo, no_marks(), np.random.default_rng(seed))
        rendered = renderer(photo, np.empty((0, 4)), np.random.default_rng(seed))
        frame = ArrayPicture(rendered.image)
        plan = Planner().plan(rendered.camera, frame)
        (left, top), (width, height) = shot.corner, shot.size
        canvas = plan.render(frame, None).canvases[shot.pane.canvas]
        wanted = np.roll(canvas, -left, axis=1)[top : top + height, :width]
        drawn = np.empty_like(wanted)
        shot.paint(drawn, 0, 0, None)
        assert (rig.view, rig.wraps) == (plan.view, plan.wraps)
        assert np.median(cv2.absdiff(drawn, wanted)[(wanted != 114).any(axis=2)]) <= 2
        sharpness.append([np.abs(cv2.Laplacian(each, cv2.CV_32F)).mean() for each in (drawn, wanted)])
    assert np.divide(*np.mean(sharpness, axis=0)) == pytest.approx(1, abs=0.1)


def test_with_everything_off_a_batch_is_the_plain_plan():
    labelled = blob_set(1, sizes=[(1280, 720)])
    (batch,) = batches_of(TrainingSets([labelled]), 1, **{**NOTHING, "whole": True, "batch": 1})
    picture = labelled.samples[0].frame.picture
    assert np.array_equal(batch.images[0], Planner().plan(Camera(), picture).render(picture, None).canvases[0])
    assert np.allclose(batch.boxes[0], labelled.samples[0].labels.boxes / 2 + (0, 12, 0, 12))


def test_the_stylised_windows_have_their_label_and_their_clean_twins(blobs):
    (batch,) = batches_of(blobs, 1, game=0.5, panorama=0.5, colour=1, batch=12, size=192)
    assert 0 < batch.game.sum() < 12
    for image, clean, game in zip(batch.images, batch.clean, batch.game, strict=True):
        assert image.equal(clean) != game


def test_rendered_views_can_be_spared_the_stylisation(blobs):
    (batch,) = batches_of(blobs, 1, game=1, game_in_views=0, fisheye=0.5, batch=12, size=192)
    assert 0 < batch.game.sum() < 12
    assert batch.game.equal(batch.views == 0)


def test_mixup_shows_and_labels_both_layers(blobs):
    (batch,) = batches_of(blobs, 1, mixup=1, mosaic=0, size=640, zoom=0)
    assert ((batch.classes >= 0).sum(1) == 6).all()
    for pixels, boxes, classes in zip(batch.images.numpy(), batch.boxes.numpy(), batch.classes, strict=True):
        for (x0, y0, x1, y1), class_id in zip(boxes, classes, strict=True):
            assert pixels[int(y0 + y1) // 2, int(x0 + x1) // 2, class_id] > 70


def test_mosaic_and_mixup_close(blobs):
    settings = DataSettings(**{**GEOMETRY, "size": 640, "mixup": 1, "close_mosaic": 2})
    batches = Batches(blobs, NAMES, settings, epochs=20)
    most = [int((batches[step].classes >= 0).sum(1).max()) for step in (35, 36, 39)]
    assert most[0] > 6 and most[1:] == [3, 3]


def test_pairs_show_one_object_in_two_views(blobs):
    for batch in batches_of(blobs, pairs=1, fisheye=0.3, aerial=0.3, mosaic=0, size=192):
        for first in range(0, 6, 2):
            assert batch.views[first] != batch.views[first + 1]
            assert {*batch.objects[first].tolist()} & {*batch.objects[first + 1].tolist()} - {-1}


def test_views_come_in_their_shares_and_panoramas_only_where_the_batch_wraps(blobs):
    settings = {"panorama": 0.2, "aerial": 0.3, "game": 0.3, "pairs": 0, "mosaic": 0, "size": 64, "batch": 12}
    batches = batches_of(blobs, 40, **settings)
    views = np.array([batch.views.tolist() for batch in batches])
    shares = np.bincount(views.ravel(), minlength=4) / views.size
    assert shares == pytest.approx([0.5, 0, 0.2, 0.3], abs=0.07)
    assert np.mean([batch.game.numpy() for batch in batches]) == pytest.approx(0.3, abs=0.06)
    assert [batch.wraps for batch in batches] == (views == VIEWS.index("panoramic")).any(axis=1).tolist()


@pytest.mark.parametrize("camera", [Camera(), Camera(view="drone", effort=0.3)])
def test_crowds_and_ignored_regions_stay_ignored(camera):
    sample = blob_set(1).samples[0]
    labels = sample.labels
    labels = Labels(labels.boxes, np.array([0, 1, ANY_CLASS]), np.array([False, True, True]), labels.areas)
    sets = TrainingSets([TrainingSet(LabelledSet("a", NAMES, [replace(sample, labels=labels)]), camera)])
    (batch,) = batches_of(sets, 1, **{**NOTHING, "size": 640, "batch": 1})
    assert (batch.classes.tolist(), batch.crowd.tolist()) == ([[0, 1, -1]], [[False, True, True]])
