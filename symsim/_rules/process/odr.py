"""odr-violation: a class with two layouts, or an inline function with two bodies."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from symsim._demangle.predicates import is_inline
from symsim._loaders.simulation import Simulation
from symsim._model.debug_info import DebugInfo
from symsim._model.linkmap import Module
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.odr import holders
from symsim._rules.odr.holders import RULE_NAME, Comparison, Holder, Violations
from symsim._rules.per_file import debug_info
from symsim._rules.process.duplicates import evidence
from symsim._rules.process.duplicates.channels import is_standard_library
from symsim._rules.rule import ProcessFault, check, in_process

if TYPE_CHECKING:
    from symsim._formats.function_bodies import Body

RULE = find_rule(RULE_NAME)


class _ModuleHolder(Holder):
    def __init__(self, simulation: Simulation, module: Module, info: DebugInfo) -> None:
        super().__init__(module.path, module.name, info, module)
        self._simulation, self._module = simulation, module

    def bindings(self) -> Mapping[str, str]:
        return self._bindings

    def bodies(self, names: Collection[str]) -> Mapping[str, Body]:
        return holders.module_bodies(self._simulation.files, self._module.binary, frozenset(names))

    def defines(self, name: str) -> bool:
        return name in self._module.binary.exports.names

    @functools.cached_property
    def _bindings(self) -> Mapping[str, str]:
        found = dict.fromkeys(self._module.binary.exports.names, self.path)
        for group in self._simulation.groups_of(self._module):
            if group.provider:
                found.update(dict.fromkeys(group.names, group.provider.path))
        for group in self._simulation.groups_of(self._simulation.program):
            if group.provider and group.kind == "copy":  # the copy stands for the library's
                found.update(dict.fromkeys(found.keys() & group.names, group.provider.path))
        return dict(sorted(found.items()))


def _compare(simulation: Simulation, settings: Settings) -> Violations:
    is_asked = RULE_NAME in settings.select
    return simulation.remember((RULE_NAME, is_asked), lambda: _compare_once(simulation, is_asked))


def _compare_once(simulation: Simulation, is_asked: bool) -> Violations:
    files = simulation.files
    present = {m.real_path: m for m in simulation.link_map.modules if not m.assumed}
    modules = [module for module in present.values() if not is_standard_library(module.path)]
    own = [m for m in modules if is_asked or not evidence.is_installed(files, m.path)]
    infos = {module: debug_info(files, module.binary) for module in own}
    read = [(m.name, info, holders.is_cpp_module(files, m.binary)) for m, info in infos.items()]
    held = {
        m: _ModuleHolder(simulation, m, i) for m, i in infos.items() if i.layouts or i.definitions
    }
    unread = (m for m in modules if held and m not in infos)
    installed = [module.name for module in unread if holders.is_cpp_module(files, module.binary)]
    gaps = list(holders.describe_gaps(read, installed, is_asked=is_asked))
    if not held:
        return Violations((), gaps)
    from symsim._rules.odr.report import (
        compare_definitions,
    )  # late: most processes have nothing to compare

    opens = (d for d in simulation.link_map.dependencies if d.kind == "open")
    opened = [
        (held[d.requester], held[d.provider])
        for d in opens
        if d.requester in held
        if d.provider in held
    ]
    comparison = Comparison(
        files=files, holders=list(held.values()), merged=_merged(simulation, held), opened=opened
    )
    outcome = compare_definitions(comparison, is_asked=is_asked)
    return Violations(outcome.faults, [*gaps, *outcome.unchecked])


def _merged(simulation: Simulation, held: Mapping[Module, Holder]) -> dict[str, list[Holder]]:
    """Find the references that pass over a module's own weak definition. Windows makes none."""
    merged: dict[str, list[Holder]] = {}
    for module, holder in held.items():
        for group in simulation.groups_of(module):
            winner = group.provider
            if winner is None or winner is module or winner not in held:
                continue
            for name in sorted(
                filter(holder.defines, group.names & holder.info.definitions.keys())
            ):
                own, theirs = group.symbol(name), group.definition(name)
                # A strong definition may be meant to replace a weak default, but not a template.
                is_weak = theirs is not None and (theirs.binding == "weak" or is_inline(name))
                if own.kind == "function" and own.binding == "weak" and is_weak:
                    found = merged.setdefault(name, [held[winner]])
                    found += [holder] if found[0] is held[winner] else []
    return merged


def _unchecked(simulation: Simulation, settings: Settings) -> Iterable[str]:
    return _compare(simulation, settings).unchecked


@check(Simulation, RULE.name, unchecked=_unchecked)
def _judge(simulation: Simulation, settings: Settings) -> Iterator[ProcessFault]:
    for fault in _compare(simulation, settings).faults:
        modules = (m for m in simulation.link_map.modules if m.path in fault.paths)
        last = max(modules, key=lambda module: module.step)
        yield in_process(fault, last.step, last)
