"""Evidence that a camera sends more frames than arrive. Each function returns it as a clause, or None."""

from collections.abc import Iterable
from itertools import pairwise

_FEWEST = 4
_WORTH_TELLING = 0.25
"""The share of frames."""
_SHORTEST_PERIOD = 1 / 250


def missing_images(images: int, infos: int) -> str | None:
    """Drivers send a small CameraInfo with each image, and that gets through."""
    if infos - images >= max(_FEWEST, _WORTH_TELLING * infos):
        return f"{infos} CameraInfo messages arrived with {images} images"
    return None


def skipped_stamps(stamps: Iterable[float]) -> str | None:
    gaps = [later - earlier for earlier, later in pairwise(stamps) if later > earlier]
    if len(gaps) <= _FEWEST + 1:
        return None
    gaps.remove(max(gaps))  # It may be a pause.
    steps = _in_periods(gaps)
    # A camera that halves its rate in the dark changes its step once. Loss changes it again and again.
    scattered = sum(one != other for one, other in pairwise(steps)) >= _FEWEST
    lost = sum(steps) - len(steps)
    if scattered and lost >= _WORTH_TELLING * sum(steps):
        return f"the stamps skip {lost} of {sum(steps)} frames"
    return None


def _in_periods(gaps: list[float]) -> list[int]:
    """Lost frames leave gaps that are whole multiples of the camera's period. Jitter does not, and gives nothing.

    The shortest gap is one period, or several when few frames arrive.
    """
    shortest, *longer = sorted(gaps)[len(gaps) // 40 :]
    for parts in range(1, 9):
        total, count = shortest, parts
        for gap in longer:
            total, count = total + gap, count + max(round(gap * count / total), 1)
        period, tolerance = total / count, 0.2 if parts == 1 else 0.1
        steps = [max(round(gap / period), 1) for gap in gaps]
        fitting = sum(abs(gap / period - step) < tolerance for gap, step in zip(gaps, steps, strict=True))
        if period >= _SHORTEST_PERIOD and fitting >= 0.85 * len(gaps):
            return steps
    return []
