"""The two losses that know whether a picture is rendered: the gates' (Eq. 7) and the adversary's (Eq. 8)."""

from torch import Tensor, nn
from torch.nn import functional as F

from yolov14_core.model.head import as_cells
from yolov14_core.model.network import Output, YOLOv14

GATE_GAIN = 1.0


def gate_losses(network: YOLOv14, output: Output, game: Tensor) -> dict[str, Tensor]:
    """Teach each gate the known label. The features are not pulled apart for it: the adversary wants the opposite."""
    layers = zip((network.domain2, network.domain4), output.unadapted, strict=True)
    terms = [
        F.cross_entropy(layer.gate(as_cells(x.detach()).mean(1).float()), game.long()) for layer, x in layers if layer
    ]
    return {"gate": GATE_GAIN * sum(terms[1:], terms[0])} if terms else {}


def reverse_gradient(x: Tensor) -> Tensor:
    """The same values, with the opposite gradient."""
    return 2 * x.detach() - x


class Adversary(nn.Module):
    """Learns to tell rendered pictures from the adapted features, which learn to defeat it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.classify = nn.Sequential(nn.Linear(channels, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, features: Tensor, game: Tensor) -> Tensor:
        logits = self.classify(reverse_gradient(as_cells(features).mean(1).float()))
        return F.binary_cross_entropy_with_logits(logits[:, 0], game.float())
