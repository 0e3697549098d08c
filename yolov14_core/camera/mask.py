"""The part of the frame where the robot sees itself."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import FrameError, InputError
from yolov14_core.files import read_whole
from yolov14_core.picture import Size
from yolov14_core.sources.limits import MOST_MIB

_MOST_GREY, _MOST_COLOUR = 0.1, 0.001
"""Shares of a mask's pixels. A soft brush leaves grey at its edges."""


@dataclass(frozen=True)
class Mask:
    """A picture that is black where the frame is hidden. Equal if the files' contents are."""

    path: str
    checksum: int
    hidden: NDArray[np.uint8] = field(compare=False, repr=False)
    """255 where hidden, else 0."""

    @classmethod
    def read(cls, path: str) -> "Mask":
        from yolov14_core.sources.compressed import read_header
        from yolov14_core.sources.files import as_shown

        try:
            content = read_whole(Path(path).expanduser(), MOST_MIB)
            header = read_header(io.BytesIO(content))  # It refuses a huge one before it is decoded.
        except OSError as error:
            raise InputError(f"Cannot read the mask {path}: {error.strerror}.") from None
        except FrameError as error:
            raise InputError(f"The mask {path} is not a picture that can be used. {error}") from None
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise InputError(f"The mask {path} is not a picture.")
        hidden = _hidden(np.atleast_3d(pixels), path)
        if hidden.all():
            raise InputError(f"The mask {path} hides the whole frame. It must be white where the scene is.")
        return cls(path, hash(content), as_shown(hidden.astype(np.uint8) * 255, header.orientation))

    def at(self, size: Size) -> NDArray[np.uint8]:
        """`hidden`, resized to a frame of the same shape."""
        height, width = self.hidden.shape
        if abs(width * size[1] / (height * size[0]) - 1) > 0.02:
            raise FrameError(
                f"The mask {self.path} is {width}×{height}, another shape than the {size[0]}×{size[1]} frame."
            )
        return np.asarray(cv2.resize(self.hidden, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _hidden(channels: NDArray[Any], path: str) -> NDArray[np.bool_]:
    """Colours and greys are refused: they could as well mark the scene as the body."""
    brightness, dimmest = channels[..., :3].max(axis=2), channels[..., :3].min(axis=2)
    clear = channels[..., 3] <= channels[..., 3].max() / 2 if channels.shape[2] == 4 else np.zeros_like(dimmest, bool)
    white = channels.max() if clear.any() else brightness.max()
    grey, coloured = (brightness > white / 4) & (brightness < white * 0.75), brightness - dimmest > white / 2
    if (grey & ~clear).mean() > _MOST_GREY or (coloured & ~clear).mean() > _MOST_COLOUR:
        raise InputError(
            f"The mask {path} holds colours or greys. It must be black where the robot sees itself, and white or "
            "transparent elsewhere. If you painted over a frame, save the paint without it."
        )
    black = np.asarray(brightness <= white / 2)
    # Paint on a clear layer marks the body if it is black, and the scene if it is white.
    return ~clear if clear.any() and black[~clear].all() else black | clear
