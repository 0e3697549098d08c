"""Ultralytics' models, offline. Only a process that may be changed by importing Ultralytics imports this module."""

import math
import shutil
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from offline_ultralytics import go_offline

go_offline(platformdirs.user_cache_path("yolov14-benchmarks"))

from ultralytics import YOLO  # noqa: E402  # before torch, whose threads it sets

CONFIDENCE = 0.25
COMMON_CLASSES = 2
"""Of those that random weights find. Were they all alike, NMS would merge nothing."""


def load(model: str) -> YOLO:
    return YOLO(model, task="detect")


def export(target: Path, weights: Path, options: dict[str, Any]) -> None:
    """It writes beside the weights, so it gets a copy of them."""
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        Path(load(shutil.copy(weights, folder)).export(**options)).rename(target)


def random_weights(target: Path, architecture: str, like: Path, frames: Sequence[np.ndarray]) -> None:
    """Random weights that leave as much to post-processing, on these frames, as the trained weights `like` do."""
    import torch
    from networks import as_batch, enliven

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    images, trained, fresh = as_batch(frames), load(str(like)), load(f"{architecture}.yaml")
    candidates = int((trained.model.eval()(images)[0][:, 4:].amax(1) > CONFIDENCE).sum())
    objects = sum(map(len, trained.predict(list(frames), verbose=False)))

    network, head = fresh.model, fresh.model.model[-1]
    enliven(network, lambda: network(images))
    for branch, stride in zip(head.cv2, head.stride.tolist(), strict=True):  # large boxes, so that NMS merges them
        peak = -(torch.arange(head.reg_max) - 120 / stride).abs().repeat(4)
        branch[-1].bias[:] = peak if head.reg_max > 1 else 400 / stride
    for branches, count in ((head.cv3, candidates), (getattr(head, "one2one_cv3", None), objects)):
        if branches is None:
            continue
        layers, logits = [branch[-1] for branch in branches], []
        hooks = [layer.register_forward_hook(lambda *call, seen=logits: seen.append(call[2])) for layer in layers]
        for layer in layers:
            layer.bias.zero_()
        network(images)
        best = torch.cat([level[:, :COMMON_CLASSES].amax(1).flatten() for level in logits])
        gain = 1 / best.std()
        for layer, hook in zip(layers, hooks, strict=True):
            layer.weight *= gain
            layer.bias += math.log(CONFIDENCE / (1 - CONFIDENCE)) - gain * best.topk(count + 1).values[-1]
            layer.bias[COMMON_CLASSES:] -= 10
            hook.remove()
    torch.save({"model": network}, target)
