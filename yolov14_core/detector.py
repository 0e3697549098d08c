"""The one way from a frame to its detections."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.detections import Detections
from yolov14_core.errors import FrameError, SettingError, suggest
from yolov14_core.frame import Frame
from yolov14_core.locating import locate
from yolov14_core.overlap import suppress
from yolov14_core.picture import DecodedOnce, Image, Picture, Size, as_picture
from yolov14_core.plans import Planner
from yolov14_core.plans.plan import Plan, Rendering
from yolov14_core.runtime.candidates import Candidates
from yolov14_core.runtime.network import open_model, start_network
from yolov14_core.runtime.variant import Variant
from yolov14_core.settings import ModelSettings, reject_unknown
from yolov14_core.situation import Situation
from yolov14_core.spelling import class_key
from yolov14_core.tracking import WEAKEST, Trackers


@dataclass
class Job:
    """One frame on its way through the detector."""

    plan: Plan
    rendering: Rendering
    settings: ModelSettings
    """As they were when the frame arrived."""
    candidates: list[Candidates] = field(default_factory=list)
    size: Size | None = None

    @property
    def lowest_score(self) -> float:
        """Tracking has a use for boxes that are too weak to report."""
        return min(self.settings.confidence, WEAKEST) if self.settings.track else self.settings.confidence

    @property
    def variants(self) -> list[Variant]:
        return [
            Variant(canvas.shape[0], canvas.shape[1], self.plan.view, self.plan.wraps and index == 0)
            for index, canvas in enumerate(self.rendering.canvases)
        ]


class Detector:
    """Finds objects in frames. Any number of cameras and threads may share one.

    Args:
        weights: `yolov14n` to `yolov14x`, a file, or `hf:OWNER/NAME`.
        settings: any of `ModelSettings`, and any of `CameraSettings` for frames that come without a camera.
    """

    def __init__(self, weights: str | PathLike[str] | None = None, **settings: Any) -> None:
        reject_unknown(settings, ModelSettings, CameraSettings)
        wanted = ModelSettings.pick({**settings, "weights": weights})
        self.camera = Camera.pick(settings)
        model = open_model(wanted.weights)
        self.card = model.card
        self.names = model.card.names
        self.settings = self._with_known_classes(wanted)
        self.streams = wanted.streams or 1
        self._engine = start_network(model, wanted.backend, wanted.precision, self.streams)
        self._planner = Planner(model.card.intake)
        self._trackers = Trackers()

    @property
    def backend(self) -> str:
        """What runs the network, such as "openvino bf16"."""
        return str(self._engine.target)

    @property
    def building(self) -> str | None:
        """The backend whose engine is being built just now, which takes minutes."""
        return str(target) if (target := self._engine.building) else None

    def expect_few_frames(self) -> None:
        """Keep `backend: auto` from building a TensorRT engine. It still uses one that is cached."""
        self._engine.brief = True

    def update(self, **settings: Any) -> None:
        """Change `confidence`, `iou`, `classes` or `track`. If any value is wrong, nothing changes."""
        reject_unknown(settings, ModelSettings, CameraSettings)
        live = [name for name, spec in ModelSettings.specs().items() if spec.live]
        if fixed := [name for name in settings if name not in live]:
            raise SettingError(f"'{fixed[0]}' is fixed once the detector runs; only {', '.join(live)} can change.")
        self.settings = self._with_known_classes(replace(self.settings, **settings))

    def __call__(
        self,
        image: Image | Picture,
        camera: Camera | None = None,
        gravity: tuple[float, float, float] | None = None,
        *,
        stamp: float | None = None,
        orientation: ArrayLike | None = None,
        height: float | None = None,
        depth: NDArray[Any] | None = None,
        fix: tuple[float, float] | None = None,
    ) -> Detections:
        """Detect in one BGR image, then track and locate as far as the settings and the arguments allow.

        `gravity` is down in the optical frame, if it differs from the camera's mount. `stamp` is in seconds; without
        one, each call is a tick of `fps`. The other arguments are those of `Situation`.
        """
        camera, situation = camera or self.camera, Situation.given(orientation, height, depth, fix, gravity)
        # The planner keeps what it is given, and the trackers go by which cameras the caller still holds.
        planned = copy(camera) if self.settings.track else camera
        found = self._complete(self.prepare(image, planned, situation.down))
        if found.weak is not None:
            with self._trackers.lock:
                found = self._trackers.of_camera(camera).follow(found, stamp, situation.orientation)
        return locate(found, camera, situation)

    def stream(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Detections | FrameError]]:
        """Detect in many frames, in order, overlapping their work. A frame that cannot be decoded yields its error.

        With `track`, each source has its own tracks, which carry on from one call to the next.
        """

        def begin(frame: Frame) -> Job | Detections | FrameError:
            try:
                job = self.prepare(frame.picture, frame.camera, frame.gravity)
            except FrameError as error:
                return error
            return self._complete(job) if self.is_compiled(job) else job

        def take() -> tuple[Frame, Detections | FrameError]:
            frame, begun = pending.popleft()
            result = begun.result()
            # Compiling can take minutes, so it happens on this thread, where Ctrl-C can stop it.
            return frame, self._place(frame, self._complete(result) if isinstance(result, Job) else result)

        workers = self.streams + 1  # one decodes while the others fill the network
        pending: deque[tuple[Frame, Future[Job | Detections | FrameError]]] = deque()
        pool, source, failure = ThreadPoolExecutor(workers, "yolov14"), iter(frames), None
        try:
            while True:
                try:
                    frame = next(source)
                except StopIteration:
                    break
                except Exception as error:  # a source that breaks off still gets the results of the frames it gave
                    failure = error
                    break
                pending.append((frame, pool.submit(begin, frame)))
                while pending and (len(pending) >= 2 * workers or pending[0][1].done()):
                    yield take()
            while pending:
                yield take()
        finally:
            pool.shutdown(cancel_futures=True)
        if failure:
            raise failure

    def prepare(
        self, image: Image | Picture, camera: Camera | None = None, gravity: tuple[float, float, float] | None = None
    ) -> Job:
        """The first of a call's three steps: decode the frame and render its canvases."""
        picture = DecodedOnce(as_picture(image))
        plan = self._planner.plan(camera or self.camera, picture)
        return Job(plan, plan.render(picture, gravity), self.settings, size=picture.size)

    def is_compiled(self, job: Job) -> bool:
        """Whether `infer` would start at once. The first canvas of each shape takes seconds, or less from the cache."""
        return all(self._engine.is_ready(variant) for variant in job.variants)

    def compile(self, job: Job) -> None:
        """Get ready for a job's canvases, while other threads go on with shapes that are ready."""
        for variant in job.variants:
            self._engine.prepare(variant)

    def infer(self, job: Job) -> None:
        """The second step: run the network. Up to `streams` threads do so at once, and others wait."""
        classes = job.settings.classes
        wanted = np.array([name in classes for name in self.names]) if classes else None
        job.candidates = [
            self._engine.run(variant, canvas, job.lowest_score, wanted)
            for variant, canvas in zip(job.variants, job.rendering.canvases, strict=True)
        ]

    def finish(self, job: Job) -> Detections:
        """The third step: suppress duplicates, and map the boxes back to the frame. It neither tracks nor locates."""
        found = [self._suppress(candidates, job) for candidates in job.candidates]
        merged = replace(job.rendering.project_back(found, job.settings.iou), lens=job.plan.lens, size=job.size)
        weak = merged.scores < job.settings.confidence  # merging lowers the score of a box that a canvas cut off
        if job.settings.track:
            return replace(merged.select(~weak), weak=merged.select(weak & (merged.scores >= job.lowest_score)))
        return merged.select(~weak) if weak.any() else merged

    def _place(self, frame: Frame, found: Detections | FrameError) -> Detections | FrameError:
        """Track and locate. Frames must come in order."""
        camera = frame.camera or self.camera
        if isinstance(found, FrameError):
            if self.settings.track:
                with self._trackers.lock:
                    self._trackers.of_source(frame.source, camera).skip(frame.stamp)
            return found
        if found.weak is not None:
            with self._trackers.lock:
                tracker = self._trackers.of_source(frame.source, camera)
                found = tracker.follow(found, frame.stamp, frame.situation.orientation)
        situation = frame.situation if frame.gravity is None else replace(frame.situation, gravity=frame.gravity)
        try:
            return locate(found, camera, situation)
        except FrameError as error:
            return error

    def _complete(self, job: Job) -> Detections:
        self.infer(job)
        return self.finish(job)

    def _suppress(self, candidates: Candidates, job: Job) -> Detections:
        found = Detections(candidates.boxes, candidates.scores, candidates.class_ids, self.names, job.plan.view)
        return found.select(suppress(found.boxes, found.scores, found.class_ids, job.settings.iou))

    def _with_known_classes(self, settings: ModelSettings) -> ModelSettings:
        """Spell each of `classes` as the model does."""
        spelled = {**{class_key(name): name for name in self.names}, **{name: name for name in self.names}}
        classes = []
        for typed in settings.classes:
            if (name := spelled.get(typed) or spelled.get(class_key(typed))) is None:
                hint = suggest(typed, self.names) or f" It has: {', '.join(self.names)}."
                raise SettingError(f"The model has no class '{typed}'.{hint}")
            classes.append(name)
        return replace(settings, classes=tuple(classes))
