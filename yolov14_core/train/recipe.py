"""Recipes: YAML files of settings, with the names of the command line's options."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from yolov14_core.documents import read_yaml
from yolov14_core.errors import InputError, SettingError
from yolov14_core.model.network import SCALES
from yolov14_core.settings import Settings, reject_unknown, setting
from yolov14_core.train.data import DataSettings
from yolov14_core.train.settings import TrainSettings


@dataclass(frozen=True)
class StartSettings(Settings):
    """Where the first weights come from."""

    weights: str = setting("text", "yolov14n", "The model to start from: yolov14n to x, .safetensors or YOLO12 .pt")
    scratch: str | None = setting("text", None, "Start from random weights of this scale", choices=tuple(SCALES))


GROUPS = (StartSettings, TrainSettings, DataSettings)
SETS = ("data", "val")
"""The keys that name labelled sets: one each, or a list."""


def read_recipe(path: Path) -> dict[str, Any]:
    """The settings that a recipe gives, checked."""
    try:
        content = read_yaml(path) or {}
    except OSError as error:
        raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"The recipe {path} is not YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"The recipe {path} must hold lines such as 'epochs: 50'.")
    values = {name.replace("-", "_"): value for name, value in content.items()}
    try:
        reject_unknown((name for name in values if name not in SETS), *GROUPS)
        for group in GROUPS:
            group.pick(values)
        for name in values.keys() & SETS:
            values[name] = [values[name]] if isinstance(values[name], str) else values[name]
            if not isinstance(values[name], list) or not all(isinstance(spec, str) for spec in values[name]):
                raise SettingError(f"'{name}' must be a path, or a list of paths.")
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None
    return values


def recipe_text(values: Mapping[str, Any]) -> str:
    plain = {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
    return yaml.safe_dump(
        {name: value for name, value in plain.items() if value is not None}, sort_keys=False, allow_unicode=True
    )
