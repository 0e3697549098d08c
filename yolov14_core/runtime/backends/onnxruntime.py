"""ONNX Runtime on the CPU. It is also the reference that the other backends are checked against."""

from collections.abc import Callable

import onnxruntime

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.machine import usable_cores
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant


class OnnxRuntime:
    def __init__(self, model: StoredModel, precision: str) -> None:
        self._model = model

    def compile(self, variant: Variant) -> bytes:
        return self._model.specialised(variant).SerializeToString()

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        return [dense_runner(compiled, max(1, usable_cores() // streams)) for _ in range(streams)]


def dense_runner(graph: bytes, threads: int) -> Callable[[Image], Cells]:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores idle between frames
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda canvas: Cells.dense(session.run(None, {"image": canvas[None]}))
