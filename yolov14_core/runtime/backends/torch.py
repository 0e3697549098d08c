"""PyTorch, which runs the network itself rather than its ONNX graph."""

import torch

from yolov14_core.errors import ModelError
from yolov14_core.model.deployed import Deployed
from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant
from yolov14_core.views import VIEWS

_TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


class TorchCpu:
    device = "cpu"

    def __init__(self, model: StoredModel, precision: str) -> None:
        self._network, self._type = model.checkpoint.network, _TYPES[precision]
        self._deployed: dict[bool, torch.nn.Module] = {}

    def compile(self, variant: Variant) -> bytes:
        return b""

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        if variant.wraps not in self._deployed:
            deployed = Deployed(self._network, variant.wraps).to(self.device)
            self._deployed[variant.wraps] = deployed.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        network = self._deployed[variant.wraps]
        view = torch.tensor([VIEWS.index(variant.view)], device=self.device)

        def run(canvas: Image) -> Cells:
            with torch.inference_mode(), torch.autocast(self.device, self._type, self._type != torch.float32):
                outputs = network(torch.tensor(canvas[None], device=self.device), view)
            return Cells.dense([output.cpu().numpy() for output in outputs])

        return [run] * streams


class TorchCuda(TorchCpu):
    device = "cuda"

    def __init__(self, model: StoredModel, precision: str) -> None:
        if not torch.cuda.is_available():
            raise ModelError("this build of PyTorch sees no CUDA device")
        super().__init__(model, precision)
