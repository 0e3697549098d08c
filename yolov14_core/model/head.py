"""The detection head, and the decoding of its box distributions."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yolov14_core.model.conv import Conv
from yolov14_core.strides import STRIDES

BINS = 16


def _separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Conv(inputs, inputs, 3, groups=inputs), Conv(inputs, outputs))


class Head(nn.Module):
    """For each scale, one branch for class logits and one for the distances from a cell to its box's four sides."""

    def __init__(self, channels: Sequence[int], classes: int, class_width: int | None = None) -> None:
        super().__init__()
        box_width = max(channels[0] // 4, 4 * BINS)
        self.class_width = width = class_width or max(channels[0], min(classes, 100))
        self.boxes = nn.ModuleList()
        self.classes = nn.ModuleList()
        for inputs, stride in zip(channels, STRIDES, strict=True):
            sides, logits = nn.Conv2d(box_width, 4 * BINS, 1), nn.Conv2d(width, classes, 1)
            assert logits.bias is not None
            nn.init.constant_(logits.bias, math.log(5 / classes / (640 / stride) ** 2))  # about five objects a picture
            self.boxes.append(nn.Sequential(Conv(inputs, box_width, 3), Conv(box_width, box_width, 3), sides))
            self.classes.append(nn.Sequential(_separable(inputs, width), _separable(width, width), logits))

    def forward(self, pyramid: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Return each scale's side distributions as a map, and its class logits as cells."""
        return (
            [branch(level) for branch, level in zip(self.boxes, pyramid, strict=True)],
            [as_cells(branch(level)) for branch, level in zip(self.classes, pyramid, strict=True)],
        )


def as_cells(*levels: Tensor) -> Tensor:
    """Maps to batch × cells × channels: one after the other, row by row."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], dim=1)


def decode_boxes(sides: Sequence[Tensor]) -> Tensor:
    """Each scale's side distributions to x0, y0, x1, y1 in pixels, batch × cells × 4, in FP32."""
    device = sides[0].device
    centres, steps = [], []
    for level, stride in zip(sides, STRIDES, strict=True):
        rows, columns = ((torch.arange(count, device=device).float() + 0.5) * stride for count in level.shape[2:])
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        step = torch.full_like(x, stride)
        centres.append(torch.stack([x, y, x, y])[None])
        steps.append(torch.stack([-step, -step, step, step])[None])
    odds = as_cells(*sides).float().reshape(sides[0].shape[0], -1, 4, BINS).softmax(3)
    distances = (odds * torch.arange(BINS, device=device).float()).sum(3)
    return as_cells(*centres) + distances * as_cells(*steps)
