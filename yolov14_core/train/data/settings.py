"""What the user may say about the batches."""

from dataclasses import dataclass
from typing import Any

from yolov14_core.errors import SettingError
from yolov14_core.plans.canvas import SIDE, STRIDE
from yolov14_core.settings import Settings, setting

RENDERED_VIEWS = ("fisheye", "panorama", "aerial", "bev", "ground", "barrel")


def _share(default: float, help: str) -> Any:
    return setting("number", default, help, limits=(0, 1))


@dataclass(frozen=True)
class DataSettings(Settings):
    """Each augmentation is off at 0."""

    size: int = setting(
        "integer", SIDE, "Side of the square window that is trained on, a multiple of 32", limits=(64, 4096)
    )
    side: int | None = setting(
        "integer",
        None,
        "Longer side at which pinhole pictures are drawn; by default 640, as at run time, or a larger size",
        limits=(32, 8192),
    )
    whole: bool = setting("switch", False, "Train on whole canvases, each batch in the shape of its first")
    batch: int = setting("integer", 16, "Pictures in each step of each process", limits=(1, 4096))
    seed: int = setting("integer", 0, "Fixes every draw", limits=(0, 2**31))
    workers: int | None = setting(
        "integer", None, "Processes that make batches; by default up to 8, and none on two cores", limits=(0, 256)
    )
    cache: int = setting("integer", 1024, "MB of decoded pictures that the workers keep, in all", limits=(0, 2**20))

    mosaic: float = _share(1.0, "Share of windows that are filled with several pictures")
    close_mosaic: int = setting(
        "integer", 10, "Final epochs without mosaic and mixup, up to a fifth of the run", limits=(0, 2**31)
    )
    mixup: float = _share(0.0, "Share of windows that are blended with a second one")
    flip: float = _share(0.5, "Share of windows that are mirrored")
    colour: float = _share(0.5, "Strength of changes of hue, saturation and brightness")
    zoom: float = setting("number", 0.5, "How far a picture's scale may differ from run time's", limits=(0, 0.9))
    game: float = _share(0.3, "Share of windows with the game stylisation")
    game_in_views: float = _share(1.0, "Factor on that share for windows that are rendered into another view")
    fisheye: float = _share(0.12, "Share of pinhole pictures rendered through a fisheye and its plan")
    panorama: float = _share(0.1, "Share rendered into a panorama")
    aerial: float = _share(0.1, "Share rendered as a drone sees them")
    bev: float = _share(0.02, "Share rendered from straight above")
    ground: float = _share(0.02, "Share rendered from below")
    barrel: float = _share(0.02, "Share with the paper's barrel distortion")
    straighten: bool = setting("switch", False, "Show the teacher each rendered picture as it was: upright and flat")
    pairs: float = _share(0.15, "Share of windows that show the object of the one before, in another view")
    policy: float = _share(0.5, "How often a picture gets the augmentation of the scene that it looks like")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size % STRIDE:
            below = self.size // STRIDE * STRIDE
            raise SettingError(f"Setting 'size' cannot be {self.size}: use {below} or {below + STRIDE}.")
        if (total := sum(getattr(self, view) for view in RENDERED_VIEWS)) > 1 + 1e-9:
            raise SettingError(f"The shares {', '.join(RENDERED_VIEWS)} add up to {total:g}, and 1 is the most.")

    @property
    def longer_side(self) -> int:
        return self.side or max(SIDE, self.size)
