"""The real network through each plan. Rendered sets use a part of coco_val, so their limits allow for its noise."""

from dataclasses import replace

import pytest

from yolov14_core import Camera
from yolov14_core.evaluate import evaluate, read_labelled, render_set
from yolov14_core.render import Fisheye, Panorama, Turned


@pytest.fixture(scope="module")
def coco(data):
    return read_labelled(data / "coco_val")


@pytest.mark.parametrize(("effort", "target"), [(1, 24), (4, 30)])
def test_real_ceiling_fisheyes_without_calibration(detector, data, effort, target):
    camera = Camera(view="fisheye", mount="down", effort=effort)
    assert evaluate(detector, read_labelled(data / "fisheye_overhead"), camera).map >= target


def test_real_drone_frames(detector, data):
    assert evaluate(detector, read_labelled(data / "drone"), Camera(view="drone")).map >= 30


def test_a_wide_forward_fisheye_gains_seven_points_on_the_horizon(detector, coco):
    rendered = render_set(replace(coco, limit=120), Fisheye(around=0), seed=0)
    assert evaluate(detector, rendered).map >= evaluate(detector, rendered, plain=True).map + 7


def test_the_seam_costs_a_panorama_under_one_point(detector, coco):
    sets = (
        render_set(replace(coco, limit=120), Panorama(place=place, latitude=(-15, 15)), seed=0)
        for place in ("seam", "middle")
    )
    seam, middle = (evaluate(detector, rendered).map for rendered in sets)
    assert seam >= middle - 1


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_declared_roll_costs_nothing(detector, coco, degrees):
    part = replace(coco, limit=25)
    turned = evaluate(detector, render_set(part, Turned(degrees), seed=0))
    assert turned.map == pytest.approx(evaluate(detector, part).map, abs=0.5)
