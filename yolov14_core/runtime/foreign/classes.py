"""A hub model's labels, as class names that `classes` and labelled sets can match."""

from collections.abc import Mapping

_NEVER_LABELLED = dict(
    zip(
        (12, 26, 29, 30, 45, 66, 68, 69, 71, 83),
        ("street sign", "hat", "shoe", "eye glasses", "plate", "mirror", "window", "desk", "door", "blender"),
        strict=True,
    )
)
"""COCO numbers 90 classes, and has no object of these. No model has learnt them from it."""
_OLDER_SPELLINGS = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "pottedplant": "potted plant",
    "diningtable": "dining table",
    "tvmonitor": "tv",
}


def class_names(labels: Mapping[int, str]) -> dict[int, str]:
    """The labels that stand for a class. A model of COCO gets today's spellings; any other keeps its own."""
    named = {index: label for index, label in sorted(labels.items()) if label.strip().upper() not in ("N/A", "")}
    learnt = {index: label for index, label in named.items() if _NEVER_LABELLED.get(index) != label}
    names = list(learnt.values())
    if len(names) != 80 or (names[0], names[-1]) != ("person", "toothbrush"):
        return named
    return {index: _OLDER_SPELLINGS.get(label, label) for index, label in learnt.items()}
