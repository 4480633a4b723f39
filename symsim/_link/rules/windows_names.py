"""The symbols that a Windows link asks for by their source names: entry points and exports."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

import attrs

from symsim._formats.def_file import parse_def
from symsim._formats.text import decode_text
from symsim._link.job import Input, Root, Word
from symsim._link.session import Lookup, Session
from symsim._link.table import Unit
from symsim._model.paths import base_name

# The function that a program defines, and the runtime's entry point that calls it.
_STARTUPS = {
    "main": "mainCRTStartup",
    "wmain": "wmainCRTStartup",
    "WinMain": "WinMainCRTStartup",
    "wWinMain": "wWinMainCRTStartup",
}
# A name with the decoration of stdcall, fastcall, vectorcall, or a C++ function.
_DECORATED = re.compile(r"[_@](\w+)@\d+|(\w+)@@\d+|\?(\w+)@@Y.*")


def entry_roots(session: Session, offered: Collection[str]) -> list[Root]:
    """Return the entry point: the one that is named, or the one that suits the program."""
    job = session.job
    if job.no_entry:
        return []
    if job.entry:
        return [Root(job.entry, f"/ENTRY:{job.entry}", required=True, loose=True)]
    if job.kind == "library":
        name = "_DllMainCRTStartup"
    else:
        kinds = {"windows": ("WinMain", "wWinMain"), "console": ("main", "wmain")}
        mains = [Root(main, "", loose=True) for main in kinds.get(job.subsystem, _STARTUPS)]
        matched = zip(mains, match_loosely(session, mains, offered), strict=True)
        present = (m for m, r in matched if session.table.is_defined(r.name) or r.name in offered)
        name = _STARTUPS[next(present, mains[0]).name]
    return [Root(name, "the entry point", required=True, loose=True)]


def export_roots(session: Session, text: str, unit: Unit | None) -> list[Root]:
    """Record ``/EXPORT:name[=internal][,...]``, and return the symbol that it needs."""
    name, _, internal = text.partition(",")[0].partition("=")
    reason = f"/EXPORT:{name}" if unit is None else f"an export of {unit.name}"
    return _export(session, name, internal, reason)


def def_file_roots(session: Session, name: str) -> list[Root]:
    """Record the exports of a .def file, and return the symbols that they need."""
    path = session.paths.locate(name)
    if not session.cache.files.exists(path):
        item = Input(name=name, word=Word(name))
        session.lookups.append(Lookup(input=item, path=None, names=(path,)))
        return []
    with session.reading(path):
        exports = parse_def(decode_text(session.cache.files.read_bytes(path), path), path).exports
        return [r for e in exports for r in _export(session, e.name, e.internal, base_name(path))]
    return []


def _export(session: Session, name: str, internal: str | None, reason: str) -> list[Root]:
    session.exports[name] = None
    is_forwarder = "." in (internal or "")
    return [] if is_forwarder else [Root(internal or name, reason, required=True, loose=True)]


def match_loosely(
    session: Session, roots: Sequence[Root], offered: Collection[str]
) -> Iterator[Root]:
    """Yield each root under the name that the link has for it (SymbolTable::findMangle)."""
    table, decorated = session.table, None
    prefix = "_" if session.machine == "x86" else ""
    for root in roots:
        spellings = (
            [root.name] if root.name.startswith(("?", "@")) else [prefix + root.name, root.name]
        )
        name = next((s for s in spellings if table.is_defined(s) or s in offered), None)
        if name is None:
            if decorated is None:
                matches = filter(None, map(_DECORATED.fullmatch, (*offered, *table.defined)))
                decorated = {match[match.lastindex or 0]: match[0] for match in matches}
            name = decorated.get(root.name, spellings[0])
        yield attrs.evolve(root, name=name)
