"""Advice on unresolved symbols: where the definition is, or what the nearest one is.

Each source of causes takes the symbols that it explains, and leaves the rest to the next.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeVar

import attrs

from symsim._formats.binaries import format_of, read_binary, read_like, read_static_symbols
from symsim._formats.mentions import may_mention
from symsim._fs.files import FileSystem
from symsim._link.cover import choose_cover
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice, guessing
from symsim._model.errors import FileError
from symsim._model.hints import REBUILD, Hint
from symsim._model.library_names import library_stem
from symsim._model.linkmap import Module
from symsim._model.paths import ancestors, base_name, enclosing_sites, folder_of, join
from symsim._model.phrases import show_symbol
from symsim._model.roles import File, roles
from symsim._model.symbols import Symbol, SymbolTable, answers
from symsim._packages.integrity import matches_record
from symsim._packages.owners import find_owner
from symsim._python.wheels.supply import is_platform_library
from symsim._rules.advice import changes, windows
from symsim._rules.advice.differences import WHOLE_BUILD_KINDS
from symsim._rules.advice.near_miss import describe_misses, share
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.advice.neighbourhood import (
    homes,
    libraries_in,
    likeliest_first,
    nearby_libraries,
    walk_libraries,
)
from symsim._rules.advice.origins import (
    explain_by_caller,
    explain_by_relatives,
    explain_by_source,
    explain_by_static_copy,
)
from symsim._rules.process.shadowing.advice import advise_on_losing_copy
from symsim._rules.process.shadowing.cures import find_cures
from symsim._rules.rule import ProcessFault

_MAX_PROVIDERS = 3
_MAX_PROBED_FILES = 3000
_MAX_PROBED_NAMES = 4
_MAX_READ_FILES = 150  # most of which only import the names
_FEWEST_SHARED = 8
_BUILD_DEPTH = 4
_T = TypeVar("_T")


@attrs.frozen(kw_only=True)
class _Case:
    simulation: Simulation
    fault: ProcessFault

    @property
    def importer(self) -> Module:
        return self.fault.module

    def cause(self, topic: str, text: str, names: Sequence[str], files: Iterable[File]) -> Hint:
        return Hint.cause(text + share(len(names), len(self.fault.symbols)), files, topic=topic)


_Explained = Iterator[tuple[Sequence[str], Advice]]


def advise_on_unresolved(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Say where the definitions are, or what the nearest ones are."""
    advice = advise_on_losing_copy(simulation, fault) + _find_definitions(simulation, fault)
    yield windows.led_by(windows.explain_unresolved(simulation, fault), advice)


def _find_definitions(simulation: Simulation, fault: ProcessFault) -> Advice:
    """Explain as many of a fault's symbols as can be, exact definitions before near misses."""
    case = _Case(simulation=simulation, fault=fault)
    pending = list(fault.wanted)
    advice = Advice()

    def consult(source: Callable[[_Case, list[Symbol]], _Explained], asked: list[Symbol]) -> None:
        nonlocal pending, advice
        if asked:
            for names, found in source(case, asked):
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
    looks_far = not _needs_a_changed_file(case)
    if len(sure) * 2 <= len(pending):
        for source in (_hidden_in_needed, _in_same_folders):
            consult(source, [symbol for symbol in pending if symbol.name not in sure])
        if looks_far:
            consult(_hidden_in_scope, [symbol for symbol in pending if symbol.name not in sure])
            consult(_further_off, [symbol for symbol in pending if symbol.name not in misses])
    names, total = [symbol.name for symbol in pending], len(fault.symbols)
    advice += Advice(
        hints=tuple(describe_misses(names, misses, user=case.importer.name, total=total))
    )
    has_cause = any(hint.kind == "cause" for hint in advice.hints)
    if looks_far and not has_cause and (hints := _find_origin(case)):
        return attrs.evolve(advice, hints=(*hints, *advice.hints), otherwise=())
    return advice if advice.hints or not looks_far else _without_a_lead(case)


