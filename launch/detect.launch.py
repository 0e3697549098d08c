"""Starts the detector. Every setting is an argument: ros2 launch yolov14_ros detect.launch.py --show-args"""

import sys

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from yolov14_core.live import transport
from yolov14_core.live.config import SPECS
from yolov14_ros import launching

OWN_ARGUMENTS = {
    "params_file": "A parameter file, or a shipped one by name: fisheye, panoramic, drone, gimbal, multi_camera.",
    "namespace": "The node's namespace. Relative topics start there, and cameras are looked for there.",
    "node_name": "The node's name. Default: yolov14.",
    "use_sim_time": "Follow /clock. Default: false.",
}


def detector(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # Included in another file, we must neither judge its arguments nor end it.
    typed = launching.typed_arguments(sys.argv, context.argv)
    texts = launching.parameters(given, (typed or set()) - OWN_ARGUMENTS.keys())
    values = {name: ParameterValue(text, value_type=str) for name, text in texts.items()}
    if given["use_sim_time"]:
        values["use_sim_time"] = launching.is_on("use_sim_time", given["use_sim_time"])
    files = [launching.parameter_file(given["params_file"])] if given["params_file"] else []
    given["global_params"] = launching.without_foreign(given.get("global_params", ()))
    node = Node(
        package="yolov14_ros",
        executable="detector",
        name=given["node_name"] or "yolov14",
        namespace=given["namespace"],
        parameters=[*files, values],
        additional_env=transport.environment(),
        output="screen",
        on_exit=None if typed is None else [OpaqueFunction(function=launching.fail_with_process)],
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    helps = OWN_ARGUMENTS | {name: launching.describe(spec) for name, spec in SPECS.items()}
    arguments = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in helps.items()]
    # Outside the group, our blank defaults would replace those of a file that includes this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=detector)])])
