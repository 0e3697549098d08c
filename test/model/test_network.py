"""The whole network with its additions, and our own checkpoints."""

import copy
import json
from dataclasses import replace

import pytest
import torch
from networks import ALL_PARTS, as_batch, photos, random_checkpoint, with_trained_additions
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from yolov14_core.errors import ModelError
from yolov14_core.model.addition import Addition, trained_parts
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.model.circular import set_wrap
from yolov14_core.views import VIEWS

IMAGES, PINHOLE = as_batch(photos(160, 96)), torch.zeros(3, dtype=torch.int64)


@pytest.fixture(scope="module")
def fresh():
    return random_checkpoint()


@pytest.fixture(scope="module")
def trained(fresh):
    return with_trained_additions(fresh, strength=3)


@torch.no_grad()
def logits(network, images=IMAGES, views=PINHOLE):
    return network(images, views).decoded()[1]


def without_gradient(network):
    output = network.train()(IMAGES, torch.tensor([0, 1, 2]))
    sum((level * torch.randn_like(level)).mean() for level in (*output.sides, *output.logits)).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters() if parameter.grad is not None)
    return [name for name, value in network.named_parameters() if value.grad is None or not value.grad.any()]


def test_the_card_names_the_trained_parts(fresh, trained):
    assert (trained_parts(fresh.network), trained_parts(trained.network)) == ((), ALL_PARTS)


@pytest.mark.parametrize("scale", "nl")
def test_every_parameter_gets_a_gradient_after_one_step_from_the_identity(scale):
    network = random_checkpoint(scale).network
    without_gradient(network)
    torch.optim.Adam(network.parameters(), 1e-3).step()
    assert not any(module.is_identity() for module in network.modules() if isinstance(module, Addition))
    network.zero_grad()
    assert without_gradient(network) == []


def test_every_addition_reaches_the_output(fresh, trained):
    network, plain = copy.deepcopy(fresh.network), logits(fresh.network)
    names = [name for name, module in network.named_modules() if isinstance(module, Addition)]
    assert len(names) == 2 + 3 + 2 + 1 + 1  # warps in attention and in the neck, domain layers, view, router
    for name in names:
        network.get_submodule(name).load_state_dict(trained.network.get_submodule(name).state_dict())
        assert (logits(network) - plain).abs().max() > 1e-3, name
        network.get_submodule(name).load_state_dict(fresh.network.get_submodule(name).state_dict())


def test_each_view_differs_and_pictures_of_a_batch_do_not_mix(trained):
    together = logits(trained.network, IMAGES[:1].expand(len(VIEWS), -1, -1, -1), torch.arange(len(VIEWS)))
    assert torch.pdist(together.flatten(1), torch.inf).min() > 1e-3
    mixed = logits(trained.network, IMAGES, torch.tensor([4, 1, 2]))
    torch.testing.assert_close(mixed[0], together[4], atol=1e-3, rtol=0)


@torch.no_grad()
def test_router_shifts_each_scale_s_logits_and_leaves_the_boxes(fresh):
    network, shares = copy.deepcopy(fresh.network), torch.tensor([0.5, 0.3, 0.2])
    network.router.gate.bias.copy_(shares.log())
    before, after = fresh.network(IMAGES, PINHOLE), network(IMAGES, PINHOLE)
    for scale, share in enumerate(shares):
        torch.testing.assert_close(after.logits[scale], before.logits[scale] + (3 * share).log())
        assert torch.equal(after.sides[scale], before.sides[scale])


@torch.no_grad()
@pytest.mark.parametrize("wrap", [True, False])
def test_turning_a_panorama_turns_the_output_only_when_wrapped(trained, wrap):
    network = copy.deepcopy(trained.network)
    set_wrap(network, wrap)
    still, turned = (network(images, PINHOLE).logits for images in (IMAGES, IMAGES.roll(64, 3)))
    rows = [(-1, IMAGES.shape[3] // stride) for stride in (8, 16, 32)]
    error = max(
        (a.unflatten(1, row).roll(cells, 2) - b.unflatten(1, row)).abs().max()
        for a, b, row, cells in zip(still, turned, rows, (8, 4, 2), strict=True)
    )
    assert error < 1e-3 if wrap else error > 0.05


@pytest.fixture
def saved(trained, tmp_path):
    path = tmp_path / "new folder" / "last.safetensors"
    replace(trained, names=("Fußgänger", 'a "b", c', "人"), licence="CC BY 4.0", added_at=(2,)).save(path)
    return path


def rewrite(path, drop=None, **changes):
    with safe_open(path, "pt") as file:
        metadata = {name: value for name, value in {**file.metadata(), **changes}.items() if value is not None}
    save_file({name: tensor.clone() for name, tensor in load_file(path).items() if name != drop}, path, metadata)


def test_a_checkpoint_comes_back_whole(trained, saved):
    loaded = Checkpoint.load(saved)
    assert (loaded.names, loaded.licence) == (("Fußgänger", 'a "b", c', "人"), "CC BY 4.0")
    assert torch.equal(logits(loaded.network), logits(trained.network))
    assert loaded.added_at == (2,)
    assert list(saved.parent.iterdir()) == [saved]


def test_a_checkpoint_of_format_1_has_one_set_of_classes(trained, saved):
    rewrite(saved, format_version="1", added_at=None)
    loaded = Checkpoint.load(saved)
    assert (len(loaded.names), loaded.added_at) == (3, ())
    assert torch.equal(logits(loaded.network), logits(trained.network))


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": "99"}, "format 99.*Upgrade"),
        ({"format": None}, "not a YOLOv14 checkpoint"),
        ({"scale": "s"}, "damaged"),
        ({"scale": "q"}, "damaged"),
        ({"names": json.dumps(["one"])}, "damaged"),
        ({"names": "[]"}, "damaged"),
        ({"names": "null"}, "damaged"),
        ({"licence": None}, "damaged"),
        ({"added_at": "[3]"}, "damaged"),
        ({"added_at": "[1.5]"}, "damaged"),
        ({"drop": "router.gate.bias"}, "damaged"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(saved, changes, cause):
    rewrite(saved, **changes)
    with pytest.raises(ModelError, match=rf"last\.safetensors .*{cause}") as refusal:
        Checkpoint.load(saved)
    assert len(str(refusal.value).replace(str(saved), "")) < 150


@pytest.mark.parametrize("kept", [0, 5, 1000, -1])
def test_a_checkpoint_that_is_cut_short_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(ModelError, match="cut short"):
        Checkpoint.load(saved)
