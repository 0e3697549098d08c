"""Which files make up a recording."""

import logging
import os
from pathlib import Path

from yolov14_core.errors import InputError
from yolov14_core.sources.files import by_name, list_pictures

logger = logging.getLogger(__name__)

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
SQLITE_MAGIC = b"SQLite format 3\0"
METADATA = "metadata.yaml"
_SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")


def is_bag(path: str | os.PathLike[str]) -> bool:
    """Whether a path is a bag file, or a folder of them. A stray bag among pictures does not make their folder one."""
    path = Path(path)
    if not path.is_dir():
        return path.name == METADATA or has_bag_suffix(path)
    described = (path / METADATA).is_file()
    if not list_pictures(path):
        return described or bool(_bag_files(path))
    return described and bool(_bag_files(path))


def has_bag_suffix(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def find_parts(path: Path) -> list[Path]:
    """The files of a recording. Those that its metadata.yaml lists may be missing."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    folder = path.parent if path.name == METADATA else path
    if not folder.is_dir():
        return [path]
    present = _bag_files(folder)
    # The recorder writes its metadata last, so after a power loss only the files themselves tell.
    listed = [folder / name for name in _listed_names(folder / METADATA)]
    parts = listed if any(part.exists() for part in listed) else present
    if not parts:
        raise InputError(f"{folder} holds no .mcap, .db3 or .bag file.")
    if unlisted := sorted({*map(_unpacked, present)} - {*map(_unpacked, parts)}, key=by_name):
        logger.warning("Skipping %s, which %s does not list.", ", ".join(map(str, unlisted)), METADATA)
    return [part if part.exists() or not _unpacked(part).exists() else _unpacked(part) for part in parts]


def _bag_files(folder: Path) -> list[Path]:
    """Leave out what would be read twice: a file that was being compressed, and the backup from `rosbag reindex`."""
    files = {path for path in folder.iterdir() if has_bag_suffix(path) and path.is_file() and path.name[0] != "."}
    twins = {Path(f"{path}.zstd") for path in files} | {path.with_suffix(".orig.bag") for path in files}
    return sorted(files - twins, key=by_name)


def _unpacked(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".zstd"))


def _listed_names(metadata: Path) -> list[str]:
    import yaml

    from yolov14_core.documents import read_yaml

    try:
        paths = read_yaml(metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(path).name for path in paths]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
