"""The paper's benchmarks, and a few more, rendered from any labelled set."""

from dataclasses import replace
from functools import partial

import numpy as np

from yolov14_core.errors import FrameError, SettingError, suggest
from yolov14_core.evaluate.labelled import LabelledSet, Labels, Sample, box_areas
from yolov14_core.frame import Frame
from yolov14_core.picture import ArrayPicture
from yolov14_core.render import Aerial, Barrel, Fisheye, Game, Panorama, Rendered, Renderer, Turned

CLEAN = "clean"
BENCHMARKS: dict[str, Renderer | None] = {
    CLEAN: None,
    "barrel": Barrel(),
    "fisheye": Fisheye(),
    "panorama": Panorama(),
    "aerial": Aerial(),
    "game": Game(),
    "panorama-middle": Panorama(place="middle"),
    "fisheye-horizon": Fisheye(around=0),
    "fisheye-down": Fisheye(mount="down"),
    "fisheye-up": Fisheye(mount="up"),
    "turned-90": Turned(90),
    "turned-180": Turned(180),
}
PAPER_SUITE = (CLEAN, "barrel", "fisheye", "panorama", "aerial", "game")
_LEAST_VISIBLE = 0.5


def benchmark(name: str) -> Renderer | None:
    if name not in BENCHMARKS:
        raise SettingError(f"There is no benchmark '{name}': use {', '.join(BENCHMARKS)}.{suggest(name, BENCHMARKS)}")
    return BENCHMARKS[name]


def render_set(
    labelled: LabelledSet, renderer: Renderer | None, seed: int = 0, effort: float | None = None
) -> LabelledSet:
    """The set as another camera sees it. Each picture is rendered when it is asked for, from the seed and its index."""
    return replace(labelled, render=partial(_render, renderer, seed, effort), has_ids=False) if renderer else labelled


def _render(renderer: Renderer, seed: int, effort: float | None, index: int, sample: Sample) -> Sample:
    try:
        pixels = sample.frame.picture.bgr()
    except FrameError:
        return sample  # It fails again for whoever uses it, and is reported there.
    rendered = renderer(pixels, sample.labels.boxes, np.random.default_rng([seed, index]))
    camera = rendered.camera.with_effort(effort) if effort else rendered.camera
    frame = Frame(sample.frame.source, ArrayPicture(rendered.image), sample.frame.stamp, camera)
    return Sample(frame, carry_labels(sample.labels, rendered), sample.camera_name)


def carry_labels(labels: Labels, rendered: Rendered) -> Labels:
    """Labels for a rendered picture. An object that is mostly out of view need not be found."""
    boxes = np.where(labels.crowd[:, None], rendered.regions, rendered.boxes)
    areas = labels.areas * box_areas(boxes) / np.maximum(box_areas(labels.boxes), 1e-9)
    crowd = labels.crowd | (rendered.visible < _LEAST_VISIBLE)
    return Labels(boxes, labels.class_ids, crowd, areas).select(rendered.visible > 0)
