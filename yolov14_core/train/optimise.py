"""The optimiser, its schedule, and the moving average of the weights."""

import math
from collections.abc import Collection

import torch
from torch import Tensor, nn

from yolov14_core.train.settings import TrainSettings


def make_optimiser(
    module: nn.Module, boosted: Collection[nn.Parameter], settings: TrainSettings, device: torch.device
) -> torch.optim.Optimizer:
    """Each group has a `peak`, and its `lr` is a tensor, so that a CUDA graph sees it change."""
    fast = set(map(id, boosted))
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for parameter in module.parameters():
        if parameter.requires_grad:
            groups.setdefault((id(parameter) in fast, parameter.dim() > 1), []).append(parameter)
    described = [
        {
            "params": parameters,
            "peak": settings.lr * (settings.boost if is_fast else 1),
            "lr": torch.zeros((), device=device),
            "weight_decay": settings.weight_decay if decays else 0.0,
        }
        for (is_fast, decays), parameters in groups.items()
    ]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(described, momentum=settings.momentum, nesterov=True, fused=True)
    return torch.optim.AdamW(described, betas=(settings.momentum, 0.999), fused=True, capturable=device.type == "cuda")


def schedule(step: int, steps: int, settings: TrainSettings) -> float:
    """The learning rate as a share of its peak: up in a line from `final_lr`, and back down to it along a cosine."""
    warm_up = min(round(settings.warm_up * steps / settings.epochs), steps // 3)
    if step < warm_up:
        height = step / warm_up
    else:
        height = (1 + math.cos(math.pi * (step - warm_up) / max(steps - 1 - warm_up, 1))) / 2
    return settings.final_lr + (1 - settings.final_lr) * height


class Average:
    """An exponential moving average that looks back over about a tenth of the steps so far, up to its `decay`."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self._decay = decay
        self._live = network.state_dict()
        self.weights: dict[str, Tensor] = {name: tensor.clone() for name, tensor in self._live.items()}
        moving = [name for name, parameter in network.named_parameters() if parameter.requires_grad]
        for name, module in network.named_modules():
            if isinstance(module, nn.BatchNorm2d) and module.training:
                moving += [f"{name}.running_mean", f"{name}.running_var"]
        self._pairs = [self.weights[name] for name in moving], [self._live[name] for name in moving]

    def update(self, step: int) -> None:
        torch._foreach_lerp_(*self._pairs, 1 - min(self._decay, step / (step + 9)))

    def load(self, weights: dict[str, Tensor]) -> None:
        for name, tensor in self.weights.items():
            tensor.copy_(weights[name])
