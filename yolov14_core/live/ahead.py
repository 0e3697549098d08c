"""The canvases that a node's cameras will need, worked out before it runs."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.detector import Job
from yolov14_core.errors import InputError, SettingError, suggest
from yolov14_core.frame import Frame
from yolov14_core.live.config import SOLE_CAMERA, CameraConfig, Config
from yolov14_core.picture import Size, as_picture
from yolov14_core.plans import Planner
from yolov14_core.plans.canvas import GREY
from yolov14_core.runtime.variant import Variant
from yolov14_core.sources.bags import Bag, is_bag
from yolov14_core.sources.bags.cameras import image_topics
from yolov14_core.sources.bags.frames import bag_frames
from yolov14_core.sources.files import FilePicture
from yolov14_core.sources.limits import check_size

log = logging.getLogger(__name__)


def needed_variants(config: Config, samples: Sequence[str]) -> list[Variant]:
    """Each sample is WIDTHxHEIGHT, a picture or a bag: for all cameras, or after NAME= for one."""
    cameras = config.cameras or {SOLE_CAMERA: CameraConfig("", None, config.default_camera)}
    by_name = _by_camera(samples, cameras)
    planner, variants = Planner(), []
    for name, camera in cameras.items():
        for frame in _frames(name, camera, by_name.get(name) or by_name.get("")):
            plan = planner.plan(frame.camera or camera.camera, frame.picture)
            found = Job(plan, plan.render(frame.picture, frame.gravity), config.model).variants
            log.info("Camera '%s' needs %s.", name, ", ".join(dict.fromkeys(map(str, found))))
            variants += found
    return list(dict.fromkeys(variants))


def _by_camera(samples: Sequence[str], cameras: Mapping[str, CameraConfig]) -> dict[str, str]:
    by_name: dict[str, str] = {}
    for sample in samples:
        name, value = ("", sample) if "=" not in sample or Path(sample).exists() else sample.split("=", 1)
        if name and name not in cameras:
            hint = suggest(name, cameras) or f" The cameras are {', '.join(cameras)}."
            raise SettingError(f"--frames names no camera '{name}'.{hint}")
        if name in by_name:
            raise SettingError(f"--frames is given twice for {name or 'all cameras'}. Write NAME={value}.")
        by_name[name] = value
    return by_name


def _frames(name: str, config: CameraConfig, sample: str | None) -> Iterator[Frame]:
    camera = config.camera
    if sample is None:
        if not (camera.calibration and camera.calibration.size):
            raise SettingError(
                f"An engine fits one frame size, and that of camera '{name}' is unknown. "
                f"Give --frames {name}=1280x720, or a picture or a bag in place of the size."
            )
        yield _blank(name, camera, camera.calibration.size)
    elif size := re.fullmatch(r"\s*([1-9]\d*)\s*[x×X]\s*([1-9]\d*)\s*", sample):
        yield _blank(name, camera, (int(size[1]), int(size[2])))
    elif not (path := Path(sample).expanduser()).exists():
        raise InputError(f"--frames {sample}: that is no size such as 1280x720, and there is no such file.")
    elif is_bag(path):
        with Bag(path) as bag:
            for topic in image_topics(bag, [config.image] if config.image else []):
                yield next(bag_frames(bag, [topic], camera))
    else:
        yield Frame(sample, FilePicture(path))


def _blank(name: str, camera: Camera, size: Size) -> Frame:
    check_size(*size)
    if camera.settings.view == "fisheye" or camera.settings.lens not in ("auto", "pinhole", "equirectangular"):
        log.warning(
            "The canvases of fisheye '%s' also depend on its image circle and CameraInfo. A bag in --frames has both; "
            "if the shape turns out otherwise, the node builds an engine for it.",
            name,
        )
    return Frame(name, as_picture(np.full((size[1], size[0], 3), GREY, np.uint8)))
