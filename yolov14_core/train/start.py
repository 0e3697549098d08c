"""The network that a run starts from: its classes, its switches, and which of its weights are trained."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from yolov14_core.errors import SettingError
from yolov14_core.evaluate.classes import match_classes
from yolov14_core.model.addition import Addition
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.model.head import BINS
from yolov14_core.model.network import YOLOv14
from yolov14_core.train.settings import LAYERS, PARTS, TrainSettings

UNKNOWN_LICENCE = "that of its training data"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw the same weights every time, and leave the caller's generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@dataclass(frozen=True)
class Start:
    """A whole network for the run's classes."""

    checkpoint: Checkpoint
    known: tuple[bool, ...]
    """For each class, whether it came with weights."""
    warm: bool
    """False for random weights."""

    @classmethod
    def of(cls, origin: Checkpoint | str, labelled: Sequence[str], settings: TrainSettings, seed: int) -> "Start":
        """From a model, or from random weights if `origin` is a scale. `labelled` are the data's classes."""
        if isinstance(origin, str):
            with seeded(seed):
                network = YOLOv14(origin, len(labelled))
            for name, bias in network.head.boxes.named_parameters():
                if name.endswith(".2.bias"):  # Even odds would be a box of 15 cells, which overlaps few objects.
                    bias.data = -0.3 * torch.arange(BINS).repeat(4)
            return cls(Checkpoint(network, tuple(labelled), UNKNOWN_LICENCE), (False,) * len(labelled), False)

        names, rows = _classes(origin.names, labelled, settings.classes == "both")
        with seeded(seed):
            network = YOLOv14(origin.network.scale, len(names), origin.network.head.class_width)
        # An importer draws the hidden layers of its identities at random, so ours stay: the seed decides them.
        modules = origin.network.named_modules()
        fresh = tuple(
            f"{name}."
            for name, module in modules
            if isinstance(module, Addition) and (module.is_identity() or _is_among(module, settings.off))
        )
        weights, ours = origin.network.state_dict(), network.state_dict()
        known = torch.tensor([row is not None for row in rows])
        for name in class_layers(network):
            mixed = ours[name].clone()
            mixed[known] = weights[name][[row for row in rows if row is not None]].to(mixed)
            weights[name] = mixed
        network.load_state_dict(ours | {name: part for name, part in weights.items() if not name.startswith(fresh)})
        added_at = _added_at(origin, names) if settings.classes == "both" or names == origin.names else ()
        return cls(Checkpoint(network, names, origin.licence, added_at), tuple(known.tolist()), True)

    def copy(self) -> YOLOv14:
        return copy.deepcopy(self.checkpoint.network)

    def student(self, settings: TrainSettings) -> YOLOv14:
        """A copy to train: without the modules that are off, and with no gradient for the layers that are frozen."""
        network, freeze = self.copy().train(), settings.frozen(self.warm)
        for layer in set(freeze) - PARTS.keys():
            getattr(network, layer).requires_grad_(False)
        for parent in list(network.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, Addition):
                    frozen = _is_among(child, freeze)
                    idle = _is_among(child, settings.off) or (frozen and child.is_identity())
                    setattr(parent, name, None if idle else child.requires_grad_(not frozen))
        if settings.backbone_only:
            if not all(self.known):
                raise SettingError("With 'backbone_only', no class is learnt: it needs weights that know them all.")
            for layer in (*LAYERS["neck"], "head", "router"):
                if module := getattr(network, layer):
                    module.requires_grad_(False)
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.train(settings.statistics == "live" and module.weight.requires_grad)
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise SettingError("With every layer frozen and every added module off, there is nothing to train.")
        if "head" in freeze and not all(self.known):
            raise SettingError("The head cannot be frozen, because it has new classes to learn.")
        return network

    def with_weights(self, weights: dict[str, Tensor]) -> Checkpoint:
        """A whole network with a student's weights. The modules that were off are the identity."""
        network = self.copy()
        network.load_state_dict(network.state_dict() | weights)
        return replace(self.checkpoint, network=network.eval())


def class_layers(network: YOLOv14) -> list[str]:
    """The parameters that have a row for each class."""
    return [
        f"head.classes.{level}.2.{kind}" for level in range(len(network.head.classes)) for kind in ("weight", "bias")
    ]


def _is_among(module: Addition, switches: Sequence[str]) -> bool:
    return any(PARTS.get(switch) == module.part for switch in switches)


def _added_at(origin: Checkpoint, names: Sequence[str]) -> tuple[int, ...]:
    return (*origin.added_at, len(origin.names)) if len(names) > len(origin.names) else origin.added_at


def _classes(known: Sequence[str], labelled: Sequence[str], keep: bool) -> tuple[tuple[str, ...], list[int | None]]:
    """The run's class names, and for each its row in the starting model, if it has one."""
    pairs = match_classes(labelled, known)
    if keep:
        return (*known, *pairs.unmatched_labels), [*range(len(known)), *[None] * len(pairs.unmatched_labels)]
    rows = {group: known.index(name) for name, group in pairs.of_detector.items()}
    return tuple(labelled), [rows.get(pairs.of_label.get(name, -1)) for name in labelled]
