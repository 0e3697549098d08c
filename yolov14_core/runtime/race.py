"""Finds out which CPU target is fastest on this machine."""

import logging
import time

from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.build import Builder
from yolov14_core.runtime.machine import usable_cores
from yolov14_core.runtime.selfcheck import probe_canvas
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import Target, nothing_runs

log = logging.getLogger(__name__)

_LAPS = 6
_MOST_STREAMS = 4
_CLEAR_WIN = 1.3
"""How much faster a later target must be to displace an earlier one. A busy machine must not change the choice."""


def race(model: StoredModel, targets: list[Target]) -> list[Target]:
    """Return the targets that do not fail the self-check, the fastest first.

    The result is cached, and a robot's first start is its busiest moment. So the measure is the CPU time of one stream
    among several, which has few threads or one and so hardly depends on what else runs.
    """
    runners: dict[Target, Runner] = {}
    failures: dict[Target, str] = {}
    for target in targets:
        if any(passed.library == target.library and passed.precision == "mixed" for passed in runners):
            continue  # it cannot win, and is checked if it is ever needed
        builder = None
        try:
            builder = Builder(model, target)
            runners[target] = builder.runners(model.card.course, min(usable_cores(), _MOST_STREAMS))[0]
        except Exception as error:  # each library has its own exceptions
            failures[target] = str(error)
            expected = builder is None  # such as a precision that this CPU lacks
            log.log(logging.DEBUG if expected else logging.WARNING, "Not using %s: %s", target, error)
    if not runners:
        raise nothing_runs(failures)

    canvas, best = probe_canvas(model.card.course), dict.fromkeys(runners, float("inf"))
    for _ in range(_LAPS):
        for target, runner in runners.items():
            start = time.process_time()
            runner(canvas)
            best[target] = min(best[target], time.process_time() - start)
    log.info(
        "CPU time for a frame: %s.", ", ".join(f"{target} {seconds * 1e3:.1f} ms" for target, seconds in best.items())
    )
    winner = next(target for target in runners if best[target] <= _CLEAR_WIN * min(best.values()))
    return [winner, *(target for target in targets if target != winner and target not in failures)]
