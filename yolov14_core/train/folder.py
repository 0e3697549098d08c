"""A run's folder: what it holds, and the rule that one run never destroys another's."""

import pickle
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from yolov14_core.errors import InputError, refuse_newer
from yolov14_core.files import atomic_path
from yolov14_core.outputs.output import check_targets
from yolov14_core.train.migrate import IMPLIED

FORMAT = "yolov14-training-state"
FORMAT_VERSION = 2
LOCK_SECONDS = 7.0
"""The workers of a killed run hold its lock until they notice, which takes up to five."""

State = dict[str, Any]


class RunFolder:
    def __init__(self, path: Path, overwrite: bool = False, inputs: Iterable[Path] = ()) -> None:
        """`inputs` are files that must survive, even with `overwrite`."""
        self.path, self._overwrite, self._inputs = path, overwrite, tuple(inputs)
        self.last, self.best = path / "last.safetensors", path / "best.safetensors"
        self.state, self.recipe = path / "state.ckpt", path / "recipe.yaml"
        self.batch, self.curves, self.history = path / "batch.jpg", path / "curves.png", path / "history.csv"
        self.tensorboard = path / "tensorboard"

    @property
    def solo(self) -> "RunFolder":
        """The folder of the run that the `solo` setting adds. It is cleared with this one."""
        return RunFolder(self.path / "solo")

    @contextmanager
    def claimed(self, identity: Mapping[str, Any]) -> Iterator[State | None]:
        """Hold the folder for the run that `identity` describes. Yields its saved state, if it is to be resumed."""
        check_targets(self._files(), (), overwrite=True)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise InputError(f"Another run is training in {self.path} just now. Choose another place.") from None
        try:
            yield self._resume_or_clear(identity)
        finally:
            lock.release()

    def save(self, state: State) -> None:
        with atomic_path(self.state) as partial, partial.open("wb") as file:
            torch.save(state | {"format": FORMAT, "format_version": FORMAT_VERSION}, file)

    def _files(self) -> list[Path]:
        logs = self.tensorboard.glob("events.out.tfevents.*")
        return [self.last, self.best, self.state, self.recipe, self.batch, self.curves, self.history, *logs]

    def _resume_or_clear(self, identity: Mapping[str, Any]) -> State | None:
        state = self._load() if self.state.exists() and not self._overwrite else None
        learnt_nothing = state is not None and state["trainer"] is None and state["identity"] != identity
        if state is not None and state["identity"]["solo"] and self.solo.last.exists():
            learnt_nothing = False
        if state is None or (learnt_nothing and not self.last.exists()):
            check_targets(self._files(), self._inputs, self._overwrite or learnt_nothing)
            inner = self.solo._files() if identity.get("solo") else []
            check_targets(inner, self._inputs, self._overwrite or (learnt_nothing and not self.solo.last.exists()))
            for path in [*inner, *self._files()]:
                path.unlink(missing_ok=True)
            state = None
        elif changed := [name for name, value in identity.items() if state["identity"].get(name, value) != value]:
            told = ", ".join(f"{name} was {state['identity'][name]}" for name in changed)
            raise InputError(
                f"{self.path} holds another run, whose {told}. Give --resume with no other setting to go on with it, "
                "choose another place, or give --overwrite. "
                f"To go on from its result, give --weights {self.last} and another place."
            )
        for abandoned in self.path.glob(".partial-*"):  # by a run that was killed while it saved
            abandoned.unlink()
        return state

    def _load(self) -> State:
        try:
            state = torch.load(self.state, map_location="cpu", weights_only=True)
            is_ours, version = state["format"] == FORMAT, state["format_version"]
        except (RuntimeError, pickle.UnpicklingError, zipfile.BadZipFile, EOFError, OSError, LookupError, TypeError):
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{self.state} is damaged, or is no training state. Choose another place, or give --overwrite."
            )
        refuse_newer(self.state, "training state", version, FORMAT_VERSION)
        return state | {"identity": IMPLIED | state["identity"]}
