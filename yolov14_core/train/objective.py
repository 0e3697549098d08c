"""The whole objective (Eq. 17), as one module that DistributedDataParallel can wrap."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from yolov14_core.model.circular import set_wrap
from yolov14_core.model.deployed import convolving_in, fix
from yolov14_core.model.network import SCALES
from yolov14_core.train.inputs import Inputs, as_rgb
from yolov14_core.train.losses.cells import Cells
from yolov14_core.train.losses.cross_view import cross_view_loss
from yolov14_core.train.losses.detection import detection_losses
from yolov14_core.train.losses.distil import feature_loss, output_loss
from yolov14_core.train.losses.domain import Adversary, gate_losses
from yolov14_core.train.settings import TrainSettings
from yolov14_core.train.start import Start
from yolov14_core.views import VIEWS

_PINHOLE = VIEWS.index("pinhole")


class Objective(nn.Module):
    known: Tensor

    def __init__(self, start: Start, settings: TrainSettings, dtype: torch.dtype) -> None:
        super().__init__()
        self.settings, self.dtype = settings, dtype
        self.network = start.student(settings)
        self.adversary = Adversary(SCALES[self.network.scale].widths[3]) if settings.adversary else None
        taught = start.warm and (settings.distil or settings.features)
        self.teacher = convolving_in(fix(start.copy()), dtype) if taught else None
        self.register_buffer("known", torch.tensor(start.known, dtype=torch.float32), persistent=False)
        self._wraps = False

    def forward(self, inputs: Inputs, wraps: bool) -> dict[str, Tensor]:
        """The weighted terms by name. Their sum is the loss."""
        settings = self.settings
        if wraps != self._wraps and "panoramic" not in settings.off:
            set_wrap(self, wraps)
            self._wraps = wraps
        with torch.autocast(inputs.images.device.type, self.dtype, self.dtype != torch.float32, cache_enabled=False):
            taught = self.teacher(as_rgb(inputs.clean, self.dtype), inputs.views) if self.teacher else None
            output = self.network(as_rgb(inputs.images, self.dtype), inputs.views)

        cells = Cells.of(output, wraps)
        is_pinhole = inputs.views == _PINHOLE
        labelled = replace(cells, weights=cells.weights * torch.where(is_pinhole, settings.pinhole_labels, 1)[:, None])
        terms = detection_losses(labelled, inputs) | gate_losses(self.network, output, inputs.game)
        if self.adversary:
            terms["adversary"] = settings.adversary * self.adversary(output.trunk[1], inputs.game)
        if settings.cross_view:
            terms["cross_view"] = settings.cross_view * cross_view_loss(output.pyramid[1], inputs)
        weights = torch.where(is_pinhole, 1.0, settings.other_views)
        if taught and settings.distil:
            terms["distil"] = settings.distil * output_loss(cells, Cells.of(taught), self.known, weights)
        if taught and settings.features:
            terms["features"] = settings.features * feature_loss(output, taught, weights)
        return terms
