"""Our own checkpoints: safetensors, with all that is needed to rebuild the network in their metadata."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from yolov14_core.class_sets import class_sets
from yolov14_core.errors import ModelError, refuse_newer
from yolov14_core.files import atomic_path
from yolov14_core.model.network import YOLOv14

FORMAT = "yolov14-checkpoint"
FORMAT_VERSION = 2


def misfits(wanted: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> list[str]:
    """Names that are missing, surplus or of the wrong shape."""
    ours, theirs = ({(name, tensor.shape) for name, tensor in tensors.items()} for tensors in (wanted, given))
    return sorted({name for name, _ in ours ^ theirs})


@dataclass(frozen=True)
class Checkpoint:
    """A network with what travels with its weights."""

    network: YOLOv14
    names: tuple[str, ...]
    licence: str
    added_at: tuple[int, ...] = ()
    """Where in `names` each set of classes begins that a later run added."""

    def save(self, path: Path) -> None:
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION if self.added_at else 1),  # the oldest that holds it
            "scale": self.network.scale,
            "class_width": str(self.network.head.class_width),
            "names": json.dumps(self.names),
            "licence": self.licence,
            "added_at": json.dumps(self.added_at),
        }
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        with atomic_path(path) as partial:
            partial.write_bytes(save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, framework="pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("format") != FORMAT:
                    raise ModelError(f"{path} is a safetensors file, but not a YOLOv14 checkpoint.")
                refuse_newer(path, "checkpoint", int(metadata["format_version"]), FORMAT_VERSION)
                names = tuple(json.loads(metadata["names"]))
                network = YOLOv14(metadata["scale"], len(names), int(metadata["class_width"]))
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                if odd := misfits(network.state_dict(), tensors):
                    raise ModelError(
                        f"{path} is damaged: {len(odd)} tensor(s) do not fit a YOLOv14{network.scale} "
                        f"with {len(names)} classes, such as {odd[0]}."
                    )
                network.load_state_dict(tensors)
                added_at = tuple(json.loads(metadata.get("added_at", "[]")))
                class_sets(len(names), added_at)
                return cls(network.eval(), names, metadata["licence"], added_at)
        except (SafetensorError, KeyError, TypeError, ValueError, ArithmeticError, RuntimeError) as error:
            raise ModelError(f"{path} is damaged or cut short: {error}") from error
