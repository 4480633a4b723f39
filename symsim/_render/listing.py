"""A library's exports as files to commit: a .def file, and JSON with one export to a line."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import base_name
from symsim._model.pe import ordinal_of
from symsim._model.symbols import Symbol

_BARE = re.compile(r"[A-Za-z_?][\w?@$]*", re.ASCII)
# Those of link.exe and of GNU ld, which knows some in lower case too.
_KEYWORDS = re.compile(
    "BASE|CODE|CONSTANT|DATA|DESCRIPTION|DIRECTIVE|EXCLUDE_SYMBOLS|EXECUTE|EXETYPE|EXPORTAS|EXPORTS"
    "|HEAPSIZE|IMPORTS|LIBRARY|NAME|NONAME|PRIVATE|READ|SECTIONS|SEGMENTS|SHARED|STACKSIZE|STUB"
    "|VERSION|WRITE",
    re.IGNORECASE,
)


def render_def(library: Binary, exports: Sequence[Symbol]) -> str:
    """Return a module-definition file that gives each export its ordinal."""
    if library.format != "pe":
        raise FileError(library.path, "is no DLL, so it has no .def file; save it as .json")

    def quoted(name: str) -> str:
        if '"' in name or not name.isprintable():
            raise FileError(library.path, f"a .def file cannot spell {name!r}; save it as .json")
        return name if _BARE.fullmatch(name) and not _KEYWORDS.fullmatch(name) else f'"{name}"'

    statement = "NAME" if library.kind == "program" else "LIBRARY"
    lines = [f"{statement} {quoted(library.soname or base_name(library.path))}", "EXPORTS"]
    for symbol in exports:
        is_nameless = ordinal_of(symbol.name) is not None
        words = [f"ordinal_{symbol.ordinal}" if is_nameless else quoted(symbol.name)]
        if symbol.forwarder:
            words += ["=", quoted(symbol.forwarder)]
        if symbol.ordinal is not None:
            words.append(f"@{symbol.ordinal}")
        if is_nameless:
            words.append("NONAME")
        if symbol.kind == "data":
            words.append("DATA")
        lines.append("    " + " ".join(words))
    return "\n".join(lines)


def render_listing_json(listing: dict[str, Any]) -> str:
    """Return a listing's plain data as JSON."""
    rest = {key: value for key, value in listing.items() if key != "exports"}
    opening = json.dumps(rest, indent=2).removesuffix("\n}")
    rows = ",".join(f"\n    {json.dumps(each)}" for each in listing["exports"])
    return f'{opening},\n  "exports": [{rows}\n  ]\n}}'
