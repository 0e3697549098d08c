"""Finds the files of `hf:OWNER/NAME`: a detector on the Hugging Face hub, or a folder in that layout."""

import json
import logging
import re
from contextlib import suppress
from pathlib import Path

from yolov14_core.errors import ModelError
from yolov14_core.runtime.card import ForeignCard
from yolov14_core.runtime.foreign.classes import class_names
from yolov14_core.runtime.machine import is_installed

log = logging.getLogger(__name__)

PREFIX = "hf:"
_NEEDED = ("config.json", "preprocessor_config.json", "model.safetensors")
"""Neither code nor a pickle is ever fetched."""


class HubModel:
    """What the small files say. The weights are left to `HubNetwork`."""

    def __init__(self, weights: str) -> None:
        if missing := [name for name in ("torch", "transformers", "huggingface_hub") if not is_installed(name)]:
            raise ModelError(f"{weights} needs the package {missing[0]}. In a clone, pip install '.[hf]' brings it.")
        self.name = weights.removeprefix(PREFIX).strip()
        self.path = _folder(self.name)
        try:
            config, processing = (json.loads((self.path / name).read_text("utf-8-sig")) for name in _NEEDED[:2])
            if not any(kind.endswith("ForObjectDetection") for kind in config.get("architectures") or ()):
                raise ModelError(f"{weights} is no object detector with classes of its own, such as DETR or RT-DETR.")
            labels = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}  # a default is not saved
            self.labels = class_names({int(index): label for index, label in labels.items()})
            size = processing.get("size")
            fixed = (int(size["width"]), int(size["height"])) if isinstance(size, dict) and "width" in size else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"The configuration of {weights} in {self.path} is damaged: {error!r}") from error
        self.card = ForeignCard(
            scale="",
            names=tuple(self.labels.values()),
            licence=_licence(self.path),
            trained_parts=(),
            maker="a folder" if self.path == Path(self.name).expanduser() else "the Hugging Face hub",
            architecture=self.name,
            size=fixed,
        )


def _folder(name: str) -> Path:
    """What is cached is used as it is, so that a robot neither waits for the hub nor changes its model unasked."""
    folder = Path(name).expanduser()
    if not name.startswith(("/", ".", "~")):
        if not re.fullmatch(r"[\w.-]+/[\w.-]+(@\S+)?", name):
            raise ModelError(f"'{PREFIX}{name}' must look like hf:OWNER/NAME, hf:OWNER/NAME@REVISION or hf:./FOLDER.")
        folder = _snapshot(*name.split("@", 1))
    if missing := _missing(folder):
        raise ModelError(f"{PREFIX}{name} has no {' and no '.join(missing)}. Weights are read from safetensors only.")
    return folder


def _snapshot(repository: str, revision: str | None = None) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(cached: bool) -> Path:
        files = [*_NEEDED] if cached else [*_NEEDED, "README.md"]
        return Path(snapshot_download(repository, revision=revision, allow_patterns=files, local_files_only=cached))

    with suppress(OSError, ValueError):
        if not _missing(folder := fetch(cached=True)):
            return folder
    log.info("Downloading %s from the Hugging Face hub.", repository)
    try:
        return fetch(cached=False)
    except Exception as error:  # its HTTP library's exceptions come through
        cause = " ".join(str(error.__cause__ or error).split())
        raise ModelError(
            f"Cannot download {repository} from the Hugging Face hub: {cause.rstrip('.')}. Check the name, or copy "
            f"{', '.join(_NEEDED)} into a folder and set `weights` to hf:./FOLDER."
        ) from error


def _missing(folder: Path) -> list[str]:
    return [name for name in _NEEDED if not (folder / name).is_file()]


def _licence(folder: Path) -> str:
    with suppress(OSError):
        if stated := re.search(r"^license: *(\S+)", (folder / "README.md").read_text("utf-8", "replace"), re.MULTILINE):
            return stated[1]
    return "not stated"
