"""``list_exports``: a library's exports, to read or to keep as a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from symsim._api.load import read
from symsim._demangle import demangle_all
from symsim._formats.export_listing import listing_to_dict
from symsim._fs.system import StrPath, System
from symsim._model.binary import Binary
from symsim._model.display import Displayable
from symsim._model.symbols import Symbol


class ExportListing(Displayable):
    """What ``list_exports`` returns. It also renders as ``raw``, which does not demangle."""

    def __init__(self, library: Binary, symbols: Sequence[Symbol], /) -> None:
        self._library, self._symbols = library, tuple(symbols)

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The exports, by ordinal and then by name."""
        return self._symbols

    def to_dict(self) -> dict[str, Any]:
        """Return the listing as plain data. Saved as JSON, it can serve as a baseline."""
        return listing_to_dict(self._library, self._symbols)


def list_exports(
    path: StrPath, /, *, filter: str | None = None, system: System | None = None
) -> ExportListing:
    """List what a library exports, or only the names that hold a text or fit a wildcard."""
    library = read(path, system=system)
    return ExportListing(library, _select(list(library.exports), filter))


def _select(exports: Sequence[Symbol], text: str | None) -> list[Symbol]:
    """Return the exports in a fixed order. The text may be in the raw name or the demangled one."""
    exports = sorted(exports, key=lambda s: (s.ordinal or 0, s.name, s.version or ""))
    if text is None:
        return exports
    spellings = demangle_all(symbol.name for symbol in exports)
    return [
        symbol
        for symbol, spelling in zip(exports, spellings, strict=True)
        if any(text in name or fnmatchcase(name, text) for name in (symbol.name, spelling))
        or ("::" in text and fnmatchcase(spelling, f"* {text}"))  # MSVC puts the type first
    ]
