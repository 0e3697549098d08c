"""DeformableAAttn (Eq. 2 to 4) and its panoramic form, SphereAAttn (Eq. 16)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolov14_core.model.circular import Wrappable
from yolov14_core.model.conv import Conv
from yolov14_core.model.deformable import Warp
from yolov14_core.model.head import as_cells

HEAD_WIDTH = 32
_MOST_SPELLED_OUT = 1024
"""Cells in an area, beyond which its matrix of scores takes too much memory."""


def area_attention(q: Tensor, k: Tensor, v: Tensor, areas: int) -> Tensor:
    """Attend within equal runs of the flattened map. Each argument is batch × cells × channels."""
    batch, _, channels = v.shape
    split = (batch * areas, -1, channels // HEAD_WIDTH, HEAD_WIDTH)
    q, k, v = (part.reshape(split).transpose(1, 2) for part in (q, k, v))
    if q.requires_grad and q.is_cpu and q.shape[2] <= _MOST_SPELLED_OUT:  # trains several times faster than the kernel
        mixed = ((q * HEAD_WIDTH**-0.5) @ k.transpose(2, 3)).softmax(3) @ v
    else:
        mixed = F.scaled_dot_product_attention(q, k, v)
    return mixed.transpose(1, 2).reshape(batch, -1, channels)


def sphere_attention(q: Tensor, k: Tensor, v: Tensor, bands: int, height: int, width: int) -> Tensor:
    """Attend within bands of latitude: whole rows, as equal in number as the height allows."""
    runs = [slice(start, end) for start, end in pairwise(band * height // bands * width for band in range(bands + 1))]
    return torch.cat([area_attention(q[:, run], k[:, run], v[:, run], 1) for run in runs], dim=1)


class DeformableAAttn(Wrappable):
    """Area attention on a warped grid. On a panorama it is SphereAAttn, with one band for each area."""

    def __init__(self, channels: int, areas: int, deformable: bool = True) -> None:
        super().__init__()
        self.areas = areas
        self.warp = Warp(channels) if deformable else None
        self.query, self.key, self.value = (Conv(channels, channels, linear=True) for _ in range(3))
        self.position = Conv(channels, channels, 7, groups=channels, linear=True)
        self.project = Conv(channels, channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        # The projections are affine and act on single cells, so warping their input once equals warping all three.
        x = self.warp(x) if self.warp else x
        value = self.value(x)
        batch, channels, height, width = x.shape
        q, k, v = (as_cells(part) for part in (self.query(x), self.key(x), value))
        if self.wrap and self.areas > 1:
            mixed = sphere_attention(q, k, v, self.areas, height, width)
        else:
            mixed = area_attention(q, k, v, self.areas)
        return self.project(mixed.reshape(batch, height, width, channels).permute(0, 3, 1, 2) + self.position(value))


class AttentionBlock(nn.Module):
    """Attention and a two-layer perceptron, each with a residual connection."""

    def __init__(self, channels: int, areas: int, expansion: float, deformable: bool) -> None:
        super().__init__()
        hidden = int(channels * expansion)
        self.attention = DeformableAAttn(channels, areas, deformable)
        self.perceptron = nn.Sequential(Conv(channels, hidden), Conv(hidden, channels, linear=True))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(x)
        return x + self.perceptron(x)
