"""Filling a window with shots."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from yolov14_core.picture import Image, Size
from yolov14_core.plans.canvas import GREY
from yolov14_core.train.data.colour import Tint
from yolov14_core.train.data.marks import CROWD, OBJECT, Marks, cropped, moved, no_marks
from yolov14_core.train.data.shots import Shot

Cell = tuple[int, int, int, int]
"""Left, top, width and height."""

_CENTRE = (0.25, 0.75)
_LEAST_GAP = 64
"""A narrower gap stays grey: a sliver of a picture costs as much as a whole one, and teaches little."""
_MOST_PIECES = 40
_AIMED = 0.7
"""The share of crops that are placed on an object."""


@dataclass(frozen=True)
class Piece:
    shot: Shot
    corner: tuple[int, int]
    """Of the crop, in the shot."""
    cell: Cell
    marks: Marks
    """In the window."""


def quarters(size: Size, rng: np.random.Generator) -> list[Cell]:
    """Four cells about a random centre, the largest first."""
    width, height = size
    x, y = (rng.uniform(*_CENTRE, 2) * size).astype(int).tolist()
    cells = [(0, 0, x, y), (x, 0, width - x, y), (0, y, x, height - y), (x, y, width - x, height - y)]
    return sorted(cells, key=lambda cell: -cell[2] * cell[3])


def alone(shot: Shot, size: Size, focus: int | None, rng: np.random.Generator) -> Piece:
    """In the middle of the window, as a plan pads it."""
    width, height = min(shot.size[0], size[0]), min(shot.size[1], size[1])
    return _crop(shot, ((size[0] - width) // 2, (size[1] - height) // 2, width, height), size, focus, rng)


def pack(
    first: Shot, more: Callable[[], Shot], cells: list[Cell], size: Size, focus: int | None, rng: np.random.Generator
) -> list[Piece]:
    """Put a shot in a corner of each cell, and fill what it leaves in the same way."""
    pieces: list[Piece] = []
    cells = list(cells)
    while cells and len(pieces) < _MOST_PIECES:
        left, top, room_across, room_down = cells.pop(0)
        shot = more() if pieces else first
        width, height = min(shot.size[0], room_across), min(shot.size[1], room_down)
        spare_across, spare_down = room_across - width, room_down - height
        at_right, at_bottom = rng.random(2) < 0.5
        x, other_x = (left + spare_across, left) if at_right else (left, left + width)
        y, other_y = (top + spare_down, top) if at_bottom else (top, top + height)
        pieces.append(_crop(shot, (x, y, width, height), size, None if pieces else focus, rng))
        if spare_across > spare_down:
            gaps = [(other_x, top, spare_across, room_down), (x, other_y, width, spare_down)]
        else:
            gaps = [(left, other_y, room_across, spare_down), (other_x, y, spare_across, height)]
        cells += [gap for gap in gaps if min(gap[2:]) >= max(_LEAST_GAP, min(size) // 6)]
    return pieces


def _crop(shot: Shot, cell: Cell, size: Size, focus: int | None, rng: np.random.Generator) -> Piece:
    """The part of a shot that fills a cell, most often with an object in it: `focus`, if that is there."""
    x, y, width, height = cell
    marks, (aim, which, across, down) = shot.marks, rng.random(4).tolist()
    aims = marks[marks[:, OBJECT] == focus] if focus is not None else no_marks()
    if not len(aims) and aim < _AIMED:
        aims = marks[marks[:, CROWD] == 0]
    spare_across, spare_down = shot.size[0] - width, shot.size[1] - height
    if len(aims):
        x0, y0, x1, y1 = aims[int(which * len(aims)), :4].tolist()
        left, top = round(x0 + across * (x1 - width - x0)), round(y0 + down * (y1 - height - y0))
    else:
        left, top = round(across * (shot.size[0] if shot.closed else spare_across)), round(down * spare_down)
    top = min(max(top, 0), spare_down)
    if shot.closed and width == shot.size[0] == size[0]:  # It stays closed.
        return Piece(shot, (0, top), cell, cropped(moved(marks, x, y - top), -np.inf, y, np.inf, y + height))
    if shot.closed:
        left %= shot.size[0]
        marks = np.concatenate([moved(marks, lap * shot.size[0]) for lap in (-1, 0, 1, 2)])
    else:
        left = min(max(left, 0), spare_across)
    return Piece(shot, (left, top), cell, cropped(moved(marks, x - left, y - top), x, y, x + width, y + height))


def paint(pieces: list[Piece], size: Size, tint: Tint) -> Image:
    window = np.full((size[1], size[0], 3), GREY, np.uint8)
    for piece in pieces:
        left, top, width, height = piece.cell
        piece.shot.paint(window[top : top + height, left : left + width], *piece.corner, tint)
    return window
