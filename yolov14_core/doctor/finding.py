"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    subject: str
    text: str
    level: Literal["ok", "warning", "problem"] = "ok"
    """A warning costs speed or may bite later. With a problem, something that is installed does not work."""
    fix: str = ""
