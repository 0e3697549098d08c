"""Command-line options derived from the settings."""

import argparse
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from yolov14_core.settings import Settings

_PREFIX = "setting:"
_PLACEHOLDERS = {"number": "X", "integer": "N", "names": "A,B"}
_FILE_SETTINGS = ("weights", "teacher", "calibration", "mask")


def add_settings(parser: argparse.ArgumentParser, *groups: type[Settings], only: Collection[str] = ()) -> None:
    """Add an option for each setting of the groups, or for those in `only`."""
    section = parser.add_argument_group("settings")
    for group in groups:
        for name, spec in group.specs().items():
            if only and name not in only:
                continue
            default = spec.spelled_default and f" (default: {spec.spelled_default})"
            placeholder = "|".join(spec.choices) or _PLACEHOLDERS.get(spec.kind, name.upper())
            form: dict[str, Any] = {"action": "store_true"} if spec.kind == "switch" else {"metavar": placeholder}
            section.add_argument(
                *dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]),
                dest=_PREFIX + name,
                default=argparse.SUPPRESS,
                help=(spec.help + default).replace("%", "%%"),
                **form,
            )


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the user typed."""
    return {name.removeprefix(_PREFIX): value for name, value in vars(args).items() if name.startswith(_PREFIX)}


def named_files(settings: Mapping[str, Any]) -> list[Path]:
    """The files that the settings may stand for, which no output may replace. `FILE#cam1` picks a part of FILE."""
    names = [settings[name] for name in _FILE_SETTINGS if settings.get(name)]
    return [Path(file).expanduser() for name in names for file in (name, name.rsplit("#", 1)[0])]
