"""The node's parameter files, read without ROS."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import yaml

from yolov14_core.documents import MOST_MIB, yaml_documents
from yolov14_core.errors import InputError
from yolov14_core.files import read_whole

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
"""The beginnings of the parameters that every node has."""
_NODE = "yolov14"
_FILE_SETTINGS = ("weights", "calibration", "mask")


def read_sections(path: Path, loader: Any) -> list[tuple[str, Any]]:
    """Each node's name, which may hold wildcards, with its parameters. PyYAML's C loaders are ROS's own parser."""
    try:
        return [one for tree in yaml_documents(read_whole(path, MOST_MIB), loader) for one in _sections(tree)]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError) as error:  # the second for a date or a number that cannot be
        raise InputError(f"{path} is not YAML: {error}") from error


def _sections(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield name, branch
        else:
            yield from _sections(branch, f"{name}/{str(key).strip('/')}")


def read_parameters(path: Path) -> dict[str, Any]:
    """The node's parameters, by their dotted names. Where one node alone is named, it is taken for ours."""
    found = read_sections(path, yaml.CSafeLoader)
    if not found:
        raise InputError(f"{path} is no ROS parameter file: it has no ros__parameters.")
    named = list(dict.fromkeys(name for name, _ in found if not name.endswith("*")))
    ours = [name for name in named if name.endswith(f"/{_NODE}")] or named
    if len(ours) > 1:
        raise InputError(f"{path} is for several nodes ({', '.join(ours)}). Give a file with only one of them.")
    return {
        key: anchored(path, key, value)
        for name, parameters in found
        if name in ours or name not in named
        for key, value in flattened(parameters)
        if not key.startswith(ROS_OWN)
    }


def anchored(path: Path, name: str, value: Any) -> Any:
    """A parameter's value, made absolute if it names a file beside the parameter file: a robot starts in any folder."""
    folder = path.absolute().parent
    # Launch passes its arguments in a temporary file, and what lies beside that is anyone's.
    if name.rpartition(".")[2] not in _FILE_SETTINGS or not isinstance(value, str) or folder == Path(gettempdir()):
        return value
    beside = str(folder / value)
    return beside if any(map(os.path.isfile, (beside, beside.rpartition("#")[0]))) else value


def flattened(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if isinstance(branch, dict):
            yield from flattened(branch, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", branch
