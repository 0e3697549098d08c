"""A strict stand-in for `cuda.bindings.runtime`, with the real enumerations.

Work on a stream happens only when the stream is waited for, fresh memory holds rubbish, and device addresses cannot be
read by the host. What would crash or corrupt on a GPU is kept in `misuse`, since the product catches exceptions.
"""

import ctypes
import functools
import itertools
import threading
from collections import Counter
from types import SimpleNamespace

from cuda.bindings import runtime as real

Error = real.cudaError_t
RUBBISH = b"\xff"  # NaN, as a float


class Refusal(Exception):
    def __init__(self, code):
        self.code = code


class Handle:
    """Like the real ones, it is no integer, but converts to one."""

    def __init__(self, number):
        self.number, self.work, self.captured, self.blocking = number, [], None, True

    def __int__(self):
        return self.number


def entry(results=0):
    """Return an error code first, and never raise."""

    def decorate(function):
        @functools.wraps(function)
        def call(self, *arguments):
            with self.lock:
                name = function.__name__
                self.calls[name] += 1
                try:
                    if self.failing.get(name) in (self.calls[name], "always"):
                        raise Refusal(Error.cudaErrorUnknown)
                    value = function(self, *arguments)
                except Refusal as refusal:
                    self.last_error = refusal.code
                    return (refusal.code, *[None] * results)
                return (Error.cudaSuccess, value) if results else (Error.cudaSuccess,)

        return call

    return decorate


class FakeCuda:
    cudaError_t, cudaMemcpyKind, cudaStreamCaptureMode = Error, real.cudaMemcpyKind, real.cudaStreamCaptureMode
    cudaStreamNonBlocking = real.cudaStreamNonBlocking

    def __init__(self):
        self.lock, self.numbers = threading.RLock(), itertools.count(1)
        self.name, self.memory, self.driver, self.bindings = b"Orin", 8 << 30, 12060, 12080
        self.held = {}
        """By number or address: what has been created and not released, with its kind."""
        self.failing = {}
        """By function: which call fails, counted from 1, or "always"."""
        self.calls, self.misuse, self.downloaded = Counter(), [], []
        self.last_error = Error.cudaSuccess

    def require(self, condition, what):
        if not condition:
            self.misuse.append(what)
            raise Refusal(Error.cudaErrorInvalidValue)

    def find(self, kind, handle):
        found = self.held.get(int(handle), (None, None))
        self.require(found[0] == kind, f"no live {kind} at {int(handle)}")
        return found[1]

    def enqueue(self, stream, work):
        stream = self.find("stream", stream)
        stream.owner = threading.get_ident()
        (stream.work if stream.captured is None else stream.captured).append(work)

    def _create(self, kind):
        handle = Handle(next(self.numbers))
        self.held[int(handle)] = kind, handle
        return handle

    def _release(self, kind, handle):
        self.find(kind, handle)
        streams = [one for other, one in self.held.values() if other == "stream"]
        busy = any(stream.work and stream.owner == threading.get_ident() for stream in streams)
        self.require(not busy, f"a {kind} was released under work that may use it")
        del self.held[int(handle)]

    def cudaGetLastError(self):
        code, self.last_error = self.last_error, Error.cudaSuccess
        return (code,)

    def cudaGetErrorString(self, error):
        return real.cudaGetErrorString(error)

    @entry(1)
    def cudaDriverGetVersion(self):
        return self.driver

    @entry(1)
    def cudaRuntimeGetVersion(self):
        return self.bindings

    @entry(1)
    def cudaGetDeviceProperties(self, device):
        return SimpleNamespace(name=self.name, major=8, minor=7, multiProcessorCount=8, totalGlobalMem=self.memory)

    @entry(1)
    def cudaMalloc(self, size):
        address = next(self.numbers) << 8
        self.held[address] = "device memory", bytearray(RUBBISH * size)
        return address

    @entry(1)
    def cudaMallocHost(self, size):
        memory = ctypes.create_string_buffer(RUBBISH * size, size)
        self.held[ctypes.addressof(memory)] = "pinned memory", memory
        return ctypes.addressof(memory)

    @entry()
    def cudaFree(self, devPtr):
        self._release("device memory", devPtr)

    @entry()
    def cudaFreeHost(self, ptr):
        self._release("pinned memory", ptr)

    @entry()
    def cudaMemcpyAsync(self, dst, src, count, kind, stream):
        kinds = {
            self.cudaMemcpyKind.cudaMemcpyHostToDevice: ("device memory", "pinned memory"),
            self.cudaMemcpyKind.cudaMemcpyDeviceToHost: ("pinned memory", "device memory"),
        }[kind]

        def ends():
            return [memoryview(self.find(*end)).cast("B") for end in zip(kinds, (dst, src), strict=True)]

        def copy():
            target, source = ends()
            target[:count] = source[:count]
            if kinds[0] == "pinned memory":
                self.downloaded.append(count)

        self.require(type(count) is int and count <= min(map(len, ends())), "a copy runs past its buffer")
        self.enqueue(stream, copy)

    @entry(1)
    def cudaStreamCreateWithFlags(self, flags):
        stream = self._create("stream")
        stream.blocking = not flags & self.cudaStreamNonBlocking
        return stream

    @entry()
    def cudaStreamDestroy(self, stream):
        self._release("stream", stream)

    @entry()
    def cudaStreamSynchronize(self, stream):
        stream = self.find("stream", stream)
        self.require(stream.captured is None, "a stream was waited for while it was being captured")
        while stream.work:
            stream.work.pop(0)()

    @entry()
    def cudaStreamBeginCapture(self, stream, mode):
        stream = self.find("stream", stream)
        alone = mode == self.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal and not stream.blocking
        self.require(alone, "this capture would break, or be broken by, another thread's work")
        stream.captured = []

    def cudaStreamEndCapture(self, stream):
        """Even when it fails, the capture is over."""
        stream = self.find("stream", stream)
        work, stream.captured = stream.captured, None
        self.calls["cudaStreamEndCapture"] += 1
        if None in work or "cudaStreamEndCapture" in self.failing:
            self.last_error = Error.cudaErrorStreamCaptureInvalidated
            return self.last_error, None
        graph = self._create("graph")
        graph.captured = work
        return Error.cudaSuccess, graph

    @entry(1)
    def cudaGraphInstantiate(self, graph, flags):
        executable = self._create("executable graph")
        executable.captured = self.find("graph", graph).captured
        return executable

    @entry()
    def cudaGraphLaunch(self, graphExec, stream):
        for work in self.find("executable graph", graphExec).captured:
            self.enqueue(stream, work)

    @entry()
    def cudaGraphDestroy(self, graph):
        self._release("graph", graph)

    @entry()
    def cudaGraphExecDestroy(self, graphExec):
        self._release("executable graph", graphExec)
