"""Advice on unresolved symbols: where the definition is, or what the nearest one is.

Each source of causes takes the symbols that it explains, and leaves the rest to the next.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator

import attrs

from symsim._formats.binaries import read_static_symbols
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.paths import ancestors, enclosing_sites, join
from symsim._model.phrases import show_symbol
from symsim._model.roles import roles
from symsim._model.symbols import Symbol, table_of
from symsim._rules.advice import changes, windows
from symsim._rules.advice.differences import WHOLE_BUILD_KINDS, undecorated
from symsim._rules.advice.moved import advise_on_lone_copy
from symsim._rules.advice.near_miss import describe_misses
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.advice.neighbourhood import (
    homes,
    walk_libraries,
)
from symsim._rules.advice.origins import (
    explain_by_caller,
    explain_by_relatives,
    explain_by_static_copy,
)
from symsim._rules.advice.sources import (
    SYSTEM_HEADERS,
    explain_by_source,
    find_function,
    sources_in,
)
from symsim._rules.packages.changed_files import needs_a_changed_file
from symsim._rules.process.shadowing.advice import advise_on_losing_copy
from symsim._rules.process.shadowing.cures import find_cures
from symsim._rules.process.unresolved.case import (
    Explained,
    UnresolvedCase,
    choose_providers,
    link_with,
    some_of,
    without_a_lead,
)
from symsim._rules.process.unresolved.on_disk import further_off, in_same_folders
from symsim._rules.rule import ProcessFault

_BUILD_DEPTH = 4


def advise_on_unresolved(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Say where the definitions are, or what the nearest ones are."""
    advice = advise_on_losing_copy(simulation, fault) + _find_definitions(simulation, fault)
    for request in simulation.requests_of(fault.module):
        if (lone := advise_on_lone_copy(simulation, request)).hints:
            advice += lone
            break
    yield windows.led_by(windows.explain_unresolved(simulation, fault), advice)


def _find_definitions(simulation: Simulation, fault: ProcessFault) -> Advice:
    """Explain as many of a fault's symbols as can be, exact definitions before near misses."""
    case = UnresolvedCase(simulation=simulation, fault=fault)
    pending = list(fault.wanted)
    advice = Advice()

    def consult(
        source: Callable[[UnresolvedCase, list[Symbol]], Explained], asked: list[Symbol]
    ) -> None:
        nonlocal pending, advice
        if asked:
            # Any other symbol may be missing only from the process that was guessed.
            for names, found in sorted(source(case, asked), key=lambda e: fault.told not in e[0]):
                explained = set(names)
                pending = [symbol for symbol in pending if symbol.name not in explained]
                advice += found

    consult(_in_losing_copy, pending)
    if simulation.is_windows:
        told = windows.explained_symbols(simulation, fault)
        pending = [symbol for symbol in pending if symbol.name not in told]
    consult(_in_other_module, pending)
    misses = find_near_misses(pending, _places(case))
    # A mismatch of whole builds is a better answer than a chance definition somewhere on the disk.
    sure = {name for name, miss in misses.items() if miss.difference.kind in WHOLE_BUILD_KINDS}
    # So is a library that is not as it was installed, and hundreds of files may need that one.
    looks_far = not needs_a_changed_file(simulation, case.importer)
    if len(sure) * 2 <= len(pending):
        for source in (_hidden_in_needed, in_same_folders):
            consult(source, [symbol for symbol in pending if symbol.name not in sure])
        if looks_far:
            consult(_hidden_in_scope, [symbol for symbol in pending if symbol.name not in sure])
            consult(further_off, [symbol for symbol in pending if symbol.name not in misses])
    names, total = [symbol.name for symbol in pending], len(fault.symbols)
    advice += Advice(
        hints=tuple(describe_misses(names, misses, user=case.importer.name, total=total))
    )
    has_cause = any(hint.kind == "cause" for hint in advice.hints)
    if looks_far and not has_cause and (hints := _find_origin(case, names)):
        return attrs.evolve(advice, hints=(*hints, *advice.hints), otherwise=())
    return advice if advice.hints or not looks_far else without_a_lead(case)


def _find_origin(case: UnresolvedCase, in_no_library: Collection[str]) -> list[Hint]:
    """Tell where the first symbol was meant to come from, by the source or by its relatives."""
    simulation, importer, name = case.simulation, case.importer, case.fault.symbols[0]
    own = Place(name=importer.name, symbols=importer.binary.exports, path=importer.path)
    if case.fault.target:  # the linker saw that library export it, so it is not the importer's own
        return explain_by_relatives(name, attrs.evolve(own, symbols=table_of([])), _places(case))
    files = simulation.files
    includes = (join(folder, "include") for folder in ancestors(importer.real_path))
    project = [] if enclosing_sites(importer.path) else list(homes(files, importer.folder))
    folders = [*project, *filter(files.is_folder, includes), SYSTEM_HEADERS]
    if hints := explain_by_source(files, name, importer.name, folders):
        return hints
    built = [] if importer.owner or importer.system else _link_inputs(simulation, project)
    if hints := explain_by_static_copy(files, name, importer.name, built):
        return hints
    may_have_host = simulation.program.assumed and not case.fault.other
    if not may_have_host and (hints := explain_by_relatives(name, own, _places(case))):
        return hints
    if may_have_host or importer.owner or importer.system or name not in in_no_library:
        return []
    checkout = [*project, *itertools.islice(homes(files, simulation.system.cwd), 1)]
    if paths := find_function(files, name, sources_in(files, checkout)):
        user, where = importer.name, " or ".join(paths)
        cause = f"{where} defines {show_symbol(name, 80)}, and that was not compiled into {user}"
        guess = f"add that file to the build of {user}, or turn on the #if around the function"
        return [Hint.cause(cause, topic="source"), Hint.guess(guess)]
    return explain_by_caller(files, name, importer.name, built)


