"""The optimiser, its schedule, and the moving average of the weights."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from yolov14_core.model.addition import Addition
from yolov14_core.model.network import YOLOv14
from yolov14_core.train.settings import STEM, TrainSettings
from yolov14_core.train.soap import Soap
from yolov14_core.train.start import Start, class_layers

_LEAST_WARM_UP = 100
"""Steps. A very short run then never reaches a rate whose noise it would have no time to settle."""
_SOAP_NORMS = 0.3
"""SOAP has no axes to turn in BatchNorm's vectors, which therefore bear a lower rate than the matrices."""
_NEW_CLASS_RATE, _NEW_CLASS_FACTOR = 0.05, 100
"""A new class's row can harm no other class, so under `scaled` it is raised to this rate, by this factor at most."""


def peak_rates(
    network: YOLOv14, adversary: nn.Module | None, start: Start, settings: TrainSettings
) -> dict[nn.Parameter, float]:
    """The highest learning rate of each parameter that is trained."""
    added = [module for module in network.modules() if isinstance(module, Addition)]
    fresh = set(nn.ModuleList([*added, *([adversary] if adversary else [])]).parameters())
    factors = dict.fromkeys(network.parameters(), 1.0)
    factors |= {parameter: settings.stem for layer in STEM for parameter in getattr(network, layer).parameters()}
    if not all(start.known) and not settings.has_teacher(start.warm):  # with one, see `NewClasses`
        factors |= dict.fromkeys(network.head.classes.parameters(), settings.boost)
    factors |= dict.fromkeys(adversary.parameters() if adversary else (), settings.boost)
    factors |= {parameter: settings.boost for parameter in factors if parameter in fresh}
    if settings.optimiser == "soap":
        norms = nn.ModuleList(module for module in network.modules() if isinstance(module, nn.BatchNorm2d))
        factors |= {parameter: factors[parameter] * _SOAP_NORMS for parameter in norms.parameters()}
    by_size = settings.optimiser in ("scaled", "soap")
    return {
        parameter: settings.lr * factor * (_size(parameter, parameter in fresh) if by_size else 1)
        for parameter, factor in factors.items()
        if parameter.requires_grad
    }


def _size(parameter: Tensor, fresh: bool) -> float:
    """How large its values are or, if it starts from nothing, will be. A power of two, so that groups stay few.

    BatchNorm makes a layer's scale arbitrary: within one model it differs a hundredfold, and Adam's steps do not.
    """
    natural = parameter[0].numel() ** -0.5
    size = natural if fresh else max(parameter.detach().square().mean().sqrt().item(), natural / 4)
    return 2.0 ** round(math.log2(size))


def grouped(peaks: dict[nn.Parameter, float], settings: TrainSettings) -> dict[tuple[float, float], list[nn.Parameter]]:
    """By rate and weight decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter, peak in peaks.items():
        groups.setdefault((peak, settings.weight_decay if parameter.dim() > 1 else 0.0), []).append(parameter)
    return groups


def make_optimiser(
    peaks: dict[nn.Parameter, float], settings: TrainSettings, device: torch.device
) -> torch.optim.Optimizer:
    """Each group has a `peak`, and its `lr` is a tensor, so that a CUDA graph sees it change."""
    described = [
        {"params": parameters, "peak": peak, "lr": torch.zeros((), device=device), "weight_decay": decay}
        for (peak, decay), parameters in grouped(peaks, settings).items()
    ]
    if settings.optimiser == "sgd":
        return torch.optim.SGD(described, momentum=settings.momentum, nesterov=True, fused=True)
    if settings.optimiser == "soap":
        return Soap(described, settings.momentum)
    return torch.optim.AdamW(described, betas=(settings.momentum, 0.999), fused=True, capturable=device.type == "cuda")


class NewClasses:
    """Lengthens the steps of the new classes' rows, so that the layers they share with known ones can stay slow.

    An optimiser has one rate for all the rows of a tensor.
    """

    def __init__(self, network: YOLOv14, start: Start, settings: TrainSettings) -> None:
        needed = settings.has_teacher(start.warm) and not all(start.known)
        self._layers = [network.get_parameter(name).data for name in class_layers(network)] if needed else []
        raised = min(_NEW_CLASS_RATE / settings.lr, _NEW_CLASS_FACTOR) if settings.optimiser == "scaled" else 0
        factor = max(settings.boost, raised)
        rows = torch.tensor([0.0 if known else 1 - factor for known in start.known])
        self._backwards = [rows.to(layer).view(-1, *[1] * (layer.dim() - 1)) for layer in self._layers]

    @contextmanager
    def hastened(self) -> Iterator[None]:
        before = [layer.clone() for layer in self._layers]
        yield
        for layer, old, share in zip(self._layers, before, self._backwards, strict=True):
            layer.lerp_(old, share)


def schedule(step: int, steps: int, settings: TrainSettings) -> float:
    """The learning rate as a share of its peak: up in a line from `final_lr`, and back down to it along a cosine."""
    rising = step / max(settings.warm_up * steps / settings.epochs, _LEAST_WARM_UP) if settings.warm_up else 1
    falling = (1 + math.cos(math.pi * step / max(steps - 1, 1))) / 2
    return settings.final_lr + (1 - settings.final_lr) * min(rising, falling)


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
