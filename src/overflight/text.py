"""Users' names and numbers of things, as text to show."""


def printable(text: str) -> str:
    """One line of valid Unicode, with control characters and a file name's undecodable bytes escaped."""
    if text.isprintable():
        return text
    return "".join(_escaped(character) for character in text)


def _escaped(character: str) -> str:
    is_control = character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff"
    return ascii(character)[1:-1] if is_control else character


def counted(count: int, noun: str) -> str:
    """Such as '1 picture' and '1,200 pictures'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
