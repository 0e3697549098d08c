"""Plays a bag through the live detector on simulated time, then ends. It takes all of detect.launch.py's arguments.

ros2 launch yolov14_ros replay.launch.py bag:=my_bag
"""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from yolov14_core.live import transport
from yolov14_ros import launching


def player(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    detector = f"{given.get('namespace', '').strip('/')}/{given.get('node_name') or 'yolov14'}"
    node = Node(
        package="yolov14_ros",
        executable="replay",
        arguments=[
            str(Path(given["bag"]).expanduser().absolute()),
            f"--rate={given['rate']}",
            f"--detector={detector}",
        ],
        additional_env=transport.environment(),
        output="screen",
        on_exit=[OpaqueFunction(function=launching.fail_with_process), Shutdown(reason="the bag has ended")],
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    detect = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detect.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 bag, as a folder or a lone file, or a ROS 1 bag."),
            DeclareLaunchArgument("rate", default_value="", description=launching.describe(launching.RATE)),
            IncludeLaunchDescription(detect, launch_arguments=[("use_sim_time", "true")]),
            OpaqueFunction(function=player),
        ]
    )