def _link_inputs(simulation: Simulation, folders: Iterable[str]) -> list[str]:
    """Return the objects and static libraries of a build, but for the twins of loaded libraries."""
    loaded = {module.name.partition(".")[0] + ".a" for module in simulation.link_map.modules}

    def is_wanted(name: str) -> bool:
        return name.endswith((".o", ".a")) and name not in loaded

    found = (walk_libraries(simulation.files, top, _BUILD_DEPTH, is_wanted) for top in folders)
    return list(dict.fromkeys(itertools.chain.from_iterable(found)))


def _places(case: UnresolvedCase) -> list[Place]:
    """Return the modules to compare with: the intended library and the needed ones first."""
    simulation = case.simulation
    needed = [request.provider for request in simulation.requests_of(case.importer)]
    modules = [case.fault.other]
    if not case.fault.target:
        modules += [*needed, *simulation.loader.scope(case.importer), *simulation.link_map.modules]
    distinct = dict.fromkeys(m for m in modules if m and m != case.importer and not m.assumed)
    return [
        Place(name=module.name, symbols=module.binary.exports, path=module.path)
        for module in distinct
    ]


def _in_losing_copy(case: UnresolvedCase, _wanted: list[Symbol]) -> Explained:
    simulation = case.simulation
    cures = [c for c in find_cures(simulation) if c.explains(case.fault) and c.symbols]
    all_at_once = tuple(changes.drop_folder(simulation, *(c.loser.winner.folder for c in cures)))
    for cure in cures:
        loser = cure.loser
        what = some_of(cure.symbols)
        text = f"{loser.path} defines {what}, but {loser.winner.path} is loaded instead"
        proposals = all_at_once + changes.prefer_copy(simulation, loser.request, loser.path)
        hint = case.cause(
            "losing-copy", text, cure.symbols, roles(loser=loser.path, winner=loser.winner)
        )
        yield cure.symbols, Advice(hints=(hint,), proposals=proposals)


def _in_other_module(case: UnresolvedCase, wanted: list[Symbol]) -> Explained:
    """Find the definition in a module of the process that the reference cannot reach."""
    simulation, importer, step = case.simulation, case.importer, case.fault.step
    scope = () if case.fault.target else simulation.loader.scope(importer)
    others = (m for m in simulation.link_map.modules if m != importer and m != case.fault.other)
    unreachable = (m for m in others if m not in scope or m.step > importer.step)
    for module, names in choose_providers(unreachable, lambda m: m.binary.exports, wanted):
        if case.fault.target:
            what, via = ("DLL", "the import library of ") if simulation.is_windows else ("one", "")
            text = f"{module.name} exports it, but the import names another {what}"
            guess = f"relink {importer.name} with {via}{module.name}"
            hint = case.cause("other-dll", text, names, roles(other=module))
            yield names, Advice(hints=(hint, Hint.guess(guess)))
            continue
        if not module.loaded:
            why = "its own open fails"
        elif module.step > importer.step:
            why = "it is loaded only later"
        else:
            why = f"it was opened local (RTLD_LOCAL), so {importer.name} cannot see it"
        proposals = (
            *changes.reopen(simulation, module, "RTLD_GLOBAL"),
            *changes.reorder(simulation, step, module.step),
            *changes.open_first(simulation, module.path, step, globally=True),
            *changes.preload(simulation, module.path),
        )
        hint = case.cause(
            "out-of-scope", f"{module.path} defines it, but {why}", names, roles(other=module)
        )
        yield names, Advice(hints=(hint, link_with(importer, module.path)), proposals=proposals)


def _hidden_in_needed(case: UnresolvedCase, wanted: list[Symbol]) -> Explained:
    simulation = case.simulation
    needed = [request.provider for request in simulation.requests_of(case.importer)]
    modules = [case.fault.target] if case.fault.target else [simulation.program, *needed]
    return _hidden(case, wanted, modules)


def _hidden_in_scope(case: UnresolvedCase, wanted: list[Symbol]) -> Explained:
    """A stranger's private copy is the weakest lead: the JVM has one of libstdc++, for instance."""
    simulation = case.simulation
    scope = () if case.fault.target else simulation.loader.scope(case.importer)
    return _hidden(case, wanted, scope)


def _hidden(
    case: UnresolvedCase, wanted: list[Symbol], modules: Iterable[Module | None]
) -> Explained:
    """Find the definition in the static symbol table of a module that does not export it."""
    simulation = case.simulation
    for module in dict.fromkeys(m for m in modules if m and not m.assumed and m != case.importer):
        table = read_static_symbols(simulation.files, module.path)
        names = [s.name for s in wanted if s.name in table.names]
        exports = module.binary.exports.names  # --kill-at exports f@8 as f
        names = [name for name in names if name not in exports]
        names = [name for name in names if "@" not in name or undecorated(name) not in exports]
        if not names:
            continue
        if simulation.is_windows:
            guess = "mark it __declspec(dllexport), or list it in the .def file"
        elif module.index == 0 and table._named(names[0])[0].binding != "local":
            guess = f"link {module.name} with -rdynamic"
        else:
            guess = (
                'give it visibility("default"), and list it in the version script if there is one'
            )
        text = f"{module.name} defines it, but it is hidden: not exported"
        hint = case.cause("hidden", text, names, roles(provider=module))
        yield names, Advice(hints=(hint, Hint.guess(guess)))
        wanted = [symbol for symbol in wanted if symbol.name not in table.names]
        if not wanted:
            break
