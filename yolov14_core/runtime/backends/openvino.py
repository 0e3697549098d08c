"""OpenVINO on the CPU."""

import io
import platform
import sys
import threading
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import ModelError
from yolov14_core.runtime.backends.cpu import CpuBackend
from yolov14_core.runtime.neighbourhoods import Stage
from yolov14_core.runtime.store import StoredModel

if TYPE_CHECKING:
    from onnx import NodeProto

    from yolov14_core.runtime.graph import Graph

_TYPES = {"fp32": "f32", "fp16": "f16", "bf16": "bf16"}
_WRAPPING = threading.Lock()
"""The binding builds a table when it first wraps a tensor as an array, and lets go of the GIL meanwhile. A second
thread would wait for that table with the GIL held, and the whole process would stand still."""


@cache
def _core() -> Any:
    # Importing OpenVINO sends an analytics event unless this module is missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino.Core()


class OpenVino(CpuBackend):
    def __init__(self, model: StoredModel, precision: str) -> None:
        super().__init__(model, precision)
        abilities = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        is_x86 = platform.machine() in ("x86_64", "AMD64")
        self._is_wide = is_x86 and "BF16" in abilities
        """Whether it has AVX-512, with dot products of bytes that cannot saturate."""
        if not (is_x86 if precision == "mixed" else precision.upper() in abilities):
            raise ModelError(f"this CPU has no {precision} arithmetic")
        floats = _TYPES.get(precision, "bf16" if "BF16" in abilities else "f32")
        # Pinned threads would stall whenever another node of the robot sits on their core.
        self._config = {"INFERENCE_PRECISION_HINT": floats, "ENABLE_CPU_PINNING": False}

    def _rewrite(self, graph: "Graph") -> None:
        from yolov14_core.runtime.rewrites import attention, narrow

        super()._rewrite(graph)
        attention.transpose_keys_as_maps(graph)
        if self._is_wide:
            narrow.pair_narrow_outputs(graph)

    def _in_integers(self, convolutions: list["NodeProto"]) -> list["NodeProto"]:
        from yolov14_core.runtime import mixed

        if not self._is_wide:  # where three channels of bytes take several times as long as floats
            convolutions = [conv for conv in convolutions if ".down1." not in conv.input[1]]
        return mixed.in_integers(convolutions, self._is_wide) if self._precision == "mixed" else convolutions

    def _compile_first(self, graph: "Graph") -> bytes:
        for node in graph.nodes():
            if node.op_type == "Cast" and node.input[0] == "image":
                # A no-op on pixels, but it keeps OpenVINO from transposing the image and then transposing it back.
                graph.replace(node.output[0], graph.add("Relu", graph.add_like(node, "image")))
        blob = io.BytesIO()
        model = _core().read_model(graph.model().SerializeToString())
        _core().compile_model(model, "CPU", self._config).export_model(blob)
        return blob.getvalue()

    def _load_first(self, compiled: bytes, streams: int) -> list[Stage]:
        sharing = {"NUM_STREAMS": streams} if streams > 1 else {}
        model = _core().import_model(compiled, "CPU", {**self._config, **sharing})
        return [_stage(model.create_infer_request()) for _ in range(streams)]


def _stage(request: Any) -> Stage:
    """Work in the request's own buffers, which is faster than having the binding wrap the input at each call."""
    with _WRAPPING:
        image, outputs = request.get_input_tensor().data, [tensor.data for tensor in request.output_tensors]

    def run(inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        np.copyto(image, inputs[0])
        request.infer(share_outputs=True)
        return outputs

    return run
