"""A model's classes fall into sets: those that it began with, and those that each later run added.

Classes that were labelled together exclude each other. An added one may name the same thing as an old one, as `vehicle`
does `car`, so each cell reports the best class of every set.
"""

from collections.abc import Sequence
from itertools import pairwise


def class_sets(count: int, added_at: Sequence[int]) -> tuple[slice, ...]:
    """Each set's place among `count` classes."""
    sets = tuple(slice(*ends) for ends in pairwise((0, *added_at, count)))
    if added_at and not all(isinstance(each.stop, int) and each.start < each.stop for each in sets):
        raise ValueError(f"{count} classes have no sets that begin at {list(added_at)}")
    return sets
