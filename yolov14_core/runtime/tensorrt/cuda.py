"""The CUDA runtime. Its functions return an error code and never raise, so every call goes through `Cuda.call`."""

from importlib import import_module
from typing import Any, NamedTuple

from yolov14_core.errors import ModelError


class CudaError(ModelError):
    """A CUDA call failed."""


class Gpu(NamedTuple):
    name: str
    capability: tuple[int, int]
    processors: int
    memory: int

    def __str__(self) -> str:
        """All Orin modules have the name "Orin", and only their multiprocessors tell them apart."""
        return f"{self.name} (SM {self.capability[0]}.{self.capability[1]}, {self.processors} multiprocessors)"


class Cuda:
    """The first visible GPU. CUDA_VISIBLE_DEVICES chooses it."""

    def __init__(self) -> None:
        try:
            self.api = import_module("cuda.bindings.runtime")
        except ImportError as error:
            raise ModelError(f"the Python package cuda-bindings does not load ({error})") from error

    def call(self, function: Any, *arguments: Any) -> Any:
        """Return the function's result, if it has one."""
        code, *results = function(*arguments)
        if code != self.api.cudaError_t.cudaSuccess:
            self.api.cudaGetLastError()  # or TensorRT would take the error for that of its next kernel
            _, meaning = self.api.cudaGetErrorString(code)
            raise CudaError(f"{function.__name__} failed with {code.name} ({(meaning or b'unknown').decode()})")
        return results[0] if results else None

    def versions(self) -> tuple[int, int]:
        """The newest CUDA that the driver runs, and that of the bindings, such as 12060. No driver gives 0."""
        return self.call(self.api.cudaDriverGetVersion), self.call(self.api.cudaRuntimeGetVersion)

    def gpu(self) -> Gpu:
        driver, bindings = (version // 1000 for version in self.versions())
        if 0 < driver < bindings:
            raise ModelError(
                f"cuda-bindings is for CUDA {bindings} and the driver for CUDA {driver}; "
                f"run: pip install 'cuda-bindings=={driver}.*'"
            )
        found = self.call(self.api.cudaGetDeviceProperties, 0)
        return Gpu(found.name.decode(), (found.major, found.minor), found.multiProcessorCount, found.totalGlobalMem)
