"""Overlap of boxes given as x0, y0, x1, y1 in their last axis. The other axes broadcast."""

from torch import Tensor

_TINY = 1e-7


def _shared_and_union(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = (boxes.movedim(-1, 0).contiguous() for boxes in (first, second))
    shared = (ax1.minimum(bx1) - ax0.maximum(bx0)).relu() * (ay1.minimum(by1) - ay0.maximum(by0)).relu()
    return shared, (ax1 - ax0) * (ay1 - ay0) + ((bx1 - bx0) * (by1 - by0) + _TINY) - shared


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _shared_and_union(first, second)
    return shared / union


def giou(first: Tensor, second: Tensor) -> Tensor:
    """IoU, less the share of the enclosing box that neither covers (Rezatofighi et al. 2019)."""
    shared, union = _shared_and_union(first, second)
    width, height = (first[..., 2:].maximum(second[..., 2:]) - first[..., :2].minimum(second[..., :2])).unbind(-1)
    return shared / union - 1 + union / (width * height + _TINY)
