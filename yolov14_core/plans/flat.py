"""The plan of cameras whose picture is flat: a resize, turned upright, and tiled if it is large."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.gravity import Gravity, angles_of
from yolov14_core.camera.lenses import Lens
from yolov14_core.detections import Detections
from yolov14_core.intake import Intake
from yolov14_core.picture import Image, Picture, Size
from yolov14_core.plans.base import BasePlan, Pose
from yolov14_core.plans.canvas import AERIAL_EFFORTS, GREY, UNIT
from yolov14_core.plans.merge import Sightings
from yolov14_core.plans.pane import Pane
from yolov14_core.plans.sheet import Sheet, windows_note

_QUARTER_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_STEEPEST_PITCH = 75.0
"""Nothing is upright in the picture of a camera that looks more steeply down or up."""
_HARMLESS_ROLL, _HARMLESS_BANK = 3.0, 10.0
_USUAL_BANK = 20.0
_OVERVIEW_FROM = 2.0
_OVERVIEW_PIXELS = 0.2 * UNIT
_OVERVIEW_SMALLEST = 48
"""The side, in its own pixels, from which the overview's boxes count."""


class FlatPlan(BasePlan):
    def __init__(self, camera: Camera, size: Size, lens: Lens | None, view: str, reason: str, intake: Intake) -> None:
        super().__init__(camera, size, lens, view, reason)
        self._follows = camera.settings.attitude is not None
        self._roll = _roll_to_undo(camera.gravity, _HARMLESS_ROLL)
        effort = camera.settings.effort or AERIAL_EFFORTS.get(view)
        extent = _extent(size, self._roll)
        self._harmless = _HARMLESS_ROLL if effort is None else _HARMLESS_BANK
        if intake.size:
            overall = Sheet(intake.size)
            detailed = Sheet.of_windows(intake.size, extent, effort * UNIT) if effort else overall
            self._sheets = self._moving_sheets = [detailed, overall] if detailed.count > 1 else [overall]
            self.reason += windows_note(self._sheets)
        elif effort is None:
            # A moving camera gets room to bank in without being drawn smaller.
            banked = np.max([_extent(size, self._roll + bank) for bank in (-_USUAL_BANK, 0, _USUAL_BANK)], axis=0)
            self._sheets, self._moving_sheets = [Sheet.plain(extent)], [Sheet.plain(tuple(banked.tolist()))]
        else:
            # Magnified, a near object outgrows the network or its tile. A small overview sees it whole.
            overview = _OVERVIEW_PIXELS if effort >= _OVERVIEW_FROM else 0
            budgets = [effort * UNIT - overview, overview]
            self._sheets = self._moving_sheets = [Sheet.within(extent, pixels) for pixels in budgets if pixels]

    def _pose(self, gravity: Gravity | None) -> Pose:
        roll = self._roll if gravity is None else _roll_to_undo(gravity, self._harmless)
        sheets = self._moving_sheets if self._follows or gravity else self._sheets
        return _Placements([_Placement(self._size, roll, sheet) for sheet in sheets])


def _roll_to_undo(gravity: Gravity, harmless: float) -> float:
    """Degrees to turn the frame clockwise. Near a quarter turn it is that, which loses nothing."""
    roll, pitch = angles_of(gravity)
    if abs(pitch) > _STEEPEST_PITCH:
        return 0.0
    quarter = 90 * round(roll / 90)
    return (quarter if abs(roll - quarter) <= harmless else roll) % 360


def _extent(size: Size, roll: float) -> tuple[float, float]:
    cos, sin = (round(abs(part(math.radians(roll))), 12) for part in (math.cos, math.sin))
    return size[0] * cos + size[1] * sin, size[0] * sin + size[1] * cos


class _Placement:
    """The frame, turned and centred on a sheet."""

    def __init__(self, size: Size, roll: float, sheet: Sheet) -> None:
        self.sheet, self._roll = sheet, roll
        scale = sheet.scale_for(_extent(size, roll))
        self._resized = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
        centre = np.array(sheet.size) / 2
        self._borders = None
        if roll % 90 == 0:
            drawn = self._resized[::-1] if roll % 180 else self._resized
            spare_x, spare_y = sheet.size[0] - drawn[0], sheet.size[1] - drawn[1]
            self._borders = spare_y // 2, spare_y - spare_y // 2, spare_x // 2, spare_x - spare_x // 2
            centre -= (spare_x % 2 / 2, spare_y % 2 / 2)
        # From the sheet to the frame, in the coordinates of boxes.
        self._linear = np.array([[cos, sin], [-sin, cos]]) * [
            [size[0] / self._resized[0]],
            [size[1] / self._resized[1]],
        ]
        self._offset = np.array(size) / 2 - self._linear @ centre

    def draw(self, picture: Picture, fill: int) -> list[Image]:
        if self._borders is None:
            to_frame = np.column_stack([self._linear, self._offset + self._linear @ (0.5, 0.5) - 0.5])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            whole = cv2.warpAffine(picture.bgr(), to_frame, self.sheet.size, flags=flags, borderValue=(fill,) * 3)
        else:
            pixels = picture.bgr(self._resized)
            turned = cv2.rotate(pixels, _QUARTER_TURNS[int(self._roll)]) if self._roll else pixels
            whole = cv2.copyMakeBorder(turned, *self._borders, cv2.BORDER_CONSTANT, value=(fill,) * 3)
        return self.sheet.cut(np.asarray(whole))

    def pane(self, canvas: int, corner: tuple[int, int], lens: Lens | None) -> Pane:
        return Pane.flat(canvas, self.sheet.window, self._linear, self._offset + self._linear @ corner, lens)

    def sightings(self, found: Detections, corner: tuple[int, int], source: int) -> Sightings:
        """Carry each box back as its inscribed ellipse, which is exact for quarter turns."""
        cut = self.sheet.cut_off(found.boxes, corner)
        low, high = found.boxes[:, :2], found.boxes[:, 2:]
        centres = ((low + high) / 2 + corner) @ self._linear.T + self._offset
        halves = np.sqrt(np.square((high - low) / 2) @ np.square(self._linear).T)
        boxes = np.concatenate([centres - halves, centres + halves], axis=1)
        return Sightings(boxes, found.scores, found.class_ids, np.full(len(found), source), cut)


class _Placements:
    """The detailed sheet, and perhaps an overview."""

    def __init__(self, placements: list[_Placement]) -> None:
        self._placements = placements
        self._windows = [(placement, corner) for placement in placements for corner in placement.sheet.corners]

    def draw(self, picture: Picture, fill: int = GREY) -> list[Image]:
        return [canvas for placement in self._placements for canvas in placement.draw(picture, fill)]

    def panes(self, lens: Lens | None) -> list[Pane]:
        return [placement.pane(canvas, corner, lens) for canvas, (placement, corner) in enumerate(self._windows)]

    def sightings(self, found: Sequence[Detections]) -> list[Sightings]:
        parts = []
        for source, ((placement, corner), seen) in enumerate(zip(self._windows, found, strict=True)):
            if placement is not self._placements[0]:
                seen = seen.select((seen.boxes[:, 2:] - seen.boxes[:, :2]).prod(axis=1) > _OVERVIEW_SMALLEST**2)
            parts.append(placement.sightings(seen, corner, source))
        return parts
