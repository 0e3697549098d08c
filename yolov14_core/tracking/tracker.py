"""Two-stage association (Zhang et al. 2022, ByteTrack), on the unit sphere and by the clock."""

import logging
import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import CameraSettings
from yolov14_core.camera.distortion import Array, Valid
from yolov14_core.camera.lenses import Lens, Pinhole
from yolov14_core.camera.patches import Patches
from yolov14_core.detections import Detections
from yolov14_core.picture import Size
from yolov14_core.tracking.tracks import Tracks

logger = logging.getLogger(__name__)

WEAKEST = 0.1
"""The lowest score of a box that may continue a track."""
_MEMORY = 1.5
"""Seconds that a track outlives its last box. Its claim on a box halves in that time."""
_SURE = 0.5
_SURE_FIT, _UNSURE_FIT, _WEAK_FIT = 0.2, 0.3, 0.5
"""The least likeness to a track for a box that is sure, one that is only reported, and one below `confidence`."""
_DUPLICATE = 0.5
_EVIDENCE = 0.7
"""The sum of scores, over frames in a row, that earns an identity."""
_ASSUMED_FOV = 70.0
_RESETS_TO_TELL = 3


class Tracker:
    """One camera's identities. Give it that camera's frames in order, from one thread at a time."""

    def __init__(self, settings: CameraSettings | None = None) -> None:
        settings = settings or CameraSettings()
        self._tick = 1 / min(settings.fps, settings.max_rate or settings.fps)
        self._tracks = Tracks.none()
        self._stamp: float | None = None
        self._orientation: Array | None = None
        self._last_id = 0
        self._resets_in_a_row = 0
        self._fresh = True
        """Whether nothing has been seen yet, so that no box is a newcomer that must prove itself."""

    def skip(self, stamp: float | None = None) -> None:
        """Let a frame's time pass. With no stamp, or the same one again, that is one tick of `fps`."""
        before, self._stamp = self._stamp, stamp
        seconds = self._tick if stamp is None or before is None or stamp == before else stamp - before
        if not 0 < seconds <= _MEMORY:  # A long gap, a looped bag, or a restarted simulator.
            self._tracks, self._fresh = Tracks.none(), True
            self._resets_in_a_row += 1
            if self._resets_in_a_row == _RESETS_TO_TELL:
                logger.warning(
                    "No identity lasts: frames come %g s apart, and a track waits %g s. Stamps must rise, in seconds.",
                    seconds,
                    _MEMORY,
                )
            return
        self._resets_in_a_row = 0
        tracks = self._tracks
        if (old := np.where(tracks.ids, tracks.unseen + seconds > _MEMORY, tracks.unseen > 0)).any():
            self._tracks = tracks.select(~old)
        self._tracks.predict(seconds)

    def follow(self, found: Detections, stamp: float | None = None, orientation: Array | None = None) -> Detections:
        """Give `found` its `ids`. Its `weak` boxes keep tracks going, and are not reported.

        `orientation` takes rays from the optical frame to any frame that does not turn.
        """
        self.skip(stamp)
        if orientation is not None and self._orientation is not None:
            self._tracks.turn(orientation.T @ self._orientation)
        self._orientation = orientation
        every = found.with_weak()
        ids = self._identify(every, np.arange(len(every)) < len(found)) if len(every) else np.empty(0, np.int64)
        self._fresh = False
        return replace(found, ids=ids[: len(found)], weak=None)

    def _identify(self, found: Detections, reported: Valid) -> NDArray[np.int64]:
        tracks, scores = self._tracks, found.scores
        seen = Patches.of(found.boxes, found.lens or _assumed_lens(found.size or (640, 640)))
        likeness = tracks.likeness(seen, found.class_ids)
        owners = self._match(likeness, scores, reported)
        boxes = np.flatnonzero(owners >= 0)
        tracks.correct(owners[boxes], seen.rays[boxes], seen.halves[boxes], scores[boxes])
        if len(new := np.flatnonzero(reported & (owners < 0))):
            # A second box on an object that is followed already would later steal it.
            new = new[~(likeness[np.ix_(owners[boxes], new)] > _DUPLICATE).any(axis=0)]
            owners[new] = len(tracks) + np.arange(len(new))
            tracks = self._tracks = tracks.joined(Tracks.start(seen.rays[new], seen.halves[new], found.class_ids[new]))
            boxes = np.flatnonzero(owners >= 0)
        rows = owners[boxes]
        tracks.evidence[rows] += scores[boxes]
        earned = rows[(tracks.ids[rows] == 0) & ((tracks.evidence[rows] >= _EVIDENCE) | self._fresh)]
        tracks.ids[earned] = self._last_id + 1 + np.arange(len(earned))
        self._last_id += len(earned)
        sure = boxes[scores[boxes] >= _SURE]
        tracks.class_ids[owners[sure]] = found.class_ids[sure]
        ids = np.zeros(len(found), np.int64)
        ids[boxes] = tracks.ids[rows]
        return ids

    def _match(self, likeness: Array, scores: Array, reported: Valid) -> NDArray[np.intp]:
        """Each box's track, or -1. Tracks with an identity choose first: among reported boxes, then weak ones."""
        named, free = self._tracks.ids > 0, np.ones(len(self._tracks), bool)
        least = np.where(reported, np.where(scores >= _SURE, _SURE_FIT, _UNSURE_FIT), _WEAK_FIT)
        worth = likeness * (likeness >= least) * scores * (1 - self._tracks.unseen / (2 * _MEMORY))[:, None]
        owners = np.full(len(scores), -1)
        for takers, boxes in ((named, reported), (named, ~reported), (~named, reported)):
            rows, columns = np.flatnonzero(takers & free), np.flatnonzero(boxes & (owners < 0))
            if len(rows) and len(columns):
                ours, theirs = _assign(worth[rows][:, columns])
                owners[columns[theirs]], free[rows[ours]] = rows[ours], False
        return owners


def _assign(worth: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The pairs of rows and columns with the highest total worth. Pairs that are worth nothing are left out."""
    from lap import lapjv

    chosen = lapjv(-worth, extend_cost=True, return_cost=False)[0]
    rows = np.flatnonzero(chosen >= 0)
    rows = rows[worth[rows, chosen[rows]] > 0]
    return rows, chosen[rows]


@lru_cache(maxsize=16)
def _assumed_lens(size: Size) -> Lens:
    """Any smooth lens serves to follow motion. Only how far a turn moves the picture depends on the true one."""
    focal = max(size) / 2 / math.tan(math.radians(_ASSUMED_FOV / 2))
    return Pinhole(focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)
