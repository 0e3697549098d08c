"""Building a set of engines ahead of time."""

import logging
from collections.abc import Sequence
from pathlib import Path

from yolov14_core.errors import ModelError
from yolov14_core.runtime.build import Builder
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import Target
from yolov14_core.runtime.tensorrt.engine_files import write_engines
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)


def export_engines(model: StoredModel, targets: Sequence[Target], variants: Sequence[Variant], path: Path) -> None:
    """Write them all at the first target's precision at which they all pass the self-check."""
    for target in targets:
        builder, engines = Builder(model, target), {}
        try:
            for variant in variants:
                builder.forget_failure(variant)
                engines[variant] = builder.compiled(variant)
        except ModelError as error:
            if target == targets[-1]:
                raise ModelError(f"No engine was written. {target}: {error}.") from error
            log.warning("Going on at a safer precision than %s: %s.", target.precision, error)
            continue
        exported = model.exported().SerializeToString()
        write_engines(path, engines, exported, builder.device, target.precision, model.card.names)
        log.info("The engines are %s, for %s.", target.precision, builder.device)
        return
