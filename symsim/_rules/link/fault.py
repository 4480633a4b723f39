"""What a check of a link hands on to its advice, and the words that several checks need."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._link.job import Input, Root
from symsim._link.session import Lookup, Session, UndefinedReference
from symsim._link.table import Unit
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.phrases import count, show_symbol


@attrs.frozen(kw_only=True)
class LinkFault(Fault):
    """A fault of a link, with the parts of the session that its advice starts from."""

    lookup: Lookup | None = None
    undefined: tuple[UndefinedReference, ...] = ()
    inputs: tuple[Input, ...] = ()


def show_name(name: str, width: int = 120) -> str:
    """Return a linker's name demangled, with its version or its ``dllimport`` mark."""
    if name.startswith(IMPORT_PREFIX):
        return f"{show_symbol(name.removeprefix(IMPORT_PREFIX), width)} (dllimport)"
    plain, at, version = name.partition("@") if name.startswith("_Z") else (name, "", "")
    return show_symbol(plain, width) + at + version


def some_names(names: Iterable[str]) -> str:
    """Return one name, or words such as "3 symbols, such as f()"."""
    first, *rest = names
    return (
        f"{count(len(rest) + 1, 'symbol')}, such as {show_name(first)}"
        if rest
        else show_name(first)
    )


def name_of(referrer: Unit | Root) -> str:
    """Return what to call the maker of a reference."""
    return referrer.name if isinstance(referrer, Unit) else referrer.reason


def paths_of(units: Iterable[Unit | Root | None]) -> tuple[str, ...]:
    """Return the files of some units, each once."""
    return tuple(dict.fromkeys(unit.path for unit in units if isinstance(unit, Unit)))


def place_of(item: Input) -> str:
    """Return words for where an input was named, such as "in link.params"."""
    if item.named_by:
        return f"in {base_name(item.named_by)}"
    if item.word.implicit:
        return "by the compiler"
    return f"in {base_name(item.word.source)}" if item.word.source else "on the command line"


def pulled_line(unit: Unit) -> list[str]:
    """Return a line on why a member is in the link."""
    if unit.member is None:
        return []
    if unit.symbol is None or unit.wanted_by is None:
        return [f"{unit.name} is linked because its whole archive is"]
    return [
        f"{unit.name} is linked because {name_of(unit.wanted_by)} needs {show_name(unit.symbol)}"
    ]


def is_system_folder(session: Session, folder: str) -> bool:
    """Tell whether the compiler or the linker searches a folder by itself."""
    folders = (*session.job.folders, *session.job.linker_folders)
    return any(f.is_system and f.path.lstrip("=") == folder for f in folders)


def without_version(name: str) -> str:
    """Return ``f`` for ``f@VERS_1``, and leave the decorated names of Windows alone."""
    plain, _, version = name.partition("@")
    return plain if plain and "?" not in plain and version[:1].isalpha() else name
