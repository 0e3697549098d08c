"""Annotated video."""

from contextlib import ExitStack, closing
from pathlib import Path

import cv2

from yolov14_core.detections import Detections
from yolov14_core.errors import Yolov14Error
from yolov14_core.files import atomic_path
from yolov14_core.frame import Frame
from yolov14_core.outputs.draw import annotate
from yolov14_core.outputs.output import Output
from yolov14_core.picture import Image, Size, resize
from yolov14_core.sources.source import Source
from yolov14_core.sources.video import open_capture, opencv_name

_LONGEST_SIDE = 8190  # MPEG-4's limit. It is the one codec that every OpenCV build can write.


class AnnotatedVideos(Output):
    """One `<name>.mp4` for each camera."""

    def __init__(self, folder: Path, source: Source) -> None:
        self._clips = source.clips
        self._paths = {key: folder / f"{clip.name}.mp4" for key, clip in source.clips.items()}
        self._writers: dict[str, _Writer] = {}
        self._open = ExitStack()

    def targets(self) -> list[Path]:
        return list(self._paths.values())

    def write(self, frame: Frame, found: Detections) -> None:
        if frame.source not in self._writers:
            path = self._paths[frame.source]
            with ExitStack() as opening:
                partial = opening.enter_context(atomic_path(path))
                writer = _Writer(path, partial, frame.picture.size, self._clips[frame.source].fps)
                self._writers[frame.source] = opening.enter_context(closing(writer))
                self._open.enter_context(opening.pop_all())
        self._writers[frame.source].write(annotate(frame.picture.bgr(), found))

    def close(self) -> None:
        self._open.close()


class _Writer:
    """OpenCV's writer, which by itself drops frames of another size and ignores a full disk, both in silence."""

    def __init__(self, path: Path, partial: Path, size: Size, fps: float) -> None:
        scale = min(1.0, _LONGEST_SIDE / max(size))
        width, height = (max(2, round(side * scale / 2) * 2) for side in size)
        self._path, self._partial, self._size = path, partial, (width, height)
        self._count = 0
        with opencv_name(partial) as name:
            self._writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"mp4v"), _storable(fps), self._size)
        if not self._writer.isOpened():
            raise Yolov14Error(
                f"{path} cannot be written: the disk is full, or OpenCV has no MPEG-4 encoder for {width}×{height}."
            )

    def write(self, bgr: Image) -> None:
        self._writer.write(resize(bgr, self._size))
        self._count += 1

    def close(self) -> None:
        self._writer.release()
        check = open_capture(self._partial)
        whole = check.isOpened() and check.get(cv2.CAP_PROP_FRAME_COUNT) >= self._count
        check.release()
        if not whole:
            raise Yolov14Error(f"{self._path} could not be written in full. Is the disk full?")


def _storable(fps: float) -> float:
    """MPEG-4 keeps its rate as a fraction whose numerator has 16 bits."""
    return max(0.01, round(fps, 2) if fps < 600 else round(fps))
