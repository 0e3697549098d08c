"""DeformableAAttn (Eq. 2 to 4) and its panoramic form, SphereAAttn (Eq. 16)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from yolov14_core.model.circular import Wrappable
from yolov14_core.model.conv import Conv
from yolov14_core.model.deformable import Warp

HEAD_WIDTH = 32


def area_attention(q: Tensor, k: Tensor, v: Tensor, areas: int) -> Tensor:
    """Attend within equal runs of the flattened map. Maps are batch × height × width × channels."""
    batch, height, width, channels = v.shape
    split = (batch * areas, -1, channels // HEAD_WIDTH, HEAD_WIDTH)
    q, k, v = (part.reshape(split).transpose(1, 2) for part in (q, k, v))
    mixed = F.scaled_dot_product_attention(q, k, v)
    return mixed.transpose(1, 2).reshape(batch, height, width, channels)


def sphere_attention(q: Tensor, k: Tensor, v: Tensor, bands: int) -> Tensor:
    """Attend within bands of latitude: whole rows, as equal in number as the height allows."""
    height = v.shape[1]
    rows = [slice(band * height // bands, (band + 1) * height // bands) for band in range(bands)]
    return torch.cat([area_attention(q[:, band], k[:, band], v[:, band], 1) for band in rows], dim=1)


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
        q, k, v = (part.permute(0, 2, 3, 1) for part in (self.query(x), self.key(x), value))
        attend = sphere_attention if self.wrap else area_attention
        return self.project(attend(q, k, v, self.areas).permute(0, 3, 1, 2) + self.position(value))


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
