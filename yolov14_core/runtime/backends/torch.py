"""PyTorch, which runs the network itself rather than its ONNX graph."""

import logging
import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from yolov14_core.errors import ModelError
from yolov14_core.model.deployed import Deployed, convolving_in
from yolov14_core.picture import Image
from yolov14_core.runtime import shortlist
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant
from yolov14_core.views import VIEWS

log = logging.getLogger(__name__)

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
_WARM_UP_RUNS = 2
_CAPTURING = threading.Lock()
"""A capture begins by waiting for the whole device, which CUDA forbids while another one goes on."""

Forward = Callable[[Tensor], tuple[Tensor, Tensor]]


class TorchCpu:
    place = "cpu"

    def __init__(self, model: StoredModel, precision: str) -> None:
        self._network, self._type = model.checkpoint.network, DTYPES[precision]
        self._sets = model.card.class_sets
        self._deployed: dict[bool, torch.nn.Module] = {}

    def compile(self, variant: Variant) -> bytes:
        return b""

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        forward = self._forward(variant)
        return [lambda canvas: Cells.dense([part.numpy() for part in forward(torch.tensor(canvas[None]))])] * streams

    def _forward(self, variant: Variant) -> Forward:
        if variant.wraps not in self._deployed:
            deployed = Deployed(self._network, variant.wraps).to(self.place)
            self._deployed[variant.wraps] = convolving_in(deployed, self._type)
        network, place, kind = self._deployed[variant.wraps], self.place, self._type
        view = torch.tensor([VIEWS.index(variant.view)], device=place)

        def forward(image: Tensor) -> tuple[Tensor, Tensor]:
            with torch.inference_mode(), torch.autocast(place, kind, kind != torch.float32, cache_enabled=False):
                boxes, logits = network(image, view)
            return boxes, logits

        return forward


class TorchCuda(TorchCpu):
    place = "cuda"

    def __init__(self, model: StoredModel, precision: str) -> None:
        if not torch.cuda.is_available():
            raise ModelError("this build of PyTorch sees no CUDA device")
        super().__init__(model, precision)
        self.device = f"{torch.cuda.get_device_name()} with PyTorch {torch.__version__}"

    def load(self, variant: Variant, compiled: bytes, streams: int) -> list[Runner]:
        with _CAPTURING:
            return [_GraphRunner(self._forward(variant), variant, self.place, self._sets) for _ in range(streams)]


class _GraphRunner:
    """Replays the network's hundreds of kernels as one CUDA graph, on a stream of its own."""

    def __init__(self, forward: Forward, variant: Variant, place: str, sets: Sequence[slice]) -> None:
        self._forward, self._sets, self._stream = forward, sets, torch.cuda.Stream()
        self._staged = torch.zeros(1, variant.height, variant.width, 3, dtype=torch.uint8).pin_memory()
        self._stream.wait_stream(torch.cuda.current_stream())  # the weights were uploaded there
        with torch.cuda.stream(self._stream):
            self._image = self._staged.to(place, copy=True)
            for _ in range(_WARM_UP_RUNS):
                self._compute()
        self._stream.synchronize()
        self._graph: torch.cuda.CUDAGraph | None = torch.cuda.CUDAGraph()
        try:
            # The outer block restores the thread's stream, which a failed capture leaves changed.
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"),
            ):
                self._compute()
        except RuntimeError as error:
            log.warning("Running without a CUDA graph, which is slower: %s", error)
            self._graph = None

    def __call__(self, canvas: Image) -> shortlist.Shortlist:
        self._staged.numpy()[0] = canvas
        with torch.cuda.stream(self._stream):
            self._image.copy_(self._staged, non_blocking=True)
            if self._graph is None:
                self._compute()
            else:
                self._graph.replay()
        return shortlist.Shortlist(self._download(self._strongest), lambda: self._download(self._cells))

    def _compute(self) -> None:
        boxes, logits = self._forward(self._image)
        rows = []
        for each in self._sets:
            best, classes = logits[0, :, each].max(1, keepdim=True)
            rows.append(torch.cat([boxes[0], best, classes.float() + each.start], dim=1))
        self._cells = torch.cat(rows)
        best = self._cells[:, shortlist.LOGIT]
        self._strongest = self._cells.index_select(0, best.topk(min(len(best), shortlist.LENGTH)).indices)

    def _download(self, rows: Tensor) -> shortlist.Rows:
        with torch.cuda.stream(self._stream):
            return rows.cpu().numpy()
