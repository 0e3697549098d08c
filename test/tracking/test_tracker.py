"""Identities, from boxes whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from tracking.world import LENSES, View, detections, spheroid, turned

from yolov14_core.camera import CameraSettings
from yolov14_core.tracking import Tracker

BOX = np.array([100, 100, 140, 200])
RIGHT = np.array([1, 0, 1, 0])


def identities(view, moments, fps=30, told=True):
    """The ids that each person had. A moment is the camera's rotation and place, and each person's feet."""
    tracker, rng, had = Tracker(), np.random.default_rng(0), {}
    for frame, (rotation, place, feet) in enumerate(moments):
        boxes = {who: view.box(spheroid(feet[who])[::7], rotation, place) for who in rng.permutation(len(feet))}
        boxes = {who: box + rng.normal(0, 0.3, 4) for who, box in boxes.items() if box is not None}
        found = tracker.follow(view.found(list(boxes.values())), frame / fps, rotation.as_matrix() if told else None)
        for who, identity in zip(boxes, found.ids.tolist(), strict=True):
            had.setdefault(who, set()).add(identity)
    return list(had.values())


def ring(radius, *degrees):
    return [np.array([radius * np.cos(angle), radius * np.sin(angle), 0]) for angle in np.radians(degrees)]


def each_kept_one(had, people):
    return len(had) == people and all(len(ids) == 1 for ids in had) and len(set.union(*had) - {0}) == people


def test_people_cross_a_panoramas_seam_both_ways():
    moments = [(turned(), (0, 0, 1.2), ring(4, 150 + step) + ring(7, 215 - step)) for step in range(70)]
    assert each_kept_one(identities(View("panorama"), moments, told=False), 2)


@pytest.mark.parametrize("lens", ["equidistant", "unified", "double sphere"])
def test_people_circle_under_a_fisheye(lens):
    moments = [
        (turned(pitch=-90), (0, 0, 3), ring(2.5, 3 * step, 3 * step + 40) + ring(0.6, -6 * step)) for step in range(125)
    ]
    assert each_kept_one(identities(View(lens), moments, fps=15, told=False), 3)


@pytest.mark.parametrize(("lens", "pitch", "fps"), [(lens, -90, 10) for lens in LENSES] + [("panorama", 0, 3)])
def test_a_drone_yaws_at_90_degrees_a_second(lens, pitch, fps):
    crowd = ring(12 if pitch else 40, *range(0, 360, 18))
    moments = [(turned(90 * step / fps, pitch, 0), (0, 0, 30), crowd) for step in range(2 * fps)]
    assert each_kept_one(identities(View(lens), moments, fps), 20)
    assert not each_kept_one(identities(View(lens), moments, fps, told=False), 20)


def test_who_leaves_the_picture_as_the_camera_looks_away_is_known_on_return():
    moments = [(turned(yaw, -10), (0, 0, 2), ring(9, 0, 8)) for yaw in [*range(0, 54, 3), *range(54, -1, -3)]]
    assert each_kept_one(identities(View("pinhole"), moments), 2)


def test_weak_boxes_carry_a_track_round_a_bend_but_start_none_and_are_not_reported():
    def last_id(weak_boxes):
        tracker = Tracker()
        tracker.follow(detections(BOX))
        for step in range(1, 70):
            weak = detections([BOX + 2 * step * RIGHT, BOX + 300][:weak_boxes], 0.15)
            assert len(tracker.follow(replace(detections([]), weak=weak))) == 0
        return tracker.follow(detections([BOX + 140 * RIGHT, BOX + 300])).ids.tolist()

    assert last_id(2) == [1, 2]
    assert last_id(0) == [2, 3]


@pytest.mark.parametrize(("gap", "identity"), [(1.0, 1), (2.0, 2), (1e9, 2), (-0.2, 2), (float("nan"), 2)])
@pytest.mark.parametrize("empty_frames", [0, 20])
def test_tracks_age_by_stamp_and_a_jump_back_resets_them(gap, identity, empty_frames):
    tracker = Tracker()
    tracker.follow(detections(BOX), 100.0)
    for step in range(empty_frames):
        assert tracker.follow(detections([]), 100 + gap * (step + 1) / 21).ids.shape == (0,)
    assert tracker.follow(detections(BOX), 100 + gap).ids.tolist() == [identity]


@pytest.mark.parametrize("stamp", [None, 0.0])
@pytest.mark.parametrize(("settings", "identity"), [({}, 1), ({"fps": 5}, 2), ({"max_rate": 5}, 2)])
def test_frames_without_stamps_come_at_fps(stamp, settings, identity):
    tracker = Tracker(CameraSettings(**settings))
    tracker.follow(detections(BOX), stamp)
    for _ in range(10):
        tracker.skip(stamp)
    assert tracker.follow(detections(BOX), stamp).ids.tolist() == [identity]


@pytest.mark.parametrize(("step", "told"), [(33_333_333, 1), (2, 1), (-0.1, 1), (0.1, 0)])
def test_stamps_that_let_no_track_live_are_told_once(step, told, caplog):
    tracker = Tracker()
    for frame in range(10):
        tracker.follow(detections(BOX), frame * step)
    assert caplog.text.count("No identity lasts") == told


def test_motion_is_predicted_over_dropped_frames():
    tracker = Tracker()
    for frame in [*range(10), 25, 26, 45]:
        assert tracker.follow(detections(BOX + 6 * frame * RIGHT), frame / 30).ids.tolist() == [1]


def test_an_unsure_newcomer_is_reported_at_once_and_earns_its_identity():
    tracker = Tracker()
    tracker.follow(detections([]))
    ids = [tracker.follow(detections(BOX, 0.3)) for _ in range(3)]
    assert [found.ids.tolist() for found in ids] == [[0], [0], [1]]
    assert ["id" in found.records()[0] for found in ids] == [False, False, True]


def test_a_car_called_a_truck_keeps_its_identity_and_a_rider_keeps_theirs():
    tracker = Tracker()
    assert tracker.follow(detections([BOX, BOX + 5], class_ids=[1, 0])).ids.tolist() == [1, 2]
    assert tracker.follow(detections([BOX, BOX + 5], class_ids=[0, 1])).ids.tolist() == [2, 1]
    assert tracker.follow(detections([BOX, BOX + 5], class_ids=[2, 0])).ids.tolist() == [1, 2]


@pytest.mark.parametrize("lens", LENSES)
def test_any_boxes_get_distinct_identities(lens):
    view, tracker, rng = View(lens), Tracker(), np.random.default_rng(1)
    for frame in range(60):
        corners = rng.choice([0, 1, 479.5, 480, 640, 700, 960], (rng.integers(12), 2, 2))
        found = tracker.follow(
            view.found(np.sort(corners, axis=1)), frame / 10, turned(*rng.normal(0, 5, 3)).as_matrix()
        )
        given = found.ids[found.ids > 0].tolist()
        assert len(given) == len(set(given))
