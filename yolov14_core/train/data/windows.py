"""One step's windows: which pictures each shows, through which camera, and with which augmentations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image, Size
from yolov14_core.plans.canvas import padded
from yolov14_core.render import Barrel, Game
from yolov14_core.strides import STRIDES
from yolov14_core.train.data import mosaic
from yolov14_core.train.data.colour import draw_tint
from yolov14_core.train.data.library import Canvas, Library
from yolov14_core.train.data.marks import CROWD, OBJECT, Marks, mirrored, rolled, settled
from yolov14_core.train.data.policy import SceneAnalyser
from yolov14_core.train.data.sets import TrainingSets
from yolov14_core.train.data.settings import DataSettings
from yolov14_core.train.data.shots import FlatShot, Shot
from yolov14_core.train.data.straight import Offsets, by_cell, straightened
from yolov14_core.train.data.views import Look, Looks

_LEAST_PARTNERS = 8
_MIXUP_BETA = 32.0
_BARREL, _GAME = Barrel(k=(0.05, 0.25)), Game()
_NO_BOXES = np.empty((0, 4))


@dataclass(frozen=True, eq=False)
class Window:
    image: Image
    clean: Image
    marks: Marks
    view: str
    game: bool
    wraps: bool
    labelled: NDArray[np.bool_]
    offsets: Offsets | None = None
    """One for each cell of the finest map, as shares of the window's sides. None unless `straighten` is set."""


@dataclass(frozen=True)
class _Subject:
    """What a window is about."""

    entry: int
    look: Look | None
    """None for a picture that goes through its own camera's plan."""
    focus: int | None
    stylised: bool


class Studio:
    """What all steps share."""

    def __init__(self, sets: TrainingSets, library: Library, settings: DataSettings) -> None:
        self.sets, self.library, self.settings, self.looks = sets, library, settings, Looks(settings)
        self.kinds = [(entry.set_index, entry.plan.view if entry.plan else None) for entry in sets.entries]
        """Only pictures of one kind share a window, since it has one view and one list of labelled classes."""
        self.of_kind: dict[tuple[int, str | None], list[int]] = {}
        for index, kind in enumerate(self.kinds):
            self.of_kind.setdefault(kind, []).append(index)
        self.analyser: SceneAnalyser | None = None