def _needs_a_changed_file(case: _Case) -> bool:
    """Tell whether a library that the importer asks for differs from its package's record."""
    files, requests = case.simulation.files, case.simulation.requests_of(case.importer)
    paths = (each.provider.path for each in requests if each.provider and not each.provider.assumed)
    owned = ((find_owner(files, path), path) for path in paths)
    return any(owner and matches_record(files, owner, path) is False for owner, path in owned)


def _find_origin(case: _Case) -> list[Hint]:
    """Tell where the first symbol was meant to come from, by the headers or by its relatives."""
    simulation, importer, name = case.simulation, case.importer, case.fault.symbols[0]
    own = Place(name=importer.name, symbols=importer.binary.exports, path=importer.path)
    if case.fault.target:
        return explain_by_relatives(name, own, _places(case))
    files = simulation.files
    includes = (join(folder, "include") for folder in ancestors(importer.real_path))
    project = [] if enclosing_sites(importer.path) else list(homes(files, importer.folder))
    folders = [*project, *filter(files.is_folder, includes), "/usr/include"]
    if hints := explain_by_source(files, name, importer.name, folders):
        return hints
    built = [] if importer.owner or importer.system else _link_inputs(simulation, project)
    if hints := explain_by_static_copy(files, name, importer.name, built):
        return hints
    if simulation.program.assumed and not case.fault.other:
        return []  # its host may have the symbol
    hints = explain_by_relatives(name, own, _places(case))
    return hints or explain_by_caller(files, name, importer.name, built)


def _link_inputs(simulation: Simulation, folders: Iterable[str]) -> list[str]:
    """Return the objects and static libraries of a build, but for the twins of loaded libraries."""
    loaded = {module.name.partition(".")[0] + ".a" for module in simulation.link_map.modules}

    def is_wanted(name: str) -> bool:
        return name.endswith((".o", ".a")) and name not in loaded

    found = (walk_libraries(simulation.files, top, _BUILD_DEPTH, is_wanted) for top in folders)
    return list(dict.fromkeys(itertools.chain.from_iterable(found)))


def _places(case: _Case) -> list[Place]:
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


def _in_losing_copy(case: _Case, _wanted: list[Symbol]) -> _Explained:
    simulation = case.simulation
    cures = [c for c in find_cures(simulation) if c.explains(case.fault) and c.symbols]
    all_at_once = tuple(changes.drop_folder(simulation, *(c.loser.winner.folder for c in cures)))
    for cure in cures:
        loser = cure.loser
        text = (
            f"{loser.path} defines {_some(cure.symbols)}, but {loser.winner.path} is loaded instead"
        )
        proposals = all_at_once + changes.prefer_copy(simulation, loser.request, loser.path)
        hint = case.cause(
            "losing-copy", text, cure.symbols, roles(loser=loser.path, winner=loser.winner)
        )
        yield cure.symbols, Advice(hints=(hint,), proposals=proposals)


def _in_other_module(case: _Case, wanted: list[Symbol]) -> _Explained:
    """Find the definition in a module of the process that the reference cannot reach."""
    simulation, importer, step = case.simulation, case.importer, case.fault.step
    scope = () if case.fault.target else simulation.loader.scope(importer)
    others = (m for m in simulation.link_map.modules if m != importer and m != case.fault.other)
    unreachable = (m for m in others if m not in scope or m.step > importer.step)
    for module, names in _providers(unreachable, lambda m: m.binary.exports, wanted):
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
        yield names, Advice(hints=(hint, _link_with(importer, module.path)), proposals=proposals)


def _hidden_in_needed(case: _Case, wanted: list[Symbol]) -> _Explained:
    simulation = case.simulation
    needed = [request.provider for request in simulation.requests_of(case.importer)]
    modules = [case.fault.target] if case.fault.target else [simulation.program, *needed]
    return _hidden(case, wanted, modules)


