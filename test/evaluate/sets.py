"""One small labelled set, written in each format."""

import json

import cv2
import numpy as np

WIDTH, HEIGHT = 200, 100
NAMES = ["person", "car"]
OBJECTS = {"a": [(0, (20, 10, 60, 90)), (1, (100, 50, 180, 80))], "b": [(1, (0, 0, 50, 25))], "c": []}


def write_pictures(folder, suffix=".jpg"):
    folder.mkdir(parents=True)
    for stem in OBJECTS:
        (folder / f"{stem}{suffix}").write_bytes(cv2.imencode(".jpg", np.zeros((HEIGHT, WIDTH, 3), np.uint8))[1])


def coco_document():
    return {
        "images": [{"id": stem, "file_name": f"{stem}.jpg", "width": WIDTH, "height": HEIGHT} for stem in OBJECTS],
        "categories": [{"id": 5 * index + 1, "name": name} for index, name in enumerate(NAMES)],
        "annotations": [
            {"image_id": stem, "category_id": 5 * index + 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for stem, objects in OBJECTS.items()
            for index, (x0, y0, x1, y1) in objects
        ],
    }


def write_coco(root, document=None):
    write_pictures(root / "images")
    (root / "annotations.json").write_text(json.dumps(document or coco_document(), indent=1))
    return root


def write_yolo(root, split="val", suffix=".jpg"):
    write_pictures(root / "images" / split, suffix)
    (root / "labels" / split).mkdir(parents=True)
    for stem, objects in OBJECTS.items():
        lines = [
            f"{index} {(x0 + x1) / 2 / WIDTH} {(y0 + y1) / 2 / HEIGHT} {(x1 - x0) / WIDTH} {(y1 - y0) / HEIGHT}\n"
            for index, (x0, y0, x1, y1) in objects
        ]
        (root / "labels" / split / f"{stem}.txt").write_text("".join(lines))
    (root / "data.yaml").write_text("train: images/train\nval: images/val\nnames:\n  0: person\n  1: car\n")
    return root


def write_visdrone(root):
    write_pictures(root / "images")
    (root / "annotations").mkdir()
    for stem, objects in OBJECTS.items():
        lines = [f"{x0},{y0},{x1 - x0},{y1 - y0},1,{(1, 4)[index]},0,0\n" for index, (x0, y0, x1, y1) in objects]
        (root / "annotations" / f"{stem}.txt").write_text("".join(lines))
    return root


def make_run(frames, names=("thing",), detected=None, mapping=(), view="pinhole", camera=None, size=(1000, 500)):
    """A run of made-up frames: each is (label rows, detection rows), and a detection row is (box, class id, score)."""
    from yolov14_core import Camera, Detections
    from yolov14_core.evaluate.labelled import LabelledSet, Labels, Sample
    from yolov14_core.evaluate.outcome import Run
    from yolov14_core.frame import Frame
    from yolov14_core.picture import ArrayPicture

    picture = ArrayPicture(np.full((size[1], size[0], 3), 90, np.uint8))
    samples = [
        Sample(Frame(f"{index}.jpg", picture), Labels.from_rows(rows), f"camera {index % 2}")
        for index, (rows, _) in enumerate(frames)
    ]
    run = Run.start("model", LabelledSet("made up", names, samples), detected or names, mapping)
    for index, (_, rows) in enumerate(frames):
        table = np.array([(*box, class_id, score) for box, class_id, score in rows], np.float32).reshape(-1, 6)
        table = table[np.argsort(-table[:, 5], kind="stable")]
        found = Detections(table[:, :4], table[:, 5], table[:, 4].astype(np.int64), detected or names, view)
        run.add(index, samples[index], camera or Camera(), found)
    return run
