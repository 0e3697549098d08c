import numpy as np
import pytest
from evaluate.oracle import pycocotools_evaluation
from evaluate.sets import make_run

from yolov14_core import Camera
from yolov14_core.errors import InputError, SettingError
from yolov14_core.evaluate import score
from yolov14_core.evaluate.classes import match_classes
from yolov14_core.evaluate.labelled import ANY_CLASS
from yolov14_core.evaluate.matching import judge

BOX, ELSEWHERE = (100, 100, 200, 200), (600, 300, 700, 400)


def label(box, class_id=0, crowd=False):
    return box, class_id, crowd, None


def random_frames(seed, count=12):
    rng = np.random.default_rng(seed)
    frames = []
    for _ in range(count):
        corners = rng.uniform(30, 300, (rng.integers(0, 12), 2))
        boxes = np.hstack([corners, corners + rng.uniform(20, 150, (len(corners), 1))])
        true = [label(box, int(rng.integers(3)), rng.random() < 0.15) for box in boxes]
        found = [
            (box + rng.uniform(-9, 9, 4), class_id if rng.random() < 0.8 else rng.integers(3), rng.random())
            for box, class_id, *_ in true
            for _ in range(rng.integers(3))
        ]
        frames.append((true, found))
    return frames


def as_coco(frames):
    def xywh(box):
        return [float(box[0]), float(box[1]), float(box[2] - box[0]), float(box[3] - box[1])]

    true = [
        {
            "image_id": index,
            "category_id": class_id,
            "bbox": xywh(box),
            "iscrowd": int(crowd),
            "area": np.prod(xywh(box)[2:]),
        }
        for index, (rows, _) in enumerate(frames)
        for box, class_id, crowd, _ in rows
    ]
    document = {
        "images": [{"id": index} for index in range(len(frames))],
        "categories": [{"id": index} for index in range(3)],
        "annotations": [{**entry, "id": number} for number, entry in enumerate(true, 1)],
    }
    found = [
        {"image_id": index, "category_id": int(class_id), "bbox": xywh(box), "score": confidence}
        for index, (_, rows) in enumerate(frames)
        for box, class_id, confidence in rows
    ]
    return document, found


@pytest.mark.parametrize("seed", range(5))
def test_scores_and_verdicts_equal_pycocotools(seed):
    frames = random_frames(seed)
    run = make_run(frames, ("a", "b", "c"))
    result, oracle = score(run), pycocotools_evaluation(*as_coco(frames))
    ours = [result.map, result.ap50, result.overall.ap75, *(band.map for band in result.by_size.values())]
    np.testing.assert_allclose(ours, 100 * oracle.stats[:6], atol=0.01)
    by_class = 100 * oracle.eval["precision"][..., 0, -1].mean(axis=(0, 1))
    np.testing.assert_allclose([part.map for part in result.by_class.values()], by_class, atol=0.01)
    odd = pycocotools_evaluation(*as_coco(frames[1::2]))
    assert result.by_camera["camera 1"].map == pytest.approx(100 * odd.stats[0], abs=0.01)

    whole = [image for image in oracle.evalImgs if image and image["aRng"] == oracle.params.areaRng[0]]
    matched, ignored = (np.concatenate([image[key][0] for image in whole]) > 0 for key in ("dtMatches", "dtIgnore"))
    verdicts = [judge(outcome) for outcome in run.outcomes]
    assert sum(verdict.right.sum() for verdict in verdicts) == (matched & ~ignored).sum()
    assert sum(verdict.false.sum() for verdict in verdicts) == (~matched & ~ignored).sum()


@pytest.mark.parametrize("seed", range(3))
def test_where_the_seam_lies_does_not_change_a_score(seed):
    def moved(rows):
        shifted = [(np.add(box, (800, 0, 800, 0)), *rest) for box, *rest in rows]
        return [(box - (1000, 0, 1000, 0) if box[::2].mean() >= 1000 else box, *rest) for box, *rest in shifted]

    frames = random_frames(seed)
    across = [(moved(true), moved(found)) for true, found in frames]
    flat, joined = score(make_run(frames, ("a", "b", "c"))), score(make_run(across, ("a", "b", "c"), view="panoramic"))
    assert joined.map == pytest.approx(flat.map, abs=0.01)
    assert joined.best_threshold["f1"] == flat.best_threshold["f1"]


def test_only_a_panorama_has_a_seam():
    frames = [([label((-49, 100, 51, 200))], [((949, 100, 1049, 200), 0, 0.9)])]
    assert score(make_run(frames, view="panoramic")).ap50 == 100
    assert score(make_run(frames, camera=Camera(view="panoramic"))).ap50 == 100
    assert score(make_run(frames)).ap50 == 0