def _hidden_in_scope(case: _Case, wanted: list[Symbol]) -> _Explained:
    """A stranger's private copy is the weakest lead: the JVM has one of libstdc++, for instance."""
    simulation = case.simulation
    scope = () if case.fault.target else simulation.loader.scope(case.importer)
    return _hidden(case, wanted, scope)


def _hidden(case: _Case, wanted: list[Symbol], modules: Iterable[Module | None]) -> _Explained:
    """Find the definition in the static symbol table of a module that does not export it."""
    simulation = case.simulation
    for module in dict.fromkeys(m for m in modules if m and not m.assumed and m != case.importer):
        table = read_static_symbols(simulation.files, module.path)
        names = [s.name for s in wanted if s.name in table.names]
        names = [name for name in names if name not in module.binary.exports.names]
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


def _in_same_folders(case: _Case, wanted: list[Symbol]) -> _Explained:
    modules = (case.importer, *case.simulation.link_map.modules)
    folders = dict.fromkeys(module.folder for module in modules if not module.assumed)
    paths = [path for folder in folders for path in libraries_in(case.simulation, folder)]
    return _in_unloaded_library(case, wanted, likeliest_first(paths))


def _further_off(case: _Case, wanted: list[Symbol]) -> _Explained:
    simulation = case.simulation
    searched = {simulation.files.real_path(m.folder) for m in simulation.link_map.modules}
    real_path = functools.cache(simulation.files.real_path)
    nearby = nearby_libraries(simulation, case.importer)
    paths = likeliest_first(
        path
        for path in nearby
        if real_path(folder_of(path)) not in searched
        if enclosing_sites(path)[-1:] in ([], enclosing_sites(case.importer.path)[-1:])
    )
    for names, advice in _in_unloaded_library(case, wanted, paths):
        # So far off, a definition may be a coincidence: it is a lead, and a fix only if tried.
        causes = (hint for hint in advice.hints if hint.kind == "cause")
        leads = tuple(
            h if h.topic == "other-copy" else attrs.evolve(h, kind="note") for h in causes
        )
        if len(names) > 1:
            leads += tuple(hint for hint in advice.hints if hint.topic == "relink")
        otherwise = advice.otherwise or _without_a_lead(case).otherwise
        yield names, Advice(hints=leads, proposals=advice.proposals, otherwise=otherwise)


def _in_unloaded_library(case: _Case, wanted: list[Symbol], paths: list[str]) -> _Explained:
    """Find the definition in a library on the disk that nothing asks for."""
    simulation, importer = case.simulation, case.importer
    loaded = {library_stem(module.name): module for module in simulation.link_map.modules}
    for path, names in _providers(
        _candidates(case, wanted, paths), lambda p: _exports(case, p), wanted
    ):
        rival = loaded.get(library_stem(base_name(path)) or "")
        if rival is not None and base_name(path).startswith(rival.name):
            text = f"{path} defines {_some(names)}, but the search finds another {rival.name}"
            request = next(
                (d for d in simulation.requests_of(importer) if d.provider == rival), None
            )
            request = request or simulation.arrival(rival)
            proposals = changes.prefer_copy(simulation, request, path) if request else ()
            hint = case.cause("other-copy", text, names, roles(loser=path, winner=rival))
            relink = Hint.guess(f"replace the stale {rival.path} with a link to {path}")
            yield names, Advice(hints=(hint,), proposals=proposals, otherwise=(relink,))
        elif twin := _other_release_in_process(case, path):
            text = (
                f"{importer.name} was probably built for another release of {twin.name}: "
                f"{base_name(path)} has the same interface, and also {_some(names)}"
            )
            guess = Hint.guess(f"rebuild {importer.name} against {twin.name}", topic=REBUILD)
            hint = case.cause("other-release", text, names, roles(provider=twin, other=path))
            yield names, Advice(hints=(hint, guess))
        elif rival is not None or case.fault.target:
            text = (
                f"{path} defines {_some(names)}, but {importer.name} does not ask for that library"
            )
            guess = Hint.guess(f"rebuild {importer.name} against {base_name(path)}", topic=REBUILD)
            hint = case.cause("other-library", text, names, roles(other=path))
            yield names, Advice(hints=(hint, guess))
        else:
            # A process that was guessed from a message may lack a library that the real one had.
            text = f"{path} defines it, but {importer.name} does not ask for that library"
            proposals = (
                *changes.open_first(simulation, path, case.fault.step, globally=True),
                *changes.preload(simulation, path),
            )
            hint = case.cause("not-loaded", text, names, roles(other=path))
            yield names, Advice(hints=(hint, _link_with(importer, path)), proposals=proposals)


