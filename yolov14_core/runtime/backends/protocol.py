"""What a backend provides."""

from collections.abc import Callable
from typing import Protocol

from yolov14_core.picture import Image
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.variant import Variant

Runner = Callable[[Image], Cells]
"""Runs the network on one canvas, on one thread at a time. What it returns is valid until its next call."""


class Backend(Protocol):
    """One library, ready to run one model at one precision. Its constructor raises if this machine cannot."""

    def compile(self, variant: Variant) -> bytes:
        """Do the slow part of getting ready. The result is checked once, and cached."""
        ...

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        """Return one runner for each stream."""
        ...
