"""Names that are the same to a person."""

import re
import unicodedata


def folded(name: str) -> str:
    """Without what case, macOS's separate accents and a web page's no-break spaces change."""
    return unicodedata.normalize("NFKC", name).casefold()


def class_key(name: str) -> str:
    """`Traffic_Light` and `traffic light` are one name."""
    return re.sub(r"[\s_-]+", "", folded(name))
