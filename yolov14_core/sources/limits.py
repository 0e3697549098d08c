"""The largest frame that is accepted."""

from yolov14_core.errors import FrameError

MAX_PIXELS = 16384 * 8192
MAX_SIDE = 32766  # The most that cv2.remap takes.
MOST_MIB = 1024
"""Of a picture file, and of a bag's chunk or message once it is unpacked."""
LIMIT = f"the limit is {MAX_PIXELS // 10**6} megapixels (16384×8192), and {MAX_SIDE} pixels on a side"


def check_size(width: int, height: int) -> None:
    """Refuse a frame by the size that its header states, before any memory is spent on it."""
    if min(width, height) <= 0 or width == height == 1:  # OpenCV 4.5 fails on a lone pixel.
        raise FrameError(f"The frame is empty: its size is {width}×{height}.")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise FrameError(f"The frame is too large: it is {width}×{height}, and {LIMIT}.")
