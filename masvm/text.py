"""The user's names and labels as one line of text, for summaries and plots."""

from collections.abc import Callable, Collection
from itertools import islice
from typing import Any


def printable(value: object) -> str:
    """Return `value` as text, with line breaks and other control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def shorten(value: object, width: int) -> str:
    """Cut the middle out of text that is longer than `width`: names often differ at the end."""
    text = printable(value)
    if len(text) <= width:
        return text
    tail = (width - 3) // 3
    return f"{text[: width - 3 - tail]}...{text[len(text) - tail :]}"


def listing(names: Collection[Any], limit: int = 5, show: Callable[[Any], str] = printable) -> str:
    """Join names with commas, and count those past `limit`."""
    shown = ", ".join(map(show, islice(names, limit)))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def count(number: int, noun: str) -> str:
    """Return, for instance, "1 row" or "2 rows"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
