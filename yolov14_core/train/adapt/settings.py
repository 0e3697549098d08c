"""What the user may say about an adaptation."""

from dataclasses import dataclass

from yolov14_core.settings import Settings, setting


@dataclass(frozen=True)
class AdaptSettings(Settings):
    teacher: str | None = setting(
        "text", None, "The teacher's weights: anything that `detect` opens; by default the model itself"
    )
    teacher_effort: float | None = setting(
        "number",
        None,
        "The teacher's effort; by default 4 times the model's pixels, or down to 2 times for small frames",
        limits=(0.05, 100),
    )
    teacher_confidence: float | None = setting(
        "number",
        None,
        "The score from which a box is a label; by default 0.3, or 0.7 for hf: weights",
        limits=(0.01, 1),
    )
    frames: int = setting("integer", 400, "Most frames that are taken, spread over the source", limits=(10, 100_000))
    steps: int = setting(
        "integer", 500, "Training steps of one canvas each, rounded to whole passes; 0 only labels", limits=(0, 10**7)
    )
    lr: float = setting(
        "number", 2e-3, "The learning rate at its peak, as a share of each tensor's size", limits=(1e-12, 1e12)
    )
    blend: float = setting(
        "number", 0.7, "Share of the trained weights in the result; the rest are the old ones", limits=(0.01, 1)
    )
    seed: int = setting("integer", 0, "Fixes every draw", limits=(0, 2**31))
