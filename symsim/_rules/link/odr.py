"""odr-violation among the objects of a link, and between those and its shared libraries."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from symsim._link.session import Session
from symsim._link.table import Unit
from symsim._model.debug_info import DebugInfo
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.settings import Settings
from symsim._rules.odr import holders
from symsim._rules.odr.holders import RULE_NAME, Comparison, Holder, Violations
from symsim._rules.per_file import debug_info
from symsim._rules.process.duplicates import evidence
from symsim._rules.process.duplicates.channels import is_standard_library
from symsim._rules.rule import check

if TYPE_CHECKING:
    from symsim._formats.function_bodies import Body


class LinkedDefinitions:
    """The facts that the check takes: a link, whose comparison is made once for each request."""

    def __init__(self, session: Session) -> None:
        self.compare = functools.cache(functools.partial(_compare, session))


class _UnitHolder(Holder):
    def __init__(self, session: Session, unit: Unit, info: DebugInfo) -> None:
        super().__init__(unit.path, unit.name, info, unit if unit.library else session)
        self._session, self._unit = session, unit
        library = unit.library
        self._own = library.definitions if library else session.cache.definitions(unit.facts)

    def bindings(self) -> Mapping[str, str]:
        return self._bindings

    def bodies(self, names: Collection[str]) -> Mapping[str, Body]:
        cache, unit = self._session.cache, self._unit
        if unit.library:
            return holders.module_bodies(cache.files, unit.library.binary, frozenset(names))
        with contextlib.suppress(FileError):
            return cache.bodies(unit.path, unit.member, unit.facts, names)
        return {}

    def defines(self, name: str) -> bool:
        return name in self._own

    @functools.cached_property
    def _bindings(self) -> Mapping[str, str]:
        unit, table = self._unit, self._session.table
        found = {}
        for name in (*self._own, *(name for name, _ in table.references(unit))):
            provider = _provider_for(self._session, unit, name)
            found[name] = provider.label if provider else self.path
        return found


def _provider_for(session: Session, unit: Unit, name: str) -> Unit | None:
    """A shared library gets the output's definition only if that is exported, and it asks."""
    table, library = session.table, unit.library
    if library is None or name not in library.definitions:
        return table.provider(name)
    if library.binary.symbolic:
        return unit
    if (own := table.defined.get(name)) is None:
        return table.provider(name)
    is_private = own.entry.visibility in ("hidden", "internal") or session.version_scripts
    return unit if is_private else own.unit


def _compare(session: Session, is_asked: bool) -> Violations:
    cache = session.cache
    is_installed = functools.cache(functools.partial(evidence.is_installed, cache.files))
    read, installed, held = [], [], {}
    for unit in session.table.units:
        is_toolchain = unit.input.word.implicit or is_standard_library(unit.path)
        if is_toolchain or unit.facts.opaque or unit.facts.is_import:
            continue
        if not is_asked and is_installed(unit.path):
            installed.append(unit)
            continue
        info = _debug_info(session, unit)
        read.append((unit.name, info, _is_cpp(session, unit)))
        if info.layouts or info.definitions:
            held[unit] = _UnitHolder(session, unit, info)
    if not (read[1:] or held or is_asked):  # a lone object has nothing to disagree with
        return Violations()
    unread = [base_name(unit.path) for unit in installed if held and _is_cpp(session, unit)]
    gaps = list(holders.describe_gaps(read, unread, is_asked=is_asked))
    if not held:
        return Violations((), gaps)
    from symsim._rules.odr.report import (
        compare_definitions,
    )  # late: most links have nothing to compare

    comparison = Comparison(
        files=cache.files, holders=list(held.values()), merged=_merged(session, held)
    )
    outcome = compare_definitions(comparison, is_asked=is_asked)
    return Violations(outcome.faults, [*gaps, *outcome.unchecked])


def _debug_info(session: Session, unit: Unit) -> DebugInfo:
    if unit.library:
        return debug_info(session.cache.files, unit.library.binary)
    return session.cache.debug_info(unit.path, unit.member, unit.facts)


def _is_cpp(session: Session, unit: Unit) -> bool:
    if unit.library:
        return holders.is_cpp_module(session.cache.files, unit.library.binary)
    return holders.has_cpp(entry.name for entry in unit.facts.entries)


def _merged(session: Session, held: Mapping[Unit, Holder]) -> dict[str, list[Holder]]:
    """Find the functions whose copy in a COMDAT group, or in a shared library, is passed over."""
    merged: dict[str, list[Holder]] = {}
    for unit, holder in held.items():
        for name in filter(holder.defines, holder.info.definitions):
            winner = _provider_for(session, unit, name)
            if winner and winner is not unit and winner in held:
                is_strong = unit.library and unit.library.kind_of(name) != "weak"
                is_inline = _is_inline(session, winner, name) or _is_inline(session, unit, name)
                if is_inline and not is_strong:
                    found = merged.setdefault(name, [held[winner]])
                    found += [holder] if found[0] is held[winner] else []
    return merged


def _is_inline(session: Session, unit: Unit, name: str) -> bool:
    entry = session.cache.definitions(unit.facts).get(name)
    return bool(entry and entry.kind == "function" and unit.facts.group_of(entry))


def _unchecked(link: LinkedDefinitions, settings: Settings) -> Iterable[str]:
    return link.compare(RULE_NAME in settings.select).unchecked


@check(LinkedDefinitions, RULE_NAME, unchecked=_unchecked)
def judge_definitions(link: LinkedDefinitions, settings: Settings) -> Iterable[Fault]:
    """Report the types with two layouts, and the inline functions with two bodies."""
    return link.compare(RULE_NAME in settings.select).faults
