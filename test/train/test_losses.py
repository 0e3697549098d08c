"""Each loss against a slow statement of its definition."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from yolov14_core.model.network import Output
from yolov14_core.train.inputs import Inputs, as_rgb
from yolov14_core.train.losses.align import aligned, in_sight
from yolov14_core.train.losses.assign import assign
from yolov14_core.train.losses.boxes import giou, iou
from yolov14_core.train.losses.cells import Cells
from yolov14_core.train.losses.cross_view import TEMPERATURE, cross_view_loss
from yolov14_core.train.losses.detection import detection_losses
from yolov14_core.train.losses.distil import Hold, feature_loss, output_loss
from yolov14_core.train.losses.domain import Adversary

HEIGHT, WIDTH, CLASSES = 64, 96, 3


def random_output(seed, pictures=2):
    torch.manual_seed(seed)
    shapes = [(HEIGHT // stride, WIDTH // stride) for stride in (8, 16, 32)]
    near = -torch.arange(16.0).repeat(4)[:, None, None]  # boxes of a few cells
    sides = [(torch.randn(pictures, 64, *shape) + near).requires_grad_() for shape in shapes]
    logits = [torch.randn(pictures, rows * columns, CLASSES, requires_grad=True) for rows, columns in shapes]
    maps = [torch.randn(pictures, 8, *shape, requires_grad=True) for shape in shapes]
    return Output(sides, logits, maps, maps, [], torch.randn(pictures, 3, requires_grad=True))


def random_inputs(pictures=2, rows=6, **fields):
    corners = torch.rand(pictures, rows, 2) * torch.tensor([WIDTH - 40, HEIGHT - 40])
    images = torch.zeros(pictures, HEIGHT, WIDTH, 3, dtype=torch.uint8)
    return Inputs(
        images=images,
        clean=images,
        boxes=torch.cat([corners, corners + 9 + 30 * torch.rand(pictures, rows, 2)], dim=2),
        classes=torch.randint(-1, CLASSES, (pictures, rows)),
        crowd=torch.zeros(pictures, rows, dtype=torch.bool),
        views=torch.arange(pictures) % 3,
        game=torch.zeros(pictures, dtype=torch.bool),
        labelled=torch.ones(pictures, CLASSES, dtype=torch.bool),
        offsets=torch.empty(0),
    )._replace(**fields)


def slow_assignment(cells, predicted, inputs, picture):
    """{cell: (object, score)}"""
    claims = {}
    for row in inputs.real[picture].nonzero()[:, 0].tolist():
        box = inputs.boxes[picture, row]
        overlaps = iou(box, predicted[picture]).clamp(min=1e-3).tolist()
        scores = cells.logits[picture, :, inputs.classes[picture, row]].sigmoid().tolist()
        inside = [n for n, (x, y) in enumerate(cells.centres.tolist()) if box[0] <= x < box[2] and box[1] <= y < box[3]]
        for alignment, cell in sorted((scores[n] ** 0.5 * overlaps[n] ** 6, n) for n in inside)[-10:]:
            claims.setdefault(cell, []).append((overlaps[cell], row, alignment))
    won = {cell: max(rivals) for cell, rivals in claims.items()}
    result = {}
    for cell, (_, row, alignment) in won.items():
        overlaps, _, alignments = zip(*(claim for claim in won.values() if claim[1] == row), strict=True)
        result[cell] = row, alignment / max(alignments) * max(overlaps)
    return result


def test_overlaps():
    square, beside, apart = torch.tensor([[0.0, 0, 2, 2], [1, 1, 3, 3], [4, 0, 6, 2]])
    assert iou(square, beside) == pytest.approx(1 / 7)
    assert giou(square, beside) == pytest.approx(1 / 7 - 2 / 9)
    assert giou(square, apart) == pytest.approx(-1 / 3)


def test_cells_decode_as_the_network_does():
    output = random_output(0)
    torch.testing.assert_close(Cells.of(output).boxes(), output.decoded()[0], atol=1e-3, rtol=0)


def test_bytes_become_rgb():
    assert as_rgb(torch.tensor([[[[0, 51, 255]]]], dtype=torch.uint8), torch.float32).flatten().tolist() == (
        pytest.approx([1, 0.2, 0])
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_detection_loss_is_that_of_the_slow_assignment(seed):
    output, inputs = random_output(seed), random_inputs()
    cells = Cells.of(output)
    predicted = cells.boxes().detach()
    weights = output.shifts.detach().exp().repeat_interleave(torch.tensor([96, 24, 6]), dim=1)
    targets, box_loss, side_loss = torch.zeros_like(cells.logits), 0, 0
    for picture in range(2):
        for cell, (row, score) in slow_assignment(cells, predicted, inputs, picture).items():
            box, centre, weight = inputs.boxes[picture, row], cells.centres[cell], score * weights[picture, cell]
            targets[picture, cell, inputs.classes[picture, row]] = score
            box_loss += weight * (1 - giou(predicted[picture, cell], box))
            distances = torch.cat([centre - box[:2], box[2:] - centre]) / cells.strides[cell]
            two_bins = (1 - (distances[:, None] - torch.arange(16)).abs()).relu()
            side_loss += weight * F.cross_entropy(cells.sides[picture, cell], two_bins)
    class_loss = F.binary_cross_entropy_with_logits(cells.logits, targets, weights[..., None], reduction="sum")
    wanted = {"giou": 7.5 * box_loss, "dfl": 1.5 * side_loss, "bce": 0.5 * class_loss}

    losses = detection_losses(cells, inputs)
    torch.testing.assert_close(losses, {name: loss / targets.sum() for name, loss in wanted.items()}, atol=0, rtol=1e-4)
    sum(losses.values()).backward()
    assert output.shifts.grad is None  # or the router would learn to weight the easiest scale


def test_an_object_smaller_than_a_cell_gets_one():
    cells = Cells.of(random_output(0, 1))
    box, one = torch.tensor([[[14.0, 14, 17, 17]]]), torch.ones(1, 1, dtype=torch.long)
    assert assign(cells, cells.boxes(), box, one, one.bool()).scores.any()


def test_a_batch_without_objects_has_a_finite_gradient():
    output = random_output(0)
    inputs = random_inputs(classes=torch.full((2, 6), -1), boxes=torch.zeros(2, 6, 4))
    losses = detection_losses(Cells.of(output), inputs) | {"cross": cross_view_loss(output.pyramid[1], inputs)}
    sum(losses.values()).backward()
    assert losses["bce"] > 0 == losses["giou"] == losses["dfl"] == losses["cross"]
    assert all(part.grad.isfinite().all() for part in (*output.sides, *output.logits, output.pyramid[1]))


def test_crowds_and_unlabelled_classes_are_no_background():
    output = random_output(0, 1)
    inputs = random_inputs(
        1,
        2,
        boxes=torch.tensor([[[0.0, 0, 32, 64], [64, 0, 96, 64]]]),
        classes=torch.tensor([[0, -1]]),
        crowd=torch.tensor([[True, True]]),
        labelled=torch.tensor([[True, True, False]]),
    )
    detection_losses(Cells.of(output), inputs)["bce"].backward()
    pushed = output.logits[0].grad.view(8, 3, 4, CLASSES) > 0
    assert pushed.all(0).all(1).tolist() == pushed.any(0).any(1).tolist()
    assert pushed.all(0).all(1).tolist() == [[False, True, False], [True, True, False], [False, False, False]]


def test_an_object_with_two_names_is_no_background_for_either():
    boxes = torch.tensor([[[8.0, 8, 48, 48], [9, 8, 48, 48], [50, 8, 90, 48]]])
    inputs, output = random_inputs(1, 3, boxes=boxes, classes=torch.tensor([[0, 1, 2]])), random_output(0, 1)
    cells = Cells.of(output)
    wanted = assign(cells, cells.boxes(), inputs.boxes, inputs.classes, inputs.real)
    twice = (wanted.scores > 0) & (wanted.classes < 2)
    apart, together = (
        torch.autograd.grad(detection_losses(cells, inputs, overlap)["bce"], cells.logits)[0]
        for overlap in (False, True)
    )
    spared = F.one_hot((1 - wanted.classes).clamp(min=0), CLASSES).bool() & twice[..., None]
    assert spared.sum() >= 10
    assert (apart[spared] > 0).all()
    torch.testing.assert_close(together, apart * ~spared)


def test_the_seam_is_like_any_other_place():
    output, inputs = random_output(1), random_inputs()

    def rolled(level, stride):
        return level.unflatten(1, (HEIGHT // stride, -1)).roll(64 // stride, 2).flatten(1, 2)

    turned = output._replace(
        sides=[level.roll(64 // stride, 3) for level, stride in zip(output.sides, (8, 16, 32), strict=True)],
        logits=list(map(rolled, output.logits, (8, 16, 32))),
    )
    boxes = inputs.boxes.clone()
    boxes[..., ::2] += 64
    boxes[..., ::2] -= WIDTH * (boxes[..., ::2].mean(2, keepdim=True) > WIDTH)
    assert ((boxes[..., 0] < 0) | (boxes[..., 2] > WIDTH))[inputs.real].any()
    torch.testing.assert_close(
        detection_losses(Cells.of(turned, True), inputs._replace(boxes=boxes)),
        detection_losses(Cells.of(output), inputs),
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_cross_view_loss_is_equation_10(seed):
    features, inputs = random_output(seed, 4).pyramid[1], random_inputs(4, 3)
    inputs = inputs._replace(boxes=inputs.boxes.round())
    pixels = features.repeat_interleave(16, 2).repeat_interleave(16, 3)
    objects = []
    for picture, row in inputs.real.nonzero().tolist():
        x0, y0, x1, y1 = inputs.boxes[picture, row].int().tolist()
        z = F.normalize(pixels[picture, :, y0:y1, x0:x1].mean((1, 2)), dim=0)
        objects.append((z, inputs.classes[picture, row], inputs.views[picture]))
    terms = []
    for z, label, view in objects:
        odds = [((z @ z2 / TEMPERATURE).exp(), y == label and v != view) for z2, y, v in objects if z2 is not z]
        if positives := [value for value, is_positive in odds if is_positive]:
            terms.append(-(sum(positives) / sum(value for value, _ in odds)).log())
    torch.testing.assert_close(cross_view_loss(features, inputs), sum(terms) / len(terms), atol=1e-4, rtol=1e-4)


def test_the_adversary_descends_and_the_features_ascend():
    features, game = random_output(0, 4).pyramid[0], torch.tensor([True, False, True, False])
    adversary = Adversary(8)
    before = adversary(features, game)
    before.backward()
    assert adversary(features - features.grad, game) > before
    torch.optim.SGD(adversary.parameters(), 0.01).step()
    assert adversary(features, game) < before


def test_distillation_is_zero_for_the_teacher_and_leaves_new_classes_alone():
    output, other = random_output(0), random_output(1)
    weights = Hold(torch.ones(2, 1), [torch.ones(2, count) for count in (96, 24, 6)], torch.ones(2, 1))
    cells, known = Cells.of(output), torch.tensor([1.0, 1, 0])
    new_class_differs = replace(cells, logits=cells.logits + torch.tensor([0, 0, 5.0]))
    assert output_loss(new_class_differs, cells, known, weights) == feature_loss(output, output, weights) == 0
    assert output_loss(Cells.of(other), cells, known, weights) > 0
    assert feature_loss(other, output, weights).item() == pytest.approx(2, abs=0.3)


def test_a_teacher_that_saw_the_picture_elsewhere_is_brought_into_line():
    student, offsets = random_output(0), torch.zeros(2, HEIGHT // 8, WIDTH // 8, 2)
    offsets[0, ..., 0], offsets[0, :4] = 32 / WIDTH, float("nan")

    def shifted(level):
        return torch.stack([level[0].roll(level.shape[3] // 3, 2), level[1]]).detach()

    maps = [cells.mT.unflatten(2, like.shape[2:]) for cells, like in zip(student.logits, student.trunk, strict=True)]
    teacher = random_output(1)._replace(
        logits=[shifted(level).flatten(2).mT for level in maps],
        trunk=list(map(shifted, student.trunk)),
        pyramid=list(map(shifted, student.pyramid)),
    )
    moved, seen = aligned(teacher, in_sight(torch.zeros(2, HEIGHT, WIDTH, 3), offsets, wraps=False)[1])
    assert seen[2].tolist() == [[False, False, False, True, True, False], [True] * 6]
    hold, known = Hold(torch.ones(2, 1), seen, torch.zeros(2, 1)), torch.ones(CLASSES)
    assert feature_loss(student, moved, hold) < 1e-6 < 0.1 < feature_loss(student, teacher, hold)
    assert output_loss(Cells.of(student), Cells.of(moved), known, hold) < 1e-5
    assert all(torch.equal(new[1], old[1]) for new, old in zip(moved.sides, teacher.sides, strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_the_teacher_sees_only_the_part_of_the_window_that_has_a_picture(seed):
    rng, (height, width) = np.random.default_rng(seed), (256, 384)
    where = torch.stack(torch.meshgrid(torch.arange(width) + 0.5, torch.arange(height) + 0.5, indexing="xy"), dim=2)
    (top, left), shift = rng.integers(4, 18, 2), torch.tensor(rng.uniform(-24, 24, 2), dtype=torch.float32)
    offsets, picture = torch.full((1, height // 8, width // 8, 2), torch.nan), np.s_[0, top : top + 9, left : left + 13]
    offsets[picture] = shift / torch.tensor([width, height])
    part, places = in_sight(where[None], offsets, wraps=False)
    assert part.shape[1] in (96, 128) and part.shape[2] in (128, 160)
    found = F.grid_sample(part.movedim(3, 1), places, "nearest", align_corners=False).movedim(1, 3)
    assert torch.allclose(found[picture], (where[None, 4::8, 4::8] - 0.5 + shift)[picture], atol=0.51)
    for unknown, wraps in ((offsets, True), (offsets * torch.nan, False), (offsets.nan_to_num() * 0, False)):
        assert in_sight(where[None], unknown, wraps)[0].shape[1:3] == (height, width)
