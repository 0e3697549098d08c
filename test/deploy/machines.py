"""Puts the stand-ins where the product looks for TensorRT and CUDA."""

import sys

from deploy.fake_cuda import FakeCuda
from deploy.fake_tensorrt import fake_tensorrt

from yolov14_core.runtime import engine, machine, targets


def plug_in(monkeypatch, version="11.0.0", cuda=None):
    """Return the state of the stand-in for TensorRT, with that for CUDA as `cuda`."""
    cuda = cuda or FakeCuda()
    module, state = fake_tensorrt(version, cuda)
    module.__spec__, state.cuda = machine.find_spec("numpy"), cuda
    monkeypatch.setitem(sys.modules, "tensorrt", module)
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", cuda)
    for user in (engine, targets):
        monkeypatch.setattr(user, "has_nvidia_gpu", lambda: True)
    # One CPU backend is enough to fall back to, and a race takes seconds.
    monkeypatch.setattr(targets, "is_installed", lambda name: name != "openvino" and machine.is_installed(name))
    monkeypatch.setattr(engine, "race", lambda model, runners_up: runners_up)
    return state
