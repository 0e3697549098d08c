"""SOAP (Vyas et al. 2024): Adam, in the axes along which a layer's gradients vary independently.

Neighbouring pixels are nearly equal, so what tells a stylised picture from a clean one lies in directions of the first
layers' inputs that hardly vary. Adam takes thousands of steps to find them.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MEMORY = 0.99
_STEPS_BETWEEN_TURNS = 10
_LONGEST_AXIS = 600
"""A longer one is left as it is, since finding its axes costs the cube of its length."""


class Soap(torch.optim.Optimizer):
    """Each group gives its `lr` and `weight_decay`. The first step only finds the axes."""

    def __init__(self, groups: Iterable[dict[str, Any]], momentum: float) -> None:
        super().__init__(groups, {"momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    change = _direction(self.state[parameter], parameter.grad, group["momentum"])
                    parameter -= group["lr"] * change.view(parameter.shape).add_(parameter, alpha=group["weight_decay"])


def _direction(state: dict[str, Any], gradient: Tensor, momentum: float) -> Tensor:
    sides = [0, 1] if gradient.dim() > 1 else []
    gradient = gradient.reshape(len(gradient), -1).contiguous()
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient), spreads={}, axes={})
        for side in sides:
            if (length := gradient.shape[side]) <= _LONGEST_AXIS:
                state["spreads"][side] = gradient.new_zeros(length, length)
                state["axes"][side] = torch.eye(length).to(gradient)
    step = state["step"] = state["step"] + 1
    axes = state["axes"]
    state["mean"].lerp_(gradient, 1 - momentum)
    state["square"].lerp_(_along(axes, gradient).square(), 1 - _MEMORY)
    scaled = _along(axes, state["mean"]) / (state["square"] / (1 - _MEMORY**step)).sqrt_().add_(1e-10)
    direction = _along({side: own.T for side, own in axes.items()}, scaled) * ((step > 1) / (1 - momentum**step))

    for side, spread in state["spreads"].items():
        rows = gradient.T if side else gradient
        spread.addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)
        if step % _STEPS_BETWEEN_TURNS == 0 or step in (1, 2, 4):
            turned = _axes_of(spread)
            state["square"] = _along({side: (axes[side].T @ turned).square()}, state["square"])
            axes[side] = turned
    return direction


def _along(axes: dict[int, Tensor], matrix: Tensor) -> Tensor:
    for side, own in axes.items():
        matrix = matrix @ own if side else own.T @ matrix
    return matrix


def _axes_of(spread: Tensor) -> Tensor:
    """A spread that is not finite must not raise here: the loss's own check says what happened."""
    unit = (spread / spread.trace()).nan_to_num_(0, 0, 0)
    unit.diagonal().add_(1e-9)
    return torch.linalg.eigh(unit).eigenvectors.contiguous()  # type: ignore[no-any-return]
