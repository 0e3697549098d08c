"""Agreement with the starting model, which sees each picture before its game stylisation.

A few hundred labelled pictures cannot hold a model to what it knew, and this can. It is also what teaches the network
to undo the stylisation.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.network import Output
from yolov14_core.train.losses.cells import Cells
from yolov14_core.train.losses.detection import BCE_GAIN, DFL_GAIN


def output_loss(student: Cells, teacher: Cells, known: Tensor, weights: Tensor) -> Tensor:
    """KL divergence of the classes that are `known`, and of the boxes as far as the teacher sees an object there."""
    scores = teacher.logits.sigmoid()
    sure = (scores * known).amax(2)
    classes = F.softplus(student.logits) - F.softplus(teacher.logits) - scores * (student.logits - teacher.logits)
    sides = (teacher.sides.exp() * (teacher.sides - student.sides)).sum((2, 3)) / 4
    each_picture = (BCE_GAIN * (classes @ known) + DFL_GAIN * sides * sure).sum(1)
    return (each_picture * weights).sum() / sure.sum().clamp(min=1)


def feature_loss(student: Output, teacher: Output, weights: Tensor) -> Tensor:
    """Squared error as a share of the teacher's energy, over the three maps of the backbone and of the neck."""
    terms = []
    for ours, theirs in zip(student.trunk + student.pyramid, teacher.trunk + teacher.pyramid, strict=True):
        ours, theirs = (level.permute(0, 2, 3, 1).flatten(1) for level in (ours, theirs))  # as they lie in memory
        energy = torch.linalg.vector_norm(theirs, dtype=torch.float32).square()
        terms.append((F.mse_loss(ours, theirs, reduction="none").sum(1, dtype=torch.float32) * weights).sum() / energy)
    return torch.stack(terms).mean()
