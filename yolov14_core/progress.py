"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from yolov14_core.printable import printable

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(description: str, total: int | None = None, unit: str = "frames") -> Iterator[Callable[..., None]]:
    """Yield a function that counts finished work: `advance()` or `advance(n)`. `total` is None where it is unknown."""
    with (_bar if sys.stderr.isatty() else _lines)(printable(description), total, unit) as advance:
        yield advance


def track(items: Iterable[T], description: str, total: int | None = None, unit: str = "frames") -> Iterator[T]:
    """Show progress through an iterable."""
    with progress(description, len(items) if total is None and isinstance(items, Sized) else total, unit) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def _bar(description: str, total: int | None, unit: str) -> Iterator[Callable[..., None]]:
    from rich import progress as bars
    from rich.console import Console

    count = bars.DownloadColumn() if unit == "bytes" else bars.MofNCompleteColumn()
    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), count, bars.TimeRemainingColumn())
    # Standard output may carry results, which rich would otherwise send to standard error.
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount=1: bar.advance(task, amount)


@contextmanager
def _lines(description: str, total: int | None, unit: str) -> Iterator[Callable[..., None]]:
    done, last = 0, time.monotonic()

    def advance(amount: int = 1) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{description}: {done}{f' of {total}' if total else ''} {unit}", file=sys.stderr, flush=True)

    yield advance
