"""Has Ultralytics save checkpoints into a folder, each beside the output that it computes from that file."""

import argparse
import copy
import sys
from collections import Counter, defaultdict
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import torch
from networks import as_batch, enliven, photos
from offline_ultralytics import go_offline

FOLDER = Path(sys.argv[1])
go_offline(FOLDER)

from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.nn.tasks import DetectionModel, PoseModel, SegmentationModel  # noqa: E402

IMAGES = as_batch(photos(160, 96))


class Callback:
    """A class of the user's own, which no reader can import."""

    def __init__(self):
        self.history = [np.float32(0.5)]


class Table(dict):
    pass


def lively(name, classes=80, position_bias=False):
    model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
    for key, parameter in model.named_parameters():
        if key.endswith("gamma"):
            parameter.data.uniform_(0.5, 1.5)
    for key, module in model.named_modules():
        if key.endswith("attn.pe.conv"):
            module.bias = torch.nn.Parameter(torch.randn(module.out_channels) / 5) if position_bias else None
    enliven(model, lambda: model(IMAGES))
    return model.half()


def save(name, model, content=None):
    torch.save(content or {"model": model}, FOLDER / f"{name}.pt")


@torch.no_grad()
def answer(name, model):
    """Batch × cells × (centre, size, class scores)."""
    torch.save((IMAGES, model.float().eval()(IMAGES)[0].transpose(1, 2)), FOLDER / f"{name}.answer")


def as_users_have_them():
    model = lively("yolo12n", classes=3, position_bias=True)
    model.names = {0: "person", 1: "Fußgänger", 2: "traffic cone"}
    answer("own", copy.deepcopy(model))
    model.args = get_cfg()
    save("published", model, {"model": model, "ema": None, "license": "AGPL-3.0 (terms)", "train_args": {"lr0": 0.01}})
    save("fp32", copy.deepcopy(model).float())
    save("channels-last", copy.deepcopy(model).to(memory_format=torch.channels_last))
    save("fused", copy.deepcopy(model).float().fuse(verbose=False))
    save("state-dict", None, model.state_dict())
    torch.save(model, FOLDER / "bare.pt")

    listed = copy.deepcopy(model)
    listed.names = list(model.names.values())
    save("names-in-a-list", listed)

    student = copy.deepcopy(model).float()
    optimiser = torch.optim.AdamW(student.parameters(), lr=0.1)
    for parameter in student.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimiser.step()
    model.criterion = model.init_criterion()
    training = {"epoch": 3, "model": student, "ema": model, "updates": 40, "optimizer": optimiser.state_dict()}
    save("unfinished", None, training)
    extras = {
        "numpy": [np.float64(0.31), np.int64(3), np.dtype("float32"), np.arange(3.0), np.bool_(True), np.str_("a")],
        "namespaces": [argparse.Namespace(data=Path("data.yaml")), datetime.now(timezone.utc), {1, 2}, range(3)],
        "custom": [Callback(), Callback, lively],
        "containers": [defaultdict(list, loss=[0.5]), Counter("ab"), (1, b"x")],
        "optimiser": [optimiser, torch.optim.lr_scheduler.StepLR(optimiser, 1)],
        "own-dict": Table(loss=0.5),
    }
    for name, extra in extras.items():
        save(name, None, {"model": None, "ema": model, "extra": extra})

    for key, attention in list(model.named_modules()):
        if key.endswith(".attn"):
            attention.qk, attention.v = attention.qkv, attention.proj
            del attention.qkv
    save("turbo", model)


def main():
    torch.manual_seed(0)
    for scale in "nsmlx":
        model = lively(f"yolo12{scale}")
        save(scale, model)
        answer(scale, model)
    as_users_have_them()
    for name in ("yolov8n", "yolo11n", "yolo26n"):
        save(name, DetectionModel(f"{name}.yaml", verbose=False))
    save("segmenter", SegmentationModel("yolo12n-seg.yaml", verbose=False))
    save("pose", PoseModel("yolo12n-pose.yaml", verbose=False))
    for path in sys.argv[2:]:
        answer("given", torch.load(path, weights_only=False)["model"])


main()
