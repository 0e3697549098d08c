"""SOAP, on least squares whose inputs are as alike as neighbouring pixels."""

import copy

import pytest
import torch

from yolov14_core.train.soap import Soap


def soap(weight, lr=0.05):
    return Soap([{"params": [weight], "lr": lr, "weight_decay": 0}], 0.9)


def problem(seed):
    generator = torch.manual_seed(seed)
    turn = torch.linalg.qr(torch.randn(12, 12, generator=generator)).Q
    inputs = torch.randn(300, 4, 12, generator=generator) * torch.logspace(0, -1.5, 12) @ turn
    return inputs, torch.randn(5, 12, generator=generator)


def descend(optimiser, weight, batches, truth, steps):
    for inputs in batches[:steps]:
        optimiser.zero_grad()
        (inputs @ (weight.flatten(1) - truth).T).square().mean().backward()
        optimiser.step()
    return (weight.flatten(1) - truth).norm() / truth.norm()


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_directions_that_adam_misses(seed):
    ours, adams = (torch.zeros(5, 3, 2, 2).to(memory_format=torch.channels_last).requires_grad_() for _ in range(2))
    error = descend(soap(ours), ours, *problem(seed), 300)
    assert error < descend(torch.optim.Adam([adams], 0.05), adams, *problem(seed), 300) / 2


def test_on_a_vector_it_is_adam_without_its_first_step():
    ours, adams = (torch.zeros(7, requires_grad=True) for _ in range(2))
    optimisers = soap(ours), torch.optim.Adam([adams], 0.05, (0.9, 0.99))
    for step, gradient in enumerate(torch.randn(12, 7, generator=torch.manual_seed(0))):
        for weight, optimiser in zip((ours, adams), optimisers, strict=True):
            weight.grad = gradient.clone()
            optimiser.step()
        adams.data *= step > 0
    torch.testing.assert_close(ours, adams)


def test_a_saved_state_goes_on_to_the_same_bits(tmp_path):
    weight = torch.zeros(5, 12, requires_grad=True)
    descend(optimiser := soap(weight), weight, *problem(0), 13)
    torch.save(optimiser.state_dict(), tmp_path / "state")
    resumed = soap(again := copy.deepcopy(weight))
    resumed.load_state_dict(torch.load(tmp_path / "state", weights_only=True))
    descend(optimiser, weight, *problem(0), 13)
    descend(resumed, again, *problem(0), 13)
    assert torch.equal(weight, again)


@pytest.mark.parametrize("value", [0, float("nan"), float("inf")])
def test_a_useless_gradient_does_not_raise(value):
    optimiser = soap(weight := torch.ones(3, 4, requires_grad=True))
    for _ in range(2):
        weight.grad = torch.full_like(weight, value)
        optimiser.step()
    assert (weight == 1).all() if value == 0 else weight.isnan().all()