@pytest.mark.parametrize(("region", "expected"), [(ANY_CLASS, 100), (0, 100), (1, 50)])
def test_a_region_excuses_detections_of_its_own_class_or_of_any(region, expected):
    frames = [([label(BOX), label((500, 200, 900, 500), region, True)], [(ELSEWHERE, 0, 0.9), (BOX, 0, 0.5)])]
    result = score(make_run(frames, ("a", "b")))
    assert (result.map, result.overall.objects, list(result.by_class)) == (expected, 1, ["a"])
    assert bool(result.worst_frames) == (expected < 100)


def test_the_best_threshold_and_the_worst_frames():
    frames = [
        ([label(BOX)], [(BOX, 0, 0.9), (ELSEWHERE, 0, 0.3)]),
        ([label(BOX), label(ELSEWHERE)], [((0, 0, 9, 9), 0, 0.7)]),
        ([label(BOX)], [(BOX, 0, 0.6255), (ELSEWHERE, 0, 0.2)]),
    ]
    result = score(make_run(frames))
    best = result.best_threshold
    assert (best["confidence"], best["recall"]) == (0.625, 0.5)
    assert (best["precision"], best["f1"]) == pytest.approx((2 / 3, 4 / 7), abs=1e-4)
    assert result.worst_frames == [{"index": 1, "name": "1.jpg", "objects": 2, "missed": 2, "false": 1}]


def test_ap_by_angle_uses_the_lens():
    centre, right = (480, 230, 520, 270), (880, 230, 920, 270)  # 400 pixels out is 80° in this lens
    frames = [([label(centre), label(right)], [(centre, 0, 0.9)])]
    by_angle = score(make_run(frames, camera=Camera(lens="equidistant", fov=200))).by_angle
    assert {band: part.map for band, part in by_angle.items()} == {"0° to 15°": 100, "75° to 90°": 0}
    assert list(score(make_run(frames)).by_angle) == ["0% to 25% out", "50% to 75% out"]


def test_a_detector_that_finds_nothing_scores_zero_and_a_set_with_nothing_to_find_is_refused():
    result = score(make_run([([label(BOX)], [])]))
    assert (result.map, result.best_threshold, result.worst_frames[0]["missed"]) == (0, None, 1)
    with pytest.raises(InputError, match=r"no labelled object.*\(b\) with --map"):
        score(make_run([([label(BOX, 1)], [])], ("a", "b"), detected=("a",)))
    with pytest.raises(InputError, match=r"No class of made up \(a\)"):
        make_run([], ("a",), detected=("b",))


def test_crowded_frames_say_that_the_cap_binds():
    boxes = [(5 * index, 0, 5 * index + 4, 9) for index in range(150)]
    run = make_run([([label(box) for box in boxes], [(box, 0, 0.5) for box in boxes])])
    assert score(run).map < 70 and "150 objects" in score(run).notes[0]
    assert score(run, most_detections=500).map == 100 and not score(run, most_detections=500).notes


def test_unmatched_classes_are_listed_and_not_scored():
    frames = [([label(BOX), label(ELSEWHERE, 1)], [(BOX, 1, 0.9), (ELSEWHERE, 0, 0.9)])]
    result = score(make_run(frames, ("Traffic_Light", "cone"), detected=("dog", "traffic light")))
    assert (result.map, result.unmatched_labels, result.unmatched_detector) == (100, ["cone"], ["dog"])


def test_one_object_under_two_mapped_names_counts_once():
    frames = [([label(BOX), label(ELSEWHERE)], [(BOX, 0, 0.9), (BOX, 1, 0.8), (ELSEWHERE, 1, 0.7)])]
    assert score(make_run(frames, ("vehicle",), ("car", "truck"), ["vehicle=car, truck"])).map == 100


def test_rules_that_share_a_class_make_one():
    classes = match_classes(
        ["van", "people", "car", "pedestrian"], ["person", "car"], ["van=car", "pedestrian,people=person"]
    )
    assert classes.names == ("van + car", "people + pedestrian")
    assert classes.of_detector == {"car": 0, "person": 1}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("van", "must look like"),
        ("van=", "must look like"),
        ("vann=car", "labels have no.*'van'"),
        ("van=cra", "'car'"),
    ],
)
def test_a_wrong_rule_is_explained(rule, cause):
    with pytest.raises(SettingError, match=cause):
        match_classes(["van"], ["car"], [rule])
