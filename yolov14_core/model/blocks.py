"""The stages of the trunk."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from yolov14_core.model.attention import AttentionBlock
from yolov14_core.model.conv import Conv
from yolov14_core.model.deformable import DeformableConv


class Bottleneck(nn.Module):
    """Two 3×3 units around a residual connection."""

    def __init__(self, channels: int, hidden: int, deformable: bool = False) -> None:
        super().__init__()
        self.enter = (DeformableConv if deformable else Conv)(channels, hidden, 3)
        self.leave = Conv(hidden, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.leave(self.enter(x))


class C3k(nn.Module):
    """Two bottlenecks on half the channels, beside a bypass. If `deformable`, the first one starts with a warp."""

    def __init__(self, channels: int, deformable: bool = False) -> None:
        super().__init__()
        half = channels // 2
        self.enter, self.bypass = Conv(channels, half), Conv(channels, half)
        self.steps = nn.Sequential(Bottleneck(half, half, deformable), Bottleneck(half, half))
        self.leave = Conv(2 * half, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(torch.cat([self.steps(self.enter(x)), self.bypass(x)], dim=1))


def _every_step(x: Tensor, steps: Iterable[nn.Module]) -> list[Tensor]:
    results = [x]
    for step in steps:
        results.append(step(results[-1]))
    return results


class C3k2(nn.Module):
    """A chain of bottlenecks, or of C3k if `nested`, whose every result is mixed with a bypass."""

    def __init__(self, inputs: int, outputs: int, repeats: int, expansion: float, nested: bool) -> None:
        super().__init__()
        hidden = int(outputs * expansion)
        self.bypass, self.enter = Conv(inputs, hidden), Conv(inputs, hidden)
        self.steps = nn.ModuleList(C3k(hidden) if nested else Bottleneck(hidden, hidden // 2) for _ in range(repeats))
        self.leave = Conv((2 + repeats) * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(torch.cat([self.bypass(x), *_every_step(self.enter(x), self.steps)], dim=1))


class DeformableA2C2f(nn.Module):
    """A chain whose every result is mixed: of attention in `areas` areas or, with none, of C3k.

    Its first attention or 3×3 convolution is deformable: the paper counts one offset network for each such stage.
    The `large` scales narrow the perceptron, and add the attended result to the input at a learned strength.
    """

    def __init__(self, inputs: int, outputs: int, repeats: int, areas: int = 0, large: bool = False) -> None:
        super().__init__()
        hidden = outputs // 2
        self.enter = Conv(inputs, hidden)
        self.steps = nn.ModuleList()
        for first in (index == 0 for index in range(repeats)):
            if areas:
                pair = (AttentionBlock(hidden, areas, 1.2 if large else 2.0, warps) for warps in (first, False))
                self.steps.append(nn.Sequential(*pair))
            else:
                self.steps.append(C3k(hidden, deformable=first))
        self.leave = Conv((1 + repeats) * hidden, outputs)
        self.strength = nn.Parameter(torch.full((outputs,), 0.01)) if large else None

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.leave(torch.cat(_every_step(self.enter(x), self.steps), dim=1))
        return mixed if self.strength is None else x + self.strength[:, None, None] * mixed
