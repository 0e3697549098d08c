"""The ways to run a model, and which of them the settings allow on this machine."""

from importlib import import_module
from typing import NamedTuple

from yolov14_core.errors import ModelError, SettingError
from yolov14_core.runtime.backends.protocol import Backend
from yolov14_core.runtime.machine import has_nvidia_gpu, is_installed
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt.engine_files import model_path


class Target(NamedTuple):
    """A library, a device and a precision."""

    library: str
    """The `backend` setting, the package to import, and the module in `backends`."""
    class_name: str
    precision: str
    on_gpu: bool = False
    automatic: bool = True
    """Whether `precision: auto` may take it."""

    def __str__(self) -> str:
        return f"{self.library}{' cuda' if self.on_gpu and not self.builds_engines else ''} {self.precision}"

    @property
    def builds_engines(self) -> bool:
        """Whether compiling takes minutes."""
        return self.library == "tensorrt"

    def open(self, model: StoredModel) -> Backend:
        module = import_module(f"yolov14_core.runtime.backends.{self.library}")
        backend: Backend = getattr(module, self.class_name)(model, self.precision)
        return backend


# The likely fastest first. This order settles close races, and is the order of falling back.
TARGETS = (
    Target("tensorrt", "TensorRt", "int8", on_gpu=True),
    Target("tensorrt", "TensorRt", "fp16", on_gpu=True),
    Target("tensorrt", "TensorRt", "fp32", on_gpu=True),
    Target("torch", "TorchCuda", "fp16", on_gpu=True),
    Target("torch", "TorchCuda", "fp32", on_gpu=True),
    Target("openvino", "OpenVino", "int8"),
    Target("openvino", "OpenVino", "mixed"),
    Target("openvino", "OpenVino", "bf16"),
    Target("openvino", "OpenVino", "fp16"),
    Target("openvino", "OpenVino", "fp32"),
    Target("onnxruntime", "OnnxRuntime", "int8", automatic=False),
    Target("onnxruntime", "OnnxRuntime", "fp32"),
    Target("torch", "TorchCpu", "fp32"),
    Target("torch", "TorchCpu", "bf16", automatic=False),
)


def allowed_targets(model: StoredModel, backend: str, precision: str) -> list[Target]:
    """The targets worth trying. There is at least one."""
    if files := model.engine_files:
        if backend not in ("auto", "tensorrt"):
            raise SettingError(f"Only TensorRT runs {files.path}. For {backend}, name {model_path(files.path)}.")
        backend, precision = "tensorrt", files.manifest.precision if precision == "auto" else precision
    named = [target for target in TARGETS if backend in ("auto", target.library)]
    targets = [
        target for target in named if (target.automatic if precision == "auto" else target.precision == precision)
    ]
    if not targets:
        offered = ", ".join(dict.fromkeys(target.precision for target in named))
        raise SettingError(f"Backend {backend} has no precision {precision}; it has {offered}.")
    if not model.card.ranges:
        if precision == "int8":
            raise SettingError(
                f"INT8 needs a calibrated model, and {model.path.name} is none. Make one with: "
                "yolov14 export --precision int8 --calibrate PICTURES_OR_BAG --output model.onnx"
            )
        targets = [target for target in targets if target.precision != "int8"]
    obstacles = {target: obstacle(target, model, backend) for target in targets}
    if all(obstacles.values()):
        raise nothing_runs({target: str(why) for target, why in obstacles.items()})
    return _with_safer_engines([target for target in targets if not obstacles[target]])


def _with_safer_engines(targets: list[Target]) -> list[Target]:
    """An engine that fails gives way to one of a safer precision, also where the user named a precision."""
    if not targets[0].builds_engines:
        return targets
    safer = [target for target in TARGETS[TARGETS.index(targets[0]) :] if target.builds_engines]
    return list(dict.fromkeys(safer + targets))


def nothing_runs(failures: dict[Target, str]) -> ModelError:
    return ModelError(
        "Cannot run the model. " + " ".join(f"{key}: {why.rstrip('.')}." for key, why in failures.items())
    )


def obstacle(target: Target, model: StoredModel, backend: str) -> str | None:
    if target.on_gpu and not has_nvidia_gpu():
        return "there is no NVIDIA GPU"
    if not is_installed(target.library):
        return f"the Python package {target.library} is not installed"
    if target.precision == "mixed" and model.card.is_foreign:
        return "it is for YOLOv14 models only"
    if target.library == "torch" and model.is_exported:
        return "it needs a .safetensors or .pt file, not an exported model"
    if target.library == "torch" and not target.on_gpu and backend == "auto":
        return "on a CPU it is always slower than ONNX Runtime"
    return None
