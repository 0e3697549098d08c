"""What is known about a model without loading it. Exported files carry it as their metadata."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from yolov14_core.class_sets import class_sets
from yolov14_core.errors import ModelError, refuse_newer
from yolov14_core.intake import Intake
from yolov14_core.runtime.variant import Variant

if TYPE_CHECKING:
    import onnx

FORMAT_VERSION = 2
METADATA_KEY = "yolov14"


@dataclass(frozen=True)
class ModelCard:
    scale: str
    names: tuple[str, ...]
    licence: str
    trained_parts: tuple[str, ...]
    """The paper's additions that are no longer the identity."""
    precision: str = "fp32"
    ranges: dict[str, list[list[float]]] = field(default_factory=dict, repr=False, compare=False)
    """For INT8: the least, the greatest and the mean value in each channel of a convolution's input, by node name."""
    added_at: tuple[int, ...] = ()
    """As in a checkpoint."""

    @property
    def class_sets(self) -> tuple[slice, ...]:
        return class_sets(len(self.names), self.added_at)

    @property
    def title(self) -> str:
        return f"YOLOv14{self.scale}"

    @property
    def intake(self) -> Intake:
        return Intake()

    @property
    def is_foreign(self) -> bool:
        return isinstance(self, ForeignCard)

    @property
    def course(self) -> Variant:
        """The canvas to try a backend on. That of any 16:9 camera, so what is compiled for it is seldom wasted."""
        width, height = self.intake.size or (640, 384)
        return Variant(height, width)

    def to_json(self) -> str:
        """In the oldest format that holds it, so that a robot with an earlier release takes what it can run."""
        fields = {name: value for name, value in vars(self).items() if value or name != "added_at"}
        return json.dumps({"format_version": FORMAT_VERSION if self.added_at else 1, **fields})

    def write_into(self, exported: "onnx.ModelProto") -> None:
        del exported.metadata_props[:]
        exported.metadata_props.add(key=METADATA_KEY, value=self.to_json())

    @staticmethod
    def from_json(text: str | bytes, origin: object) -> "ModelCard":
        try:
            fields = json.loads(text)
            refuse_newer(origin, "export", fields.pop("format_version"), FORMAT_VERSION)
            fields.update(names=tuple(fields["names"]), trained_parts=tuple(fields["trained_parts"]))
            fields["added_at"] = tuple(fields.get("added_at", ()))
            class_sets(len(fields["names"]), fields["added_at"])
            return (ForeignCard if "maker" in fields else ModelCard)(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"The metadata of {origin} is damaged: {error}") from error

    def describe(self) -> str:
        parts = (
            f"the YOLO12 trunk and head, {', '.join(self.trained_parts)}"
            if self.trained_parts
            else "the YOLO12 trunk and head only (the YOLOv14 modules are still the identity)"
        )
        return f"{self.title}, {len(self.names)} classes, licence {self.licence}. Trained: {parts}."


@dataclass(frozen=True)
class ForeignCard(ModelCard):
    """Of a detector that is not a YOLOv14. It is never written into a model's file."""

    maker: str = ""
    architecture: str = ""
    size: Sequence[int] | None = None
    """The only width and height that it takes."""

    @property
    def title(self) -> str:
        return self.architecture

    @property
    def intake(self) -> Intake:
        return Intake((self.size[0], self.size[1]) if self.size else None, wraps=False)

    def describe(self) -> str:
        shapes = f"{self.size[0]}×{self.size[1]} only" if self.size else "any shape"
        return f"{self.title} from {self.maker}, {len(self.names)} classes, licence {self.licence}. Takes {shapes}."
