"""Networks whose every part matters to the output, so that a test or a benchmark cannot pass by leaving one out."""

import copy
from dataclasses import replace

import cv2
import numpy as np
import torch
from skimage import data
from torch import nn

from yolov14_core.model.addition import Addition
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.model.circular import set_wrap
from yolov14_core.model.deformable import Warp
from yolov14_core.model.domain import DomainAdaptiveLayer
from yolov14_core.model.network import YOLOv14
from yolov14_core.model.router import DynamicScaleRouter
from yolov14_core.model.view import ViewEmbedding
from yolov14_core.views import VIEWS

ALL_PARTS = ("deformation", "domain adaptation", "scale router", "view embedding")


def photos(width, height):
    """Public-domain photographs in BGR: a person, a cup and a cat."""
    return [
        cv2.resize(photo()[..., ::-1], (width, height), interpolation=cv2.INTER_AREA)
        for photo in (data.astronaut, data.coffee, data.chelsea)
    ]


def as_batch(pictures):
    """BGR bytes to what the network takes in PyTorch."""
    return torch.from_numpy(np.stack(pictures)[..., ::-1].copy()).permute(0, 3, 1, 2) / 255


@torch.no_grad()
def measure_norms(norms, forward):
    """Give batch normalisations the statistics that they meet in one call of `forward`.

    With the statistics of a fresh network, the signal dies within a few layers and the output is only its biases.
    """
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.train().momentum = 1.0
    forward()
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.eval().momentum = momentum


def norms_of(module):
    return [part for part in module.modules() if isinstance(part, nn.BatchNorm2d)]


@torch.no_grad()
def enliven(network, forward):
    """Give any fresh network random normalisations that keep its signal alive without making it chaotic."""
    norms = norms_of(network.eval())
    for norm in norms:
        norm.weight.uniform_(0.2, 0.6)
        norm.bias.normal_(0, 0.3)
    measure_norms(norms, forward)
    for norm in norms:
        norm.running_mean += 0.1 * norm.running_var.sqrt() * torch.randn_like(norm.running_mean)
        norm.running_var *= torch.empty_like(norm.running_var).uniform_(1.0, 1.3)


def random_checkpoint(scale="n", classes=3, seed=0):
    """Random weights, with the additions still the identity."""
    torch.manual_seed(seed)
    network = YOLOv14(scale, classes)
    enliven(network, lambda: _look_at_photos(network))
    return Checkpoint(network, tuple(f"class {index}" for index in range(classes)), "Apache-2.0")


@torch.no_grad()
def with_trained_additions(checkpoint, strength=1.0, seed=0):
    """A copy in which no added module is the identity. At strength 1, trained weights still find their objects."""
    torch.manual_seed(seed)
    network = copy.deepcopy(checkpoint.network).eval()
    additions = [module for module in network.modules() if isinstance(module, Addition)]
    for addition in additions:  # their other layers came from whatever seed the import met
        for layer in addition.modules():
            if isinstance(layer, (nn.Conv2d, nn.Linear, nn.Embedding)):
                layer.reset_parameters()
        _move(addition, strength)
    measure_norms([norm for addition in additions for norm in norms_of(addition)], lambda: _look_at_photos(network))
    return replace(checkpoint, network=network)


def _move(addition, strength):
    if isinstance(addition, Warp):
        for parameter in addition.offsets.parameters():
            parameter *= 0.4 * strength
    elif isinstance(addition, DomainAdaptiveLayer):
        addition.gamma.normal_(1, 0.2)
        addition.beta.normal_(0, 0.2)
        addition.strength.normal_(0, 0.05 * strength)
    elif isinstance(addition, ViewEmbedding):
        mixing = addition.from_features.weight
        mixing.mul_(0.1 * strength).add_(torch.eye(len(mixing))[..., None, None])
        addition.from_view.weight *= 0.2 * strength
    elif isinstance(addition, DynamicScaleRouter):
        for parameter in addition.parameters():
            parameter *= strength
    else:
        raise NotImplementedError(type(addition))


def _look_at_photos(network):
    network(as_batch(photos(192, 160)), torch.zeros(3, dtype=torch.int64))


@torch.no_grad()
def eager(checkpoint, canvas, view="pinhole", wrap=False):
    """Every cell's box and logits for one BGR canvas, from the network as it is trained: nothing folded or dropped."""
    set_wrap(checkpoint.network, wrap)
    try:
        boxes, logits = checkpoint.network(as_batch([canvas]), torch.tensor([VIEWS.index(view)])).decoded()
    finally:
        set_wrap(checkpoint.network, False)
    return boxes[0].numpy(), logits[0].numpy()
