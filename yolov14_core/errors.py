"""Errors whose message is meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches

from yolov14_core.spelling import folded


class Yolov14Error(Exception):
    """A failure with a known cause. The command line and the node print its message without a traceback."""


class SettingError(Yolov14Error, ValueError):
    """A setting is unknown, or its value cannot be used."""


class InputError(Yolov14Error, ValueError):
    """A file or folder that the user named cannot be used."""


class FrameError(InputError):
    """One frame cannot be used. The next one may be fine."""


class ModelError(Yolov14Error):
    """The weights cannot be fetched, read, compiled or run."""


def refuse_newer(origin: object, kind: str, version: int, newest: int) -> None:
    """Raise for a stored file of a format that a later release wrote."""
    if version > newest:
        raise ModelError(
            f"{origin} has {kind} format {version}, and this release reads up to {newest}. Upgrade yolov14_ros."
        )


def suggest(typed: str, known: Iterable[str]) -> str:
    """Return a sentence that names the closest known word, or nothing if none is close."""
    by_folded = {folded(word): word for word in known}
    close = get_close_matches(folded(typed), by_folded, n=1)
    return f" Did you mean '{by_folded[close[0]]}'?" if close else ""
