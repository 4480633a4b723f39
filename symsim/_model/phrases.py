"""Small pieces of English that findings and renderers share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from symsim._demangle import demangle
from symsim._demangle.spelling import shorten_types as shorten_types


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return "1 symbol" or "1,204 symbols"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], limit: int = 4) -> str:
    """Return "a", "a and b", or "a, b, c and 9 more"."""
    words = list(items)
    if len(words) > limit:
        words = [*words[: limit - 1], f"{len(words) - limit + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def show_symbol(name: str, width: int = 160) -> str:
    """Return a raw name demangled, and short enough for a line of a message."""
    text = shorten_types(demangle(name))
    return text if len(text) <= width else text[: width - 3] + "..."


def symbol_lines(names: Sequence[str], limit: int = 5) -> list[str]:
    """Return a few demangled names, one to a line, and a count of the rest."""
    shown = names if len(names) <= limit else names[: limit - 1]
    rest = [f"and {len(names) - len(shown):,} more"] if len(shown) < len(names) else []
    return [*map(show_symbol, shown), *rest]
