"""Overlap and suppression, against torchvision."""

import numpy as np
import pytest
import torch
from torchvision import ops

from yolov14_core.overlap import iou_matrix, suppress


def crowd(seed, count, classes=80):
    """Boxes that cluster, as a detector's do, some of them past the frame's edge."""
    rng = np.random.default_rng(seed)
    owners = rng.integers(0, 1 + count // 10, count)
    centres = rng.uniform(-50, 4000, (count, 2))[owners] + rng.normal(0, 4, (count, 2))
    halves = rng.uniform(2, 200, (count, 2))[owners] * rng.uniform(0.8, 1.2, (count, 2))
    boxes = np.hstack([centres - halves, centres + halves]).astype(np.float32)
    scores = ((rng.permutation(count) + 1) / count).astype(np.float32)
    return boxes, scores, (owners + rng.integers(0, 2, count)) % classes


def test_overlap_equals_torchvision():
    boxes = crowd(0, 200)[0]
    expected = ops.box_iou(torch.tensor(boxes[:50]), torch.tensor(boxes)).numpy()
    np.testing.assert_allclose(iou_matrix(boxes[:50], boxes), expected, atol=1e-5)


def test_overlap_of_nothing_and_of_points():
    boxes = np.array([[1.0, 1, 1, 1], [0, 0, 4, 4]])
    assert iou_matrix(boxes[:0], boxes).shape == (0, 2)
    assert iou_matrix(boxes, boxes).tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("iou", [0.0, 0.45, 0.7, 1.0])
@pytest.mark.parametrize(("count", "classes"), [(1, 1), (30, 80), (500, 1), (3000, 80)])
def test_suppression_equals_torchvision(count, classes, iou):
    boxes, scores, class_ids = crowd(count, count, classes)
    expected = ops.batched_nms(
        torch.tensor(boxes).double(), torch.tensor(scores).double(), torch.tensor(class_ids), iou
    )
    given = boxes.copy()
    assert suppress(given, scores, class_ids, iou).tolist() == expected.tolist()
    assert np.array_equal(given, boxes)


def test_suppressing_nothing_gives_indices_that_select_nothing():
    boxes, scores, class_ids = (column[:0] for column in crowd(0, 5))
    assert boxes[suppress(boxes, scores, class_ids, 0.7)].shape == (0, 4)


def test_equal_scores_keep_their_order():
    boxes = np.array([[0, 0, 9, 9], [20, 0, 29, 9], [0, 0, 9, 9], [40, 0, 49, 9]], np.float32)
    assert suppress(boxes, np.array([0.5, 0.5, 0.5, 1e-9]), np.zeros(4, np.int64), 0.7).tolist() == [0, 1, 3]
