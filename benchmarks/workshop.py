"""The models that the benchmarks need, each made once in a scratch folder."""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
import scenes
from sides import Ultralytics

from yolov14_core.picture import Size
from yolov14_core.runtime.cache import digest
from yolov14_core.runtime.machine import is_installed
from yolov14_core.runtime.store import StoredModel, find_weights

SCRATCH = platformdirs.user_cache_path("yolov14-benchmarks")


class Workshop:
    def __init__(self, folder: Path, weights: str, pictures: Path) -> None:
        self.weights, self._pictures = find_weights(weights).resolve(), pictures
        versions = [version(package) for package in ("ultralytics", "openvino", "torch") if is_installed(package)]
        self._folder = folder.resolve() / digest(self.weights.read_bytes(), *versions)
        self._folder.mkdir(parents=True, exist_ok=True)

    def exported(self, size: Size, form: str = "openvino", weights: Path | None = None, **options: Any) -> Ultralytics:
        """The tuned peer: exported for one width and height."""
        weights = weights or self.weights
        name = "-".join([weights.stem, "{}x{}".format(*size), *(f"{key}={value}" for key, value in options.items())])
        settings = {"format": form, "imgsz": size[::-1], **options}
        name += "_openvino_model" if form == "openvino" else ".onnx"
        return Ultralytics(str(self._made(name, _in_peer, "export", weights, settings)))

    def random(self, architecture: str) -> Path:
        frames = scenes.sparse(self._pictures, scenes.HD_CANVAS)
        return self._made(f"{architecture}.pt", _in_peer, "random_weights", architecture, self.weights, frames)

    def with_additions(self) -> Path:
        return self._made(f"additions-{self._release()}.safetensors", _train_additions, self.weights)

    def int8(self, calibration: Path) -> Path:
        name = f"int8-{self._release()}-{digest(str(calibration.resolve()))}.onnx"
        return self._made(name, _quantise, self.weights, calibration.resolve())

    def _release(self) -> str:
        """Changes with the code that makes our own models."""
        return StoredModel(str(self.weights)).cache.folder.name

    def _made(self, name: str, make: Callable[..., None], *arguments: Any) -> Path:
        if not (target := self._folder / name).exists():
            print(f"Making {target}", file=sys.stderr)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(make, target, *arguments).result()
        return target


def _in_peer(target: Path, function: str, *arguments: Any) -> None:
    getattr(import_module("peer_models"), function)(target, *arguments)


def _train_additions(target: Path, weights: Path) -> None:
    from networks import with_trained_additions

    with_trained_additions(StoredModel(str(weights)).checkpoint).save(target)


def _quantise(target: Path, weights: Path, calibration: Path) -> None:
    options = ["--weights", weights, "--precision", "int8", "--calibrate", calibration, "--output", target]
    subprocess.run([sys.executable, "-m", "yolov14_core", "export", *options], check=True)
