"""What the output of a GNU-style link will export."""

from __future__ import annotations

import re

from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._link.session import Session
from symsim._link.table import Defined
from symsim._model.paths import base_name

_MINGW_EXPORT = re.compile(r'-export:"?([^\s",]+)')
_MINGW_PRIVATE = (IMPORT_PREFIX, ".refptr.", ".weak.", "__nm_", "_head_", "DllMain")


def is_private(session: Session, name: str) -> bool:
    """Tell whether a definition in an object stays inside the output."""
    unit, entry = session.table.defined[name]
    if entry.visibility == "hidden" or name in session.table.hidden:
        return True
    if unit.member and not session.job.private_archives.isdisjoint(("ALL", base_name(unit.path))):
        return True
    return "@" not in name and any(s.hides(name) for s in session.version_scripts.values())


def exported_names(session: Session) -> list[str]:
    """Return an ELF output's exports. A program exports only what its libraries know of."""
    table, names = session.table, list(session.table.defined)
    if session.job.kind == "program" and not session.job.export_all:
        used = {name for unit in session.needed for name, _ in table.references(unit)}
        names = [n for n in names if n in used or n in table.shared_referrers or n in table.shared]
    return [name for name in names if not is_private(session, name)]


def mingw_exports(session: Session) -> list[str]:
    """Return a MinGW DLL's exports: those that are marked, or everything if none is."""
    directives = (unit.facts.directives for unit in session.table.units)
    marked = [name for text in directives for name in _MINGW_EXPORT.findall(text)]
    is_automatic = session.job.kind == "library" and not marked and not session.exports
    if not (is_automatic or session.job.export_all):
        return marked
    return [*marked, *(n for n, definer in session.table.defined.items() if _is_own(n, definer))]


def _is_own(name: str, definer: Defined) -> bool:
    unit = definer.unit
    is_foreign = unit.input.word.implicit or unit.facts.is_import
    return not is_foreign and not name.startswith(_MINGW_PRIVATE)
