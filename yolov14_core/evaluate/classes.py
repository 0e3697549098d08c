"""Which of a detector's classes answer to which labelled classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from yolov14_core.errors import SettingError, suggest
from yolov14_core.spelling import class_key


@dataclass(frozen=True)
class ClassMap:
    """The classes that are scored. Each is a group of labelled names and a group of the detector's names."""

    names: tuple[str, ...]
    of_label: dict[str, int]
    of_detector: dict[str, int]
    unmatched_labels: tuple[str, ...]
    unmatched_detector: tuple[str, ...]


def match_classes(labelled: Sequence[str], detector: Sequence[str], rules: Iterable[str] = ()) -> ClassMap:
    """Pair classes of the same name, and those that a rule such as `vehicle=car,truck,bus` joins.

    A rule has labelled names on its left and the detector's on its right. Pairs that share a class become one scored
    class: with `van=car`, labelled cars and vans together answer to the detector's cars.
    """
    groups = [
        ({label}, same)
        for label in labelled
        if (same := {name for name in detector if class_key(name) == class_key(label)})
    ]
    groups += [_parse(rule, labelled, detector) for rule in rules]
    merged: list[tuple[set[str], set[str]]] = []
    for labels, names in groups:
        for other in [other for other in merged if other[0] & labels or other[1] & names]:
            merged.remove(other)
            labels, names = labels | other[0], names | other[1]
        merged.append((labels, names))
    merged.sort(key=lambda group: min(map(labelled.index, group[0])))
    of_label = {label: index for index, (labels, _) in enumerate(merged) for label in labels}
    of_detector = {name: index for index, (_, names) in enumerate(merged) for name in names}
    return ClassMap(
        names=tuple(" + ".join(sorted(labels, key=labelled.index)) for labels, _ in merged),
        of_label=of_label,
        of_detector=of_detector,
        unmatched_labels=tuple(label for label in labelled if label not in of_label),
        unmatched_detector=tuple(name for name in detector if name not in of_detector),
    )


def _parse(rule: str, labelled: Sequence[str], detector: Sequence[str]) -> tuple[set[str], set[str]]:
    left, _, right = rule.partition("=")
    if not left.strip(" ,") or not right.strip(" ,"):
        raise SettingError(f"The class mapping '{rule}' must look like LABELLED=DETECTED: vehicle=car,truck,bus.")
    return _look_up(left, labelled, rule, "the labels have"), _look_up(right, detector, rule, "the detector has")


def _look_up(typed: str, known: Sequence[str], rule: str, owner: str) -> set[str]:
    found: set[str] = set()
    whole_name = any(class_key(name) == class_key(typed) for name in known)
    for word in [typed] if whole_name else filter(str.strip, typed.split(",")):
        same = {name for name in known if class_key(name) == class_key(word)}
        if not same:
            raise SettingError(
                f"In the class mapping '{rule}', {owner} no class '{word.strip()}'.{suggest(word, known)}"
            )
        found |= same
    return found
