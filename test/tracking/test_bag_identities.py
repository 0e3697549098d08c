"""`yolov14 eval` on a bag whose truth has identities."""

import json

import cv2
import pytest
from evaluate.bags import boxes, image, write_bag

from yolov14_core.cli.main import main

pytest.importorskip("motrics")
IMAGES = "/front/image_raw/compressed"


def named(seconds, by_name):
    message = boxes(seconds, [("person", box, 1.0) for box in by_name.values()])
    for item, name in zip(message.detections, by_name, strict=True):
        item.id = name
    return message


def scores(tmp_path, entries, *options):
    bag, output = write_bag(tmp_path / "bag", entries), tmp_path / "scores.json"
    assert not main(["eval", str(bag), "--truth", "/truth", "--json", str(output), *map(str, options)])
    return [run["tracking"] for run in json.loads(output.read_text())["runs"]]


def test_recorded_detectors_are_scored_on_their_own_identities(tmp_path):
    left, right, entries = (10, 10, 30, 60), (90, 10, 110, 60), []
    for step in range(10):
        time, swapped = step / 10, ("0", "7") if step < 5 else ("7", "0")
        entries += [
            (IMAGES, time, image(time)),
            ("/truth", time, named(time, {"left": left, "right": right})),
            ("/steady", time, named(time, {"2": right, "1": left})),
            ("/swapping", time, named(time, dict(zip(swapped, (left, right), strict=True)))),
        ]
    steady, swapping = scores(tmp_path, entries, "--detections", "/steady", "--detections", "/swapping")
    assert steady == {"idf1": 100, "hota": 100, "mota": 100, "switches": 0}
    assert swapping == {"idf1": 50, "hota": pytest.approx(100 / 3**0.5, abs=0.01), "mota": 90, "switches": 2}


@pytest.mark.parametrize("pause", [0, 5])
def test_our_model_is_tracked_by_the_bags_stamps(tmp_path, data, weights, pause):
    labels, entries = json.loads((data / "tracking" / "annotations.json").read_text())["annotations"], []
    for number in range(1, 7):
        time = number / 25 + pause * (number > 3)
        truth = {str(one["track_id"]): one["bbox"] for one in labels if one["image_id"] == number}
        pixels = cv2.imread(str(data / "tracking" / "images" / f"{number:06}.jpg"))
        corners = {name: (x, y, x + width, y + height) for name, (x, y, width, height) in truth.items()}
        entries += [(IMAGES, time, image(time, pixels=pixels)), ("/truth", time, named(time, corners))]
    (ours,) = scores(tmp_path, entries, "--weights", weights)
    assert ours["switches"] >= 5 if pause else (ours["switches"] == 0 and ours["idf1"] >= 79)
