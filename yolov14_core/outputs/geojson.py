"""Located objects as GeoJSON points (RFC 7946)."""

import json
import logging
import math
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from yolov14_core.detections import Detections
from yolov14_core.frame import Frame
from yolov14_core.outputs.output import Output

logger = logging.getLogger(__name__)


def features(frame: Frame, found: Detections) -> list[dict[str, Any]]:
    """A point for each object that has a latitude and longitude. `error` is its standard deviation in metres."""
    found = found.located()
    if found.coordinates is None or found.covariances is None:
        return []
    return [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [record["longitude"], record["latitude"]]},
            "properties": {
                **{name: record[name] for name in ("class", "score", "id") if name in record},
                "error": round(math.sqrt(variance), 2),
                "source": frame.source,
                "stamp": frame.stamp,
            },
        }
        for record, variance in zip(found.records(), np.trace(found.covariances, 0, 1, 2).tolist(), strict=True)
    ]


class GeoJson(Output):
    """One FeatureCollection, with a point for each object in each frame."""

    def __init__(self, path: Path) -> None:
        self._path, self._count = path, 0
        self._file: TextIO | None = None

    def targets(self) -> list[Path]:
        return [self._path]

    def write(self, frame: Frame, found: Detections) -> None:
        if not self._file:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("w", encoding="utf-8")
            self._file.write('{"type": "FeatureCollection", "features": [')
        for feature in features(frame, found):
            self._file.write(f"{',' if self._count else ''}\n{json.dumps(feature)}")
            self._count += 1

    def close(self) -> None:
        if self._file:
            with self._file:
                self._file.write("\n]}\n")
            if not self._count:
                logger.warning("%s has no points: no object had both a position and a fix.", self._path)
