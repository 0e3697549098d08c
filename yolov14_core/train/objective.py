"""The whole objective (Eq. 17), as one module that DistributedDataParallel can wrap."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from yolov14_core.model.circular import set_wrap
from yolov14_core.model.deployed import convolving_in, fix
from yolov14_core.model.network import SCALES, Output, YOLOv14
from yolov14_core.train.inputs import Inputs, as_rgb
from yolov14_core.train.losses.align import aligned, in_sight
from yolov14_core.train.losses.cells import Cells
from yolov14_core.train.losses.cross_view import cross_view_loss
from yolov14_core.train.losses.detection import detection_losses
from yolov14_core.train.losses.distil import Hold, feature_loss, output_loss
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
        self.teacher = convolving_in(fix(start.copy()), dtype) if settings.has_teacher(start.warm) else None
        self._classes_overlap = bool(start.checkpoint.added_at)
        self.register_buffer("known", torch.tensor(start.known, dtype=torch.float32), persistent=False)
        self._wraps = False

    def forward(self, inputs: Inputs, wraps: bool) -> dict[str, Tensor]:
        """The weighted terms by name. Their sum is the loss."""
        settings = self.settings
        if wraps != self._wraps and "panoramic" not in settings.off:
            set_wrap(self, wraps)
            self._wraps = wraps
        clean, places = inputs.clean, None
        if self.teacher and inputs.offsets.numel():
            clean, places = in_sight(clean, inputs.offsets, wraps)
        with torch.autocast(inputs.images.device.type, self.dtype, self.dtype != torch.float32, cache_enabled=False):
            clean_views = torch.where(inputs.straightened, _PINHOLE, inputs.views)
            taught = self._run(self.teacher, clean, clean_views) if self.teacher else None
            output = self._run(self.network, inputs.images, inputs.views)

        terms = gate_losses(self.network, output, inputs.game)
        if self.adversary:
            terms["adversary"] = settings.adversary * self.adversary(output.trunk[1], inputs.game)
        if taught:
            taught, hold = self._held_to(taught, inputs, places)
        if taught and settings.features:
            terms["features"] = settings.features * feature_loss(output, taught, hold)
        if settings.backbone_only:
            return terms

        cells = Cells.of(output, wraps)
        trust = torch.where(inputs.views == _PINHOLE, settings.pinhole_labels, 1)
        labelled = replace(cells, weights=cells.weights * trust[:, None])
        if settings.cross_view:
            terms["cross_view"] = settings.cross_view * cross_view_loss(output.pyramid[1], inputs)
        if taught and settings.distil:
            terms["distil"] = settings.distil * output_loss(cells, Cells.of(taught), self.known, hold)
        return detection_losses(labelled, inputs, self._classes_overlap) | terms

    def _held_to(self, taught: Output, inputs: Inputs, places: Tensor | None) -> tuple[Output, Hold]:
        plain = torch.where(inputs.game, 1.0, self.settings.clean)
        weights = torch.where(inputs.views == _PINHOLE, plain, self.settings.other_views)[:, None]
        if places is not None:
            taught, seen = aligned(taught, places)
        else:
            seen = [weights.new_ones(len(level), level.shape[2] * level.shape[3]) for level in taught.trunk]
        return taught, Hold(weights, seen, ~inputs.straightened[:, None])

    def _run(self, network: YOLOv14, images: Tensor, views: Tensor) -> Output:
        return (network.backbone if self.settings.backbone_only else network)(as_rgb(images, self.dtype), views)
