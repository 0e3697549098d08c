"""What a run learns from and how fast. The data's own settings are in `data`."""

from dataclasses import dataclass, replace

from yolov14_core.errors import SettingError, suggest
from yolov14_core.settings import Settings, setting

PARTS = {
    "deformation": "deformation",
    "domain": "domain adaptation",
    "view": "view embedding",
    "router": "scale router",
}
"""The added modules with weights: their names in the `off` setting, and their `Addition.part`."""
SWITCHES = (*PARTS, "panoramic")

STEM = ("down1", "down2", "stage2", "down3", "stage3")
LAYERS = {
    "backbone": (*STEM, "down4", "stage4", "down5", "stage5"),
    "neck": ("merge4", "out3", "shrink4", "out4", "shrink5", "out5"),
    "head": ("head",),
}

FROM_SCRATCH = {"optimiser": "adamw", "lr": 2e-3, "stem": 1, "boost": 1, "statistics": "live"}
"""What differs from the defaults when there is no model to start from."""

_WEIGHT = (0, 1e4)


@dataclass(frozen=True)
class TrainSettings(Settings):
    """The defaults are the warm start: they add to a trained model, and hold it to what it knew."""

    epochs: int = setting("integer", 100, "Passes over the pictures", limits=(1, 1e6))
    solo: int = setting(
        "integer",
        0,
        "Epochs of a second run from the same start, on labels alone; the result is the mean of the two",
        limits=(0, 1e6),
    )
    classes: str = setting(
        "text",
        "both",
        "The trained model's classes: those it knew and the data's new ones, or the data's alone",
        choices=("both", "data"),
    )
    off: tuple[str, ...] = setting(
        "names", (), f"Added modules to leave out, even if trained: {', '.join(SWITCHES)}, or all"
    )
    freeze: tuple[str, ...] = setting(
        "names",
        ("auto",),
        "What stays as it is: backbone, neck, head or a layer such as stage2, their added modules aside; an added "
        "module; or none. auto is the backbone and the neck if there is a teacher, unless backbone_only",
    )
    backbone_only: bool = setting(
        "switch", False, "Run nothing behind the backbone, which then learns from the teacher's features and no labels"
    )
    statistics: str = setting(
        "text", "frozen", "Whether BatchNorm keeps its statistics or follows the batches", choices=("frozen", "live")
    )

    optimiser: str = setting(
        "text",
        "scaled",
        "SGD with Nesterov momentum, AdamW, or with lr as a share of each tensor's size: AdamW (scaled) or SOAP",
        choices=("scaled", "soap", "adamw", "sgd"),
    )
    lr: float = setting("number", 5e-4, "The learning rate at its peak", limits=(1e-12, 1e12))
    stem: float = setting("number", 5.0, "Factor on the learning rate of the first five layers", limits=(0, 1e4))
    boost: float = setting(
        "number", 2.0, "Factor on the learning rate of the added modules and of new classes", limits=(0, 1e4)
    )
    final_lr: float = setting("number", 0.01, "Where warm-up starts and the cosine ends, as a share", limits=(0, 1))
    warm_up: float = setting(
        "number", 3.0, "Epochs of linear warm-up, and at least 100 steps unless 0", limits=(0, 1e6)
    )
    momentum: float = setting("number", 0.937, "SGD's momentum, or AdamW's first beta", limits=(0.01, 0.9999))
    weight_decay: float = setting("number", 5e-4, "On convolutions and matrices only", limits=(0, 1))
    ema: float = setting("number", 0.9999, "Highest decay of the average that is saved; 0 for none", limits=(0, 1))

    pinhole_labels: float = setting(
        "number", 1.0, "Factor on the detection loss for pinhole pictures; 0 leaves them to the teacher", limits=_WEIGHT
    )
    adversary: float = setting("number", 0.1, "Weight of the domain adversary's loss", limits=_WEIGHT)
    cross_view: float = setting("number", 0.05, "Weight of the cross-view loss", limits=_WEIGHT)
    distil: float = setting("number", 4.0, "Weight of agreement with the starting model's output", limits=_WEIGHT)
    features: float = setting("number", 20.0, "Weight of agreement with its features", limits=_WEIGHT)
    other_views: float = setting(
        "number", 0.25, "Factor on those two for pictures whose view is not pinhole", limits=_WEIGHT
    )
    clean: float = setting(
        "number", 1.0, "Factor on those two for pinhole pictures without the stylisation", limits=_WEIGHT
    )

    device: str = setting("text", "auto", "auto takes CUDA if there is a GPU", choices=("auto", "cpu", "cuda"))
    precision: str = setting(
        "text",
        "auto",
        "auto takes bf16 where the hardware has it, fp16 on other GPUs and fp32 on other CPUs",
        choices=("auto", "fp32", "bf16", "fp16"),
    )
    validations: int = setting("integer", 4, "How often to validate, besides at the start", limits=(0, 1e6))
    save_every: float = setting("number", 60.0, "Seconds between checkpoints", limits=(0, 1e9))

    def __post_init__(self) -> None:
        super().__post_init__()
        singles = [*(name for group in LAYERS.values() for name in group), *PARTS]
        self._spell_out("off", {"all": SWITCHES, **{name: (name,) for name in SWITCHES}})
        self._spell_out("freeze", {"auto": ("auto",), "none": (), **LAYERS, **{name: (name,) for name in singles}})
        if self.backbone_only and not self.features:
            raise SettingError(
                "With 'backbone_only', the teacher's features are all there is to learn: set 'features'."
            )
        if self.solo and self.backbone_only:
            raise SettingError("'solo' learns from labels, which 'backbone_only' leaves out. Give --solo 0.")

    def has_teacher(self, warm: bool) -> bool:
        return warm and bool(self.distil or self.features)

    def frozen(self, warm: bool) -> tuple[str, ...]:
        """`freeze`, with auto decided. The teacher holds the trunk only on the pictures that it is shown."""
        held = "auto" in self.freeze and self.has_teacher(warm) and not self.backbone_only
        return tuple(sorted({*self.freeze, *(LAYERS["backbone"] + LAYERS["neck"] if held else ())} - {"auto"}))

    def for_solo(self, warm: bool, has_new_classes: bool) -> "TrainSettings":
        if not self.has_teacher(warm):
            raise SettingError("'solo' adds a run without the teacher, and this run has none. Give --solo 0.")
        if has_new_classes:
            raise SettingError("'solo' averages two runs, which would weaken the data's new classes. Give --solo 0.")
        shorter = replace(self, epochs=self.solo, solo=0, warm_up=min(self.warm_up, self.solo / 3))
        return replace(shorter, distil=0, features=0, pinhole_labels=1, freeze=self.frozen(warm))

    def _spell_out(self, field: str, meanings: dict[str, tuple[str, ...]]) -> None:
        typed = [word.lower() for word in getattr(self, field)]
        for word in typed:
            if word not in meanings:
                hint = suggest(word, meanings)
                raise SettingError(f"Setting '{field}' has no '{word}': it takes {', '.join(meanings)}.{hint}")
        object.__setattr__(self, field, tuple(sorted({name for word in typed for name in meanings[word]})))
