"""What every output does, and the rule that none of them destroys a file."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from yolov14_core.detections import Detections
from yolov14_core.errors import InputError
from yolov14_core.frame import Frame


class Output(ABC):
    """Construction touches nothing, so that all the targets can be checked before any is written."""

    @abstractmethod
    def targets(self) -> list[Path]:
        """The files that would be written or removed."""

    @abstractmethod
    def write(self, frame: Frame, found: Detections) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Leave valid files of what was written so far, after an interruption too."""


def check_targets(targets: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace an input, ever, or any other file without `overwrite`. Links do not get around this."""
    protected = {_identity(path) for path in inputs if path.exists()}
    seen, existing = set(), []
    for target in targets:
        if (real := os.path.realpath(target)) in seen:
            raise InputError(f"Two outputs would both be written to {target}.")
        seen.add(real)
        if target.is_dir():
            raise InputError(f"{target} is a folder, where a file is to be written.")
        if target.is_file():
            if _identity(target) in protected:
                raise InputError(
                    f"{target} is an input, and is never overwritten. Choose another place for the output."
                )
            existing.append(target)
        elif not target.exists():
            _check_folder(target.absolute().parent)
    if clash := seen & {
        str(folder) for parent in {Path(real).parent for real in seen} for folder in (parent, *parent.parents)
    }:
        raise InputError(f"{min(clash)} cannot be both one output's file and another's folder.")
    if existing and not overwrite:
        others = f", as do {len(existing) - 1} more" if len(existing) > 1 else ""
        raise InputError(f"{existing[0]} exists already{others}. Choose another place, or give --overwrite.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to.")
