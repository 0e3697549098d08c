"""The node's ROS parameters, declared from the settings' specs."""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from yolov14_core.errors import SettingError
from yolov14_core.live import config
from yolov14_core.live.parameter_file import ROS_OWN, anchored, flattened, read_sections
from yolov14_core.settings import Spec

log = logging.getLogger(__name__)


class Parameters:
    """They are dynamically typed, so that `confidence:=1` and `classes:=person,car` work. Blank means unset."""

    def __init__(self, node: Node, on_change: Callable[[dict[str, Any]], None]) -> None:
        """`on_change` gets checked values before they are set, and refuses them by raising SettingError."""
        self._node, self._on_change = node, on_change
        given = config.parse(_at_start(node))
        declared = [(name, given.get(name, spec.default), spec) for name, spec in config.SPECS.items()]
        named = config.camera_names(given) if "cameras" in given else ()
        names = [f"{camera}.{field}" for camera in named for field in config.CAMERA_SPECS]
        declared += [(name, given.get(name), config.spec_of(name)) for name in {*names, *given} - config.SPECS.keys()]
        node.declare_parameters(
            "", [(name, _to_ros(value), _describe(spec)) for name, value, spec in declared], ignore_override=True
        )
        node.add_on_set_parameters_callback(self._check)

    def values(self) -> dict[str, Any]:
        return _ours(self._node.get_parameters_by_prefix(""))

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changes = _ours({parameter.name: parameter for parameter in parameters})
            before, after = config.parse(self.values()), config.parse(changes)
            defaults = {name: None if "." in name else config.spec_of(name).default for name in changes}
            self._on_change(
                {
                    name: after.get(name, default)
                    for name, default in defaults.items()
                    if after.get(name, default) != before.get(name, default)
                }
            )
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _at_start(node: Node) -> dict[str, Any]:
    """The node's overrides, less what a parameter file offers to every node and means for others."""
    # rclpy has no public way to list the overrides that nothing has declared, which are the mistyped ones.
    given = _ours(node._parameter_overrides)
    cameras = (*config.SPECS["cameras"].parse("cameras", given.get("cameras")), config.SOLE_CAMERA)
    shared: set[str] = set()
    sources: dict[str, tuple[Path, Any]] = {}
    for path, section, parameters in _sections_for(node.get_fully_qualified_name()):
        if section.endswith("*"):
            shared |= {name.partition(".")[0] for name in parameters}
        sources |= {name: (path, value) for name, value in parameters.items()}
    for name, (path, value) in sources.items():
        if given.get(name) == value:
            given[name] = anchored(path, name, value)
    foreign = [name for name in given if name.partition(".")[0] in shared and config.is_foreign(name, cameras)]
    if foreign:
        log.warning("These parameters are for every node, and mean nothing to this one: %s.", ", ".join(foreign))
    return {name: value for name, value in given.items() if name not in foreign}


def _sections_for(name: str) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    """The parameter files' sections for this node: each one's file, name and parameters.

    ROS passes over a file's sections for other nodes in silence, as when a namespace was added later: warn of that.
    """
    for option, path in pairwise(sys.argv):
        if option != "--params-file":
            continue
        # This loader resolves no tags, and the files that launch writes have Python's.
        found = read_sections(Path(path), yaml.CBaseLoader)
        ours = [(section, tree) for section, tree in found if _fits(section, name)]
        yield from ((Path(path), section, dict(flattened(tree))) for section, tree in ours)
        if not ours:
            log.warning(
                "%s has no effect: it is for %s, and this node is %s. A section named /** fits any node.",
                path,
                ", ".join(section for section, _ in found) or "no node",
                name,
            )


def _fits(section: str, name: str) -> bool:
    return bool(re.fullmatch(re.escape(section).replace(r"/\*\*", "(/.+)?").replace(r"\*", "[^/]+"), name))


def _ours(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: parameter.value for name, parameter in parameters.items() if not name.startswith(ROS_OWN)}


def _to_ros(value: Any) -> Any:
    """A parameter file can hold neither null nor an empty list, and `ros2 param dump` must give one that loads."""
    if value is None or value == ():
        return ""
    return list(value) if isinstance(value, tuple) else value


def _describe(spec: Spec) -> ParameterDescriptor:
    rules = []
    if spec.choices:
        rules.append(f"One of {', '.join(spec.choices)}.")
    if spec.kind in ("number", "integer"):
        rules.append("From {:g} to {:g}.".format(*spec.limits))
    if not spec.live:
        rules.append("Changes only while the node is unconfigured.")
    return ParameterDescriptor(description=spec.help, additional_constraints=" ".join(rules), dynamic_typing=True)
