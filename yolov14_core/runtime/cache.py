"""Things that are slow to make, kept on disk."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import platformdirs

from yolov14_core.files import atomic_path, remove_abandoned

log = logging.getLogger(__name__)

_SILENT_WAIT = 3.0
_MOST_UNWRITTEN = 6
MOST_BYTES = 2 << 30
_ALWAYS_KEPT = 3
"""Folders, whatever their size: an engine for a large model takes many minutes to make again."""


def cache_root() -> Path:
    return Path(os.environ.get("YOLOV14_CACHE") or platformdirs.user_cache_dir("yolov14")).expanduser()


def digest(*parts: bytes | str) -> str:
    """A short name for some content."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part.encode() if isinstance(part, str) else part)
    return state.hexdigest()[:16]


class Cache:
    """One folder of entries. A file's name ends in the digest of its content, so a damaged one is never used.

    The folders beside it that are named by a digest are its like, for other weights or releases. Beyond `MOST_BYTES`
    in all, those that have been unused for longest are removed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unwritten: dict[str, bytes] = {}
        """The last few entries that the disk refused. Without them, each new shape would export the model again."""

    def fetch(self, name: str, make: Callable[[], bytes]) -> bytes:
        """Return an entry, making it if need be. Of several processes, one makes it while the others wait."""
        if (content := self.read(name)) is not None:
            return content
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                lock = FileLock(self.folder / f".{name}.lock")
                try:
                    held.enter_context(lock.acquire(_SILENT_WAIT))
                except Timeout:
                    log.info("Waiting for another process, which is making %s.", name)
                    held.enter_context(lock)
            except OSError:
                pass  # a folder that takes no lock takes no entry either, and `write` reports that
            if (content := self.read(name)) is None:
                content = make()
                self.write(name, content)
            return content

    def has(self, name: str) -> bool:
        with suppress(OSError):
            return bool(self._files(name))
        return False

    def discard(self, name: str) -> None:
        self._unwritten.pop(name, None)
        with suppress(OSError):  # `write` reports a folder that cannot be changed
            for path in self._files(name):
                path.unlink(missing_ok=True)

    def read(self, name: str) -> bytes | None:
        if (content := self._unwritten.pop(name, None)) is not None:
            self._unwritten[name] = content
            return content
        try:
            for path in self._files(name):
                content = path.read_bytes()
                if path.stem.endswith(digest(content)):
                    with suppress(OSError):
                        os.utime(self.folder)
                    return content
                log.warning("The cache file %s is damaged, and is made again.", path)
                path.unlink()
        except OSError as error:
            log.warning("The cache cannot be read: %s", error)
        return None

    def write(self, name: str, content: bytes) -> None:
        entry = Path(name)
        with suppress(OSError):  # another process may be at it too
            self._prune()
        try:
            with atomic_path(self.folder / f"{entry.stem}.{digest(content)}{entry.suffix}") as partial:
                partial.write_bytes(content)
        except OSError as error:
            self._unwritten = dict([*self._unwritten.items(), (name, content)][-_MOST_UNWRITTEN:])
            log.warning(
                "Cannot cache %s, so the next start is slow too: %s. YOLOV14_CACHE names the folder.",
                name,
                f"{error.strerror} in {self.folder}",
            )

    def _prune(self) -> None:
        remove_abandoned(self.folder)
        folders = [one for one in self.folder.parent.iterdir() if re.fullmatch("[0-9a-f]{16}", one.name)]
        folders.sort(key=lambda one: (one == self.folder, one.stat().st_mtime), reverse=True)
        total = 0
        for rank, folder in enumerate(folders):
            total += sum(file.stat().st_size for file in folder.glob("*"))
            if total > MOST_BYTES and rank >= _ALWAYS_KEPT:
                log.info("Removing %s from the cache, which is past %g GiB.", folder, MOST_BYTES / 2**30)
                shutil.rmtree(folder, ignore_errors=True)

    def _files(self, name: str) -> list[Path]:
        entry = Path(name)
        return list(self.folder.glob(f"{entry.stem}.*{entry.suffix}"))
