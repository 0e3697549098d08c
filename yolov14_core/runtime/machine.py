"""Facts about this computer that decide what runs on it, found without importing any backend."""

import os
import platform
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import psutil

from yolov14_core.runtime.cache import digest


def usable_cores() -> int:
    """Physical cores, or fewer if this process is confined."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def has_nvidia_gpu() -> bool:
    """Whether a desktop, Jetson or WSL driver is there."""
    signs = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu", "/usr/lib/wsl/lib/libcuda.so.1")
    return any(Path(sign).exists() for sign in signs)


def is_installed(library: str) -> bool:
    return find_spec(library) is not None


@cache
def fingerprint(*more: str) -> str:
    """Changes with the processor or with a backend's version, since a cache may be copied or outlive an upgrade."""
    from importlib.metadata import PackageNotFoundError, version

    facts = [platform.machine(), str(has_nvidia_gpu()), os.environ.get("ONEDNN_MAX_CPU_ISA", "")]
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        lines = cpuinfo.read_text().split("\n\n")[0].splitlines()
        facts += [line for line in lines if line.startswith(("model name", "flags", "Features", "CPU part"))]
    for distribution in ("openvino", "onnxruntime", "onnxruntime-gpu", "torch"):
        try:
            facts.append(f"{distribution} {version(distribution)}")
        except PackageNotFoundError:
            continue
    return digest(*facts, *more)
