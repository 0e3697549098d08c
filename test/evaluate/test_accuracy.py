"""The real model on real labels."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from evaluate.oracle import pycocotools_evaluation

from yolov14_core import Detector
from yolov14_core.evaluate import evaluate, read_labelled, render_set, run_detector, score
from yolov14_core.render import Fisheye


def compile_on_two_cores(detectors, labelled):
    """A shape compiles on one core, and a detector compiles one at a time. The two share their cache."""
    pictures = {sample.frame.picture.size: sample.frame.picture for sample in labelled.samples}
    jobs = list({job.variants[0]: job for job in map(detectors[0].prepare, pictures.values())}.values())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda half: [detectors[half].compile(job) for job in jobs[half::2]], (0, 1)))


def test_coco_val_through_the_default_path_as_pycocotools_scores_it(detector, weights, data):
    labelled = read_labelled(data / "coco_val")
    compile_on_two_cores([detector, Detector(weights)], labelled)
    run = run_detector(detector, labelled)
    result = score(run)
    assert result.frames == 500
    assert 39.5 <= result.map <= 41
    assert detector.settings.confidence == 0.25

    document = json.loads((data / "coco_val/annotations.json").read_text())
    image_ids = {image["file_name"]: image["id"] for image in document["images"]}
    category_ids = {category["name"]: category["id"] for category in document["categories"]}
    found = [
        {
            "image_id": image_ids[outcome.name],
            "category_id": category_ids[name],
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "score": sure,
        }
        for outcome in run.outcomes
        for name, (x0, y0, x1, y1), sure in zip(
            outcome.found.names, outcome.found.boxes.tolist(), outcome.found.scores.tolist(), strict=True
        )
    ]
    ours = [result.map, result.ap50, result.overall.ap75, *(band.map for band in result.by_size.values())]
    np.testing.assert_allclose(ours, 100 * pycocotools_evaluation(document, found).stats[:6], atol=0.1)


@pytest.mark.parametrize(("name", "baseline"), [("drone", 14.8), ("fisheye_overhead", 9.3)])
def test_the_plain_resize_scores_what_other_tools_measured(detector, data, name, baseline):
    assert evaluate(detector, read_labelled(data / name), plain=True).map == pytest.approx(baseline, abs=1)


def test_visdrone_text_files_score_as_their_coco_conversion(detector, data):
    coco, text = (
        replace(read_labelled(data / "drone" / name), limit=12) for name in ("annotations.json", "annotations")
    )
    expected = evaluate(detector, coco).by_class
    got = evaluate(detector, text, mapping=["pedestrian,people=person", "van=car"]).by_class
    for ours, theirs in ("pedestrian + people", "person"), ("car + van", "car"):
        assert got[ours].objects == expected[theirs].objects
        assert got[ours].map == pytest.approx(expected[theirs].map, abs=0.1)


def test_a_rendered_picture_depends_on_the_seed_and_its_index_alone(data):
    labelled = replace(read_labelled(data / "coco_val"), limit=3)
    renderer = Fisheye((320, 320))
    every = [sample for _, sample in render_set(labelled, renderer, 1).each()]
    ((_, alone),) = render_set(labelled, renderer, 1, effort=2).each({2})
    ((_, reseeded),) = render_set(labelled, renderer, 2).each({2})
    assert np.array_equal(alone.frame.picture.bgr(), every[2].frame.picture.bgr())
    assert not np.array_equal(alone.labels.boxes, reseeded.labels.boxes)
    assert alone.frame.camera.settings.effort == 2
    assert alone.frame.camera.calibration == every[2].frame.camera.calibration
