"""Each of the paper's modules against its equation, stated here with other operators than the module uses."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from yolov14_core.model.attention import DeformableAAttn
from yolov14_core.model.circular import CircularConv, set_wrap
from yolov14_core.model.deformable import DeformableConv, Warp
from yolov14_core.model.domain import DomainAdaptiveLayer
from yolov14_core.model.router import DynamicScaleRouter
from yolov14_core.model.view import ViewEmbedding


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def close(ours, expected):
    torch.testing.assert_close(ours, expected, atol=2e-4, rtol=1e-4)


def scrambled(module, wrap=False):
    for name, tensor in module.state_dict().items():
        if name.endswith(("running_var", "norm.weight")):
            tensor.uniform_(0.5, 1.5)
        elif tensor.is_floating_point():
            tensor.normal_(0, 1.5 / tensor[0].numel() ** 0.5 if tensor.ndim > 1 else 0.5)
    set_wrap(module, wrap)
    return module.eval()


def offsets_of(warp, x):
    return warp.offsets(warp.hidden(x))


def grid_sampled(x, offsets, wrap=False):
    """A panorama is laid out many times side by side, and read in the middle."""
    height, width = x.shape[2:]
    copies = 20 if wrap else 0
    wide = x.repeat(1, 1, 1, 2 * copies + 1).double()
    down, across = torch.meshgrid(torch.arange(height), torch.arange(width) + copies * width, indexing="ij")
    places = torch.stack([across, down], 2) + offsets.double().permute(0, 2, 3, 1)
    grid = (2 * places + 1) / torch.tensor([wide.shape[3], height]) - 1
    return F.grid_sample(wide, grid, padding_mode="border", align_corners=False).float()


def normalised(x, norm):
    return F.batch_norm(x, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=1e-3)


def test_every_addition_starts_as_the_exact_identity():
    x = torch.randn(2, 32, 5, 7)
    warp, domain, view, router = Warp(32), DomainAdaptiveLayer(32), ViewEmbedding(32), DynamicScaleRouter((32,) * 3)
    for output in (warp(x), domain(x), view(x, torch.tensor([1, 5]))):
        assert torch.equal(output, x)
    assert router([x] * 3).abs().max() < 1e-6
    assert all(module.is_identity() for module in (warp, domain, view, router))


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("shape", [(9, 14), (1, 1), (1, 6), (5, 2)])
def test_warp_is_grid_sample(shape, wrap):
    warp, x = scrambled(Warp(16), wrap), torch.randn(2, 16, *shape)
    close(warp(x), grid_sampled(x, offsets_of(warp, x), wrap))


@pytest.mark.parametrize("wrap", [False, True])
def test_warp_has_the_gradients_of_grid_sample(wrap):
    warp, x = scrambled(Warp(16), wrap), torch.randn(2, 16, 9, 14, requires_grad=True)
    weights, inputs = torch.randn_like(x), [x, warp.offsets.weight]
    assert offsets_of(warp, x).abs().max() > 2
    expected = torch.autograd.grad((grid_sampled(x, offsets_of(warp, x), wrap) * weights).mean(), inputs)
    for ours, theirs in zip(torch.autograd.grad((warp(x) * weights).mean(), inputs), expected, strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-3)


def test_an_offset_is_in_cells_and_runs_across_then_down():
    warp, x = Warp(8).eval(), torch.randn(1, 8, 6, 9)
    warp.offsets.bias.data = torch.tensor([2.0, -1.0])
    close(warp(x)[..., 1:, :-2], x[..., :-1, 2:])


def test_deformable_conv_warps_and_then_convolves():
    module, x = scrambled(DeformableConv(16, 24, 3)), torch.randn(2, 16, 7, 10)
    warped = grid_sampled(x, offsets_of(module.warp, x))
    close(module(x), F.silu(normalised(F.conv2d(warped, module.conv.weight, padding=1), module.norm)))


def attended(module, x, group_of_cell, wrap):
    """Eq. 2 to 4: project, warp each projection, and attend over the whole map under a mask."""
    offsets = offsets_of(module.warp, x)
    q, k, v = (grid_sampled(part(x), offsets, wrap) for part in (module.query, module.key, module.value))
    heads = [part.flatten(2).unflatten(1, (-1, 32)) for part in (q, k, v)]
    affinity = torch.einsum("bhci,bhcj->bhij", *heads[:2]) / 32**0.5
    shares = affinity.masked_fill(group_of_cell[:, None] != group_of_cell, -torch.inf).softmax(3)
    return module.project(torch.einsum("bhij,bhcj->bhci", shares, heads[2]).reshape(x.shape) + module.position(v))


@pytest.mark.parametrize(("areas", "height", "width"), [(4, 8, 6), (4, 6, 10), (4, 2, 2), (1, 3, 5)])
def test_deformable_attention_attends_within_runs_of_the_warped_map(areas, height, width):
    module, x = scrambled(DeformableAAttn(64, areas)), torch.randn(2, 64, height, width)
    runs = torch.arange(areas).repeat_interleave(height * width // areas)
    close(module(x), attended(module, x, runs, wrap=False))


@pytest.mark.parametrize("rows", [(2, 2, 2, 2), (1, 2, 1, 2), (2, 3, 2, 3), (1, 2, 2, 2), (0, 1, 0, 1), (5,)])
def test_sphere_attention_attends_within_whole_rows(rows):
    module, x = scrambled(DeformableAAttn(64, len(rows)), wrap=True), torch.randn(2, 64, sum(rows), 6)
    bands = torch.arange(len(rows)).repeat_interleave(6 * torch.tensor(rows))
    close(module(x), attended(module, x, bands, wrap=True))


@pytest.mark.parametrize(("kernel", "stride", "groups"), [(1, 1, 1), (3, 1, 1), (3, 2, 1), (7, 1, 8)])
@pytest.mark.parametrize("width", [12, 4, 2, 1])
def test_circular_conv_pads_with_the_far_edge_and_only_sideways(kernel, stride, groups, width):
    conv, x, margin = CircularConv(8, 8, kernel, stride, groups, bias=True), torch.randn(2, 8, 6, width), kernel // 2
    close(conv(x), F.conv2d(x, conv.weight, conv.bias, stride, margin, groups=groups))
    set_wrap(conv, True)
    padded = F.pad(x[..., torch.arange(-margin, width + margin) % width], (0, 0, margin, margin))
    close(conv(x), F.conv2d(padded, conv.weight, conv.bias, stride, groups=groups))
    if width > 1:
        close(conv(x.roll(stride, 3)), conv(x).roll(1, 3))


def test_domain_layer_blends_with_instance_norm_as_far_as_its_gate_says():
    layer = scrambled(DomainAdaptiveLayer(24))
    x = torch.randn(3, 24, 6, 9) * 2 + torch.randn(3, 24, 1, 1)
    gate = layer.gate(F.adaptive_avg_pool2d(x, 1).flatten(1))
    p_game = torch.sigmoid(gate[:, 1] - gate[:, 0])
    assert p_game.std() > 0.01
    blend = torch.outer(p_game, layer.strength)[..., None, None]
    close(layer(x), (1 - blend) * x + blend * F.instance_norm(x, weight=layer.gamma, bias=layer.beta))


def test_domain_layer_is_finite_on_a_blank_picture():
    assert scrambled(DomainAdaptiveLayer(8))(torch.full((1, 8, 4, 4), 3.0)).isfinite().all()


def test_view_embedding_is_a_convolution_over_the_concatenation():
    module, x, views = scrambled(ViewEmbedding(16)), torch.randn(6, 16, 4, 5), torch.tensor([3, 0, 5, 1, 4, 2])
    joined = torch.cat([x, module.table.weight[views][..., None, None].expand(-1, -1, 4, 5)], 1)
    kernel = torch.cat([module.from_features.weight, module.from_view.weight[..., None, None]], 1)
    close(module(x, views), F.conv2d(joined, kernel))


def test_router_gives_the_log_of_three_times_its_softmax():
    router = scrambled(DynamicScaleRouter((8, 16, 32)))
    pyramid = [torch.randn(2, channels, side, side) for channels, side in ((8, 8), (16, 4), (32, 2))]
    pooled = torch.cat([nn.AdaptiveAvgPool2d(1)(level).flatten(1) for level in pyramid], 1)
    close(router(pyramid).exp() / 3, F.linear(pooled, router.gate.weight, router.gate.bias).softmax(1))
