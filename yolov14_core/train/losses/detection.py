"""The detection loss (Eq. 14): GIoU, DFL and BCE, with each scale weighted by the router."""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.head import BINS
from yolov14_core.train.inputs import Inputs
from yolov14_core.train.losses.assign import assign
from yolov14_core.train.losses.boxes import giou
from yolov14_core.train.losses.cells import Cells

GIOU_GAIN, DFL_GAIN, BCE_GAIN = 7.5, 1.5, 0.5


def detection_losses(cells: Cells, inputs: Inputs) -> dict[str, Tensor]:
    predicted = cells.boxes()
    wanted = assign(cells, predicted, inputs.boxes, inputs.classes, inputs.real)
    weights = cells.weights / wanted.scores.sum().clamp(min=1)
    positive = wanted.scores * weights

    # BCE against a target t is softplus(x) - t x, and each cell has at most one class whose target is not zero.
    own_class = wanted.classes[..., None]
    counted = _counted(cells, inputs).scatter_add_(2, own_class, (wanted.scores[..., None] > 0).float()).clamp_(max=1)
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


def _counted(cells: Cells, inputs: Inputs) -> Tensor:
    """Batch × cells × classes: 1 where the absence of a label means that there is no such object."""
    every_class = torch.arange(cells.logits.shape[2], device=cells.logits.device)
    hides = inputs.crowd[..., None] & ((inputs.classes[..., None] == every_class) | (inputs.classes[..., None] < 0))
    hidden = cells.inside(inputs.boxes).float().transpose(1, 2) @ hides.float()
    return (inputs.labelled[:, None].float() - hidden).clamp_(min=0)
