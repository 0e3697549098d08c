"""The detection loss (Eq. 14): GIoU, DFL and BCE, with each scale weighted by the router."""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.head import BINS
from yolov14_core.train.inputs import Inputs
from yolov14_core.train.losses.assign import Assignment, assign
from yolov14_core.train.losses.boxes import giou, iou
from yolov14_core.train.losses.cells import Cells

GIOU_GAIN, DFL_GAIN, BCE_GAIN = 7.5, 1.5, 0.5
_SAME_OBJECT = 0.8
"""The IoU from which two labels are taken for one object."""


def detection_losses(cells: Cells, inputs: Inputs, classes_overlap: bool = False) -> dict[str, Tensor]:
    """With `classes_overlap`, as in a model with several sets of classes, one object may be labelled twice."""
    predicted = cells.boxes()
    wanted = assign(cells, predicted, inputs.boxes, inputs.classes, inputs.real)
    weights = cells.weights / wanted.scores.sum().clamp(min=1)
    positive = wanted.scores * weights

    # BCE against a target t is softplus(x) - t x, and each cell has at most one class whose target is not zero.
    own_class = wanted.classes[..., None]
    counted = _counted(cells, inputs)
    if classes_overlap:
        counted *= ~_names_of(wanted, inputs, counted.shape[2])
    counted.scatter_add_(2, own_class, (wanted.scores[..., None] > 0).float()).clamp_(max=1)
    bce = ((F.softplus(cells.logits) * counted).sum(2) * weights).sum()
    bce = bce - (cells.logits.gather(2, own_class)[..., 0] * positive).sum()

    distances = torch.cat([cells.centres - wanted.boxes[..., :2], wanted.boxes[..., 2:] - cells.centres], dim=2)
    return {
        "giou": GIOU_GAIN * ((1 - giou(predicted, wanted.boxes)) * positive).sum(),
        "dfl": DFL_GAIN * (distribution_focal(cells.sides, distances / cells.strides).mean(2) * positive).sum(),
        "bce": BCE_GAIN * bce,
    }


def distribution_focal(log_odds: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy against the two bins either side of each distance (Li et al. 2020)."""
    distances = distances.clamp(0, BINS - 1.01)
    below = distances.long()
    lower, upper = log_odds.gather(-1, torch.stack([below, below + 1], dim=-1)).unbind(-1)
    return -torch.lerp(lower, upper, distances - below)


def _names_of(wanted: Assignment, inputs: Inputs, classes: int) -> Tensor:
    """Batch × cells × classes: every class that a cell's object is labelled with."""
    same = (iou(inputs.boxes[:, :, None], inputs.boxes[:, None]) > _SAME_OBJECT) & inputs.real[:, None]
    names = same.float() @ (inputs.classes[..., None] == torch.arange(classes, device=same.device)).float() > 0
    return names.gather(1, wanted.rows[..., None].expand(-1, -1, classes)) & (wanted.scores[..., None] > 0)


def _counted(cells: Cells, inputs: Inputs) -> Tensor:
    """Batch × cells × classes: 1 where the absence of a label means that there is no such object."""
    every_class = torch.arange(cells.logits.shape[2], device=cells.logits.device)
    hides = inputs.crowd[..., None] & ((inputs.classes[..., None] == every_class) | (inputs.classes[..., None] < 0))
    hidden = cells.inside(inputs.boxes).float().transpose(1, 2) @ hides.float()
    return (inputs.labelled[:, None].float() - hidden).clamp_(min=0)
