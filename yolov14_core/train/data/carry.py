"""Carrying labels onto a plan's canvases. As in the plans, an object is the ellipse inscribed in its box."""

import numpy as np

from yolov14_core.camera.distortion import Array, Valid
from yolov14_core.picture import Size
from yolov14_core.plans.pane import Pane
from yolov14_core.plans.warp import project_everywhere, seam_period
from yolov14_core.render.outlines import ELLIPSE, RECTANGLE, trace
from yolov14_core.train.data.marks import CROWD, Marks, cropped

_ELLIPSE, _RECTANGLE = ELLIPSE[::2], RECTANGLE[::2]
_STEPS = np.array([[0.0, 0.0], [0.5, 0.0], [0.0, 0.5]])
_LEAST_CONDITION = 0.15
"""|cos 2θ| of a turn θ below which a frame's box does not tell a tall object from a wide one."""
_THINNEST = 0.27
"""Of the loose box's side. An object that seems thinner leans, and its box cannot be told."""
_DAMPING = 0.003
_ROUNDS = 3


def outlines_of(marks: Marks) -> Array:
    """Points round each object, and round the whole of each ignored region."""
    return trace(marks[:, :4], np.where(marks[:, CROWD, None, None] > 0, _RECTANGLE, _ELLIPSE))


def beside(x: Array, anchor: Array | float, period: float | None) -> Array:
    """Move by whole periods, to be as near as can be to the anchor."""
    return x - period * np.rint((x - anchor) / period) if period else x


def enclosed(marks: Marks, points: Array, pane: Pane) -> Marks:
    """The marks with the boxes round their outlines on a pane. What lies above or below it does not widen them."""
    x, y = points[..., 0], points[..., 1]
    level = _level_with(points, pane)
    boxes = [np.where(level, x, np.inf).min(1), y.min(1), np.where(level, x, -np.inf).max(1), y.max(1)]
    return np.column_stack([*boxes, marks[:, 4:]])[level.any(axis=1)]


def onto_pane(marks: Marks, pane: Pane, size: Size) -> Marks:
    """From a frame of this size: the boxes that the plan would carry back to the labelled ones."""
    left, top, right, bottom = pane.rect
    loose, source = _loosely(marks, pane)
    middles = (loose[:, :2] + loose[:, 2:4]) / 2
    on_pane = ((middles >= (left, top)) & (middles <= (right, bottom))).all(axis=1)
    rows = np.flatnonzero(on_pane & (loose[:, CROWD] == 0))
    if len(rows):
        loose[rows, :4], unsure = _tightened(loose[rows, :4], source[rows, :4], pane, seam_period(pane.lens, size))
        source[:, CROWD] = 1
        loose = np.concatenate([np.delete(loose, rows[unsure], axis=0), _loosely(source[rows[unsure]], pane)[0]])
    return cropped(loose, -np.inf if pane.closed else left, top, np.inf if pane.closed else right, bottom)


def _loosely(marks: Marks, pane: Pane) -> tuple[Marks, Marks]:
    """The marks that reach a pane, with the boxes round their outlines there, and as they were."""
    if not len(marks):
        return marks, marks
    centres = _from_frame(pane, (marks[:, :2] + marks[:, 2:4]) / 2)
    points = _from_frame(pane, outlines_of(marks))
    points[..., 0] = beside(points[..., 0], centres[:, :1], pane.period)
    return enclosed(marks, points, pane), marks[_level_with(points, pane).any(axis=1)]


def _level_with(points: Array, pane: Pane) -> Valid:
    return (points[..., 1] >= pane.rect[1]) & (points[..., 1] <= pane.rect[3])


def _from_frame(pane: Pane, points: Array) -> Array:
    return np.nan_to_num(pane.from_rays(pane.lens.unproject(points - 0.5)[0]), nan=-1e6, posinf=1e6, neginf=-1e6)


def _tightened(loose: Array, wanted: Array, pane: Pane, seam: int | None) -> tuple[Array, Valid]:
    """Where the plan turns the frame, the box round a turned box is too large. Solve for the one that fits.

    The squared sides of a turned ellipse's box are linear in its own. Also returns the rows that cannot be solved.
    """
    wanted_centres, wanted_squares = _centres_and_squares(wanted)

    def to_frame(points: Array) -> Array:
        pixels = project_everywhere(pane.lens, pane.to_rays(points).astype(np.float64)) + 0.5
        pixels[..., 0] = beside(pixels[..., 0], wanted_centres[:, :1], seam)
        return pixels

    centres, squares = _centres_and_squares(loose)
    near = to_frame(centres[:, None] + _STEPS)
    slopes = 2 * (near[:, 1:] - near[:, :1]).swapaxes(1, 2)
    mixing = slopes**2
    weights = mixing.sum(axis=1, keepdims=True) + 1e-12
    mixing = mixing / weights
    condition = np.abs(np.linalg.det(mixing))
    damping = _DAMPING * np.eye(2)
    unmix = np.linalg.solve(mixing.swapaxes(1, 2) @ mixing + damping, mixing.swapaxes(1, 2)) / weights.swapaxes(1, 2)
    unslope, limits = np.linalg.pinv(slopes), (squares * _THINNEST**2, 1.2 * squares.sum(axis=1, keepdims=True))
    for _ in range(_ROUNDS):
        back = to_frame(centres[:, None] + np.sqrt(squares)[:, None] * _ELLIPSE)
        got_centres, got_squares = _centres_and_squares(np.hstack([back.min(axis=1), back.max(axis=1)]))
        centres = centres + (unslope @ (wanted_centres - got_centres)[..., None])[..., 0]
        squares = np.clip(squares + (unmix @ (wanted_squares - got_squares)[..., None])[..., 0], *limits)
    solved = np.hstack([centres - np.sqrt(squares), centres + np.sqrt(squares)])
    lost = ~((centres >= loose[:, :2]) & (centres <= loose[:, 2:]) & (squares > limits[0])).all(axis=1)
    # A camera that is only rolled has the same turn everywhere, and would be left with no object at all.
    unsure = lost | ((condition < _LEAST_CONDITION) & (pane.lens.name != "pinhole"))
    return solved, unsure


def _centres_and_squares(boxes: Array) -> tuple[Array, Array]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, ((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2
