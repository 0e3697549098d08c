"""Chooses each camera's plan, and keeps it."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Generic, TypeVar

from yolov14_core.camera import Camera
from yolov14_core.camera.circle import Circle, follow_circle
from yolov14_core.camera.lenses import Equirectangular, Pinhole
from yolov14_core.camera.optics import Optics
from yolov14_core.camera.seam import could_be_panorama, edges_join
from yolov14_core.camera.view import choose_view
from yolov14_core.intake import Intake
from yolov14_core.picture import Picture, Size
from yolov14_core.plans.flat import FlatPlan
from yolov14_core.plans.plan import Plan
from yolov14_core.plans.sphere import SpherePlan

logger = logging.getLogger(__name__)

_KEPT_CAMERAS, _KEPT_SIZES, _KEPT_CONTENTS = 64, 4, 3

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class _Recent(Generic[K, V]):
    """The few values that were asked for last."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: OrderedDict[K, V] = OrderedDict()

    def get(self, key: K, make: Callable[[], V]) -> V:
        with self._lock:
            if key not in self._values:
                self._values[key] = make()
                if len(self._values) > self._most:
                    self._values.popitem(last=False)
            self._values.move_to_end(key)
            return self._values[key]

    def newest_first(self) -> list[K]:
        with self._lock:
            return list(reversed(self._values))


class _Stream:
    """One camera's frames of one size. What metadata leaves open is read from each frame anew."""

    def __init__(self, camera: Camera, size: Size, intake: Intake) -> None:
        self._camera, self._size, self._intake = camera, size, intake
        optics = camera.optics(size)
        view, _ = choose_view(camera.settings, optics, size)
        self.problem = optics.problem
        self._seeks_circle = _is_curved(view, optics) and not isinstance(optics.lens, Equirectangular)
        self._seeks_seam = camera.settings.view == "auto" and camera.settings.lens == "auto" and not optics.lens
        self._seeks_seam &= could_be_panorama(size)
        self._plans: _Recent[Circle | bool | None, Plan] = _Recent(_KEPT_CONTENTS)

    def plan(self, picture: Picture) -> Plan:
        content: Circle | bool | None = None
        if self._seeks_circle:
            content = follow_circle(
                picture.bgr(), [key for key in self._plans.newest_first() if isinstance(key, Circle)]
            )
        elif self._seeks_seam:
            joins = edges_join(picture.bgr())
            content = joins if joins is not None else next(iter(self._plans.newest_first()), False)
        return self._plans.get(content, lambda: self._build(content))

    def _build(self, content: Circle | bool | None) -> Plan:
        circle = content if isinstance(content, Circle) else None
        optics = self._camera.optics(self._size, circle)
        if content is True:
            optics = Optics(Equirectangular.covering(self._size), "the frame is 2:1 and its edges join")
        elif content is False:
            optics = replace(optics, story=f"{optics.story}, and the edges of this 2:1 frame do not join")
        view, reason = choose_view(self._camera.settings, optics, self._size)
        if optics.lens and _is_curved(view, optics):
            return SpherePlan(self._camera, self._size, optics.lens, view, reason, circle, self._intake)
        return FlatPlan(self._camera, self._size, optics.lens, view, reason, self._intake)


def _is_curved(view: str, optics: Optics) -> bool:
    """Whether the frame is redrawn through its lens. A drone's fisheye is; `pinhole` asks for the plain resize."""
    if view in ("fisheye", "panoramic"):
        return True
    return view != "pinhole" and optics.lens is not None and not isinstance(optics.lens, Pinhole)


class Planner:
    """Any thread may ask it. It logs each camera's view, and what is wrong with its metadata, once."""

    def __init__(self, intake: Intake | None = None) -> None:
        self._intake = intake or Intake()
        self._cameras: _Recent[Camera, tuple[_Recent[Size, _Stream], _Recent[str, None]]] = _Recent(_KEPT_CAMERAS)

    def plan(self, camera: Camera, picture: Picture) -> Plan:
        """The plan for this frame. It decodes a fisheye's frame, and a 2:1 frame of an unknown lens.

        Raises:
            FrameError: if the frame cannot be decoded, or has another shape than the mask.
        """
        streams, said = self._cameras.get(camera, lambda: (_Recent(_KEPT_SIZES), _Recent(8)))
        stream = streams.get(picture.size, lambda: _Stream(camera, picture.size, self._intake))
        plan = stream.plan(picture)
        if stream.problem:
            instead = "the plain resize" if plan.lens is None else "an ideal lens"
            said.get(
                "problem",
                lambda: logger.warning("Cannot use %s: %s. Using %s.", camera.origin, stream.problem, instead),
            )
        said.get(plan.view, lambda: logger.info("View %s: %s.", plan.view, plan.reason))
        return plan
