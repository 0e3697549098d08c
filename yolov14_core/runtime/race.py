"""Finds out which CPU target is fastest on this machine."""

import logging
import time

from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.build import Builder
from yolov14_core.runtime.selfcheck import probe_canvas
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import Target, nothing_runs
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)

_COURSE = Variant(384, 640)  # that of any 16:9 camera, so the winner's graph is often the one that is needed next
_LAPS = 6
_CLEAR_WIN = 1.3
"""How much faster a later target must be to displace an earlier one. A busy machine must not change the choice."""


def race(model: StoredModel, targets: list[Target]) -> list[Target]:
    """Return the targets that pass the self-check, the fastest first."""
    runners: dict[Target, Runner] = {}
    failures: dict[Target, str] = {}
    for target in targets:
        builder = None
        try:
            builder = Builder(model, target)
            (runners[target],) = builder.runners(_COURSE, 1)
        except Exception as error:  # each library has its own exceptions
            failures[target] = str(error)
            expected = builder is None  # such as a precision that this CPU lacks
            log.log(logging.DEBUG if expected else logging.WARNING, "Not using %s: %s", target, error)
    if not runners:
        raise nothing_runs(failures)

    canvas, best = probe_canvas(_COURSE), dict.fromkeys(runners, float("inf"))
    for _ in range(_LAPS):
        for target, runner in runners.items():
            start = time.perf_counter()
            runner(canvas)
            best[target] = min(best[target], time.perf_counter() - start)
    log.info("Timed %s.", ", ".join(f"{target} at {seconds * 1e3:.1f} ms" for target, seconds in best.items()))
    winner = next(target for target in runners if best[target] <= _CLEAR_WIN * min(best.values()))
    return [winner, *(target for target in runners if target != winner)]
