"""The commands and the Python in the README and the docs."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Command(NamedTuple):
    page: str
    line: str

    def __str__(self):
        return f"{self.page}: {' '.join(self.words)}"

    @property
    def words(self):
        """From the program's name on: without the variables that are set for it, and without a comment."""
        words = shlex.split(re.sub(r"\s#.*", "", self.line))
        while len(words) > 1 and re.match(r"[A-Z_0-9]+=", words[0]):
            words.pop(0)
        return words


def blocks(*languages):
    for page in PAGES:
        for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            if language in languages:
                yield page.name, text


def commands():
    lines = ((page, line) for page, text in blocks("bash", "sh") for line in text.replace("\\\n", " ").splitlines())
    return list(dict.fromkeys(Command(page, line) for page, line in lines if line.strip() and line.strip()[0] != "#"))
