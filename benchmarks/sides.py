"""The two sides of a comparison, each in processes of its own. This module imports neither's libraries."""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Detect = Callable[[list[np.ndarray]], int]
"""Detects in some frames, and returns how many objects they hold."""


class Lap(NamedTuple):
    ms: float
    objects: float
    """For each frame. It shows that a side did the work."""


@dataclass(frozen=True)
class Ours:
    weights: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    camera: Any = None

    def load(self, frames: list[np.ndarray]) -> tuple[Detect, str]:
        from yolov14_core import Detector

        detector = Detector(self.weights, **self.settings)
        detector(frames[0], self.camera)
        return lambda batch: sum(len(detector(frame, self.camera)) for frame in batch), detector.backend


@dataclass(frozen=True)
class Ultralytics:
    """A .pt file or an export, with the options of `predict`."""

    model: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def load(self, frames: list[np.ndarray]) -> tuple[Detect, str]:
        from peer_models import load

        model = load(self.model)

        def detect(batch: list[np.ndarray]) -> int:
            return sum(map(len, model.predict(batch, verbose=False, **self.options)))

        detect(frames)
        if model.predictor.device.type == "cuda":
            return detect, f"torch cuda {'fp16' if model.predictor.model.fp16 else 'fp32'}"
        if (compiled := getattr(model.predictor.model, "ov_compiled_model", None)) is None:
            return detect, f"{'torch' if self.model.endswith('.pt') else 'onnxruntime'} fp32"
        precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        return detect, f"openvino {precision.replace('f32', 'fp32')}"


class Calls:
    """Calls from Python. Several `processes` or `threads` work at once, as for several cameras."""

    def __init__(
        self,
        detector: Ours | Ultralytics,
        frames: Sequence[np.ndarray],
        *,
        avx2: bool = False,
        processes: int = 1,
        threads: int = 1,
        batch: int = 1,
    ) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._pools = [ProcessPoolExecutor(1, spawn) for _ in range(processes)]
        self._threads, self._at_once = threads, processes * threads * batch
        self.backend = self._everywhere(_load, detector, list(frames), batch, avx2)[0]

    def times(self, seconds: float, rate: float = 0) -> list[float]:
        """Milliseconds of every call. A rate of 0 is back to back."""
        return self._everywhere(_call_for, seconds, rate, 1)[0][0].times

    def lap(self, seconds: float) -> Lap:
        """The median call or, with several frames at once, the time that passes for each frame."""
        runs = [run for runs in self._everywhere(_call_for, seconds, 0, self._threads) for run in runs]
        frames = sum(run.frames for run in runs)
        if self._at_once == 1:
            return Lap(statistics.median(runs[0].times), runs[0].objects / frames)
        passed = max(run.ended for run in runs) - min(run.began for run in runs)
        return Lap(1000 * passed / frames, sum(run.objects for run in runs) / frames)

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown()

    def _everywhere(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [future.result() for future in [pool.submit(function, *arguments) for pool in self._pools]]


class _Run(NamedTuple):
    times: list[float]
    frames: int
    objects: int
    began: float
    ended: float


_detect: Detect
_batches: list[list[np.ndarray]]


def _load(detector: Ours | Ultralytics, frames: list[np.ndarray], batch: int, avx2: bool) -> str:
    global _detect, _batches
    if avx2:
        _hold_to_avx2()
    _batches = [frames[start : start + batch] for start in range(0, len(frames) - batch + 1, batch)]
    _detect, backend = detector.load(_batches[0])
    _call_for(0, 0, 1)
    return backend


def _hold_to_avx2() -> None:
    """Make OpenVINO act as on an older CPU. With the variable alone it still offers and picks bf16, and then fails."""
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    sys.modules["openvino_telemetry"] = None
    import openvino

    class Core(openvino.Core):
        def __init__(self) -> None:
            super().__init__()
            self.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})

        def get_property(self, *asked: Any) -> Any:
            value = super().get_property(*asked)
            if "OPTIMIZATION_CAPABILITIES" in asked:
                return [name for name in value if name not in ("BF16", "FP16")]
            return value

    openvino.Core = Core


def _call_for(seconds: float, rate: float, threads: int) -> list[_Run]:
    """Go through all the frames, and again until the time is up, so that both sides see the same ones."""

    def run(batches: list[list[np.ndarray]]) -> _Run:
        times, frames, objects, began = [], 0, 0, time.monotonic()
        for batch in cycle(batches):
            start = time.monotonic()
            if times and len(times) % len(batches) == 0 and start >= began + seconds:
                break
            objects += _detect(batch)
            frames += len(batch)
            times.append(1000 * (time.monotonic() - start))
            if rate:
                time.sleep(max(start + 1 / rate - time.monotonic(), 0))
        return _Run(times, frames, objects, began, time.monotonic())

    if threads == 1:
        return [run(_batches)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, [_batches[index::threads] for index in range(threads)]))


class Command:
    """A program that prints a line of JSON for each frame, timed from its start to its end or to its first line."""

    backend = ""

    def __init__(self, arguments: Sequence[object], frames: int, to_first_line: bool = False) -> None:
        self._command = [sys.executable, *map(str, arguments)]
        self._frames, self._to_first_line = frames, to_first_line
        self.lap(0)  # fills the caches

    def lap(self, seconds: float) -> Lap:
        began = time.perf_counter()
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(self._command, cwd=Path(__file__).resolve().parents[1], **pipes) as process:
            lines = [(time.perf_counter(), line) for line in process.stdout]
        ended = time.perf_counter()
        if process.returncode or len(lines) != self._frames:
            sys.exit(f"This gave {len(lines)} of {self._frames} lines, or failed: {' '.join(self._command)}")
        objects = statistics.mean(len(json.loads(line)["detections"]) for _, line in lines)
        return Lap(1000 * ((lines[0][0] if self._to_first_line else ended) - began), objects)

    def close(self) -> None:
        pass
