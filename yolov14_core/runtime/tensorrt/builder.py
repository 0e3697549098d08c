"""Builds an engine from a graph, with any TensorRT from 10.3 to 11."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from yolov14_core.errors import ModelError
from yolov14_core.runtime.cache import Cache
from yolov14_core.runtime.tensorrt.graph import EngineGraph
from yolov14_core.runtime.tensorrt.library import Library

log = logging.getLogger(__name__)

SECONDS_BETWEEN_MESSAGES = 15.0
_SECONDS_TO_CANCEL = 30.0
_TIMINGS = "timings.cache"


def workspace_for(memory: int) -> int:
    """TensorRT would take all the GPU's memory, which a Jetson shares with everything else. An 8 GB Orin gives 1."""
    return min(max(memory // 8, 1 << 29), 1 << 32)


def build_engine(library: Library, graph: EngineGraph, workspace: int, timings: Cache) -> bytes:
    """`timings` keeps what was measured for each layer, which shortens later builds on the same GPU."""
    trt = library.trt
    library.errors.clear()
    builder = trt.Builder(library.logger)
    typing = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED) if graph.pinned is None else 0
    network = library.expect(builder.create_network(typing), "create a network")
    parser = trt.OnnxParser(network, library.logger)  # it owns the weights, so it must outlive the build
    if not parser.parse(graph.content):
        reasons = "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise ModelError(f"TensorRT {library.version} rejects the graph: {reasons}")

    config = library.expect(builder.create_builder_config(), "configure a build")
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, workspace)
    if graph.pinned is not None and graph.precision != "fp32":
        config.set_flag(trt.BuilderFlag.FP16)
        if graph.precision == "int8":
            config.set_flag(trt.BuilderFlag.INT8)
        config.set_flag(trt.BuilderFlag.OBEY_PRECISION_CONSTRAINTS)
        _pin(trt, network, graph.pinned)

    measured = config.create_timing_cache(timings.read(_TIMINGS) or b"")
    if measured is None or not config.set_timing_cache(measured, False):  # as after a change of driver
        library.errors.clear()
        measured = library.expect(config.create_timing_cache(b""), "create a timing cache")
        library.expect(config.set_timing_cache(measured, False), "use a timing cache")
    monitor = config.progress_monitor = _monitor(trt)
    engine = _watched(lambda: builder.build_serialized_network(network, config), monitor)
    if (serialised := measured.serialize()) is not None:  # a failed build has measured layers too
        timings.discard(_TIMINGS)
        timings.write(_TIMINGS, bytes(serialised))
    return bytes(library.expect(engine, "build the engine"))


def _pin(trt: Any, network: Any, pinned: dict[str, bool]) -> None:
    """Hold to FP32 the layers that give the pinned tensors, and those that the parser adds to feed them."""
    pinned = dict(pinned)
    for index in reversed(range(network.num_layers)):
        layer = network.get_layer(index)
        result = layer.get_output(0)
        if not pinned.get(result.name):
            continue
        for place in range(layer.num_inputs):
            if (source := layer.get_input(place)) is not None:
                pinned.setdefault(source.name, True)
        if result.dtype == trt.float32 and layer.type != trt.LayerType.CAST:
            layer.precision = trt.float32
            layer.set_output_type(0, trt.float32)


def _monitor(trt: Any) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.phases: dict[str, tuple[int, int]] = {}
            self.cancelled = False

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self.phases[phase_name] = 0, num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            if phase_name in self.phases:
                self.phases[phase_name] = step + 1, self.phases[phase_name][1]
            return not self.cancelled

        def phase_finish(self, phase_name: str) -> None:
            self.phases.pop(phase_name, None)

    return Monitor()


def _watched(build: Callable[[], Any], monitor: Any) -> Any:
    """Build on another thread: TensorRT would swallow a Ctrl-C that arrived in one of its callbacks."""
    built: Future[Any] = Future()

    def run() -> None:
        try:
            built.set_result(build())
        except Exception as error:
            built.set_exception(error)

    start = time.monotonic()
    try:
        threading.Thread(target=run, name="yolov14-build", daemon=True).start()
        while not wait([built], SECONDS_BETWEEN_MESSAGES).done:
            phases = [f"{name} {done}/{steps}" for name, (done, steps) in monitor.phases.copy().items()]
            log.info("Still building, after %.0f s: %s.", time.monotonic() - start, ", ".join(phases[:3]) or "starting")
    except BaseException:
        monitor.cancelled = True
        wait([built], _SECONDS_TO_CANCEL)
        raise
    return built.result()
