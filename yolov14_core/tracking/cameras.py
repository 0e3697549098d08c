"""Which tracks a frame belongs to."""

import os
import threading
import weakref
from collections.abc import Hashable

from yolov14_core.camera import Camera
from yolov14_core.tracking.tracker import Tracker

_KEPT = 256


class Trackers:
    """A tracker for each camera of one detector. Hold `lock` to ask for one and to use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._by_source: dict[Hashable, Tracker] = {}
        self._by_camera: list[tuple[weakref.ref[Camera], Hashable, Tracker]] = []

    def of_source(self, source: str, camera: Camera) -> Tracker:
        """A topic or a video is one camera, and so are the picture files of one folder."""
        from yolov14_core.sources.files import PICTURE_SUFFIXES  # Imports Pillow.

        key = os.path.split(source)[0] if source.lower().endswith(PICTURE_SUFFIXES) else source, camera.settings
        tracker = self._by_source.pop(key) if key in self._by_source else Tracker(camera.settings)
        self._by_source[key] = tracker
        if len(self._by_source) > _KEPT:
            del self._by_source[next(iter(self._by_source))]
        return tracker

    def of_camera(self, camera: Camera) -> Tracker:
        """Two objects are two cameras, even if they are equal. But one that is made anew for each call carries on."""
        value, known = (camera.settings, camera.calibration), self._by_camera
        own = [entry for entry in known if entry[0]() is camera]
        own = own or [entry for entry in known if entry[0]() is None and entry[1] == value]
        tracker = own[-1][2] if own else Tracker(camera.settings)
        others = [entry for entry in known if entry[2] is not tracker]
        self._by_camera = [*others[-_KEPT:], (weakref.ref(camera), value, tracker)]
        return tracker
