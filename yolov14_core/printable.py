"""Names from files, made safe for a terminal."""


def printable(text: str) -> str:
    """Spell out escape codes, line breaks and undecodable bytes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
