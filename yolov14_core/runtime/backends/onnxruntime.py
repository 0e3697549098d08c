"""ONNX Runtime on the CPU. It is also the reference that the other backends are checked against."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.cpu import CpuBackend, session_stage, whole_runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.machine import usable_cores
from yolov14_core.runtime.neighbourhoods import Stage

if TYPE_CHECKING:
    from yolov14_core.runtime.graph import Graph


class OnnxRuntime(CpuBackend):
    def _compile_first(self, graph: "Graph") -> bytes:
        return graph.model().SerializeToString()

    def _load_first(self, compiled: bytes, streams: int) -> list[Stage]:
        return [session_stage(compiled, max(1, usable_cores() // streams)) for _ in range(streams)]


def dense_runner(graph: bytes, threads: int) -> Callable[[Image], Cells]:
    """Run a specialised graph as it is."""
    return whole_runner(session_stage(graph, threads))
