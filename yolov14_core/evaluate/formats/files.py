"""What the readers of label files share."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from yolov14_core.errors import FrameError, InputError
from yolov14_core.evaluate.labelled import Labels, Row, Sample, some
from yolov14_core.files import read_whole
from yolov14_core.frame import Frame
from yolov14_core.picture import Size
from yolov14_core.sources.files import FilePicture, by_name, is_picture

SPLIT_NAMES = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}
_MOST_FAULTS = 100
MOST_MIB = 2048
"""Of one file. COCO's training labels take under 500."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Turn a failure to read or parse into an error that says where it was."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{place}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{place}: it is not UTF-8 text.") from None
    except RecursionError:
        raise InputError(f"{place}: it is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def entries(folder: Path, *suffixes: str) -> list[Path]:
    """What is in a folder and not hidden, by name. Suffixes match in any case."""
    with naming(folder):
        found = [path for path in folder.iterdir() if not path.name.startswith(".")]
    return sorted((path for path in found if not suffixes or path.suffix.lower() in suffixes), key=by_name)


def pictures_under(folder: Path) -> list[Path]:
    found = entries(folder)
    here = folder.resolve()
    below = [path for path in found if path.is_dir() and not here.is_relative_to(path.resolve())]  # Links may loop.
    nested = [picture for path in below for picture in pictures_under(path)]
    return [path for path in found if is_picture(path)] + nested


def size_of(picture: FilePicture) -> Size | None:
    """None for a damaged picture. It stays in the set, and whoever decodes it reports it."""
    try:
        return picture.size
    except FrameError:
        return None


def lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after the words that name its place."""
    with naming(path):
        text = read_whole(path, MOST_MIB).decode("utf-8-sig")
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip():
            yield f"{path}, line {number}", line.strip()


def numbers(values: Sequence[object]) -> list[float]:
    parsed = []
    for value in values:
        try:
            parsed.append(float(value))  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            parsed.append(math.nan)
        if not abs(parsed[-1]) < 1e18:
            raise ValueError(f"{value!r:.40} is not a number.")
    return parsed


def corners(left: float, top: float, width: float, height: float) -> tuple[float, float, float, float]:
    if width < 0 or height < 0:
        raise ValueError(f"the box is {width:g} wide and {height:g} high, and neither may be negative.")
    return left, top, left + width, top + height


class LabelFiles:
    """Finds each picture's text file, and accounts for the pictures and files that have no partner."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}
        self._used: set[Path] = set()
        self._bare: list[str] = []

    def find(self, picture: Path, *folders: Path) -> Path | None:
        for folder in folders:
            if folder not in self._folders:
                files = entries(folder, ".txt") if folder.is_dir() else []
                self._folders[folder] = {file.stem: file for file in files}
            if file := self._folders[folder].get(picture.stem):
                self._used.add(file)
                return file
        self._bare.append(picture.name)
        return None

    def files(self) -> list[Path]:
        return [file for files in self._folders.values() for file in files.values()]

    def notes(self, all_pictures_seen: bool = True) -> tuple[str, ...]:
        if not self._used:
            raise InputError(f"No picture has a label file of the same name in {some(list(self._folders))}.")
        notes = []
        if self._bare:
            notes.append(f"Pictures with no label file, taken to show no object: {some(self._bare)}.")
        spare = [file.name for file in self.files() if file not in self._used and file.stem != "classes"]
        if spare and all_pictures_seen:
            notes.append(f"Label files with no picture, left out: {some(spare)}.")
        return tuple(notes)


def read_each(
    pictures: Iterable[Path], read: Callable[[FilePicture], list[Row]]
) -> list[tuple[FilePicture, list[Row]]]:
    """Each picture with its labels. The error names every broken label file, so that all can be mended at once."""
    labelled, faults = [], []
    for picture in map(FilePicture, pictures):
        try:
            labelled.append((picture, read(picture)))
        except InputError as error:
            faults.append(str(error))
    if faults:
        more = [f"{len(faults) - _MOST_FAULTS} more label files are broken."] if len(faults) > _MOST_FAULTS else []
        raise InputError("\n".join([*dict.fromkeys(faults[:_MOST_FAULTS]), *more]))
    return labelled


def make_samples(labelled: Sequence[tuple[FilePicture, Sequence[Row]]]) -> list[Sample]:
    """Name each picture from the folder that holds them all. Each sub-folder counts as a camera."""
    root = os.path.commonpath([picture.path.absolute().parent for picture, _ in labelled])
    samples = []
    for picture, rows in labelled:
        name = picture.path.absolute().relative_to(root)
        folder = name.parent.as_posix() if name.parent.name else ""
        samples.append(Sample(Frame(name.as_posix(), picture), Labels.from_rows(rows), folder))
    return samples
