"""The cross-view loss (Eq. 10), between objects rather than whole pictures."""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.train.inputs import Inputs

TEMPERATURE = 0.1
OBJECTS_PER_PICTURE = 32
"""The pairs grow with the square of this."""
_NEVER = -1e4


def pool_boxes(features: Tensor, boxes: Tensor) -> Tensor:
    """Batch × boxes × channels: the sum over each box, given in cells. A cell counts as far as it is covered."""

    def covered(count: int, start: Tensor, end: Tensor) -> Tensor:
        edges = torch.arange(count, device=boxes.device)
        return (end.minimum(edges + 1) - start.maximum(edges)).relu()

    x0, y0, x1, y1 = boxes[..., None].unbind(2)
    shares = covered(features.shape[2], y0, y1)[..., None] * covered(features.shape[3], x0, x1)[..., None, :]
    return shares.flatten(2) @ features.permute(0, 2, 3, 1).flatten(1, 2).float()


def cross_view_loss(features: Tensor, inputs: Inputs) -> Tensor:
    """Pull each object towards those of its class in other views. One that has none there is skipped."""
    boxes, classes, real = (part[:, :OBJECTS_PER_PICTURE] for part in (inputs.boxes, inputs.classes, inputs.real))
    stride = inputs.images.shape[1] / features.shape[2]
    z = F.normalize(pool_boxes(features, boxes / stride), dim=2, eps=1e-6).flatten(0, 1)
    views, classes, real = inputs.views[:, None].expand_as(real).flatten(), classes.flatten(), real.flatten()

    others = real[:, None] & real & ~torch.eye(len(z), dtype=torch.bool, device=z.device)
    positives = others & (classes[:, None] == classes) & (views[:, None] != views)
    similarity = z @ z.T / TEMPERATURE
    every, alike = (similarity.masked_fill(~pairs, _NEVER).logsumexp(1) for pairs in (others, positives))
    anchors = positives.any(1)
    return ((every - alike) * anchors).sum() / anchors.sum().clamp(min=1)
