"""The user's names and labels as one line of text, for messages, summaries and plots."""

import difflib
from collections.abc import Callable, Collection, Mapping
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


def by_count(counts: Mapping[str, int]) -> str:
    """List names with their counts, the largest first."""
    ranked = sorted(counts, key=counts.__getitem__, reverse=True)
    return listing(ranked, 5, lambda name: f"{shorten(name, 30)} ({counts[name]})")


def count(number: int, noun: str) -> str:
    """Return, for instance, "1 row" or "2 rows"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def brief(value: Any) -> str:
    """Show a value in a message, cut short if it is long."""
    return shorten(repr(value), 60)


def examples(items: Collection[Any], show: Callable[[Any], str] = brief, most: int = 8) -> str:
    """Show the first few items in a message."""
    return listing(items, most, show)


def suggestion(name: object, known: Collection[str]) -> str:
    """Return a sentence that offers the nearest of the known names, or else lists them."""
    folded = {other.strip().casefold(): other for other in known}
    near = difflib.get_close_matches(str(name).strip().casefold(), folded, n=1)
    if near:
        return f"Did you mean {folded[near[0]]!r}?"
    return f"There are: {examples(known) or 'none'}."
