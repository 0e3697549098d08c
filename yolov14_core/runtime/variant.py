"""What a graph is compiled for."""

from typing import NamedTuple


class Variant(NamedTuple):
    """One canvas shape and view."""

    height: int
    width: int
    view: str = "pinhole"
    wraps: bool = False

    def __str__(self) -> str:
        return f"{self.width}x{self.height}-{self.view}{'-wrapped' if self.wraps else ''}"
