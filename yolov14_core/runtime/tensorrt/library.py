"""The installed TensorRT, with its messages in our log."""

import logging
from collections import deque
from functools import cache
from importlib import import_module
from typing import Any

from yolov14_core.errors import ModelError

log = logging.getLogger(__name__)

OLDEST = (10, 3)
_STRONG_TYPING_COMPLETE = (10, 12)


class Library:
    def __init__(self, trt: Any) -> None:
        self.trt, self.version = trt, str(trt.__version__)
        release = tuple(int(part) for part in self.version.split(".")[:2])
        if release < OLDEST:
            raise ModelError(
                f"TensorRT {self.version} is too old: {OLDEST[0]}.{OLDEST[1]} or newer is needed, "
                "which on a Jetson comes with JetPack 6.1"
            )
        self.strongly_typed = release >= _STRONG_TYPING_COMPLETE
        self.errors: deque[str] = deque(maxlen=3)
        errors = self.errors

        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                if severity in (trt.ILogger.Severity.INTERNAL_ERROR, trt.ILogger.Severity.ERROR):
                    errors.append(message.strip())
                if severity != trt.ILogger.Severity.VERBOSE:
                    log.debug("TensorRT: %s", message)

        self.logger = Logger()

    def expect(self, result: Any, task: str, error: type[ModelError] = ModelError) -> Any:
        """TensorRT reports a failure as None or False, and gives the reason only to its logger."""
        if result is None or result is False:
            reasons = "; ".join(list(self.errors)) or "it gave no reason"
            self.errors.clear()
            raise error(f"TensorRT could not {task}: {reasons}")
        return result


def load_library() -> Library:
    try:
        return _library_of(import_module("tensorrt"))
    except (ImportError, OSError) as error:
        raise ModelError(f"the Python package tensorrt does not load ({error})") from error


@cache
def _library_of(trt: Any) -> Library:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return Library(trt)
