"""The teacher's maps of a straight picture, moved to where the student sees the same things through a lens."""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.head import as_cells
from yolov14_core.model.network import Output
from yolov14_core.strides import STRIDES


def in_sight(straight: Tensor, offsets: Tensor, wraps: bool) -> tuple[Tensor, Tensor]:
    """The part of the straight windows that the offsets lead to, and each cell's place in it, from -1 to 1.

    Empty canvas round a picture dilutes the teacher's attention. Without it, the student learns to look past it too.
    The part is the same for the whole batch, so it is tightest in a batch of one.
    """
    rows, columns = ((torch.arange(count, device=offsets.device) + 0.5) / count for count in offsets.shape[1:3])
    size = offsets.new_tensor(straight.shape[2:0:-1])
    places = (torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=2) + offsets) * size
    low, high, step = torch.zeros_like(size), size, STRIDES[-1]
    if not wraps and len(reached := places[((places >= 0) & (places < size)).all(3)]):
        low, high = reached.amin(0) // step * step, (reached.amax(0) // step + 1) * step
    left, top, right, bottom = torch.cat([low, high]).int().tolist()
    return straight[:, top:bottom, left:right], 2 * (places - low) / (high - low) - 1


def aligned(teacher: Output, places: Tensor) -> tuple[Output, list[Tensor]]:
    """Also returns, for each scale, batch × cells: whether the teacher saw that place. Boxes keep their shape."""
    grids = [F.avg_pool2d(places.movedim(3, 1), 2**level).movedim(1, 3) for level in range(len(teacher.trunk))]

    def moved(level: Tensor, grid: Tensor, mode: str = "bicubic") -> Tensor:
        return F.grid_sample(level.float(), grid.nan_to_num(), mode, "border", align_corners=False).to(level.dtype)

    def moved_logits(cells: Tensor, like: Tensor, grid: Tensor) -> Tensor:
        scores = cells.float().sigmoid().unflatten(1, like.shape[2:]).permute(0, 3, 1, 2)
        return as_cells(moved(scores, grid, "bilinear")).logit(1e-7)

    result = teacher._replace(
        sides=[moved(level, grid, "nearest") for level, grid in zip(teacher.sides, grids, strict=False)],
        logits=list(map(moved_logits, teacher.logits, teacher.trunk, grids)),
        pyramid=list(map(moved, teacher.pyramid, grids)),
        trunk=list(map(moved, teacher.trunk, grids)),
    )
    return result, [(grid.abs() < 1).all(3).flatten(1) for grid in grids]
