"""One line for each frame: JSON for programs, or a tally for people."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any, TextIO

from yolov14_core.detections import Detections
from yolov14_core.frame import Frame
from yolov14_core.outputs.output import Output
from yolov14_core.printable import printable


class JsonLines(Output):
    """Each line is flushed, so that a reader can follow and an interruption loses nothing."""

    def __init__(self, path: Path | None) -> None:
        """None is standard output."""
        self._path = path
        self._file: TextIO | None = None

    def targets(self) -> list[Path]:
        return [self._path] if self._path else []

    def write(self, frame: Frame, found: Detections) -> None:
        if self._path and not self._file:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("w", encoding="utf-8")
        line: dict[str, Any] = {"source": frame.source}
        if frame.stamp is not None:
            line["stamp"] = frame.stamp
        if found.frame:
            line["frame"] = found.frame
        file = self._file or sys.stdout
        file.write(json.dumps({**line, "view": found.view, "detections": found.records()}) + "\n")
        file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


class Tally(Output):
    """Prints lines such as `a.jpg: 2 person, 1 dog`."""

    def targets(self) -> list[Path]:
        return []

    def write(self, frame: Frame, found: Detections) -> None:
        print(printable(f"{describe(frame)}: {tally(Counter(found.names))}"), flush=True)


def describe(frame: Frame) -> str:
    return frame.source if frame.stamp is None else f"{frame.source} at {frame.stamp:.3f} s"


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "nothing"
