"""Reading a pickled PyTorch model as plain data, without running or importing anything that it names."""

import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from yolov14_core.errors import ModelError
from yolov14_core.files import MOST_WEIGHTS_MIB

_ALLOWED_GLOBALS = threading.Lock()  # torch keeps one list for the whole process


class Inert:
    """Stands in for any class or function. It takes whatever it is given and keeps only an object's attributes."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def _stand_in(name: str) -> Any:
    if name == "collections.defaultdict":  # an optimiser's state; torch puts items only into a real dict
        return lambda *factory: {}
    return type(name, (Inert,), {})  # torch's errors then name the class that was saved


def load_inert(path: Path) -> Any:
    """Unpickle with every global that torch does not vouch for replaced by an `Inert`."""
    if not zipfile.is_zipfile(path):
        raise ModelError(f"{path} is not a PyTorch checkpoint, or it is cut short ({path.stat().st_size} bytes).")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_WEIGHTS_MIB << 20:
                raise ValueError(f"unpacked, it is larger than {MOST_WEIGHTS_MIB} MiB, the limit for weights.")
        with _ALLOWED_GLOBALS:
            names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            with torch.serialization.safe_globals([(_stand_in(name), name) for name in names]):
                return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can fail in any way
        cause = str(error.__context__ or error).strip().splitlines()[:1]
        raise ModelError(f"{path} cannot be read as plain weights: {''.join(cause)}") from error


def named_tensors(module: Any, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """The parameters and buffers of an inert module, named as its `state_dict` would."""
    fields = getattr(module, "__dict__", {})
    for name, tensor in {**fields.get("_parameters", {}), **fields.get("_buffers", {})}.items():
        if isinstance(tensor, Tensor):
            yield prefix + name, tensor.detach()
    for name, child in fields.get("_modules", {}).items():
        yield from named_tensors(child, f"{prefix}{name}.")
