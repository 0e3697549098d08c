"""Each backend, through the self-check."""

import timeit
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

from yolov14_core.doctor.finding import Finding
from yolov14_core.errors import Yolov14Error
from yolov14_core.runtime.build import Builder
from yolov14_core.runtime.network import find_model, start_network
from yolov14_core.runtime.selfcheck import probe_canvas
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import TARGETS, Target, allowed_targets, obstacle
from yolov14_core.runtime.variant import Variant
from yolov14_core.settings import ModelSettings


def examine_backends(settings: ModelSettings) -> Iterator[Finding]:
    """Check each backend that the settings allow, going to a safer precision as the detector would."""
    try:
        model = find_model(settings.weights)
        yield Finding("model", model.card.describe())
        if not isinstance(model, StoredModel):
            network, course = start_network(model, settings.backend, settings.precision, 1), model.card.course
            network.run(course, probe_canvas(course), settings.confidence, None)
            yield Finding(str(network.target), "runs the model")
            return
        allowed = allowed_targets(model, settings.backend, settings.precision)
    except Yolov14Error as error:
        yield Finding("model", str(error), "problem", "The self-check needs a model; --weights names one.")
        return
    for library in dict.fromkeys(target.library for target in TARGETS):
        if targets := [target for target in allowed if target.library == library]:
            yield from _examine_library(model, targets)
        elif settings.backend == "auto":
            last = next(target for target in reversed(TARGETS) if target.library == library)
            yield Finding(library, f"not used: {obstacle(last, model, 'auto') or 'the settings rule it out'}")


def _examine_library(model: StoredModel, targets: list[Target]) -> Iterator[Finding]:
    unavailable = None
    for target in targets:
        try:
            builder = Builder(model, target)
        except Exception as error:  # such as a precision that this CPU lacks
            unavailable = error
            continue
        unavailable = None
        try:
            milliseconds = _check(builder, model.card.course)
        except Exception as error:  # each library has its own exceptions
            last = target == targets[-1]
            fix = "Name another `backend`." if last else "None is needed: a safer precision takes its place."
            yield Finding(str(target), str(error).strip(), "problem" if last else "warning", fix)
            continue
        size = f"{model.card.course.width}×{model.card.course.height}"
        yield Finding(str(target), f"{_version(target)}passes the self-check; {milliseconds:.1f} ms for {size}")
        return
    if unavailable:
        yield Finding(targets[0].library, f"not used: {unavailable}", "warning")


def _check(builder: Builder, course: Variant) -> float:
    """Check even what is cached, since the driver may have changed beneath it. Return the network's best time."""
    builder.forget_failure(course)
    (runner,) = builder.runners(course, 1)
    builder.check(course, runner)
    canvas = probe_canvas(course)
    return 1e3 * min(timeit.repeat(lambda: runner(canvas), number=1, repeat=10))


def _version(target: Target) -> str:
    try:
        return f"version {version(target.library)} "
    except PackageNotFoundError:
        return ""
