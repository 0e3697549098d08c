"""Annotated pictures, and the canvases that the network saw."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2

from yolov14_core.detections import Detections
from yolov14_core.errors import Yolov14Error
from yolov14_core.files import atomic_path
from yolov14_core.frame import Frame
from yolov14_core.outputs.draw import annotate
from yolov14_core.outputs.output import Output
from yolov14_core.picture import Image
from yolov14_core.sources.source import Source

_WRITABLE = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm")


def write_picture(path: Path, bgr: Image) -> None:
    """Unlike cv2.imwrite, this takes any file name and reports a full disk."""
    encoded, data = cv2.imencode(path.suffix.lower(), bgr)
    if not encoded:
        raise Yolov14Error(f"{path}: a picture of {bgr.shape[1]}×{bgr.shape[0]} does not fit this format.")
    with atomic_path(path) as partial:
        partial.write_bytes(data.data)


def _own_names(files: Sequence[Path]) -> dict[str, str]:
    """Each picture's file name, by `Frame.source`. Equal names from different folders get a number in front."""
    counts = Counter(file.name for file in files)
    return {
        str(file): file.name if counts[file.name] == 1 else f"{number}_{file.name}"
        for number, file in enumerate(files, 1)
    }


class AnnotatedPictures(Output):
    """Each picture under its own name, upright and with its boxes drawn."""

    def __init__(self, folder: Path, source: Source) -> None:
        self._paths = {
            file: folder / (name if name.lower().endswith(_WRITABLE) else f"{name}.png")
            for file, name in _own_names(source.files).items()
        }

    def targets(self) -> list[Path]:
        return list(self._paths.values())

    def write(self, frame: Frame, found: Detections) -> None:
        write_picture(self._paths[frame.source], annotate(frame.picture.bgr(), found))


class Canvases(Output):
    """The network's input, exactly, as `<picture>.canvas0.png` or `<camera>_<frame>.canvas0.png`."""

    def __init__(self, folder: Path, source: Source, render: Callable[[Frame], Sequence[Image]]) -> None:
        self._folder, self._render = folder, render
        self._clips = source.clips
        self._names = _own_names(source.files)
        self._counts: Counter[str] = Counter()

    def targets(self) -> list[Path]:
        """How many canvases a frame has is not known yet, so every earlier canvas is at risk."""
        return sorted(self._folder.glob("*.canvas*.png")) or [self._folder / "first.canvas0.png"]

    def write(self, frame: Frame, found: Detections) -> None:
        if clip := self._clips.get(frame.source):
            stem = f"{clip.name}_{self._counts[clip.name]:06d}"
            self._counts[clip.name] += 1
        else:
            stem = self._names[frame.source]
        for number, canvas in enumerate(self._render(frame)):
            write_picture(self._folder / f"{stem}.canvas{number}.png", canvas)
