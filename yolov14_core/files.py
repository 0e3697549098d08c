"""Writing a file so that it is either whole or absent, and reading one that may not be what the user thinks."""

import errno
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_WEIGHTS_MIB = 2048
"""The most that an ONNX file can hold."""
_PARTIAL = ".partial-"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ABANDONED = 3600.0
"""Seconds without a write."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix. It replaces `path` if the block succeeds, and is removed if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_PARTIAL}{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno in _FULL:  # A failed write names no file.
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Remove what `atomic_path` left in a folder of ours when its process was killed or the power failed."""
    with suppress(OSError):
        for partial in folder.glob(f"{_PARTIAL}*"):
            if time.time() - partial.stat().st_mtime > _ABANDONED:
                partial.unlink()


def read_whole(path: Path, most_mib: int) -> bytes:
    """Raise OSError at once for a file that is too large to be meant, and for a pipe or device, which may never end."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise OSError(errno.EINVAL, "it is not an ordinary file", str(path))
    if path.stat().st_size > most_mib << 20:
        raise OSError(errno.EFBIG, f"it is larger than {most_mib} MiB, the limit for such a file", str(path))
    return path.read_bytes()
