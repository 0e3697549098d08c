"""OpenVINO on the CPU."""

import io
import sys
from functools import cache, partial
from typing import Any

import numpy as np

from yolov14_core.errors import ModelError
from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant

# Importing OpenVINO sends an analytics event unless this module is missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov

_TYPES = {"fp32": "f32", "fp16": "f16", "bf16": "bf16"}


@cache
def _core() -> ov.Core:
    return ov.Core()


class OpenVino:
    def __init__(self, model: StoredModel, precision: str) -> None:
        if precision.upper() not in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            raise ModelError(f"this CPU has no {precision} arithmetic")
        self._model = model
        # Pinned threads would stall whenever another node of the robot sits on their core.
        self._config = {"INFERENCE_PRECISION_HINT": _TYPES[precision], "ENABLE_CPU_PINNING": False}

    def compile(self, variant: Variant) -> bytes:
        blob = io.BytesIO()
        graph = self._model.specialised(variant).SerializeToString()
        _core().compile_model(_core().read_model(graph), "CPU", self._config).export_model(blob)
        return blob.getvalue()

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        sharing = {"NUM_STREAMS": streams} if streams > 1 else {}
        model = _core().import_model(compiled, "CPU", {**self._config, **sharing})
        runners: list[Runner] = [partial(_run, model.create_infer_request()) for _ in range(streams)]
        if streams > 1:  # OpenVINO's Python binding deadlocks if two threads make a process's first call at once
            runners[0](np.zeros((variant.height, variant.width, 3), np.uint8))
        return runners


def _run(request: Any, canvas: Image) -> Cells:
    return Cells.dense(request.infer([canvas[None]], share_inputs=True, share_outputs=True).to_tuple())
