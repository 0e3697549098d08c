"""The part of the frame where the robot sees itself."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import FrameError, InputError
from yolov14_core.files import read_whole
from yolov14_core.picture import Size
from yolov14_core.sources.limits import MOST_MIB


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
        channels = np.atleast_3d(pixels)
        brightness = channels[..., :3].max(axis=2)
        hidden = brightness <= brightness.max() / 2
        if channels.shape[2] == 4 and (clear := channels[..., 3] <= channels[..., 3].max() / 2).any():
            # Paint on a clear layer marks the body if it is black, and the scene if it is white.
            hidden = ~clear if hidden[~clear].all() else hidden | clear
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
