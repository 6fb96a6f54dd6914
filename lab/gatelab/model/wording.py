"""Numbers and users' text, made fit to show."""

import math
import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>#+!|~&@:$=.-]")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Only a perfect result prints as 100%, and only a true zero as 0%."""
    tenths = round(share * 1000)
    if 0 < share < 1:
        tenths = min(max(tenths, 1), 999)
    return f"{tenths / 10:g}%"


def bound(share: float, is_upper: bool) -> str:
    """Rounded outwards, so that a bound never looks better than it is."""
    tenths = math.ceil(share * 10_000 - 1e-9) if is_upper else math.floor(share * 10_000 + 1e-9)
    return f"{tenths / 100:g}%"


def rate(count: int, of: int) -> str:
    return f"{percent(count / of)} ({count:,} of {of:,})" if of else "no data"


def printable(text: str) -> str:
    """Without the control characters that could redraw a terminal or reverse a line."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def markdown(text: str) -> str:
    """One line of literal text, safe in a table cell."""
    literal = _MARKDOWN.sub(lambda match: f"\\{match[0]}", " ".join(printable(text).split()))
    # Punctuation inside ordinary words needs no escape, and reads badly with one.
    literal = re.sub(r"(?<=\w)\\(-|\.(?![^\W\d]))|(?<!\d)\\([:=])(?= )", lambda match: match[1] or match[2], literal)
    return literal.replace("\\@", "@\u200b")  # a backslash does not stop a mention
