"""The cameras that ordinary pictures are shown through, and how often."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from yolov14_core.render import Aerial, Fisheye, Panorama
from yolov14_core.train.data.rigs import Rig
from yolov14_core.train.data.settings import RENDERED_VIEWS, DataSettings

_RENDERERS: dict[str, list[tuple[float, Fisheye | Panorama | Aerial | None]]] = {
    "fisheye": [
        (0.6, Fisheye(off_axis=(20, 65), picture_fov=(55, 90))),
        (0.25, Fisheye(mount="down", off_axis=(35, 70), picture_fov=(50, 85))),
        (0.15, Fisheye(size=(848, 800), fov=165, pitch=-15, off_axis=(0, 50), picture_fov=(50, 90))),
    ],
    "panorama": [(1.0, Panorama(latitude=(-54, 54), picture_fov=(70, 105)))],
    "aerial": [(1.0, Aerial(pitch=(-48, -22), span=(0.2, 0.42)))],
    "bev": [(1.0, Aerial(pitch=(-88, -76), span=(0.12, 0.35), lean=60, view="bev"))],
    "ground": [(1.0, Aerial(pitch=(15, 40), span=(0.55, 0.9), view="ground"))],
    "barrel": [(1.0, None)],
}
_rig = cache(Rig)


@dataclass(frozen=True)
class Look:
    """One way to show an ordinary picture."""

    name: str
    """`plain`, or one of `RENDERED_VIEWS`."""
    rig: Rig | None = None

    @property
    def view(self) -> str:
        return self.rig.view if self.rig else "pinhole"

    @property
    def wraps(self) -> bool:
        return bool(self.rig and self.rig.wraps)


class Looks:
    """The network wraps for a whole batch or not at all, so looks that wrap take their share in some steps only."""

    def __init__(self, settings: DataSettings) -> None:
        weighted = [
            (getattr(settings, name) * weight, Look(name, _rig(renderer) if renderer else None))
            for name in RENDERED_VIEWS
            if getattr(settings, name)
            for weight, renderer in _RENDERERS[name]
        ]
        weighted.append((max(1 - sum(share for share, _ in weighted), 0), Look("plain")))
        self._looks = [look for _, look in weighted]
        shares, wraps = np.array([share for share, _ in weighted]), np.array([look.wraps for look in self._looks])
        wrapped = float(shares[wraps].sum())
        self.wrapping_steps = min(1.0, 2 * wrapped)
        others = np.where(wraps, 0, shares) / max(1 - wrapped, 1e-9)
        within = wrapped / max(self.wrapping_steps, 1e-9)
        self._shares = {False: others, True: others * (1 - within) + shares * wraps * within / max(wrapped, 1e-9)}

    def draw(self, rng: np.random.Generator, wrapping: bool, name: str | None = None, besides: str = "") -> Look | None:
        """A look of this name, or of another view than `besides`, if the step has one."""
        shares = self._shares[wrapping] * [name in (None, look.name) and look.view != besides for look in self._looks]
        sums = shares.cumsum()
        return self._looks[int(np.searchsorted(sums, rng.random() * sums[-1], "right"))] if sums[-1] > 1e-9 else None
