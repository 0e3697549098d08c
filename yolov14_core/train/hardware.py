"""Where a run computes: the device, its arithmetic, and this process's place among those that torchrun started."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor
from torch import distributed as dist

from yolov14_core.errors import SettingError
from yolov14_core.runtime.backends.torch import DTYPES
from yolov14_core.train.settings import TrainSettings

T = TypeVar("T")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_PATIENCE = timedelta(hours=2)
"""The other processes wait while the first one validates."""


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    rank: int = 0
    world: int = 1

    @classmethod
    def choose(cls, settings: TrainSettings) -> "Hardware":
        on_gpu = settings.device == "cuda" or (settings.device == "auto" and torch.cuda.is_available())
        rank, world, local = (int(os.environ.get(name, 0)) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
        if on_gpu and local >= torch.cuda.device_count():
            raise SettingError(f"GPU {local} is needed, and PyTorch sees {torch.cuda.device_count()} CUDA device(s).")
        device = torch.device("cuda", local) if on_gpu else torch.device("cpu")
        if settings.precision == "fp16" and not on_gpu:
            raise SettingError("A CPU trains in bf16 or fp32, and not in fp16.")
        precision = _fastest(device) if settings.precision == "auto" else settings.precision
        return cls(device, precision, rank, max(world, 1))

    def __str__(self) -> str:
        on_gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if on_gpu else f"{torch.get_num_threads()} CPU thread(s)"
        return f"{name} in {self.precision}" + (f", in each of {self.world} processes" if self.world > 1 else "")

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    @contextmanager
    def joined(self) -> Iterator[None]:
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        else:
            _keep_freed_memory()
        joins = self.world > 1 and not dist.is_initialized()
        if joins:
            dist.init_process_group("nccl" if self.device.type == "cuda" else "gloo", timeout=_PATIENCE)
        try:
            yield
        finally:
            if joins:
                dist.destroy_process_group()

    def mean(self, values: Tensor) -> Tensor:
        """Over the processes."""
        if self.world > 1:
            dist.all_reduce(values)
        return values / self.world

    def from_first(self, value: T) -> T:
        """The first process's value. Only that one needs to see the run's folder."""
        box = [value]
        if self.world > 1:
            dist.broadcast_object_list(box)
        return box[0]


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and every step would fault the same gigabyte in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(option, value)


def _fastest(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device) >= (8, 0) else "fp16"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"  # elsewhere it is emulated, and slower
