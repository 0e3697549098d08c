"""Our own checkpoints: safetensors, with all that is needed to rebuild the network in their metadata."""

import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from yolov14_core.errors import ModelError
from yolov14_core.files import atomic_path
from yolov14_core.model.network import YOLOv14

FORMAT = "yolov14-checkpoint"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """A network with what travels with its weights."""

    network: YOLOv14
    names: tuple[str, ...]
    licence: str

    def save(self, path: Path) -> None:
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "scale": self.network.scale,
            "class_width": str(self.network.head.class_width),
            "names": json.dumps(self.names),
            "licence": self.licence,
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
                if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                    raise ModelError(
                        f"{path} has checkpoint format {version}, and this release reads up to {FORMAT_VERSION}. "
                        "Upgrade yolov14_ros."
                    )
                names = tuple(json.loads(metadata["names"]))
                network = YOLOv14(metadata["scale"], len(names), int(metadata["class_width"]))
                network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
                return cls(network.eval(), names, metadata["licence"])
        except (SafetensorError, KeyError, TypeError, ValueError, ArithmeticError, RuntimeError) as error:
            raise ModelError(f"{path} is damaged or cut short: {error}") from error
