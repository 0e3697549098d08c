"""Every TensorRT and CUDA name that we use, against NVIDIA's own bindings.

The product runs on the stand-ins, which have nothing but these names; so the stand-ins are held against the real ones.
"""

import enum
import inspect
import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from yolov14_core.runtime import backends, tensorrt

real_cuda = pytest.importorskip("cuda.bindings.runtime")

from deploy.fake_cuda import FakeCuda  # noqa: E402
from deploy.fake_tensorrt import fake_tensorrt  # noqa: E402

FILES = [*Path(tensorrt.__file__).parent.glob("*.py"), Path(backends.__file__).with_name("tensorrt.py")]
PRODUCT = "".join(file.read_text() for file in FILES)
OLD_BINDINGS = Path(sys.prefix, "tensorrt-10.3")  # put there by scripts/setup
# All that the 10.3 bindings take from TensorRT's libraries. With these as empty functions, they import.
OLD_SYMBOLS = (
    "createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL getPluginRegistry "
    "createNvOnnxParserRefitter_INTERNAL createNvOnnxParser_INTERNAL getBuilderPluginRegistry getNvOnnxParserVersion "
    "initLibNvInferPlugins"
)
DESCRIBE = """
import importlib, json, sys
trt = [importlib.import_module(name) for name in sys.argv[1:]][-1]
def walk(owner, prefix, depth):
    for name in dir(owner):
        if not name.startswith("_"):
            value = getattr(owner, name)
            yield prefix + name, int(value) if name == "STRONGLY_TYPED" else str(value.__doc__)
            if isinstance(value, type) and depth:
                yield from walk(value, f"{prefix}{name}.", depth - 1)
print(json.dumps(dict(walk(trt, "", 2))))
"""


def real_names(*modules, **environment):
    """Each in a process of its own, since their libraries clash."""
    command = [sys.executable, "-c", DESCRIBE, *modules]
    return json.loads(subprocess.check_output(command, env={**os.environ, **environment}))


def our_names(owner, prefix=""):
    members = owner.__members__ if issubclass(owner, enum.Enum) else vars(owner)
    for name, value in members.items():
        if not name.startswith("_"):
            yield prefix + name, value
            if isinstance(value, type):
                yield from our_names(value, f"{prefix}{name}.")


def assert_alike(version, real):
    for name, ours in our_names(fake_tensorrt(version, None)[0]):
        assert name in real
        if name.endswith("STRONGLY_TYPED"):
            assert real[name] == int(ours)
        elif inspect.isfunction(ours):
            signatures = re.findall(rf"{ours.__name__}\((self.*)\) ->", real[name])
            theirs = [re.findall(r"(\w+): ", signature) for signature in signatures]
            parameters = list(inspect.signature(ours).parameters)
            assert any(one[: len(parameters)] == parameters for one in theirs), (name, theirs)


@pytest.mark.skipif(not find_spec("tensorrt_lean_bindings"), reason="the dev extra has TensorRT only on x86-64 Linux")
def test_tensorrt_11():
    building = real_names("tensorrt_rtx_libs", "tensorrt_rtx_bindings")
    running = real_names("tensorrt_lean_libs", "tensorrt_lean_bindings")
    assert "IExecutionContext.execute_async_v3" in running
    classes = {name.partition(".")[0] for name in running}
    assert_alike("11.0", {name: doc for name, doc in building.items() if name.split(".")[0] not in classes} | running)


@pytest.mark.skipif(
    not OLD_BINDINGS.is_dir(), reason="TensorRT 10.3 has bindings only for x86-64 and up to Python 3.12"
)
def test_tensorrt_10_3(tmp_path):
    (tmp_path / "empty.c").write_text("".join(f"void {name}(void) {{}}\n" for name in OLD_SYMBOLS.split()))
    for library in ("nvinfer", "nvonnxparser", "nvinfer_plugin"):
        subprocess.run(["cc", "-shared", "-fPIC", "empty.c", "-o", f"lib{library}.so.10"], cwd=tmp_path, check=True)
    path = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    real = real_names("tensorrt_bindings", PYTHONPATH=str(OLD_BINDINGS), LD_LIBRARY_PATH=path)
    assert_alike("10.3.0", real)
    used = set(re.findall(r"\btrt\.([A-Za-z][\w.]*\w)", PRODUCT.replace(".__init__", "")))
    assert len(used) > 10
    assert used <= real.keys()


def test_cuda():
    ours = {name: value for name, value in vars(FakeCuda).items() if name.startswith("cuda")}
    assert set(re.findall(r"api\.(cuda\w+)", PRODUCT)) == ours.keys()
    for name, value in ours.items():
        if inspect.isfunction(value):
            assert [*inspect.signature(value).parameters][1:] == [
                *inspect.signature(getattr(real_cuda, name)).parameters
            ]
    properties = FakeCuda().cudaGetDeviceProperties(0)[1]
    for field, value in vars(properties).items():
        assert type(getattr(real_cuda.cudaDeviceProp(), field)) is type(value)
    assert int(real_cuda.cudaStream_t(7)) == 7
