"""ViewEmbedding (Eq. 9)."""

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition
from yolov14_core.views import VIEWS

EMBEDDING_WIDTH = 32


class ViewEmbedding(Addition):
    """A 1×1 convolution over the features joined with their view's vector, which starts as [identity, 0].

    The vector is the same in every cell, so its half of the convolution is computed once and added.
    """

    part = "view embedding"

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.table = nn.Embedding(len(VIEWS), EMBEDDING_WIDTH)
        self.from_features = nn.Conv2d(channels, channels, 1, bias=False)
        self.from_view = nn.Linear(EMBEDDING_WIDTH, channels, bias=False)
        nn.init.dirac_(self.from_features.weight)
        nn.init.zeros_(self.from_view.weight)

    def forward(self, x: Tensor, views: Tensor) -> Tensor:
        return self.from_features(x) + self.from_view(self.table(views))[:, :, None, None]

    def is_identity(self) -> bool:
        mixing = self.from_features.weight.flatten(1)
        return not self.from_view.weight.any() and torch.equal(mixing, torch.eye(len(mixing)).to(mixing))
