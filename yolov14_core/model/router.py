"""DynamicScaleRouter (Eq. 13)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition
from yolov14_core.model.head import as_cells


class DynamicScaleRouter(Addition):
    """Weighs the pyramid's scales for each picture."""

    part = "scale router"

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.gate = nn.Linear(sum(channels), len(channels))
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        """Return log 3w, batch × 3: the shift of each scale's class logits, which is zero for equal weights."""
        pooled = torch.cat([as_cells(level).mean(1) for level in pyramid], dim=1)
        return self.gate(pooled).log_softmax(1) + math.log(len(pyramid))

    def is_identity(self) -> bool:
        return not any(parameter.any() for parameter in self.parameters())
