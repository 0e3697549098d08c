"""What a backend provides."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from yolov14_core.errors import ModelError
from yolov14_core.picture import Image
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.shortlist import Shortlist
from yolov14_core.runtime.variant import Variant

Runner = Callable[[Image], Cells | Shortlist]
"""Runs the network on one canvas, on one thread at a time. What it returns is valid until its next call."""


class Backend(Protocol):
    """One library, ready to run one model at one precision. Its constructor raises if this machine cannot."""

    def compile(self, variant: Variant) -> bytes:
        """Do the slow part of getting ready. The result is checked once, and cached."""
        ...

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        """Return one runner for each stream."""
        ...


@runtime_checkable
class OnDevice(Protocol):
    """A backend on a GPU."""

    device: str
    """The GPU and the library's version. What is compiled fits these and no others."""


class StaleError(ModelError):
    """From `load`: the library does not accept what was compiled, so compiling again may help."""
