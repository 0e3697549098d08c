"""The process settings under which large frames arrive whole and fast. Launch files and the doctor use it too."""

import ctypes
import fcntl
import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_OLD_VARIABLE, _NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
SEGMENT_BYTES = 64 << 20
_OWN_TRANSPORT = (_OLD_VARIABLE, _NEW_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")
_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_FIRST_PORT = 7400
"""Of domain 0. Fast DDS has lower ones too, which carry no frames."""
_MOST_AVOIDED = 16
# glibc gives each freed frame back to the kernel, and pays a page fault for every 4 KiB of the next one.
# Each variable has its `mallopt` code and its value.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20), "MALLOC_TRIM_THRESHOLD_": (-1, 256 << 20)}


def config_folder() -> Path:
    """In a checkout, or under the prefix that colcon or pip installed into."""
    parents = Path(__file__).resolve().parents
    folders = [parents[2] / "config", *(parent / "share" / "yolov14_ros" / "config" for parent in parents)]
    return next((folder for folder in folders if (folder / "fastdds_large_frames.xml").is_file()), folders[0])


def profile_variable(current: Mapping[str, str] = os.environ) -> str:
    """Fast DDS 3 renamed it, in Kilted. The ROS wheels set no ROS_DISTRO, and are Jazzy."""
    return _OLD_VARIABLE if current.get("ROS_DISTRO", "jazzy") in ("humble", "iron", "jazzy") else _NEW_VARIABLE


def profile(current: Mapping[str, str] = os.environ) -> Path:
    """A UDP transport of ours would undo ROS_LOCALHOST_ONLY, under which ROS adds its own."""
    confined = current.get("ROS_LOCALHOST_ONLY") == "1" or current.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return config_folder() / ("fastdds_large_frames_localhost.xml" if confined else "fastdds_large_frames.xml")


def environment(current: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables to add for a process that sends or takes large frames. The user's own choices stay."""
    added = {name: str(value) for name, (_, value) in _MALLOC.items() if name not in current}
    has_own = any(current.get(name) for name in _OWN_TRANSPORT) or any(Path(name).exists() for name in _OWN_FILES)
    if not has_own and has_room() and profile(current).is_file():
        added[profile_variable(current)] = str(profile(current))
    return added


def apply() -> None:
    """Tune this process. Call it before `rclpy.init`."""
    added = environment()
    os.environ.update(added)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for name in added.keys() & _MALLOC.keys():
            mallopt(*_MALLOC[name])


def give_back_memory() -> None:
    """With the thresholds above, glibc keeps the hundreds of megabytes that a compilation has freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def avoid_dead_ports() -> None:
    """Lock, until this process ends, the shared-memory ports of the Fast DDS processes that were killed last.

    Fast DDS would give us one of those, while the cameras still hold its old queue. When they notice, they may replace
    ours, and no frame arrives ever after. It passes over a port that is locked.
    """
    dead = []
    for path in Path("/dev/shm").glob("fast*_port[0-9]*_el"):
        if int(path.name.partition("_port")[2].removesuffix("_el")) < _FIRST_PORT:
            continue
        with suppress(OSError):
            lock = os.open(path, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                dead.append((os.fstat(lock).st_mtime, lock))
            except OSError:  # Its process lives.
                os.close(lock)
    for _, lock in sorted(dead)[:-_MOST_AVOIDED]:
        os.close(lock)


def has_room() -> bool:
    """Whether shared memory can hold our segment. A container has only 64 MiB unless it is given more."""
    return Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 2 * SEGMENT_BYTES


def advice(middleware: str) -> str:
    """How to stop a best-effort driver from losing large frames."""
    if "fastrtps" not in middleware:
        fix = "run: sudo sysctl -w net.core.rmem_max=67108864 net.core.rmem_default=67108864"
    elif not has_room():
        fix = "enlarge /dev/shm (docker run --ipc=host) and start the node again."
    else:
        fix = f"start it after: export {profile_variable()}={shlex.quote(str(profile()))}"
    return f"Make the driver publish reliably, or {fix}"
