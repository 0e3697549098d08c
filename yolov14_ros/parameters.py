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
from yolov14_core.settings import Spec

log = logging.getLogger(__name__)

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Parameters:
    """They are dynamically typed, so that `confidence:=1` and `classes:=person,car` work. Blank means unset."""

    def __init__(self, node: Node, on_change: Callable[[dict[str, Any]], None]) -> None:
        """`on_change` gets checked values before they are set, and refuses them by raising SettingError."""
        self._node, self._on_change = node, on_change
        # rclpy has no public way to list the overrides that nothing has declared, which are the mistyped ones.
        _check_files(node.get_fully_qualified_name())
        given = config.parse(_ours(node._parameter_overrides))
        declared = [(name, given.get(name, spec.default), spec) for name, spec in config.SPECS.items()]
        names = [f"{camera}.{field}" for camera in given.get("cameras", ()) for field in config.CAMERA_SPECS]
        config.camera_names(given)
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


def _check_files(name: str) -> None:
    """ROS passes over a file's sections for other nodes in silence, as when a namespace was added later."""
    for option, path in pairwise(sys.argv):
        if option == "--params-file":
            # BaseLoader resolves no tags, and the files that launch writes have Python's.
            sections = list(_sections(yaml.load(Path(path).read_bytes(), yaml.BaseLoader)))
            patterns = (re.escape(one).replace(r"/\*\*", "(/.+)?").replace(r"\*", "[^/]+") for one in sections)
            if not any(re.fullmatch(pattern, name) for pattern in patterns):
                log.warning(
                    "%s has no effect: it is for %s, and this node is %s. A section named /** fits any node.",
                    path,
                    ", ".join(sections) or "no node",
                    name,
                )


def _sections(tree: Any, name: str = "") -> Iterator[str]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield name
        else:
            yield from _sections(branch, f"{name}/{key.strip('/')}")


def _ours(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: parameter.value for name, parameter in parameters.items() if not name.startswith(_ROS_OWN)}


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