def _other_release_in_process(case: _Case, path: str) -> Module | None:
    """Return a module that has most of a library's names. To load both would mix two releases."""
    theirs = read_binary(case.simulation.files, path).exports.names
    for module in case.simulation.link_map.modules:
        shared = len(theirs & module.binary.exports.names)
        if module != case.importer and shared >= _FEWEST_SHARED and shared * 2 > len(theirs):
            return module
    return None


def _candidates(case: _Case, wanted: Sequence[Symbol], paths: list[str]) -> Iterator[str]:
    """Yield the files that are not loaded and that may define a sample of the symbols."""
    files, modules = case.simulation.files, case.simulation.link_map.modules
    names = [symbol.name for symbol in wanted[:: -(-len(wanted) // _MAX_PROBED_NAMES)]]
    seen = {module.real_path for module in modules}
    read = 0
    for path in list(dict.fromkeys(paths))[:_MAX_PROBED_FILES]:
        real_path = files.real_path(path)
        if real_path not in seen and read < _MAX_READ_FILES:
            seen.add(real_path)
            if _has_format(files, path, case.importer.binary.format) and may_mention(
                files, path, names
            ):
                read += 1
                yield path


def _has_format(files: FileSystem, path: str, wanted: str) -> bool:
    try:
        return format_of(files, path) == wanted
    except FileError:
        return False


def _exports(case: _Case, path: str) -> SymbolTable | None:
    binary = read_like(case.simulation.files, path, case.importer.binary)
    return binary.exports if binary else None


def _providers(
    sources: Iterable[_T], exports_of: Callable[[_T], SymbolTable | None], wanted: list[Symbol]
) -> Iterator[tuple[_T, list[str]]]:
    """Yield the few sources that define most of the symbols, each with its share."""
    offers: dict[_T, set[str]] = {}
    for source in sources:
        if exports := exports_of(source):
            offers[source] = {symbol.name for symbol in wanted if answers(exports, symbol)}
            if len(offers[source]) == len(wanted):
                break
    left = [symbol.name for symbol in wanted]
    for source in choose_cover(offers)[:_MAX_PROVIDERS]:
        yield source, list(dict.fromkeys(name for name in left if name in offers[source]))
        left = [name for name in left if name not in offers[source]]


def _link_with(importer: Module, path: str) -> Hint:
    named = re.fullmatch(r"lib([^.]+(?:\.\d+)*)\.(?:so[.\d]*|dylib)", base_name(path))
    option = f"-l{named[1]}" if named else path
    return Hint.guess(f"for a lasting cure, link {importer.name} with {option}", topic="relink")


def _without_a_lead(case: _Case) -> Advice:
    if case.simulation.program.assumed and not case.fault.target:
        guess = "if a host program supplies it, name that program with --host"
    elif not case.fault.target and all(map(is_platform_library, case.importer.binary.needed)):
        guess = (
            f"build {case.importer.name} again, as it is linked with no library that could have "
            "it: a library or a source file was left out, a C99 inline function has no "
            "definition, or it is for another release of its host"
        )
    else:
        guess = f"install the release of the library that {case.importer.name} was built against"
    text = "no definition like it was found in the process or near it"
    return Advice(hints=(Hint.note(text, topic="no-lead"),)) + guessing(guess)


def _some(symbols: Collection[str]) -> str:
    return show_symbol(next(iter(symbols))) if len(symbols) == 1 else "them"
