import json
import re
import shutil

import cv2
import pytest
from evaluate.bags import boxes, image, write_bag
from evaluate.sets import write_coco

from yolov14_core.cli.main import main


@pytest.fixture
def command(capsys):
    def run(*words):
        status = main(["eval", *map(str, words)])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def scoring(command, detector, weights, monkeypatch):
    """The command with the detector that is already loaded, which saves compiling again."""
    monkeypatch.setattr("yolov14_core.cli.eval.Detector", lambda **_: detector)
    return lambda *words: command(*words, "--weights", weights)


def test_table_json_report_and_comparison(command, data, weights, tmp_path):
    first, report = tmp_path / "first.json", tmp_path / "new/report.html"
    options = [data / "carla", "--weights", weights, "--limit", 8, "--map", "vehicle=car,truck,bus"]
    status, out, _ = command(*options, "--json", first, "--html", report)
    (run,) = json.loads(first.read_text())["runs"]
    assert status == 0
    assert (run["frames"], run["settings"]["confidence"]) == (8, 0.005)
    assert run["by_class"]["vehicle"]["ap50"] > 50
    assert re.search(rf"mAP 50-95 +{run['overall']['map']:.1f}", out)
    assert "not scored: bike, motobike, traffic_sign" in out
    assert "data:image/jpeg" in report.read_text()

    status, out, err = command(
        *options, "--confidence", 0.6, "--classes", "car,truck,bus", "--compare", first, "--json", "-"
    )
    strict, earlier = json.loads(out)["runs"]
    assert earlier["overall"] == run["overall"]
    assert strict["by_class"]["vehicle"]["map"] < run["by_class"]["vehicle"]["map"]
    assert "traffic_light" in strict["unmatched_labels"]
    assert "yolo12n-8bit (first)" in err

    status, out, _ = command("--compare", first, "--compare", first)
    assert len(re.findall(rf"{run['overall']['map']:.1f}", re.search(r"mAP 50-95  .*", out)[0])) == 2


def test_the_suite_prints_a_row_for_each_plan(scoring, data, tmp_path):
    status, out, _ = scoring(
        data / "carla", "--limit", 2, "--map", "vehicle=car", "--suite", "--plain", "--json", tmp_path / "a"
    )
    assert status == 0
    assert re.search(r"Model +clean +barrel +fisheye +panorama +aerial +game", out)
    assert len(re.findall(r"yolo12n-8bit(?:, plain resize)?(?: +\d+\.\d){6}", out)) == 2
    views = [run["settings"]["view"] for run in json.loads((tmp_path / "a").read_text())["runs"]]
    assert views[4:10] == ["fisheye", "pinhole", "panoramic", "pinhole", "drone", "pinhole"]


def test_a_bag_scores_as_its_folder_and_beside_a_recorded_detector(scoring, data, tmp_path):
    document = json.loads((data / "tracking/annotations.json").read_text())
    entries = []
    for index, entry in enumerate(document["images"][:4]):
        true = [label["bbox"] for label in document["annotations"] if label["image_id"] == entry["id"]]
        rows = [("pedestrian", (x, y, x + width, y + height), 1) for x, y, width, height in true]
        pixels = cv2.imread(str(data / "tracking/images" / entry["file_name"]))
        entries += [("/image/compressed", index, image(index, pixels=pixels)), ("/truth", index, boxes(index, rows))]
        entries += [("/peer", index + 0.02, boxes(index, [("person", *row[1:]) for row in rows]))]
    bag, common = write_bag(tmp_path / "bag", entries), ["--map", "pedestrian=person", "--json", "-"]
    (folder,) = json.loads(scoring(data / "tracking", "--limit", 4, *common)[1])["runs"]
    report = tmp_path / "report.html"
    peer, ours = json.loads(scoring(bag, "--truth", "/truth", "--detections", "/peer", "--html", report, *common)[1])[
        "runs"
    ]
    assert ours["overall"] == pytest.approx(folder["overall"], abs=0.01)
    assert (peer["overall"]["map"], peer["latency"]["p50"], peer["frames_dropped"]) == (100, 20, 0)
    assert "/image/compressed at 1700000" in report.read_text()

    status, _, err = scoring(bag)
    assert status == 1
    assert "--truth" in err and "/peer" in err


def test_a_damaged_picture_is_named_and_the_rest_are_scored(scoring, tmp_path):
    (write_coco(tmp_path) / "images/b.jpg").write_bytes(b"")
    status, out, _ = scoring(tmp_path, "--benchmarks", "game")
    assert status == 0
    assert re.search(r"Frames scored +2", out)
    assert re.search(r"1 frame\(s\) cannot be read.*b\.jpg", out)


@pytest.mark.parametrize("option", ["--json", "--html"])
@pytest.mark.parametrize("target", ["annotations.json", "images/../images/a.jpg", "link"])
def test_an_input_is_never_overwritten(command, tmp_path, option, target):
    (write_coco(tmp_path) / "link").symlink_to("annotations.json")
    before = (tmp_path / target).read_bytes()
    status, _, err = command(tmp_path, option, tmp_path / target, "--overwrite")
    assert status == 1
    assert "is an input" in err
    assert (tmp_path / target).read_bytes() == before


def test_other_files_are_replaced_only_when_asked(scoring, tmp_path):
    root, old = write_coco(tmp_path / "set"), tmp_path / "old.json"
    old.write_text("mine")
    status, _, err = scoring(root, "--json", old)
    assert (status, old.read_text()) == (1, "mine")
    assert "--overwrite" in err
    assert scoring(root, "--json", old, "--overwrite")[0] == 0
    shutil.copy(old, root / "result.json")  # A result beside the labels is not taken for them.
    assert scoring(root, "--compare", old)[0] == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Name a labelled set"),
        (["nowhere"], "does not exist"),
        (["images"], "has no labels"),
        (["images/a.jpg"], "is not a labelled set"),
        ([".", "--limit", "0"], "'limit' cannot be"),
        ([".", "--benchmarks", "fishey"], "Did you mean 'fisheye'"),
        ([".", "--suite", "--roll", "90"], "'roll' cannot be set"),
        ([".", "--truth", "/truth"], "is not a bag"),
        ([".", "--compare", "annotations.json"], "is not a result"),
        ([".", "--json", "out", "--html", "./out"], "both be written"),
        ([".", "--html", "images"], "is not a file"),
    ],
)
def test_mistakes_are_explained_before_a_model_is_loaded(command, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(write_coco(tmp_path))
    status, out, err = command(*words)
    assert (status, out) == (1, "")
    assert cause in err


@pytest.mark.parametrize("named", ["", "metadata.yaml", "bag.db3"])
@pytest.mark.parametrize("target", ["metadata.yaml", "bag.db3"])
def test_no_part_of_a_bag_is_overwritten_however_it_is_named(command, tmp_path, named, target):
    bag = write_bag(tmp_path / "bag", [("/image/compressed", 0, image(0)), ("/found", 0, boxes(0, []))])
    before = (bag / target).read_bytes()
    status, _, err = command(bag / named, "--detections", "/found", "--json", bag / target, "--overwrite")
    assert (status, (bag / target).read_bytes()) == (1, before)
    assert "is an input" in err
