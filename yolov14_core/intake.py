"""What a model asks of the canvases that it is given."""

from typing import NamedTuple


class Intake(NamedTuple):
    size: tuple[int, int] | None = None
    """The only width and height that it takes, if it is that strict."""
    wraps: bool = True
    """Whether it can join a canvas's left and right edges. If not, a panorama's two ends are drawn overlapping."""
