"""The computer, its Python packages and its GPU."""

import platform
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from yolov14_core.doctor.finding import Finding
from yolov14_core.errors import ModelError
from yolov14_core.runtime.machine import has_nvidia_gpu, is_installed, usable_cores
from yolov14_core.runtime.tensorrt.cuda import Cuda
from yolov14_core.runtime.tensorrt.library import load_library

ROOT = Path("/")
_NEEDED = {"numpy": "numpy", "cv2": "opencv-python", "onnx": "onnx", "onnxruntime": "onnxruntime"}
_JETPACKS = {(35, 0): "5", (36, 0): "6.0", (36, 4): "6.1 or 6.2", (38, 0): "7"}
"""By the first release of Jetson Linux that each one has."""


def jetson_release() -> tuple[int, int] | None:
    """The release of Jetson Linux, such as (36, 4)."""
    path = ROOT / "etc/nv_tegra_release"
    found = re.search(r"R(\d+).*?REVISION: (\d+)", path.read_text(errors="replace")) if path.is_file() else None
    return (int(found[1]), int(found[2])) if found else None


def examine_computer() -> Iterator[Finding]:
    try:
        yield Finding("yolov14_ros", version("yolov14_ros"))
    except PackageNotFoundError:
        yield Finding("yolov14_ros", "run from a checkout")
    yield Finding("system", f"{platform.system()} {platform.release()}, {platform.machine()}, {usable_cores()} cores")
    yield Finding("Python", f"{platform.python_version()}, {sys.executable}")
    if platform.machine() == "aarch64" and _has_cores_switched_off():
        fix = "Choose a power mode that has every core, with `nvpmodel`. Or: pip install 'onnxruntime<1.21'"
        yield Finding("cores", "some are switched off, and ONNX Runtime 1.21 to 1.23 then aborts", "warning", fix)
    for module, package in _NEEDED.items():
        yield _examine_package(module, package, needed=True)
    yield _examine_package("torch", "torch", needed=False)


def _has_cores_switched_off() -> bool:
    online, present = (ROOT / "sys/devices/system/cpu" / name for name in ("online", "present"))
    return online.is_file() and present.is_file() and online.read_text() != present.read_text()


def _examine_package(module: str, package: str, needed: bool) -> Finding:
    if not (needed or is_installed(module)):
        return Finding(package, "not installed, so `weights` must be an exported .onnx or .engine")
    try:
        return Finding(package, str(import_module(module).__version__))
    except Exception as error:  # a broken binary raises anything
        fix = f"{sys.executable} -m pip install --force-reinstall {package}; with ROS, add its file from constraints/"
        if "libGL" in str(error):
            fix = "sudo apt install libgl1 libglib2.0-0"
        return Finding(package, f"does not load: {error}", "problem", fix)


def examine_gpu() -> Iterator[Finding]:
    if jetson := jetson_release():
        jetpack = next((name for first, name in reversed(_JETPACKS.items()) if jetson >= first), "4")
        yield Finding("JetPack", f"{jetpack} (Jetson Linux {jetson[0]}.{jetson[1]})")
    if not has_nvidia_gpu():
        if jetson or (ROOT / "proc/driver/nvidia").exists():
            fix = "Start a container with `--runtime nvidia` on a Jetson, and with `--gpus all` elsewhere."
            yield Finding("GPU", "there is an NVIDIA driver, but this process has no device", "problem", fix)
        else:
            yield Finding("GPU", "no NVIDIA GPU")
        return
    yield _examine_cuda(jetson)
    yield _examine_tensorrt(jetson)
    yield from _examine_torch(jetson)


def _examine_cuda(jetson: tuple[int, int] | None) -> Finding:
    try:
        cuda = Cuda()
    except ModelError as error:
        wanted = f"'cuda-bindings=={12 if jetson < (38, 0) else 13}.*'" if jetson else "cuda-bindings"
        return Finding("GPU", str(error), "warning", f"{sys.executable} -m pip install {wanted}")
    try:
        gpu, driver = cuda.gpu(), cuda.versions()[0]
    except ModelError as error:
        fix = "Add this user to the groups video and render." if jetson else "Check the driver with nvidia-smi."
        return Finding("GPU", str(error), "problem", "" if "pip install" in str(error) else fix)
    return Finding("GPU", f"{gpu}, {gpu.memory / 2**30:.1f} GiB, CUDA {driver // 1000}.{driver % 1000 // 10}")


def _examine_tensorrt(jetson: tuple[int, int] | None) -> Finding:
    if is_installed("tensorrt"):
        try:
            return Finding("TensorRT", load_library().version)
        except ModelError as error:
            fix = "Use the TensorRT of JetPack 6.1 or newer, and none from pip." if jetson else _install_tensorrt()
            return Finding("TensorRT", str(error), "problem", fix)
    ours = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    places = sorted(ROOT.glob("usr/lib/python3*/dist-packages/tensorrt"))
    if not places:
        fix = "sudo apt install python3-libnvinfer" if jetson else _install_tensorrt()
        return Finding("TensorRT", "not installed", "warning", fix)
    fix = "Make the environment again with the system's Python: /usr/bin/python3 -m venv --system-site-packages DIR"
    if sys.prefix != sys.base_prefix and any(place.parts[-3] in (ours, "python3") for place in places):
        fix = f"Set include-system-site-packages = true in {Path(sys.prefix, 'pyvenv.cfg')}"
    return Finding("TensorRT", f"the system has it in {places[0].parent}, which this Python cannot see", "problem", fix)


def _install_tensorrt() -> str:
    return f"{sys.executable} -m pip install 'tensorrt>=10.3,<12' (tensorrt-cu12 if the driver is for CUDA 12)"


def _examine_torch(jetson: tuple[int, int] | None) -> Iterator[Finding]:
    try:
        torch = import_module("torch")
    except Exception:  # reported with the packages
        return
    if not torch.cuda.is_available():
        build = f"for CUDA {torch.version.cuda}, which does not run here" if torch.version.cuda else "CPU-only"
        source = "NVIDIA's wheel for this JetPack" if jetson else "a build for the driver's CUDA"
        fix = f"For `backend: torch` or training, install {source}. TensorRT does not need it."
        yield Finding("torch", f"this build is {build}", "warning", fix)
