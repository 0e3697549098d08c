"""From what the user named to its frames."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from yolov14_core.camera import Camera
from yolov14_core.errors import FrameError, InputError
from yolov14_core.frame import Frame
from yolov14_core.sources.bags import Bag, is_bag
from yolov14_core.sources.bags.frames import bag_source
from yolov14_core.sources.files import PICTURE_SUFFIXES, FilePicture, list_pictures
from yolov14_core.sources.rate import RateLimit
from yolov14_core.sources.source import Source, thinned
from yolov14_core.sources.video import RAW_VIDEO_SUFFIXES, VIDEO_SUFFIXES, Video

logger = logging.getLogger(__name__)

_OTHER_FOOTAGE = (*VIDEO_SUFFIXES, ".heic", ".heif", ".avif", ".dng")
_NEED_TOPICS = ("attitude", "height_from", "depth", "target_frame", "gps")
Named = str | os.PathLike[str]


@contextmanager
def open_source(named: Named | Sequence[Named], camera: Camera, topics: Sequence[str] = ()) -> Iterator[Source]:
    """Open pictures, folders of them, one video or one bag.

    Raises:
        InputError: if there is nothing to read, with the cause.
    """
    paths = [Path(path) for path in ([named] if isinstance(named, (str, os.PathLike)) else named)]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        if not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path} is a pipe or a device. Name a file or a folder; live cameras go through the node."
            )
        if len(paths) > 1 and (is_bag(path) or _is_video(path)):
            raise InputError(f"Only pictures can be named several at a time, and {path} is a video or a bag.")
    first = paths[0]
    if is_bag(first):
        with Bag(first) as bag:
            yield bag_source(bag, topics, camera)
        return
    if needy := ["topic"] if topics else [name for name in _NEED_TOPICS if getattr(camera.settings, name)]:
        raise InputError(f"--{needy[0].replace('_', '-')} needs a bag, and {first} is none.")
    if _is_video(first):
        with closing(Video(first, camera)) as video:
            yield video.source()
    else:
        files = list(dict.fromkeys(file for path in paths for file in _pictures(path)))
        yield Source(_frames(files, camera), thinned(len(files), camera.settings.fps, camera.settings)[0], files)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES + RAW_VIDEO_SUFFIXES and not path.is_dir()


def _pictures(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            try:
                _ = FilePicture(path).size
            except FrameError:
                raise InputError(f"{path} is no picture, video or bag of a kind that can be read.") from None
        return [path]
    if pictures := list_pictures(path):
        if unread := sorted(entry for entry in path.iterdir() if entry.suffix.lower() in _OTHER_FOOTAGE):
            logger.warning(
                "Skipping %d videos, raw or HEIF pictures in the folder, such as %s.", len(unread), unread[0]
            )
        return pictures
    inside = sorted(entry for entry in path.iterdir() if entry.is_dir() or _is_video(entry))
    hint = f" Name what is in it, such as {inside[0]}." if inside else ""
    raise InputError(f"{path} holds no pictures ({', '.join(PICTURE_SUFFIXES)}) and no bag.{hint}")


def _frames(files: list[Path], camera: Camera) -> Iterator[Frame]:
    limit = RateLimit(camera.settings.max_rate, camera.settings.fps)
    return (Frame(str(file), FilePicture(file), camera=camera) for file in files if limit.admits(None))
