"""Single runtimes: two copies that are at fault merely by being in one process."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Effect
from symsim._model.hints import Hint
from symsim._model.library_names import is_system_path
from symsim._model.linkmap import Module
from symsim._model.phrases import listing
from symsim._rules.process.duplicates import evidence
from symsim._rules.process.duplicates.channels import copy_source
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.evidence import Sign
from symsim._rules.process.duplicates.table import Entry, select_names
from symsim._rules.process.duplicates.wording import describe_sign, make_fault, symptom_hints
from symsim._rules.rule import ProcessFault
from symsim._rules.wording import describe_arrival

_TRUE = ("1", "true", "on", "yes", "t", "y", ".true.", ".t.", "enabled")


def judge_copies(context: Context, entry: Entry) -> Iterator[ProcessFault]:
    """Yield one fault if the process uses several copies of a runtime."""
    simulation, effect = context.simulation, entry.effect("loaded")
    if "unique" in entry.alarm:
        yield from _judge_unique(simulation, entry)
        return
    if effect == "harmless" and not (context.notes or entry.registry):
        return
    signs = _find_copies(simulation, entry, thorough=context.notes or entry.is_users)
    copies = list(signs)
    if not entry.is_users:
        copies = [
            copy
            for place, copy in enumerate(copies)
            if not _is_displaced(simulation, entry, copy, copies[:place])
        ]
    if len(copies) > 1 and _share_registry(simulation, entry, copies):
        effect = entry.effect("sharing")
    if len(copies) > 1 and (context.notes or effect != "harmless"):
        fault = _report(simulation, entry, {copy: signs[copy] for copy in copies}, effect)
        yield attrs.evolve(fault, may_crash=bool(entry.alarm))


def _judge_unique(simulation: Simulation, entry: Entry) -> Iterator[ProcessFault]:
    """Only a GNU_UNIQUE variable can bind to a module outside the scope, whose code stays apart."""
    modules = simulation.link_map.modules
    for shared in (m for m in modules if m.loaded and entry.names_file(m.name)):
        scope = () if simulation.is_windows else simulation.loader.scope(shared)
        for group in simulation.groups_of(shared):
            other = group.provider
            if other and other not in scope and select_names(group.names, entry.symbols):
                signs = {
                    m: evidence.visible_sign(simulation.files, m, entry) for m in (other, shared)
                }
                found = {module: sign for module, sign in signs.items() if sign}
                yield _report(simulation, entry, found, entry.effect("unique"))
                return


def _share_registry(simulation: Simulation, entry: Entry, copies: Sequence[Module]) -> bool:
    registries = [
        registry
        for copy in copies
        for registry in {
            group.provider
            for group in simulation.groups_of(copy)
            if group.provider and select_names(group.names, entry.registry)
        }
    ]
    return len(set(registries)) < len(registries)


def _find_copies(simulation: Simulation, entry: Entry, *, thorough: bool) -> dict[Module, Sign]:
    """Find each copy. Unless ``thorough``, data is read only if some file exports a copy."""
    files = simulation.files
    modules = [module for module in simulation.link_map.modules if module.loaded]
    if not thorough:
        if not any(evidence.visible_sign(files, module, entry) for module in modules):
            return {}
        if entry.registry:
            modules = [m for m in modules if select_names(m.binary.imports.names, entry.registry)]
    return {
        module: sign
        for module in modules
        if (sign := evidence.any_sign(files, module, entry))
        if entry.canonical(module, modules) is module
        if module.index or not any(copy_source(simulation, name) for name in sign.symbols)
    }


def _is_displaced(
    simulation: Simulation, entry: Entry, copy: Module, earlier: Sequence[Module]
) -> bool:
    """Tell whether an earlier copy answers all of this one's users, so that it never starts."""
    arrival = simulation.arrival(copy)
    if simulation.is_windows or not earlier or (arrival and arrival.kind == "open"):
        return False
    scope = simulation.loader.scope(copy)
    exports = copy.binary.exports.names
    common = [exports & other.binary.exports.names for other in earlier if other in scope]
    marks = evidence.exported_marks(simulation.files, copy.binary, entry)
    if not any(names.issuperset(marks) and names for names in common):
        return False
    if not marks and not entry.names_file(copy.name):  # a hidden copy serves the file it is in
        return False
    return all(
        names.isdisjoint(group.names)
        for group in simulation.link_map.groups
        if group.provider is copy and group.importer is not copy and group.importer.loaded
        for names in common
    )


def _report(
    simulation: Simulation, entry: Entry, signs: Mapping[Module, Sign], effect: Effect
) -> ProcessFault:
    first, second, *others = copies = list(signs)
    names = [copy.name for copy in copies]
    names = names if len(set(names)) == len(names) else [copy.path for copy in copies]
    hints = symptom_hints(entry)
    if cure := _keep_one_file(simulation, copies):
        hints = [*(hint for hint in hints if hint.kind == "cause"), cure]
    if entry.waiver and simulation.system.env.get(entry.waiver, "").lower() in _TRUE:
        effect = "risky"
        hints.append(Hint.note(f"{entry.waiver} is set, so the process will not abort"))
    hints += [Hint.note(f"{_who_brought(simulation, copy)}") for copy in copies]
    return make_fault(
        simulation,
        second,
        first,
        also=others,
        kind="runtime",
        effect=effect,
        message=f"the process has {len(copies)} copies of {entry.name}: in {listing(names)}",
        symbols=[name for sign in signs.values() for name in sign.symbols],
        evidence=[describe_sign(copy, sign) for copy, sign in signs.items()],
        hints=hints,
    )


def _keep_one_file(simulation: Simulation, copies: Sequence[Module]) -> Hint | None:
    """Releases of one shared library need no rebuild, if one has all that is taken from them."""
    sonames = {copy.binary.soname for copy in copies}
    if len(sonames) > 1 or None in sonames or copies[0].binary.format != "elf":
        return None
    kept = max(copies, key=lambda copy: len(copy.binary.exports))
    groups = (g for g in simulation.link_map.groups if g.importer not in copies)
    if any(g.provider in copies and not g.names <= kept.binary.exports.names for g in groups):
        return None
    spare = [copy.path for copy in copies if copy is not kept]
    if any(map(is_system_path, spare)):  # other programs depend on it
        return Hint.guess(f"keep one copy: preload it, with LD_PRELOAD={kept.path}")
    return Hint.guess(
        f"keep one copy: move {listing(spare)} aside, and put a link to {kept.path} in its place"
    )


def _who_brought(simulation: Simulation, copy: Module) -> str:
    how = describe_arrival(simulation, copy)
    arrival, opening = simulation.arrival(copy), simulation.opening(copy.step)
    if arrival and arrival.kind != "open" and not arrival.requester.assumed:
        how = f"needed by {arrival.requester.name}, and {how}" if how != "preloaded" else how
    return f"{copy.path} is {how}" + (f" ({opening.reason})" if opening and opening.reason else "")
