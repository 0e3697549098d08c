"""Has Ultralytics export ONNX files into a folder, each beside what its own `predict` finds with that file.

The only trained weights at hand are YOLO12's. The other versions get lively random ones.
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from networks import as_batch, enliven, photos
from offline_ultralytics import go_offline

FOLDER = Path(sys.argv[1])
go_offline(FOLDER)
os.chdir(FOLDER)

from ultralytics import YOLO  # noqa: E402
from ultralytics.nn.tasks import DetectionModel  # noqa: E402


def lively(name, channels=3):
    model = DetectionModel(
        f"{name}.yaml", ch=channels, nc=2, verbose=False
    )  # 2 classes: a cell is 6 numbers, as a box is
    enliven(model, lambda: model(as_batch(photos(192, 128))[:, :channels]))
    for key, parameter in model.named_parameters():
        if "cv3" in key and key.endswith(".2.bias"):
            parameter.data.fill_(-2)
    model.names = {0: "Fußgänger", 1: 'it\'s a "cone"'}
    torch.save({"model": model}, f"{name}.pt")
    return f"{name}.pt"


def export(name, source, **options):
    shutil.move(YOLO(source).export(format="onnx", **options), f"{name}.onnx")


def answer(name, source, size, **options):
    export(name, source, **options)
    picture = photos(*size)[0]
    grey = picture @ [[0.114], [0.587], [0.299]]
    seen = grey.round().astype(np.uint8) if name == "grey" else picture
    (found,) = YOLO(f"{name}.onnx", task="detect").predict(seen, conf=0.05, device="cpu")
    np.savez(name, picture=picture, rows=found.boxes.data.numpy(), names=list(found.names.values()))


def trained(weights):
    shutil.copy(weights, "trained.pt")
    answer("square", "trained.pt", (500, 375), imgsz=320)
    answer("dynamic", "trained.pt", (640, 360), dynamic=True)
    answer("nms", "trained.pt", (400, 400), imgsz=(192, 320), nms=True, conf=0.05, opset=12)
    answer("half", "trained.pt", (300, 500), imgsz=320, half=True)


def random():
    torch.manual_seed(0)
    answer("v8", lively("yolov8n"), (192, 120), imgsz=(128, 192), opset=11, simplify=False)
    answer("11", lively("yolo11n"), (192, 120), imgsz=192)
    answer("26", lively("yolo26n"), (192, 120), imgsz=(128, 192), nms=False, agnostic_nms=True)
    answer("p6", lively("yolov8n-p6"), (640, 384), dynamic=True, simplify=False)
    answer("grey", lively("yolov8n", 1), (192, 120), imgsz=(128, 192), simplify=False)
    for task, suffix in {"segment": "seg", "pose": "pose", "obb": "obb", "classify": "cls"}.items():
        export(task, f"yolov8n-{suffix}.yaml", imgsz=32, simplify=False)
    export("batch", "yolov8n.yaml", imgsz=32, batch=2, simplify=False)


trained(sys.argv[2]) if sys.argv[2:] else random()
