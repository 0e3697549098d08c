"""Keeping a run's folder up to date, in an order that a kill at any moment cannot spoil."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from yolov14_core.files import atomic_path
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.outputs.pictures import write_picture
from yolov14_core.train import migrate
from yolov14_core.train.data import Batch, draw_batch
from yolov14_core.train.folder import RunFolder, State
from yolov14_core.train.journal import Journal
from yolov14_core.train.trainer import Trainer


class Record:
    def __init__(self, folder: RunFolder, state: State, trainer: Trainer, journal: Journal) -> None:
        self.folder, self.journal, self._state, self._trainer = folder, journal, state, trainer
        self.resumed: dict[str, Any] | None = state["trainer"] and migrate.current(
            state["trainer"], state["format_version"], trainer
        )
        """The trainer's state, if steps were saved before."""

    @classmethod
    @contextmanager
    def open(cls, folder: RunFolder, identity: Mapping[str, Any], trainer: Trainer, recipe: str) -> Iterator["Record"]:
        with folder.claimed(identity) as state:
            if state is None:  # The state comes first: it is what marks the other files as this run's.
                state = {"identity": dict(identity), "trainer": None, "history": [], "best": -math.inf}
                folder.save(state)
            if recipe and not folder.recipe.exists():
                with atomic_path(folder.recipe) as partial:
                    partial.write_text(recipe, encoding="utf-8")
            with Journal.open(folder, state["history"]) as journal:
                yield cls(folder, state, trainer, journal)

    def show(self, batch: Batch) -> None:
        write_picture(self.folder.batch, draw_batch(batch, self._trainer.start.checkpoint.names))

    def offer(self, checkpoint: Checkpoint, score: float) -> None:
        if score > self._state["best"]:
            checkpoint.save(self.folder.best)
            self._state["best"] = score

    def save(self, checkpoint: Checkpoint) -> None:
        """The state comes last: if it is missing, a resumed run takes the same steps and writes the rest again."""
        checkpoint.save(self.folder.last)
        self.journal.write()
        self.folder.save(self._state | {"trainer": self._trainer.state_dict(), "history": self.journal.rows})
