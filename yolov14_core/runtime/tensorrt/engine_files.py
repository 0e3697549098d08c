"""Engines built ahead of time, as plain files that trtexec opens, with all else beside them.

model.engine                        for the first canvas shape
model.640x384-fisheye.engine        for each further one
model.engine.json                   what they were built for, and their digests
model.engine.onnx                   the model, from which an engine that does not fit is built again
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from yolov14_core.errors import ModelError, refuse_newer
from yolov14_core.files import atomic_path
from yolov14_core.runtime.cache import digest
from yolov14_core.runtime.variant import Variant

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    device: str
    precision: str
    names: list[str]
    """For other programs that run the engines."""
    model: str
    """The ONNX file's digest."""
    engines: dict[str, str]
    """Each variant's digest. The first is the file that the user named."""


def files_of(path: Path, variants: Sequence[Variant] = ()) -> list[Path]:
    """All the files that stand for `path`."""
    names = [str(variant) for variant in variants]
    return [_manifest_path(path), model_path(path), *(_engine_path(path, names, name) for name in names)]


def model_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.onnx")


def write_engines(
    path: Path, engines: Mapping[Variant, bytes], model: bytes, device: str, precision: str, names: Sequence[str]
) -> None:
    """The manifest goes last. Its digests tell a set that was left half replaced."""
    digests = {str(variant): digest(engine) for variant, engine in engines.items()}
    manifest = Manifest(device, precision, list(names), digest(model), digests)
    text = json.dumps({"format_version": FORMAT_VERSION, **asdict(manifest)}, indent=2) + "\n"
    contents = zip(files_of(path, list(engines)), [text.encode(), model, *engines.values()], strict=True)
    for file, content in reversed(list(contents)):
        with atomic_path(file) as partial:
            partial.write_bytes(content)


class EngineFiles:
    """What `weights: model.engine` stands for."""

    def __init__(self, path: Path) -> None:
        self.path = path = path if _manifest_path(path).exists() else path.resolve()  # a link may lie elsewhere
        for file in files_of(path):
            if not file.is_file():
                raise ModelError(
                    f"{path} needs {file.name} beside it. Copy all the files that `yolov14 export` wrote; "
                    "an engine from another program cannot be used."
                )
        self.manifest = _read_manifest(_manifest_path(path))
        if digest(model_path(path).read_bytes()) != self.manifest.model:
            raise ModelError(f"{model_path(path)} is not the model that {path.name} was built from. Export it again.")

    def read(self, variant: Variant, precision: str, device: str) -> bytes:
        """Raise, with the reason as a clause, unless there is an engine for just this."""
        manifest, name = self.manifest, str(variant)
        if device != manifest.device:
            raise ModelError(f"it was built for {manifest.device}, and this is {device}")
        if precision != manifest.precision:
            raise ModelError(f"it is {manifest.precision}, not {precision}")
        if name not in manifest.engines:
            raise ModelError(f"it was built for the canvases {', '.join(manifest.engines)}, and a camera needs {name}")
        file = _engine_path(self.path, list(manifest.engines), name)
        try:
            engine = file.read_bytes()
        except OSError as error:
            raise ModelError(f"{file} cannot be read ({error.strerror})") from error
        if digest(engine) != manifest.engines[name]:
            raise ModelError(f"{file} is damaged, or from another export")
        return engine


def _manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _engine_path(path: Path, variants: Sequence[str], variant: str) -> Path:
    return path if variant == variants[0] else path.with_name(f"{path.stem}.{variant}{path.suffix}")


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
        refuse_newer(path, "engine", fields.pop("format_version"), FORMAT_VERSION)
        return Manifest(**{**fields, "engines": dict(fields["engines"])})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is damaged: {error!r}") from error
