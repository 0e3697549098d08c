"""What the launch files decide, free of ROS's launch packages so that it can be tested without them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from yolov14_core.errors import InputError, Yolov14Error, suggest
from yolov14_core.live.config import CAMERA_SPECS, SPECS
from yolov14_core.live.parameter_file import ROS_OWN
from yolov14_core.live.transport import config_folder
from yolov14_core.settings import Spec

RATE = Spec("number", 1.0, "Speed of the replay; 0 waits for each frame's detections, and drops none", limits=(0, 1000))


def describe(spec: Spec) -> str:
    """The help of a launch argument. The argument itself is blank by default, so that a parameter file can speak."""
    choices = f" One of {', '.join(spec.choices)}." if spec.choices else ""
    default = "" if spec.default in (None, ()) else f" Default: {str(spec.default).lower()}."
    return f"{spec.help}.{choices}{default}"


def parameters(configurations: Mapping[str, object], typed: Iterable[str] = ()) -> dict[str, str]:
    """The node's parameters among a launch's configurations, as text: the node parses them.

    Configurations include those of the files that include ours. `typed` names the ones that were surely meant for
    the node; they go to it even if they are unknown, so that it can name the mistake.
    """
    typed = set(typed)
    given = {
        name: str(value)
        for name, value in configurations.items()
        if (name in SPECS or name in typed or name.rpartition(".")[2] in CAMERA_SPECS) and str(value).strip()
    }
    # A pitch overrides a mount, so one from the parameter file would undo the argument.
    return {f"{name.removesuffix('mount')}pitch": "" for name in given if name.rpartition(".")[2] == "mount"} | given


def without_foreign(global_parameters: Iterable[Any]) -> list[Any]:
    """Launch's `SetParameter` gives a (name, value) to every node after it. The other entries are files."""
    return [one for one in global_parameters if not isinstance(one, tuple) or _is_taken(one[0])]


def _is_taken(name: str) -> bool:
    return name.startswith(ROS_OWN) or name.rpartition(".")[2] in SPECS


def parameter_file(name: str) -> Path:
    """A path, or the name of one of the shipped files, such as 'fisheye'."""
    shipped = {path.stem: path for path in sorted(config_folder().glob("*.yaml"))}
    if (path := Path(name).expanduser()).is_file():
        return path.resolve()
    if found := shipped.get(name.removesuffix(".yaml")):
        return found
    hint = suggest(name, shipped) or f" The shipped ones are {', '.join(shipped)}."
    raise InputError(f"There is no parameter file '{name}'.{hint}")


def is_on(name: str, text: str) -> bool:
    return bool(Spec("switch", False, "").parse(name, text))


def typed_arguments(command: Iterable[str], arguments: Iterable[str]) -> set[str] | None:
    """The names typed after one of our launch files, less the player's. None if someone else's file was launched."""
    words = list(command)
    launched = {Path(word).name for word in words if "yolov14_ros" in words or "yolov14_ros" in Path(word).parts}
    if launched.isdisjoint({"detect.launch.py", "replay.launch.py"}):
        return None
    names = {argument.partition(":=")[0] for argument in arguments}
    return names - {"bag", "rate"} if "replay.launch.py" in launched else names


def fail_with_process(context: Any) -> None:
    """For a process's exit. Without it, `ros2 launch` ends with status 0 after the process has failed."""
    event = context.locals.event
    if event.returncode and not context.is_shutdown:
        raise Yolov14Error(f"{event.process_name} failed: its own message is above.")
