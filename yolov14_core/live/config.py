"""The node's parameters: a flat mapping of names to values, read into one model and any number of cameras."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.errors import InputError, SettingError, suggest
from yolov14_core.settings import ModelSettings, Settings, Spec, setting

SOLE_CAMERA = "camera"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"


@dataclass(frozen=True)
class NodeSettings(Settings):
    cameras: tuple[str, ...] = setting(
        "names", (), "Names of several cameras, each with its own NAME.image, NAME.view and so on"
    )
    autostart: bool = setting("switch", True, "Configure and activate at start; turn off under a lifecycle manager")


@dataclass(frozen=True)
class TopicSettings(Settings):
    image: str | None = setting(
        "text", None, "An Image or CompressedImage topic; with neither image nor cameras, the node finds the cameras"
    )
    camera_info: str | None = setting("text", None, "The CameraInfo topic, if it is not the one beside the image topic")


CAMERA_SPECS = TopicSettings.specs() | CameraSettings.specs()
SPECS = CAMERA_SPECS | NodeSettings.specs() | ModelSettings.specs()


@dataclass(frozen=True)
class CameraConfig:
    image: str
    camera_info: str | None
    camera: Camera


@dataclass(frozen=True)
class Config:
    model: ModelSettings
    cameras: Mapping[str, CameraConfig]
    """By name. Empty if the node is to find the cameras."""
    default_camera: Camera
    """The settings of the cameras that it finds."""


def spec_of(name: str) -> Spec:
    """The rules of a parameter such as 'confidence' or 'front.view'."""
    camera, dot, field = name.rpartition(".")
    if dot and field in SPECS and field not in CAMERA_SPECS:
        raise SettingError(
            f"There is no setting '{name}': all cameras share '{field}', so give it without '{camera}.'."
        )
    known = CAMERA_SPECS if dot else SPECS
    if field not in known:
        hint = suggest(field, known) or f" The settings are {', '.join(sorted(known))}."
        raise SettingError(f"There is no setting '{name}'.{hint}")
    return known[field]


def is_foreign(name: str, cameras: Iterable[str] = ()) -> bool:
    """Whether a parameter is surely meant for other nodes: it is neither one of ours nor like one."""
    camera, dot, field = name.rpartition(".")
    return not (suggest(camera, cameras) or field in TopicSettings.specs() if dot else suggest(name, SPECS))


def parse(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check each name and value. Blank values are left out: they mean the default."""
    specs = {name: spec_of(name) for name in values}
    return {
        name: specs[name].parse(name, value)
        for name, value in values.items()
        if value is not None and str(value).strip()
    }


def camera_names(values: Mapping[str, Any]) -> tuple[str, ...]:
    """The cameras that parsed `values` name."""
    names = values.get("cameras") or ((SOLE_CAMERA,) if "image" in values else ())
    for name in names:
        if not re.fullmatch(_NAME, name):
            raise SettingError(
                f"'{name}' cannot name a camera: use letters, digits and underscores, and start with a letter. "
                "A camera's topic goes in NAME.image."
            )
        if names.count(name) > 1:
            raise SettingError(f"Setting 'cameras' names '{name}' twice.")
    return names


def read(values: Mapping[str, Any]) -> Config:
    """A camera setting without a camera's name in front applies to each camera that has none of its own."""
    values = parse(values)
    names = camera_names(values)
    for name in values:
        camera, dot, _ = name.rpartition(".")
        if dot and camera not in names:
            hint = suggest(camera, names) or f" Add '{camera}' to the setting 'cameras'."
            raise SettingError(f"Setting '{name}' is for no known camera.{hint}")
    for name in TopicSettings.specs():
        if name in values and len(names) != 1:
            raise SettingError(f"Setting '{name}' is for one named topic. With several cameras, give NAME.{name}.")
    cameras = {name: _camera(name, values) for name in names}
    return Config(ModelSettings.pick(values), cameras, Camera() if cameras else Camera.pick(values))


def _camera(name: str, values: Mapping[str, Any]) -> CameraConfig:
    own = {key.removeprefix(f"{name}."): value for key, value in values.items() if key.startswith(f"{name}.")}
    merged = {**values, **own}
    if "mount" in own and "pitch" not in own:
        merged.pop("pitch", None)
    topics = TopicSettings.pick(merged)
    if topics.image is None:
        raise SettingError(f"Camera '{name}' has no topic: set '{name}.image'.")
    try:
        return CameraConfig(topics.image.strip(), topics.camera_info, Camera.pick(merged))
    except (InputError, SettingError) as error:
        raise SettingError(f"Camera '{name}': {error}") from None
