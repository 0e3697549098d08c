"""What is known about a model without loading it. Exported files carry it as their metadata."""

import json
from dataclasses import dataclass, field

from yolov14_core.errors import ModelError

FORMAT_VERSION = 1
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

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **vars(self)})

    @classmethod
    def from_json(cls, text: str | bytes, origin: object) -> "ModelCard":
        try:
            fields = json.loads(text)
            if (version := fields.pop("format_version")) > FORMAT_VERSION:
                raise ModelError(
                    f"{origin} has export format {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade yolov14_ros."
                )
            fields.update(names=tuple(fields["names"]), trained_parts=tuple(fields["trained_parts"]))
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"The metadata of {origin} is damaged: {error}") from error

    def describe(self) -> str:
        parts = (
            f"the YOLO12 trunk and head, {', '.join(self.trained_parts)}"
            if self.trained_parts
            else "the YOLO12 trunk and head only (the YOLOv14 modules are still the identity)"
        )
        return f"YOLOv14{self.scale}, {len(self.names)} classes, licence {self.licence}. Trained: {parts}."
