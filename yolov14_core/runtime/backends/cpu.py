"""What the CPU backends share: the graph's rewrites, and boxes computed only where they are needed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

import onnxruntime

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.neighbourhoods import Neighbourhoods, Stage
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant

if TYPE_CHECKING:
    from onnx import NodeProto

    from yolov14_core.runtime.graph import Graph

_LENGTH_BYTES = 8


def session_stage(graph: bytes, threads: int, fixed_shapes: bool = True) -> Stage:
    """Run a graph on ONNX Runtime."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = fixed_shapes  # it keeps a plan for every shape that it has seen
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores idle between frames
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    names = [value.name for value in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def whole_runner(stage: Stage) -> Callable[[Image], Cells]:
    """For a graph that gives every cell's box itself."""
    return lambda canvas: Cells.dense(stage([canvas[None]]))


class CpuBackend(ABC):
    """Leaves the first stage to a subclass.

    The second stage always runs on ONNX Runtime, in FP32 on the calling thread. It is small and has new shapes at
    every call, which costs OpenVINO more than the whole box branch would.
    """

    def __init__(self, model: StoredModel, precision: str) -> None:
        self._model, self._precision = model, precision

    @abstractmethod
    def _compile_first(self, graph: "Graph") -> bytes: ...

    @abstractmethod
    def _load_first(self, compiled: bytes, streams: int) -> list[Stage]: ...

    def compile(self, variant: Variant) -> bytes:
        from yolov14_core.runtime.box_stage import split_off_boxes
        from yolov14_core.runtime.graph import Graph

        graph = Graph(self._model.specialised(variant))
        if self._model.card.is_foreign:  # the rewrites know our own graph only
            return self._compile_first(graph)
        second = split_off_boxes(graph).SerializeToString()
        self._rewrite(graph)
        return len(second).to_bytes(_LENGTH_BYTES, "little") + second + self._compile_first(graph)

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        if self._model.card.is_foreign:
            return [whole_runner(stage) for stage in self._load_first(compiled, streams)]
        end = _LENGTH_BYTES + int.from_bytes(compiled[:_LENGTH_BYTES], "little")
        second, neighbourhoods = (
            session_stage(compiled[_LENGTH_BYTES:end], 1, fixed_shapes=False),
            Neighbourhoods(variant),
        )
        return [neighbourhoods.runner(first, second) for first in self._load_first(compiled[end:], streams)]

    def _rewrite(self, graph: "Graph") -> None:
        """Make the first stage of our own network faster."""
        from yolov14_core.runtime import mixed
        from yolov14_core.runtime.quantise import CPU, by_tensor, insert_quantisers, quantisable
        from yolov14_core.runtime.rewrites import attention, pooling, upsampling

        is_mixed, statistics = self._precision == "mixed", None
        if is_mixed or self._precision == "int8":
            statistics = by_tensor(graph, mixed.generic_ranges(self._model) if is_mixed else self._model.card.ranges)
        upsampling.convolve_before_upsampling(graph)
        attention.fold_attention_scales(graph)
        pooling.pool_maps_for_the_router(graph)
        if statistics:
            insert_quantisers(graph, self._in_integers(quantisable(graph)), statistics, CPU)

    def _in_integers(self, convolutions: list["NodeProto"]) -> list["NodeProto"]:
        """Which of those that can take INT8 do."""
        return convolutions
