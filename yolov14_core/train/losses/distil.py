"""Agreement with the starting model, which sees each picture before its game stylisation.

A few hundred labelled pictures cannot hold a model to what it knew, and this can. It is also what teaches the network
to undo the stylisation.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.network import Output
from yolov14_core.train.losses.cells import Cells
from yolov14_core.train.losses.detection import BCE_GAIN, DFL_GAIN


class Hold(NamedTuple):
    """How firmly the student is held to the teacher."""

    weights: Tensor
    """Batch × 1."""
    seen: list[Tensor]
    """For each scale, batch × cells: whether the teacher saw that place."""
    same_shape: Tensor
    """Batch × 1: false where the teacher saw the picture straightened, so that its boxes and fine features differ."""


def output_loss(student: Cells, teacher: Cells, known: Tensor, hold: Hold) -> Tensor:
    """KL divergence of the classes that are `known`, and of the boxes as far as the teacher sees an object there."""
    scores, seen = teacher.logits.sigmoid(), torch.cat(hold.seen, dim=1)
    sure = (scores * known).amax(2) * seen
    classes = F.softplus(student.logits) - F.softplus(teacher.logits) - scores * (student.logits - teacher.logits)
    sides = (teacher.sides.exp() * (teacher.sides - student.sides)).sum((2, 3)) / 4
    each_cell = BCE_GAIN * (classes @ known) + DFL_GAIN * sides * sure * hold.same_shape
    return (each_cell * seen * hold.weights).sum() / sure.sum().clamp(min=1)


def feature_loss(student: Output, teacher: Output, hold: Hold) -> Tensor:
    """Squared error as a share of the teacher's energy, over the three maps of the backbone and of the neck."""
    terms, maps = [], zip(student.trunk + student.pyramid, teacher.trunk + teacher.pyramid, strict=True)
    for index, pair in enumerate(maps):
        ours, theirs = (level.permute(0, 2, 3, 1).flatten(1, 2) for level in pair)  # as they lie in memory
        seen, weights = hold.seen[index % len(hold.seen)], hold.weights if index else hold.weights * hold.same_shape
        energy = (torch.linalg.vector_norm(theirs, dim=2, dtype=torch.float32).square() * seen).sum()
        errors = F.mse_loss(ours, theirs, reduction="none").sum(2, dtype=torch.float32)
        terms.append((errors * seen * weights).sum() / energy.clamp(min=1e-12))
    return torch.stack(terms).mean()
