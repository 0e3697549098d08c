"""The network's output, cell by cell, as the losses read it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.head import BINS, as_cells
from yolov14_core.model.network import Output
from yolov14_core.strides import STRIDES


@dataclass(frozen=True)
class Cells:
    """All in FP32. The three scales follow one another."""

    logits: Tensor
    """Batch × cells × classes."""
    sides: Tensor
    """Log-probabilities of the distances to the left, top, right and bottom: batch × cells × 4 × bins."""
    centres: Tensor
    """Cells × 2, in pixels."""
    strides: Tensor
    """Cells × 1."""
    weights: Tensor
    """Batch × cells: the router's 3w for the cell's scale, with no gradient."""
    lap: int | None = None
    """The picture's width, if its left and right edges join."""

    @classmethod
    def of(cls, output: Output, wraps: bool = False) -> "Cells":
        logits = torch.cat(output.logits, dim=1).float()
        sides = F.log_softmax(as_cells(*output.sides).unflatten(2, (4, BINS)), dim=3, dtype=torch.float32)
        shifts = logits.new_zeros(len(logits), 3) if output.shifts is None else output.shifts.detach().float()
        centres, strides, weights = [], [], []
        for level, stride, weight in zip(output.sides, STRIDES, shifts.exp().unbind(1), strict=True):
            rows, columns = ((torch.arange(count, device=logits.device) + 0.5) * stride for count in level.shape[2:])
            centres.append(torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=2).flatten(0, 1))
            strides.append(torch.full_like(centres[-1][:, :1], stride))
            weights.append(weight[:, None].expand(-1, len(centres[-1])))
        lap = output.sides[0].shape[3] * STRIDES[0] if wraps else None
        return cls(logits, sides, torch.cat(centres), torch.cat(strides), torch.cat(weights, dim=1), lap)

    def boxes(self) -> Tensor:
        """Batch × cells × 4: x0, y0, x1, y1 in pixels."""
        bins = torch.arange(BINS, device=self.sides.device, dtype=torch.float32)
        before, after = ((self.sides.exp() @ bins) * self.strides).chunk(2, dim=2)
        return torch.cat([self.centres - before, self.centres + after], dim=2)

    def nearest(self, boxes: Tensor) -> Tensor:
        """Boxes whose last two axes broadcast to cells × 4, each moved by whole laps to be nearest to its cell."""
        if self.lap is None:
            return boxes
        x0, y0, x1, y1 = boxes.unbind(-1)
        shift = ((self.centres[:, 0] - (x0 + x1) / 2) / self.lap).round() * self.lap
        return torch.stack(torch.broadcast_tensors(x0 + shift, y0, x1 + shift, y1)).movedim(0, -1)

    def inside(self, boxes: Tensor) -> Tensor:
        """Batch × boxes × cells: whether the cell's centre lies in the box."""
        x, y = self.centres.T.contiguous()
        x0, y0, x1, y1 = self.nearest(boxes[:, :, None]).unbind(3)
        return (x >= x0) & (x < x1) & (y >= y0) & (y < y1)