class Step:
    """A window's other pictures are those of its own batch, so each step decodes about one picture for each window."""

    def __init__(self, studio: Studio, entries: Sequence[int], closing: bool, rng: np.random.Generator) -> None:
        self._studio, self._entries, self._rng = studio, entries, rng
        self._library = studio.library
        self._settings = replace(studio.settings, mosaic=0, mixup=0) if closing else studio.settings
        self._wrapping = rng.random() < studio.looks.wrapping_steps
        self._partners: dict[tuple[int, str | None], list[int]] = {}
        self._size = self._whole_size(entries[0]) if self._settings.whole else (self._settings.size,) * 2

    def windows(self) -> Iterator[Window]:
        subjects: list[_Subject] = []
        paired = True
        for entry in self._entries:
            twin = None if paired or self._rng.random() >= self._settings.pairs else self._twin(subjects[-1])
            subjects.append(twin or self._subject(entry))
            paired = twin is not None
        return map(self._window, subjects)

    def _subject(self, entry: int) -> _Subject:
        rng, settings, studio = self._rng, self._settings, self._studio
        canvas = self._library.canvases(entry)[0]
        objects = canvas.marks[canvas.marks[:, CROWD] == 0, OBJECT]
        focus = int(objects[rng.integers(len(objects))]) if len(objects) else None
        scene = studio.analyser.scene(canvas.pixels) if studio.analyser and rng.random() < settings.policy else None
        if self._library.entries[entry].plan:
            return _Subject(entry, None, None, self._stylises(None, scene))
        routed = studio.looks.draw(rng, self._wrapping, scene) if scene else None
        look = routed or studio.looks.draw(rng, self._wrapping)
        return _Subject(entry, look, focus, self._stylises(look, scene))

    def _stylises(self, look: Look | None, scene: str | None = None) -> bool:
        share = self._settings.game * (self._settings.game_in_views if look and look.rig else 1)
        return self._rng.random() < share or (scene == "game" and share > 0)

    def _twin(self, subject: _Subject) -> _Subject | None:
        """The same object in another view."""
        look = subject.look and self._studio.looks.draw(self._rng, self._wrapping, besides=subject.look.view)
        return replace(subject, look=look, stylised=self._stylises(look)) if look else None

    def _window(self, subject: _Subject) -> Window:
        rng, settings, entry = self._rng, self._settings, self._library.entries[subject.entry]
        layers = [self._pieces(subject)]
        if rng.random() < settings.mixup:
            layers.append(self._pieces(replace(subject, entry=self._partner(subject.entry), focus=None)))
        weight = rng.beta(_MIXUP_BETA, _MIXUP_BETA)
        pieces = [piece for layer in layers for piece in layer]
        wraps = subject.look.wraps if subject.look else pieces[0].shot.closed
        shift = int(rng.integers(self._size[0])) if wraps else 0
        flipped, tint = rng.random() < settings.flip, draw_tint(settings.colour, rng)

        def placed(pixels: NDArray[Any]) -> NDArray[Any]:
            pixels = np.asarray(cv2.flip(pixels, 1)) if flipped else pixels
            return np.roll(pixels, shift, axis=1) if shift else pixels

        marks = np.concatenate([piece.marks for piece in pieces])
        marks = mirrored(marks, self._size[0]) if flipped else marks
        marks = rolled(marks, shift, self._size[0]) if wraps else marks
        first, *second = (mosaic.paint(layer, self._size, tint) for layer in layers)
        unplaced = np.asarray(cv2.addWeighted(first, weight, second[0], 1 - weight, 0), np.uint8) if second else first
        clean = placed(unplaced)
        image = placed(self._stylised(unplaced, pieces)) if subject.stylised else clean
        offsets = None
        if settings.straighten and subject.look and subject.look.rig and not second:
            straight, each_pixel = straightened(pieces, self._size, tint)
            clean, offsets = placed(straight), by_cell(placed(each_pixel), flipped)
        elif settings.straighten:
            offsets = np.zeros((self._size[1] // STRIDES[0], self._size[0] // STRIDES[0], 2), np.float32)
        return Window(
            image,
            clean,
            settled(marks),
            subject.look.view if subject.look else self._studio.kinds[subject.entry][1] or "pinhole",
            subject.stylised or self._studio.sets.sets[entry.set_index].game,
            wraps,
            self._library.labelled[entry.set_index],
            offsets,
        )

    def _stylised(self, pixels: Image, pieces: Sequence[mosaic.Piece]) -> Image:
        """The grey that pads a canvas stays as it is."""
        cells = np.array([piece.cell for piece in pieces])
        (left, top), (right, bottom) = cells[:, :2].min(axis=0), (cells[:, :2] + cells[:, 2:]).max(axis=0)
        styled = pixels.copy()
        styled[top:bottom, left:right] = _GAME(pixels[top:bottom, left:right], _NO_BOXES, self._rng).image
        return styled

    def _pieces(self, subject: _Subject) -> list[mosaic.Piece]:
        rng, size, look = self._rng, self._size, subject.look
        zoom = self._zoom(look)
        first = self._shot(subject.entry, look, zoom)
        if rng.random() >= self._settings.mosaic:
            return [mosaic.alone(first, size, subject.focus, rng)]
        # Rendered pictures come out small, and are better whole than quartered.
        cells = [(0, 0, *size)] if look and look.rig else mosaic.quarters(size, rng)
        return mosaic.pack(
            first, lambda: self._shot(self._partner(subject.entry), look, zoom), cells, size, subject.focus, rng
        )

    def _zoom(self, look: Look | None) -> float:
        """Down to where a whole picture fits a small window. A plan's own canvases vary half as much."""
        amount = self._settings.zoom if look else self._settings.zoom / 2
        least = min(1 - amount, min(self._size) / self._settings.longer_side) if look and amount else 1 - amount
        return math.exp(self._rng.uniform(math.log(least), math.log(1 + amount)))

    def _shot(self, entry: int, look: Look | None, zoom: float) -> Shot:
        canvas = self._canvas(entry, self._size if self._settings.whole else None)
        pixels, marks = canvas.pixels, canvas.marks
        if look is None:
            return FlatShot.scaled(pixels, marks, zoom, canvas.closed)
        if look.rig:
            return look.rig.shoot(pixels, marks, self._rng)
        if look.name == "barrel":
            bent = _BARREL(pixels, marks[:, :4], self._rng)
            pixels = bent.image
            marks = np.column_stack([np.where(marks[:, CROWD, None] > 0, bent.regions, bent.boxes), marks[:, 4:]])
        return FlatShot.scaled(pixels, marks, zoom * self._settings.longer_side / max(pixels.shape[:2]))

    def _canvas(self, entry: int, size: Size | None = None) -> Canvas:
        """One of a frame's canvases, of this size if it has one, each as often as its pixels earn."""
        canvases = self._library.canvases(entry)
        canvases = [canvas for canvas in canvases if canvas.pixels.shape[1::-1] == size] or canvases
        if len(canvases) == 1:
            return canvases[0]
        pixels = np.cumsum([canvas.pixels.size for canvas in canvases])
        return canvases[int(np.searchsorted(pixels, self._rng.random() * pixels[-1], "right"))]

    def _whole_size(self, entry: int) -> Size:
        height, width = self._canvas(entry).pixels.shape[:2]
        scale = 1 if self._library.entries[entry].plan else self._settings.longer_side / max(width, height)
        return padded(width * scale), padded(height * scale)

    def _partner(self, entry: int) -> int:
        kind = self._studio.kinds[entry]
        if kind not in self._partners:
            here = [other for other in self._entries if self._studio.kinds[other] == kind]
            everywhere = self._studio.of_kind[kind]
            extra = self._rng.integers(len(everywhere), size=max(_LEAST_PARTNERS - len(here), 0))
            self._partners[kind] = here + [everywhere[index] for index in extra]
        return self._partners[kind][self._rng.integers(len(self._partners[kind]))]
