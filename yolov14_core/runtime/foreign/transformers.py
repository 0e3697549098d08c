"""Runs a hub model on canvases, with its own normalisation and decoding, through transformers and PyTorch."""

import logging
import threading
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from yolov14_core.errors import ModelError, SettingError
from yolov14_core.picture import Image
from yolov14_core.runtime.backends.torch import DTYPES
from yolov14_core.runtime.candidates import Candidates
from yolov14_core.runtime.foreign.hub import PREFIX, HubModel
from yolov14_core.runtime.variant import Variant

log = logging.getLogger(__name__)


class HubNetwork:
    brief = False
    building = None

    def __init__(self, model: HubModel, backend: str, precision: str, streams: int) -> None:
        precision = "fp32" if precision == "auto" else precision
        if backend not in ("auto", "torch") or precision not in DTYPES:
            raise SettingError(f"{PREFIX}{model.name} runs on backend torch only, in {', '.join(DTYPES)}.")
        self._place, self._type = "cuda" if torch.cuda.is_available() else "cpu", DTYPES[precision]
        self._processor, network = _load(model)
        self._network = network.to(self._place, memory_format=torch.channels_last)
        self._class_of = np.full(max(len(network.config.id2label), max(model.labels, default=0)) + 1, -1, np.int64)
        self._class_of[list(model.labels)] = range(len(model.labels))
        self._lanes = threading.Semaphore(streams)
        self.target = f"torch{' cuda' if self._place == 'cuda' else ''} {precision}"
        log.info("Running on %s.", self.target)

    def is_ready(self, variant: Variant) -> bool:
        return True

    def prepare(self, variant: Variant) -> None:
        """Nothing is compiled."""

    def run(self, variant: Variant, canvas: Image, confidence: float, wanted: NDArray[np.bool_] | None) -> Candidates:
        rgb = cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB)
        inputs = self._processor(rgb, do_resize=False, input_data_format="channels_last", return_tensors="pt")
        with self._lanes, torch.inference_mode():
            with torch.autocast(self._place, self._type, self._type != torch.float32):
                outputs = self._network(**inputs.to(self._place))
            outputs.logits, outputs.pred_boxes = outputs.logits.float().cpu(), outputs.pred_boxes.float().cpu()
            if not (outputs.logits < torch.inf).all():
                raise ModelError("The network gave NaN or infinity, as it does when FP16 overflows.")
            (found,) = self._processor.post_process_object_detection(outputs, confidence, [canvas.shape[:2]])
        boxes, scores, class_ids = (
            found["boxes"].numpy(),
            found["scores"].numpy(),
            self._class_of[found["labels"].numpy()],
        )
        kept = class_ids >= 0 if wanted is None else (class_ids >= 0) & wanted[class_ids]
        return Candidates(boxes[kept], scores[kept], class_ids[kept])


def _load(model: HubModel) -> tuple[Any, Any]:
    try:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        local = {"local_files_only": True, "trust_remote_code": False}
        processor = transformers.AutoImageProcessor.from_pretrained(model.path, **local)
        # Left to the configuration, the attention could name a kernel on the hub, which is code.
        network, report = transformers.AutoModelForObjectDetection.from_pretrained(
            model.path,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
            **local,
        )
    except Exception as error:  # each architecture fails in its own way
        raise ModelError(f"Cannot load {PREFIX}{model.name}: {' '.join(str(error).split())}") from error
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{PREFIX}{model.name} lacks {len(missing)} of its network's tensors, such as {missing[0]}.")
    return processor, network.eval()
