"""The JSON listing of a library's exports. People keep it as a baseline, so it has a version."""

from __future__ import annotations

import json
import re
import typing
from collections.abc import Sequence
from typing import Any

from symsim._demangle import demangle_all
from symsim._formats.binaries import read_binary, sniff_format
from symsim._formats.def_file import looks_like_def, parse_def
from symsim._formats.import_library import is_static_archive, read_import_library
from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._model.binary import SYSTEMS, Binary
from symsim._model.errors import FileError
from symsim._model.export_list import Baseline
from symsim._model.pe import ordinal_name
from symsim._model.symbols import Symbol, SymbolBinding, SymbolKind, table_of

LISTING_VERSION = 1
MAX_LISTING_SIZE = 256 << 20

# The fields that are stored, each with its type or its choices. Only the name is required.
_FIELDS: dict[str, type | tuple[str, ...]] = {
    "name": str,
    "kind": typing.get_args(SymbolKind),
    "binding": typing.get_args(SymbolBinding),
    "size": int,
    "version": str,
    "default_version": bool,
    "ordinal": int,
    "forwarder": str,
}


def listing_to_dict(library: Binary, exports: Sequence[Symbol]) -> dict[str, Any]:
    """Return some or all of a library's exports as plain data."""
    spellings = demangle_all(symbol.name for symbol in exports)
    return {
        "listing_version": LISTING_VERSION,
        "path": library.path,
        "format": library.format,
        "machine": library.machine,
        "soname": library.soname,
        "exports": [
            {**{field: getattr(symbol, field) for field in _FIELDS}, "demangled": spelling}
            for symbol, spelling in zip(exports, spellings, strict=True)
        ],
    }


def read_library(files: FileSystem, path: str) -> Binary:
    """Read a library, or an import library in its place, or raise ``FileError``."""
    is_import = is_static_archive(files.read_head(path, 32))
    return read_import_library(files, path) if is_import else read_binary(files, path)


def as_baseline(old: Binary) -> Baseline:
    """Return an older build as a baseline."""
    return Baseline(path=old.path, format=old.format, soname=old.soname, exports=old.exports)


def read_baseline(files: FileSystem, path: str) -> Baseline:
    """Read an older build, a saved listing or a .def file, or raise ``FileError``."""
    head = files.read_head(path, 256)
    if sniff_format(head) or not head or is_static_archive(head):
        return as_baseline(read_library(files, path))
    text = decode_text(files.read_bytes(path, MAX_LISTING_SIZE), path)
    is_def = not looks_like_listing(text) and looks_like_def(text)
    return _from_def(text, path) if is_def else parse_listing(text, path)


def _from_def(text: str, path: str) -> Baseline:
    definition, symbols = parse_def(text, path), []
    for each in definition.exports:
        kind: SymbolKind = "unknown" if "." in (each.internal or "") else "function"  # a forwarder
        name = ordinal_name(each.ordinal) if each.noname and each.ordinal else each.name
        symbols.append(Symbol(name=name, ordinal=each.ordinal, kind="data" if each.data else kind))
    if not symbols:
        raise FileError(path, "it names no export, so there is nothing to check", "empty")
    dll = definition.library
    soname = f"{dll}.dll" if dll and "." not in dll else dll
    return Baseline(path=path, format="pe", soname=soname, exports=table_of(symbols))


def looks_like_listing(text: str) -> bool:
    """Tell JSON from a version script, which may open with a brace too."""
    return re.match(r'\s*\{\s*"[^"\n]*"\s*:', text) is not None


def parse_listing(text: str, path: str) -> Baseline:
    """Parse decoded text, or raise ``FileError``."""
    advice = "save one with `symsim exports LIBRARY --format json`"
    if not looks_like_listing(text):
        raise FileError(
            path, f"is neither a library nor a listing of exports; {advice}", "unknown-format"
        )
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise FileError(
            path, f"line {error.lineno}: it is not valid JSON: {error.msg}", "syntax"
        ) from None
    except (ValueError, RecursionError) as error:
        raise FileError(path, f"it is not valid JSON: {error}", "syntax") from None
    if not isinstance(data.get("exports"), list) or data.get("format") not in tuple(SYSTEMS):
        raise FileError(path, f"is JSON, but no listing of exports; {advice}", "unknown-format")
    if (version := data.get("listing_version")) != LISTING_VERSION:
        raise FileError(
            path,
            f"its listing_version is {version!r:.40}; this symsim reads {LISTING_VERSION}",
            "syntax",
        )
    symbols = [_symbol(entry, number, path) for number, entry in enumerate(data["exports"], 1)]
    soname = data.get("soname") if isinstance(data.get("soname"), str) else None
    return Baseline(path=path, format=data["format"], soname=soname, exports=table_of(symbols))


def _symbol(entry: object, number: int, path: str) -> Symbol:
    if not isinstance(entry, dict) or not entry.get("name"):
        raise FileError(path, f"export {number} has no name", "syntax")
    values = {field: entry[field] for field in _FIELDS if entry.get(field) is not None}
    for field, value in values.items():
        allowed = _FIELDS[field]
        if not (value in allowed if isinstance(allowed, tuple) else type(value) is allowed):
            raise FileError(
                path, f"export {number} cannot have the {field} {value!r:.60}", "syntax"
            )
    return Symbol(**values)
