"""The teacher's maps of a straight picture, moved to where the student sees the same things through a lens."""

import torch
from torch import Tensor
from torch.nn import functional as F

from yolov14_core.model.head import as_cells
from yolov14_core.model.network import Output


def aligned(teacher: Output, offsets: Tensor) -> tuple[Output, list[Tensor]]:
    """Also returns, for each scale, batch × cells: whether the teacher saw that place. Boxes are left as they are."""
    height, width = offsets.shape[1:3]
    y, x = ((torch.arange(count, device=offsets.device) + 0.5) / count for count in (height, width))
    fine = 2 * (torch.stack(torch.meshgrid(x, y, indexing="xy")) + offsets.permute(0, 3, 1, 2)) - 1
    grids = [F.avg_pool2d(fine, 2**level).permute(0, 2, 3, 1) for level in range(len(teacher.trunk))]

    def moved(level: Tensor, grid: Tensor, mode: str = "bicubic") -> Tensor:
        return F.grid_sample(level.float(), grid.nan_to_num(), mode, "border", align_corners=False).to(level.dtype)

    def moved_logits(cells: Tensor, grid: Tensor) -> Tensor:
        scores = cells.float().sigmoid().unflatten(1, grid.shape[1:3]).permute(0, 3, 1, 2)
        return as_cells(moved(scores, grid, "bilinear")).logit(1e-7)

    result = teacher._replace(
        logits=list(map(moved_logits, teacher.logits, grids)),
        pyramid=list(map(moved, teacher.pyramid, grids)),
        trunk=list(map(moved, teacher.trunk, grids)),
    )
    return result, [(grid.abs() < 1).all(3).flatten(1) for grid in grids]
