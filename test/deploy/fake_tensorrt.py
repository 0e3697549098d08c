"""A strict stand-in for TensorRT, whose engines compute with ONNX Runtime on the memory of `FakeCuda`.

It has only the names that the product may use; test_names.py holds each of them against the real bindings.
Like the real one, it reports failure as None or False, and tells the reason only to its logger.
"""

import enum
import functools
import weakref
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
from deploy.fake_cuda import Error

DataType = enum.Enum("DataType", "FLOAT HALF UINT8 INT8 INT32 INT64")
_TYPES = {
    1: DataType.FLOAT,
    10: DataType.HALF,
    2: DataType.UINT8,
    3: DataType.INT8,
    6: DataType.INT32,
    7: DataType.INT64,
}


@functools.lru_cache(8)
def session(graph):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Strict:
    """Setting a property that the real class lacks raises there too."""

    def __setattr__(self, name, value):
        if not (name.startswith("_") or hasattr(type(self), name)):
            raise AttributeError(name)
        object.__setattr__(self, name, value)


def fake_tensorrt(version, cuda):
    """Return the module, and an object through which a test watches and disturbs it."""
    weak = version.startswith("10.")
    state = SimpleNamespace(builds=[], faults={}, capturable=True, runs=True, epoch=0, during_build=lambda: None)
    state.contexts = weakref.WeakSet()

    def stamp():
        return f"{cuda.name} {version} {state.epoch}".encode()

    class ILogger:
        Severity = enum.Enum("Severity", "INTERNAL_ERROR ERROR VERBOSE")

        def log(self, severity, msg):
            raise NotImplementedError

    class IProgressMonitor:
        def phase_start(self, phase_name, parent_phase, num_steps): ...
        def step_complete(self, phase_name, step): ...
        def phase_finish(self, phase_name): ...

    def fail(logger, why, result=None):
        logger.log(ILogger.Severity.ERROR, why)
        return result

    NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": int(weak)})
    BuilderFlag = enum.Enum("BuilderFlag", "FP16 INT8 OBEY_PRECISION_CONSTRAINTS" if weak else [])
    MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")
    LayerType = enum.Enum("LayerType", "CAST ELEMENTWISE")

    class ITensor(Strict):
        name = dtype = None

        def __init__(self, name, dtype):
            self.name, self.dtype = name, dtype

    class ILayer(Strict):
        type = num_inputs = None

        def __init__(self, node, types):
            self._node, self._types, self._output_type = node, types, None
            self.type = LayerType.CAST if node.op_type == "Cast" else LayerType.ELEMENTWISE
            self.num_inputs = len(node.input)

        def get_input(self, index):
            name = self._node.input[index]
            return ITensor(name, self._types.get(name)) if name else None

        def get_output(self, index):
            return ITensor(self._node.output[index], self._types.get(self._node.output[index]))

        if weak:
            precision = None

            def set_output_type(self, index, dtype):
                self._output_type = dtype

    class INetworkDefinition(Strict):
        num_layers = 0

        def get_layer(self, index):
            return self._layers[index]

    class ParserError:
        def desc(self):
            return "No importer registered for op: Example"

    class OnnxParser(Strict):
        num_errors = 0

        def __init__(self, network, logger):
            self._network = network

        def parse(self, model):
            if state.faults.get("parse"):
                self.num_errors = 1
                return False
            network, graph = self._network, onnx.shape_inference.infer_shapes(onnx.load_from_string(model)).graph
            types = {info.name: _TYPES[info.type.tensor_type.elem_type] for info in (*graph.value_info, *graph.output)}
            network._graph, network._parser = model, weakref.ref(self)
            network._layers, network.num_layers = [ILayer(node, types) for node in graph.node], len(graph.node)
            network._types = set(types.values())
            return True

        def get_error(self, index):
            return ParserError()

    class ITimingCache:
        def __init__(self, content):
            self._content = content

        def serialize(self):
            return memoryview(self._content)

    class IBuilderConfig(Strict):
        progress_monitor = None

        def __init__(self):
            self._flags, self._pools = set(), {}

        def set_flag(self, flag):
            self._flags.add(flag.name)

        def set_memory_pool_limit(self, pool, pool_size):
            self._pools[pool] = pool_size

        def create_timing_cache(self, serialized_timing_cache):
            return ITimingCache(bytes(serialized_timing_cache))

        def set_timing_cache(self, cache, ignore_mismatch):
            self._timings = cache
            return not cache._content or cache._content.startswith(stamp())

    class Builder(Strict):
        def __init__(self, logger):
            self._logger = logger

        def create_network(self, flags):
            network = INetworkDefinition()
            network._strong = flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
            return network if network._strong or flags == 0 else fail(self._logger, "unknown flags")

        def create_builder_config(self):
            return IBuilderConfig()

        def build_serialized_network(self, network, config):
            assert network._parser() is not None, "the weights went with the parser"
            lowered = "FP16" in config._flags or DataType.HALF in network._types
            precision = "int8" if DataType.INT8 in network._types else "fp16" if lowered else "fp32"
            pinned = [layer._node for layer in network._layers if weak and layer.precision and layer._output_type]
            state.builds.append(
                SimpleNamespace(
                    precision=precision,
                    strong=network._strong,
                    flags=config._flags,
                    pinned=pinned,
                    workspace=config._pools[MemoryPoolType.WORKSPACE],
                    timings=config._timings._content.count(b"+"),
                )
            )
            if network._strong and config._flags:
                return fail(self._logger, "a strongly typed network takes no precision flags")
            config.progress_monitor.phase_start("Building engine", None, 2)
            for step in range(2):
                if not config.progress_monitor.step_complete("Building engine", step):
                    state.builds[-1].cancelled = True
                    return fail(self._logger, "cancelled")
                if step == 0:
                    state.during_build()
            config.progress_monitor.phase_finish("Building engine")
            config._timings._content = (config._timings._content or stamp()) + b"+"
            if state.faults.get(precision) == "no memory":
                return fail(self._logger, "Cuda Runtime (out of memory)")
            return memoryview(b"\n".join([stamp(), precision.encode(), network._graph]))

    class Runtime(Strict):
        def __init__(self, logger):
            self._logger = logger

        def deserialize_cuda_engine(self, serialized_engine):
            if not serialized_engine.startswith(stamp() + b"\n"):
                return fail(self._logger, "The engine plan file is not compatible with this version of TensorRT")
            _, precision, graph = serialized_engine.split(b"\n", 2)
            return ICudaEngine(self._logger, precision.decode(), session(graph))

    class ICudaEngine(Strict):
        num_io_tensors = None

        def __init__(self, logger, precision, computer):
            self._logger, self._precision, self._session = logger, precision, computer
            self._tensors = {one.name: one for one in (*computer.get_inputs(), *computer.get_outputs())}
            self.num_io_tensors = len(self._tensors)

        def get_tensor_name(self, index):
            return list(self._tensors)[index]

        def get_tensor_shape(self, name):
            return iter(self._tensors[name].shape)

        def get_tensor_dtype(self, name):
            return {"tensor(uint8)": DataType.UINT8, "tensor(float)": DataType.FLOAT}[self._tensors[name].type]

        def create_execution_context(self):
            return fail(self._logger, "out of memory") if state.faults.get("context") else IExecutionContext(self)

    class IExecutionContext(Strict):
        def __init__(self, engine):
            self._engine, self._addresses, self._has_run = engine, {}, False
            state.contexts.add(self)

        def set_tensor_address(self, name, memory):
            assert type(memory) is int
            self._addresses[name] = memory
            return name in self._engine._tensors

        def execute_async_v3(self, stream_handle):
            assert type(stream_handle) is int
            engine, addresses = self._engine, dict(self._addresses)
            if addresses.keys() != engine._tensors.keys() or cuda.last_error != Error.cudaSuccess or not state.runs:
                return fail(engine._logger, "Cuda Runtime (enqueue failed)", False)
            stream = cuda.find("stream", stream_handle)
            if stream.captured is not None and not (self._has_run and state.capturable):
                stream.captured.append(None)
                return fail(engine._logger, "operation not permitted when stream is capturing", False)
            self._has_run = True
            cuda.enqueue(stream_handle, lambda: compute(engine, addresses))
            return True

    def compute(engine, addresses):
        memory = {name: cuda.find("device memory", address) for name, address in addresses.items()}
        image = np.frombuffer(memory["image"], np.uint8).reshape(engine._tensors["image"].shape)
        outputs = dict(
            zip(("strongest", "cells"), engine._session.run(["strongest", "cells"], {"image": image}), strict=True)
        )
        if callable(fault := state.faults.get(engine._precision)):
            fault(**outputs)
        for name, values in outputs.items():
            cuda.require(len(memory[name]) >= values.nbytes, f"the buffer of {name} is too small")
            memory[name][: values.nbytes] = values.tobytes()

    class Module:
        __version__, float32, uint8 = version, DataType.FLOAT, DataType.UINT8

    for part in (
        *(ILogger, IProgressMonitor, NetworkDefinitionCreationFlag, BuilderFlag, MemoryPoolType, LayerType, ITensor),
        *(ILayer, INetworkDefinition, ParserError, OnnxParser, ITimingCache, IBuilderConfig, Builder, Runtime),
        *(ICudaEngine, IExecutionContext),
    ):
        setattr(Module, part.__name__, part)
    return Module, state
