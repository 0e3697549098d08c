"""Training state from earlier formats."""

from typing import Any

from yolov14_core.train.optimise import grouped
from yolov14_core.train.trainer import Trainer

IMPLIED = {"backbone_only": False, "clean": 1.0, "solo": 0, "straighten": False}
"""What a run had for the settings that its state does not name."""


def current(state: dict[str, Any], version: int, trainer: Trainer) -> dict[str, Any]:
    """A saved state of this trainer, as the present format has it."""
    if version > 1:
        return state
    # Format 1 numbered the parameters group by group, and boosted the class branch under a teacher too.
    was_boosted = trainer.objective.teacher is not None and not all(trainer.start.known)
    boosted = set(trainer.objective.network.head.classes.parameters() if was_boosted else ())
    peaks = {part: peak * (trainer.settings.boost if part in boosted else 1) for part, peak in trainer.peaks.items()}
    order = [trainer.names[part] for group in grouped(peaks, trainer.settings).values() for part in group]
    return state | {"optimiser": {order[number]: moments for number, moments in state["optimiser"].items()}}
