"""Tiny stand-ins for the files that the manual's examples name. A name says what kind of file it is."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from evaluate import bags
from recordings import START, Messages, write_video
from skimage import data

from yolov14_core.runtime.store import StoredModel

WIDTH, HEIGHT = 640, 384
PERSON = (12, 10, 228, 384)
FRAMES, FRAMES_TO_CALIBRATE = 4, 20


def photo(index=0):
    return np.roll(np.tile(cv2.resize(data.astronaut()[..., ::-1], (WIDTH // 2, HEIGHT)), (1, 2, 1)), index, axis=1)


def pictures(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        cv2.imwrite(str(folder / f"{index:02}.jpg"), photo(index))


def coco(folder, count):
    """It serves as a folder of pictures too."""
    pictures(folder, count)
    box = [*PERSON[:2], *np.subtract(PERSON[2:], PERSON[:2]).tolist()]
    document = {
        "images": [{"id": n, "file_name": f"{n:02}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(count)],
        "categories": [
            {"id": 1, "name": "person"},
            {"id": 2, "name": "car"},
            {"id": 3, "name": "van"},
            {"id": 4, "name": "pedestrian"},
        ],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": box, "track_id": 1} for n in range(count)],
    }
    (folder / "annotations.json").write_text(json.dumps(document))


def yolo(path, count):
    root, (x0, y0, x1, y1) = path.with_suffix(".set"), np.divide(PERSON, (WIDTH, HEIGHT) * 2)
    for split in ("train", "val"):
        pictures(root / "images" / split, count)
        (root / "labels" / split).mkdir(parents=True)
        for index in range(count):
            line = f"0 {(x0 + x1) / 2} {(y0 + y1) / 2} {x1 - x0} {y1 - y0}"
            (root / "labels" / split / f"{index:02}.txt").write_text(line)
    path.write_text(f"path: {root}\ntrain: images/train\nval: images/val\nnames: [person, car, van]\n")


def bag(path, count):
    """One camera, with every sensor and label that the examples read."""
    new, entries = Messages(), []
    fixed = new.new("sensor_msgs/NavSatStatus", 0, 1)
    for index in range(count):
        seconds, time = index / 2, START + index * 10**9 // 2
        labels = bags.boxes(seconds, [("person", PERSON, 0.9)], "optical")
        messages = {
            "/front/image_raw": new.image(time, photo(index)),
            "/front/camera_info": new.info(time, WIDTH, HEIGHT, 500),
            "/imu/data": new.imu(time, (0.0, 0.0, 0.0, 1.0)),
            "/mavros/imu/data": new.imu(time, (0.0, 0.0, 0.0, 1.0)),
            "/lidar/range": new.new("sensor_msgs/Range", new.header(time), 1, 0.1, 0.2, 40.0, 10.0, 0.0),
            "/mavros/global_position/global": new.new(
                "sensor_msgs/NavSatFix", new.header(time), fixed, 47.0, 8.0, 0.0, np.zeros(9), 0
            ),
            "/truth": labels,
            "/yolo/detections": labels,
        }
        entries += [(topic, seconds, message) for topic, message in messages.items()]
    written = bags.write_bag(path.with_suffix(""), entries)
    if path.suffix:
        next(written.glob("*.db3")).rename(path)
        shutil.rmtree(written)


def calibration(path, count):
    path.write_text(
        f"image_width: {WIDTH}\nimage_height: {HEIGHT}\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [500, 0, 319.5, 0, 500, 191.5, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 0, 0, 0, 0]}\n"
    )


def parameters(path, count):
    path.write_text(
        "/**:\n  ros__parameters:\n    cameras: [front, top]\n"
        "    front: {image: /rear/image_raw}\n    top: {image: /front/image_raw}\n"
    )


def exported_by_ultralytics(path, weights):
    script = (
        "import pathlib, sys, offline_ultralytics; offline_ultralytics.go_offline(pathlib.Path.cwd());"
        "import ultralytics; ultralytics.YOLO(sys.argv[1]).export(format='onnx', imgsz=320, simplify=False)"
    )
    command = [sys.executable, "-c", script, shutil.copy(weights, path.with_suffix(".pt"))]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}, check=True)


def make(name, weights, count=FRAMES):
    """In the working folder. Does nothing for a word that is no such name."""
    kinds = {
        r".*\.jpg": lambda path, _: cv2.imwrite(str(path), photo()),
        r".*\.mp4": lambda path, count: write_video(path, [photo(index) for index in range(count)], 2),
        r".*\.pt": lambda path, _: shutil.copy(weights, path),
        r".*\.safetensors": lambda path, _: StoredModel(str(weights)).checkpoint.save(path),
        r"best\.onnx": lambda path, _: exported_by_ultralytics(path, weights),
        r".*\.onnx": lambda path, _: path.write_bytes(StoredModel(str(weights)).exported().SerializeToString()),
        r"\w+_bag/?|.*\.mcap": bag,
        r"front\.yaml": calibration,
        r"rover\.yaml": parameters,
        r"[^/]*\.yaml": yolo,
        r"[\w-]+/|SET|coco_\w+(/images)?": coco,
    }
    for pattern, write in kinds.items():
        if re.fullmatch(pattern, name) and not (path := Path(name).absolute()).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, count)
