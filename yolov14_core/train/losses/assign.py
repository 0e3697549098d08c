"""Task-aligned assignment (Feng et al. 2021): which cells answer for which object, and how surely."""

from typing import NamedTuple

import torch
from torch import Tensor

from yolov14_core.strides import STRIDES
from yolov14_core.train.losses.boxes import iou
from yolov14_core.train.losses.cells import Cells

CELLS_PER_OBJECT = 10
SCORE_POWER, OVERLAP_POWER = 0.5, 6


class Assignment(NamedTuple):
    """Batch × cells. Where `scores` is zero the cell is background, and its class and box mean nothing."""

    scores: Tensor
    classes: Tensor
    boxes: Tensor
    rows: Tensor
    """Of the objects, among the picture's labels."""


@torch.no_grad()
def assign(cells: Cells, predicted: Tensor, boxes: Tensor, classes: Tensor, real: Tensor) -> Assignment:
    """Give each `real` object the cells inside it that best agree with it, in class and in `predicted` box."""
    classes = classes.clamp(min=0)
    middles, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    halves = halves.clamp(min=STRIDES[0] / 2)  # or an object could lie between the centres of the cells
    inside = cells.inside(torch.cat([middles - halves, middles + halves], dim=2)) & real[..., None]

    overlap = iou(cells.nearest(boxes[:, :, None]), predicted[:, None]).clamp_(min=1e-3)  # its power is never zero
    logits = cells.logits.gather(2, classes[:, None].expand(-1, predicted.shape[1], -1)).transpose(1, 2)
    alignment = overlap.pow(OVERLAP_POWER) * logits.sigmoid().clamp_(min=1e-12).pow(SCORE_POWER) * inside
    alignment, picks = alignment.topk(min(CELLS_PER_OBJECT, alignment.shape[2]), dim=2)
    overlap = overlap.gather(2, picks) * (alignment > 0)

    # A cell that several objects pick goes to the one that it overlaps most, and among equals to the last.
    owners = torch.arange(boxes.shape[1], device=boxes.device)[None, :, None].expand_as(picks)
    nothing = torch.zeros_like(cells.weights)

    def most(values: Tensor) -> Tensor:
        return nothing.to(values.dtype).scatter_reduce(1, picks.flatten(1), values.flatten(1), "amax")

    def at_picks(values: Tensor) -> Tensor:
        return values.gather(1, picks.flatten(1)).view_as(picks)

    owner = most(owners * (overlap == at_picks(most(overlap))))
    kept = at_picks(owner) == owners
    alignment, overlap = alignment * kept, overlap * kept
    # An object's best cell is to score its best overlap, and the others less in proportion.
    scores = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-30) * overlap.amax(2, keepdim=True)
    owned = cells.nearest(boxes.gather(1, owner[..., None].expand(-1, -1, 4)))
    return Assignment(most(scores), classes.gather(1, owner), owned, owner)
