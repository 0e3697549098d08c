"""Importing YOLO12 weights, in the layout that Ultralytics publishes."""

import re
from collections.abc import Iterator
from pathlib import Path

from torch import Tensor

from yolov14_core.errors import ModelError
from yolov14_core.model.addition import Addition
from yolov14_core.model.attention import HEAD_WIDTH
from yolov14_core.model.checkpoint import Checkpoint, misfits
from yolov14_core.model.network import SCALES, YOLOv14
from yolov14_core.model.pickled import load_inert, named_tensors

_LAYERS = {
    "0": "down1", "1": "down2", "2": "stage2", "3": "down3", "4": "stage3", "5": "down4", "6": "stage4",
    "7": "down5", "8": "stage5", "11": "merge4", "14": "out3", "15": "shrink4", "17": "out4", "18": "shrink5",
    "20": "out5", "21": "head",
}  # fmt: skip
_WORDS = {
    "bn": "norm", "m": "steps", "cv1": "enter", "cv2": "leave", "cv3": "leave", "attn": "attention",
    "mlp": "perceptron", "pe": "position", "proj": "project", "gamma": "strength",
}  # fmt: skip
_HEAD_WORDS = {"bn": "norm", "cv2": "boxes", "cv3": "classes"}


def import_yolo12(path: Path) -> Checkpoint:
    """Build the YOLOv14 that computes what the file's YOLO12 does: every addition is the identity."""
    content = load_inert(path)
    content = content if isinstance(content, dict) else {"model": content}
    model = content.get("ema") or content.get("model")
    theirs = {name.removeprefix("model."): tensor for name, tensor in named_tensors(model)}
    if any(".attn.qk." in name for name in theirs):
        raise ModelError(
            f'{path} is a "turbo" YOLOv12 from the paper\'s authors, whose attention differs. '
            "Use the YOLO12 weights that Ultralytics publishes."
        )
    refusal = f"{path} is not a YOLO12 detector in the layout that Ultralytics publishes"
    if not {"0.bn.weight", "6.m.0.0.attn.qkv.conv.weight", "21.cv3.0.2.weight"} <= theirs.keys():
        raise ModelError(f"{refusal}. Other YOLO versions and fused models cannot be imported.")

    stem_and_repeats = len(theirs["0.bn.weight"]), 1 + ("2.m.1.cv1.conv.weight" in theirs)
    scale = next((key for key, size in SCALES.items() if (size.widths[0], size.repeats) == stem_and_repeats), None)
    if scale is None:
        raise ModelError(f"{refusal}: its width and depth match none of the scales {', '.join(SCALES)}.")
    classes, class_width = theirs["21.cv3.0.2.weight"].shape[:2]
    network = YOLOv14(scale, classes, class_width)
    ours = dict(_translate(theirs))
    if odd := _misfits(network, ours):
        raise ModelError(f"{refusal}: {len(odd)} tensors do not fit, such as {odd[0]}.")
    network.load_state_dict(ours, strict=False)

    names = getattr(model, "names", None) or {}
    by_index = names if isinstance(names, dict) else dict(enumerate(names))
    labels = tuple(str(by_index.get(index, index)) for index in range(classes))
    return Checkpoint(network.eval(), labels, str(content.get("license") or "AGPL-3.0"))


def _translate(theirs: dict[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in theirs.items():
        if name.endswith(("num_batches_tracked", "dfl.conv.weight", ".conv.bias")):
            continue
        tensor = tensor.float()
        if (bias := theirs.get(name.replace("bn.running_mean", "conv.bias"))) is not None and "running_mean" in name:
            tensor = tensor - bias.float()  # a bias before a normalisation only moves its mean
        ours = _rename(name, theirs)
        if ".qkv." in ours:  # channels run q, k, v within each head
            parts = tensor.unflatten(0, (-1, 3, HEAD_WIDTH)).unbind(1)
            for role, part in zip(("query", "key", "value"), parts, strict=True):
                yield ours.replace("qkv", role), part.flatten(0, 1)
        elif re.match(r"(stage2|stage3|out5)\.enter\.", ours):  # one convolution feeds both paths of a C3k2
            yield from zip((ours.replace("enter", "bypass"), ours), tensor.chunk(2), strict=True)
        else:
            yield ours, tensor


def _rename(name: str, theirs: dict[str, Tensor]) -> str:
    layer, *words = name.split(".")
    table = _HEAD_WORDS if layer == "21" else _WORDS
    renamed = [table.get(word, word) for word in words]
    if layer != "21" and words[-3:-2] == ["cv2"] and name.replace("cv2", "cv3") in theirs:
        renamed[-3] = "bypass"  # in a C3k, the third convolution is the one that leaves
    return ".".join([_LAYERS.get(layer, layer), *renamed])


def _misfits(network: YOLOv14, tensors: dict[str, Tensor]) -> list[str]:
    """Names that are missing, surplus or of the wrong shape, the additions aside."""
    added = tuple(f"{name}." for name, module in network.named_modules() if isinstance(module, Addition))
    wanted = {
        name: tensor
        for name, tensor in network.state_dict().items()
        if not name.startswith(added) and not name.endswith("num_batches_tracked")
    }
    return misfits(wanted, tensors)
