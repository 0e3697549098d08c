"""Runs an engine: pinned buffers, one stream, and the upload, the network and the download as one CUDA graph."""

import ctypes
import logging
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from yolov14_core.errors import ModelError
from yolov14_core.picture import Image
from yolov14_core.runtime.shortlist import Shortlist
from yolov14_core.runtime.tensorrt.cuda import Cuda, CudaError
from yolov14_core.runtime.tensorrt.library import Library
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)


class _Buffer(NamedTuple):
    array: np.ndarray
    """A view of the pinned memory at `host`."""
    host: int
    device: int


class EngineRunner:
    """One execution context. All that it holds is released when the last reference to it goes."""

    def __init__(self, library: Library, cuda: Cuda, engine: Any, variant: Variant) -> None:
        self._library, self._cuda, self._api = library, cuda, cuda.api
        _check_tensors(library.trt, engine, variant)
        with ExitStack() as held:
            self._held = held
            # A blocking stream could not be captured while another thread builds an engine on the default one.
            self._stream = self._own(
                self._api.cudaStreamDestroy, self._api.cudaStreamCreateWithFlags, self._api.cudaStreamNonBlocking
            )
            self._context = library.expect(engine.create_execution_context(), "create an execution context")
            self._image = self._bind(engine, "image", np.uint8)
            self._strongest = self._bind(engine, "strongest", np.float32)
            self._cells = self._bind(engine, "cells", np.float32)
            held.callback(_try, cuda, self._api.cudaStreamSynchronize, self._stream)
            self._image.array.fill(0)
            self._enqueue()  # TensorRT makes its last allocations in the first run, and those cannot be captured
            self._wait()
            self._graph = self._capture()
            # At exit, a daemon thread may still be reading the pinned memory.
            weakref.finalize(self, held.pop_all().close).atexit = False

    def __call__(self, canvas: Image) -> Shortlist:
        if canvas.shape != self._image.array.shape or canvas.dtype != np.uint8:
            raise ModelError(
                f"This engine takes uint8 of shape {self._image.array.shape}, not {canvas.dtype} of {canvas.shape}."
            )
        np.copyto(self._image.array, canvas)
        if self._graph is None:
            self._enqueue()
        else:
            self._cuda.call(self._api.cudaGraphLaunch, self._graph, self._stream)
        self._wait()
        return Shortlist(self._strongest.array, self._all_cells)

    def _all_cells(self) -> np.ndarray:
        self._download(self._cells)
        self._wait()
        return self._cells.array

    def _enqueue(self) -> None:
        image, kind = self._image, self._api.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._cuda.call(self._api.cudaMemcpyAsync, image.device, image.host, image.array.nbytes, kind, self._stream)
        self._library.expect(self._context.execute_async_v3(int(self._stream)), "run the engine")
        self._download(self._strongest)

    def _download(self, buffer: _Buffer) -> None:
        kind = self._api.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._cuda.call(self._api.cudaMemcpyAsync, buffer.host, buffer.device, buffer.array.nbytes, kind, self._stream)

    def _wait(self) -> None:
        self._cuda.call(self._api.cudaStreamSynchronize, self._stream)

    def _capture(self) -> Any:
        """Return the executable graph, or None if this engine cannot be captured."""
        api = self._api
        try:
            mode = api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal  # other threads go on with their frames
            self._cuda.call(api.cudaStreamBeginCapture, self._stream, mode)
            try:
                self._enqueue()
            finally:
                graph = self._own(api.cudaGraphDestroy, api.cudaStreamEndCapture, self._stream)
            return self._own(api.cudaGraphExecDestroy, api.cudaGraphInstantiate, graph, 0)
        except ModelError as error:
            # As text, so that a kept log record holds no stack frame.
            log.warning("Running without a CUDA graph, which is slower: %s.", str(error))
            return None

    def _bind(self, engine: Any, name: str, dtype: type) -> _Buffer:
        shape = tuple(engine.get_tensor_shape(name))[1:]
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        host = int(self._own(self._api.cudaFreeHost, self._api.cudaMallocHost, size))
        device = int(self._own(self._api.cudaFree, self._api.cudaMalloc, size))
        self._library.expect(self._context.set_tensor_address(name, device), f"bind the tensor {name}")
        pinned = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host))
        return _Buffer(pinned.view(dtype).reshape(shape), host, device)

    def _own(self, release: Callable[..., Any], create: Callable[..., Any], *arguments: Any) -> Any:
        handle = self._cuda.call(create, *arguments)
        self._held.callback(_try, self._cuda, release, handle)
        return handle


def _try(cuda: Cuda, release: Callable[..., Any], handle: Any) -> None:
    """One failure must neither stop the rest from being released, nor hide the error that led here."""
    try:
        cuda.call(release, handle)
    except CudaError as error:
        log.warning("While releasing an engine, %s.", error)


def _check_tensors(trt: Any, engine: Any, variant: Variant) -> None:
    """Buffers are sized from the engine, and must be filled and read as what they are."""
    names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
    found = {name: (engine.get_tensor_dtype(name), tuple(engine.get_tensor_shape(name))) for name in names}
    rows = {name: shape[1:2] for name, (_, shape) in found.items() if min(shape, default=0) > 0}
    wanted = {name: (trt.float32, (1, *rows.get(name, ()), 6)) for name in ("strongest", "cells")}
    if found != {"image": (trt.uint8, (1, variant.height, variant.width, 3)), **wanted}:
        tensors = ", ".join(f"{name} {shape}" for name, (_, shape) in found.items())
        raise ModelError(f"the engine was not built by yolov14 for {variant.width}×{variant.height}: it has {tensors}")
