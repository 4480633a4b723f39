"""A static library with variables that goes into the output and into a shared library it uses.

Where the shared library keeps its copy to itself, as a DLL always does, the process has two sets
of variables. Where it exports them, both use the output's set, and only constructors run twice.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from symsim._formats.binaries import read_static_symbols
from symsim._link.exports import is_private
from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._model.symbols import SymbolTable
from symsim._rules.link.advice.duplicates import advise_on_duplicate
from symsim._rules.link.fault import LinkFault, pulled_line, show_name
from symsim._rules.rule import check

_CONSTRUCTORS = (".init_array", ".ctors", ".fini_array", ".dtors")


@check(Session, "duplicate-definition", advise=advise_on_duplicate)
def judge_split_state(session: Session, _settings: Settings) -> Iterator[LinkFault]:
    """Report each archive whose variables a needed library holds as well."""
    if session.missing or session.refusals:
        return
    members = [u for u in session.table.units if u.member and not u.input.word.implicit]
    members = [unit for unit in members if not unit.input.named_by and _variables(unit)]
    if members:
        for library in _libraries(session):
            try:
                inner = read_static_symbols(session.cache.files, library.path)
            except FileError:
                continue
            archives: dict[str, list[Unit]] = {}
            for unit in members:
                if _is_inside(unit, library, inner):
                    archives.setdefault(unit.path, []).append(unit)
            for units in archives.values():
                yield _report(session, units, library)


def _libraries(session: Session) -> Iterator[Binary]:
    """Yield the needed libraries. A DLL is sought near its import library and the output."""
    for unit in session.needed:
        if unit.library and not unit.input.word.implicit:
            yield unit.library.binary
    imports = {(u.facts.dll or _mingw_dll(u), u.path) for u in session.table.units}
    for name, path in sorted(pair for pair in imports if pair[0]):
        for folder in (
            folder_of(path),
            f"{folder_of(path)}/../bin",
            folder_of(session.output_path),
        ):
            with contextlib.suppress(FileError):
                yield session.cache.binary(
                    session.paths.disk.join(session.paths.locate(folder), name)
                )
                break


def _mingw_dll(unit: Unit) -> str:
    name = base_name(unit.path)
    return name.removesuffix(".a") if name.endswith(".dll.a") else ""


def _variables(unit: Unit) -> list[str]:
    """Leave out what every C++ file has, and the variables of inline functions."""
    facts = unit.facts
    own = (entry for entry in facts.state() if facts.group_of(entry) is None and entry.size)
    return [entry.name for entry in own if entry.name != "_ZStL8__ioinit"]


def _own_names(unit: Unit) -> list[str]:
    return [entry.name for entry in unit.facts.definitions() if unit.facts.is_unique(entry)]


def _is_inside(unit: Unit, library: Binary, inner: SymbolTable) -> bool:
    """The library must have most of the member's own names and, if it tells, a variable."""
    prefix = "_" if (library.format, library.machine) == ("pe", "x86") else ""

    def holds(name: str) -> bool:
        name = name.removeprefix(prefix)
        return name in library.exports.names or name in inner.names

    names = _own_names(unit)
    has_variable = not inner or any(map(holds, _variables(unit)))
    return has_variable and 2 * sum(map(holds, names)) >= len(names) > 0


def _is_split(session: Session, unit: Unit, library: Binary) -> bool:
    if not isinstance(library, ElfBinary) or library.symbolic:
        return True
    names = _own_names(unit)
    return any(
        name not in library.exports.names
        or library.exports._named(name)[0].visibility == "protected"
        or is_private(session, name)
        for name in names
    )


def _report(session: Session, units: Sequence[Unit], library: Binary) -> LinkFault:
    split = [unit for unit in units if _is_split(session, unit, library)]
    twice = [u for u in units if any(s.name.startswith(_CONSTRUCTORS) for s in u.facts.sections)]
    shown = split or twice or units
    variables = list(dict.fromkeys(name for unit in shown for name in _variables(unit)))
    archive, other = base_name(shown[0].path), base_name(library.path)
    what = listing(map(show_name, variables[:3]), 3) + (" and more" if variables[3:] else "")
    if split:
        result, why = f"each has its own copy of {what}", f"{other} does not share its copy"
    elif twice:
        result = f"its constructors and destructors run twice on {what}"
        why = "both copies use one set of variables, and each sets it up"
    else:
        result, why = f"they share {what}", "the loader binds both to the first copy"

    return LinkFault(
        rule="duplicate-definition",
        effect="risky" if split or twice else "harmless",
        message=f"the static library {archive} goes into both {base_name(session.job.output)} and "
        f"{other}: {result}",
        files=roles(subject=shown[0].path, other=library.path),
        symbols=tuple(dict.fromkeys((*variables, *(n for u in shown for n in _own_names(u))))),
        evidence=tuple(pulled_line(shown[0])),
        hints=(
            Hint.cause(f"{other} was linked with {archive} too, and {why}"),
            Hint.guess(f"build {archive} as a shared library, and link both against that"),
        ),
        kind="state",
        inputs=(shown[0].input,),
    )
