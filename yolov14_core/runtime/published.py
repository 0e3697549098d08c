"""The weights that `yolov14n` to `yolov14x` stand for: Ultralytics' YOLO12, downloaded once."""

import hashlib
import logging
import os
import threading
from http.client import HTTPException
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from yolov14_core.errors import ModelError
from yolov14_core.files import atomic_path, remove_abandoned
from yolov14_core.runtime.cache import cache_root

log = logging.getLogger(__name__)

PUBLISHER = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
PATIENCE = 5.0
"""Seconds to wait for an answer, or for the next bytes."""


class Published(NamedTuple):
    file: str
    size: int
    sha256: str


PUBLISHED = {
    "yolov14n": Published("yolo12n.pt", 5595063, "419ff3dca37d69bacc93a50fa0c186a1c6f9fe62fae0f108b0872829689e9ca6"),
    "yolov14s": Published("yolo12s.pt", 19006455, "e915c2c4286e3f6f8610ef106fa3f94a7b8c19b30eccede5887e22c33ef75f58"),
    "yolov14m": Published("yolo12m.pt", 40904955, "4c6d179786eddf6134ee469ae2f4ce04cbe4e9d1a47d6b669d9cd6b9c6c513d8"),
    "yolov14l": Published("yolo12l.pt", 53699086, "0babd8dc8f775bb64bb052debdff3d8b9e9b57efa9d7bfa11c84bb82c3fec336"),
    "yolov14x": Published("yolo12x.pt", 119322638, "682ce8dadee004dbe964950f1bf3eda451671815a6ed62db80b398916b9b7c6f"),
}


def fetch_published(name: str) -> Path:
    """Return the path of the named weights, downloading them unless the cache holds the right file."""
    published = PUBLISHED[name]
    path = cache_root() / "weights" / published.file
    if path.is_file() and _is_genuine(path, published):
        return path
    url = f"{(os.environ.get('YOLOV14_WEIGHTS_URL') or PUBLISHER).rstrip('/')}/{published.file}"
    log.info("Downloading %s (%.0f MB, AGPL-3.0) from %s", name, published.size / 1e6, url)
    remove_abandoned(path.parent)
    try:
        with atomic_path(path) as partial:
            _download(url, partial, published)
    except (OSError, ValueError, HTTPException) as error:
        raise ModelError(
            f"Cannot download {name} from {url}: {getattr(error, 'reason', error)}. "
            f"Fetch {PUBLISHER}/{published.file} on another machine, then save it as {path} or name it in the "
            "`weights` setting. Or set YOLOV14_WEIGHTS_URL to a mirror's folder."
        ) from error
    return path


def _is_genuine(path: Path, published: Published) -> bool:
    return hashlib.sha256(path.read_bytes()).hexdigest() == published.sha256


def _open(url: str) -> Any:
    """A socket's timeout covers neither the look-up of a name nor the sum over its addresses, so a thread waits."""
    from urllib.request import HTTPRedirectHandler, build_opener

    answers: SimpleQueue[Any] = SimpleQueue()

    class Redirects(HTTPRedirectHandler):
        def redirect_request(self, *arguments: Any) -> Any:
            answers.put(None)  # The next server has its own time to answer.
            return super().redirect_request(*arguments)

    def ask() -> None:
        try:
            answers.put(build_opener(Redirects).open(url, timeout=PATIENCE))
        except Exception as error:
            answers.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        while (answer := answers.get(timeout=PATIENCE)) is None:
            pass
    except Empty:
        raise TimeoutError(f"the server or its name server timed out after {PATIENCE:g} s") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _download(url: str, path: Path, published: Published) -> None:
    from rich.console import Console
    from rich.progress import wrap_file

    with (
        _open(url) as response,
        wrap_file(response, published.size, description=published.file, console=Console(stderr=True)) as source,
        path.open("wb") as target,
    ):
        while target.tell() <= published.size and (chunk := source.read(1 << 16)):
            target.write(chunk)
    if (size := path.stat().st_size) < published.size:
        raise ValueError(f"the download ended after {size} of {published.size} bytes")
    if not _is_genuine(path, published):
        raise ValueError("its SHA-256 is not that of the published file")
