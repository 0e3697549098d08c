"""TensorRT on an NVIDIA GPU."""

from yolov14_core.runtime.backends.protocol import Runner, StaleError
from yolov14_core.runtime.cache import Cache, cache_root, digest
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt.cuda import Cuda
from yolov14_core.runtime.tensorrt.library import load_library
from yolov14_core.runtime.tensorrt.runner import EngineRunner
from yolov14_core.runtime.variant import Variant


class TensorRt:
    def __init__(self, model: StoredModel, precision: str) -> None:
        self._model, self._precision = model, precision
        self._library, self._cuda = load_library(), Cuda()
        self._gpu = self._cuda.gpu()
        self.device = f"{self._gpu} with TensorRT {self._library.version}"

    def compile(self, variant: Variant) -> bytes:
        from yolov14_core.runtime.tensorrt.builder import build_engine, workspace_for
        from yolov14_core.runtime.tensorrt.graph import engine_graph

        graph = engine_graph(self._model, variant, self._precision, self._library.strongly_typed)
        timings = Cache(cache_root() / "tensorrt" / digest(self.device))
        return build_engine(self._library, graph, workspace_for(self._gpu.memory), timings)

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        library = self._library
        runtime = library.trt.Runtime(library.logger)
        engine = library.expect(runtime.deserialize_cuda_engine(compiled), "load the engine", StaleError)
        return [EngineRunner(library, self._cuda, engine, variant) for _ in range(streams)]
