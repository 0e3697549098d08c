"""Decompression that is bounded, and that keeps what precedes a cut."""

import bz2

from yolov14_core.sources.bags.records import DamageError
from yolov14_core.sources.limits import MOST_MIB

MAX_BYTES = MOST_MIB << 20
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SLICE = 2**16


def check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise DamageError(f"a chunk or message takes at least {length} bytes, and the limit is {MAX_BYTES >> 30} GiB")


def inflate(method: str, data: bytes | memoryview, size: int | None = None) -> bytes | memoryview:
    """Decompress to `size` bytes, where that is known. Data that is cut short gives a short result."""
    if method in ("", "none"):
        return data
    check_length(size or 0)
    if method == "zstd":
        return _zstd(data, size)
    if method == "lz4":
        from lz4.frame import LZ4FrameDecompressor

        decompressor = LZ4FrameDecompressor()
    elif method == "bz2":
        decompressor = bz2.BZ2Decompressor()
    else:
        raise DamageError(f"its compression, {method[:20]!r}, is unknown")
    try:
        return bytes(decompressor.decompress(data, max_length=size or MAX_BYTES // 16))
    except (OSError, RuntimeError) as error:
        raise DamageError(f"its {method} data is damaged") from error


def _zstd(data: bytes | memoryview, size: int | None) -> bytes:
    import zstandard

    def opened() -> "zstandard.ZstdDecompressionReader":
        return zstandard.ZstdDecompressor().stream_reader(data, read_size=_SLICE, read_across_frames=True)

    try:
        if (size := size or zstandard.frame_content_size(data)) < 0:
            with opened() as reader:  # Nothing states it, so measure it without keeping the bytes.
                size = reader.seek(MAX_BYTES + 1)
        check_length(size)
        with opened() as reader:
            return reader.read(size)
    except zstandard.ZstdError as error:
        raise DamageError("its zstd data is damaged") from error
