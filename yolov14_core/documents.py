"""YAML that users write, within limits. A few lines of brackets or aliases could otherwise take all the memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from yolov14_core.files import read_whole

MOST_MIB = 4
_DEEPEST = 50
_MOST_VALUES = 100_000


def read_yaml(path: Path) -> Any:
    """A file's one document, or None, with every value as text. Raises OSError or yaml.YAMLError."""
    documents = filter(None, yaml_documents(read_whole(path, MOST_MIB)))
    first = next(documents, None)
    if next(documents, None):
        raise yaml.MarkedYAMLError(problem="it holds a second document after a line of ---")
    return first


def yaml_documents(content: str | bytes, loader: Any = yaml.BaseLoader) -> Iterator[Any]:
    """Each document in turn. The default loader builds only text, lists and mappings.

    Raises:
        yaml.YAMLError: also for a document past the limits, before it is built.
    """
    documents = yaml.load_all(content, loader)
    anchored: dict[str, tuple[int, int]] = {}
    # For the document and each collection that is open in it: its anchor, and its values and depth so far.
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(content, loader):
        if isinstance(event, (yaml.DocumentStartEvent, yaml.CollectionStartEvent)):
            opened.append((getattr(event, "anchor", None), 1, 0))
            if anchor := opened[-1][0]:
                anchored[anchor] = 1, _DEEPEST  # Until it is closed, an alias of it would nest for ever.
            _check(event, 1, len(opened) - 1)
        elif isinstance(event, yaml.DocumentEndEvent):
            opened.pop()
            yield next(documents)
        elif isinstance(event, (yaml.NodeEvent, yaml.CollectionEndEvent)):
            values, depth = 1, 0
            if isinstance(event, yaml.CollectionEndEvent):
                anchor, values, depth = opened.pop()
                depth += 1
                if anchor:
                    anchored[anchor] = values, depth
            elif isinstance(event, yaml.AliasEvent):
                values, depth = anchored.get(str(event.anchor), (1, 0))
            anchor, before, deepest = opened[-1]
            opened[-1] = anchor, before + values, max(deepest, depth)
            _check(event, before + values, len(opened) - 1 + depth)


def _check(event: Any, values: int, depth: int) -> None:
    if depth > _DEEPEST:
        problem = f"it is nested too deeply, and the limit is {_DEEPEST} levels"
    elif values > _MOST_VALUES:
        problem = f"it holds over {_MOST_VALUES:,} values, which is the limit"
    else:
        return
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
