"""One model's files: the weights that the user named, and all that is derived from them."""

import logging
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from yolov14_core.errors import ModelError, suggest
from yolov14_core.files import MOST_WEIGHTS_MIB, read_whole
from yolov14_core.runtime.cache import Cache, cache_root, digest
from yolov14_core.runtime.card import METADATA_KEY, ModelCard
from yolov14_core.runtime.foreign.hub import PREFIX as HUB_PREFIX
from yolov14_core.runtime.published import PUBLISHED, fetch_published
from yolov14_core.runtime.tensorrt.engine_files import EngineFiles, model_path
from yolov14_core.runtime.variant import Variant

if TYPE_CHECKING:
    import onnx

    from yolov14_core.model.checkpoint import Checkpoint

log = logging.getLogger(__name__)

SUFFIXES = (".safetensors", ".pt", ".onnx", ".engine")


def find_weights(weights: str) -> Path:
    """The file that the `weights` setting stands for."""
    if weights in PUBLISHED:
        return fetch_published(weights)
    if weights.startswith(HUB_PREFIX):
        raise _only_detects(weights)
    path = Path(weights).expanduser()
    if not path.is_file():
        raise ModelError(
            f"There is no weights file {path.absolute()}, and '{weights}' is none of {', '.join(PUBLISHED)}."
            + (suggest(weights, PUBLISHED) or _hub_hint(weights))
        )
    if path.suffix.lower() not in SUFFIXES:
        raise ModelError(f"{path} is not a weights file: its name must end in {', '.join(SUFFIXES)}.")
    return path


def _hub_hint(weights: str) -> str:
    is_like_one = re.fullmatch(r"\w[\w-]*/[\w-]+", weights) and not Path(weights).parent.exists()
    return f" For a model on the Hugging Face hub, write {HUB_PREFIX}{weights}." if is_like_one else ""


def _only_detects(origin: object) -> ModelError:
    return ModelError(
        f"{origin} is not a YOLOv14 model. It detects as it is, but cannot be exported or trained. "
        "Those take yolov14n to yolov14x, a .safetensors checkpoint or a YOLO12 .pt file."
    )


def _code_digest() -> str:
    """Changes with the code that makes cache entries, so that an upgrade never runs a stale graph."""
    package = Path(__file__).parents[1]
    return digest(
        *(path.read_bytes() for part in ("model", "runtime") for path in sorted((package / part).rglob("*.py")))
    )


class StoredModel:
    """Loads each form of the model only when it is asked for, so that a warm cache needs neither torch nor onnx."""

    def __init__(self, weights: str) -> None:
        self.path = find_weights(weights)
        self.is_exported = self.path.suffix.lower() in (".onnx", ".engine")
        try:
            self.engine_files = EngineFiles(self.path) if self.path.suffix.lower() == ".engine" else None
            content = read_whole(
                model_path(self.engine_files.path) if self.engine_files else self.path, MOST_WEIGHTS_MIB
            )
        except OSError as error:
            raise ModelError(f"Cannot read {error.filename or self.path}: {error.strerror}.") from error
        # Held, because a later frame of a new shape needs the same weights, whatever has become of the file.
        self._exported = content if self.is_exported else None
        self._latest: tuple[Variant, bytes] | None = None
        self.cache = Cache(cache_root() / "models" / digest(content, _code_digest()))
        self.card = ModelCard.from_json(self.cache.fetch("card.json", self._read_card), self.path)

    def require_own(self) -> None:
        if self.card.is_foreign:
            raise _only_detects(self.path)

    @cached_property
    def checkpoint(self) -> "Checkpoint":
        if self.is_exported:
            self.require_own()
            raise ModelError(f"PyTorch needs a .safetensors or .pt file, and {self.path} is an exported model.")
        try:
            from yolov14_core.model.checkpoint import Checkpoint
            from yolov14_core.model.yolo12 import import_yolo12
        except ImportError as error:
            raise ModelError(
                f"Reading {self.path} needs PyTorch ({error}). Install it, or run `yolov14 export` on another "
                "machine and use the .onnx file."
            ) from error
        checkpoint = import_yolo12(self.path) if self.path.suffix.lower() == ".pt" else Checkpoint.load(self.path)
        if not all(tensor.isfinite().all() for tensor in checkpoint.network.state_dict().values()):
            raise ModelError(f"{self.path} holds weights that are NaN or infinite: its training diverged.")
        return checkpoint

    def exported(self) -> "onnx.ModelProto":
        import onnx
        from google.protobuf.message import DecodeError

        try:
            return onnx.load_from_string(self._exported if self._exported is not None else self._export())
        except DecodeError as error:
            raise ModelError(f"{self.path} is not an ONNX file, or it is cut short: {error}") from error

    def specialised(self, variant: Variant) -> "onnx.ModelProto":
        """The FP32 graph for one shape and view, as the caller's own copy."""
        import onnx

        latest = self._latest
        if latest is None or latest[0] != variant:  # a build asks twice: to compile, and for the self-check
            latest = self._latest = variant, self._specialise(variant).SerializeToString()
        return onnx.load_from_string(latest[1])

    def _specialise(self, variant: Variant) -> "onnx.ModelProto":
        from yolov14_core.runtime.foreign import ultralytics
        from yolov14_core.runtime.specialise import specialise

        if self.card.is_foreign:
            return ultralytics.specialise(self.exported(), variant, len(self.card.names))
        return specialise(self.exported(), variant)

    def _export(self) -> bytes:
        def make() -> bytes:
            checkpoint = self.checkpoint
            from yolov14_core.runtime.export import export_onnx

            log.info("Exporting %s to ONNX. This happens once.", self.path.name)
            return export_onnx(checkpoint).SerializeToString()

        return self.cache.fetch("exported.onnx", make)

    def _read_card(self) -> bytes:
        from yolov14_core.runtime.foreign import ultralytics

        exported = self.exported()
        own = next((entry.value for entry in exported.metadata_props if entry.key == METADATA_KEY), None)
        return (ultralytics.read_card(exported, self.path).to_json() if own is None else own).encode()
