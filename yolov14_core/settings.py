"""Each setting, stated once. Options, ROS parameters, launch arguments and the docs table derive from these fields."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeVar

from yolov14_core.errors import SettingError, suggest

Kind = Literal["text", "number", "integer", "switch", "names"]
_SWITCHES = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}


@dataclass(frozen=True)
class Spec:
    """What one setting means and accepts."""

    kind: Kind
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    live: bool = False
    """Whether it may change while a detector runs."""

    @property
    def spelled_default(self) -> str:
        """As it would be typed. Empty if there is none."""
        if isinstance(self.default, tuple):
            return ",".join(self.default)
        return "" if self.default is None else str(self.default)

    def parse(self, name: str, value: Any) -> Any:
        """Check a native value, or its spelling on a command line. None and blank text mean the default."""
        if value is None or (isinstance(value, str) and not value.strip()):
            return self.default
        try:
            return getattr(self, f"_{self.kind}")(value)
        except ValueError as error:
            raise SettingError(f"Setting '{name}' cannot be {value!r}: {error}") from None

    def _text(self, value: Any) -> str:
        if not isinstance(value, (str, os.PathLike)):
            raise ValueError("it must be text.")
        text = str(value)
        if not self.choices:
            return text
        if text.strip().lower() not in self.choices:
            raise ValueError(f"it must be one of {', '.join(self.choices)}.{suggest(text, self.choices)}")
        return text.strip().lower()

    def _number(self, value: Any) -> float:
        try:
            number = float(value) if isinstance(value, (str, Real)) and not isinstance(value, bool) else math.nan
        except (ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError("it must be a number.")
        low, high = self.limits
        if not low <= number <= high:
            raise ValueError(f"it must be from {low:g} to {high:g}.")
        return number

    def _integer(self, value: Any) -> int:
        number = self._number(value)
        if not number.is_integer():
            raise ValueError("it must be a whole number.")
        return int(number)

    def _switch(self, value: Any) -> bool:
        if (word := str(value).strip().lower()) not in _SWITCHES:
            raise ValueError("it must be true or false.")
        return _SWITCHES[word]

    def _names(self, value: Any) -> tuple[str, ...]:
        if isinstance(value, str):
            value = [part.strip().strip("'\"") for part in value.strip().strip("[]").split(",")]
        names = list(value) if isinstance(value, Iterable) else [value]
        if not all(isinstance(name, str) for name in names):
            raise ValueError("it must be a list of names.")
        return tuple(name.strip() for name in names if name.strip())


def setting(kind: Kind, default: Any, help: str, **rules: Any) -> Any:
    """Declare a field of a `Settings` dataclass. `rules` are the remaining fields of `Spec`."""
    return dataclasses.field(default=default, metadata={"spec": Spec(kind, default, help, **rules)})


S = TypeVar("S", bound="Settings")


@dataclass(frozen=True)
class Settings:
    """A group of settings, checked on construction."""

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.parse(name, getattr(self, name)))

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {field.name: field.metadata["spec"] for field in dataclasses.fields(cls)}

    @classmethod
    def pick(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build the group from those of `values` that belong to it."""
        return cls(**{name: values[name] for name in cls.specs() if name in values})

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.specs()}


def reject_unknown(names: Iterable[str], *groups: type[Settings]) -> None:
    """Raise for the first name that belongs to none of the groups."""
    known = [name for group in groups for name in group.specs()]
    for name in names:
        if name not in known:
            raise SettingError(f"There is no setting '{name}'.{suggest(name, known)}")


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Settings that all the cameras of one detector share."""

    weights: str = setting(
        "text",
        "yolov14n",
        "yolov14n, s, m, l or x; a file: .safetensors, YOLO12 .pt, .onnx (ours or Ultralytics') or .engine; "
        "or hf:OWNER/NAME from the Hugging Face hub",
    )
    backend: str = setting(
        "text",
        "auto",
        "What runs the network; auto takes the fastest that passes a self-check",
        choices=("auto", "tensorrt", "openvino", "onnxruntime", "torch"),
    )
    precision: str = setting(
        "text",
        "auto",
        "The network's arithmetic; auto takes the fastest that passes a self-check, and int8 if calibrated",
        choices=("auto", "fp32", "fp16", "bf16", "mixed", "int8"),
    )
    streams: int | None = setting(
        "integer",
        None,
        "Frames in the network at once: 1 gives the least latency, more give the highest total rate",
        limits=(1, 64),
    )
    confidence: float = setting("number", 0.25, "Lowest score that is reported", limits=(0, 1), live=True)
    iou: float = setting(
        "number", 0.7, "Overlap above which the weaker of two boxes of one class is dropped", limits=(0, 1), live=True
    )
    classes: tuple[str, ...] = setting("names", (), "Class names to report; all if empty", live=True)
    track: bool = setting("switch", False, "Give each object an identity that lasts from frame to frame", live=True)
