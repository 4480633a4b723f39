"""Finds an unresolved symbol's definition in a library that the process does not load."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import format_of, read_binary, read_like
from symsim._formats.mentions import Mentions, may_mention
from symsim._fs.files import FileSystem
from symsim._loaders.elf.platforms import c_library_of
from symsim._model.advice import Advice, guessing
from symsim._model.errors import FileError
from symsim._model.hints import REBUILD, Hint
from symsim._model.library_names import library_stem
from symsim._model.linkmap import Module
from symsim._model.paths import base_name, enclosing_sites, folder_of
from symsim._model.roles import roles
from symsim._model.symbols import Symbol, SymbolTable
from symsim._rules.advice import changes
from symsim._rules.advice.neighbourhood import (
    libraries_in,
    likeliest_first,
    nearby_libraries,
)
from symsim._rules.process.unresolved.case import (
    Explained,
    UnresolvedCase,
    choose_providers,
    link_with,
    some_of,
    without_a_lead,
)

_MAX_PROBED_FILES = 3000
_MAX_PROBED_NAMES = 4
_MAX_READ_FILES = 150  # most of which only import the names
_FEWEST_SHARED = 8
_C_LIBRARIES = {"glibc", "musl"}


def in_same_folders(case: UnresolvedCase, wanted: list[Symbol]) -> Explained:
    modules = (case.importer, *case.simulation.link_map.modules)
    folders = dict.fromkeys(module.folder for module in modules if not module.assumed)
    paths = [path for folder in folders for path in libraries_in(case.simulation, folder)]
    return _in_unloaded_library(case, wanted, likeliest_first(paths))


def further_off(case: UnresolvedCase, wanted: list[Symbol]) -> Explained:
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
        leads += tuple(hint for hint in advice.hints if hint.topic == "relink")
        otherwise = advice.otherwise or without_a_lead(case).otherwise
        yield names, Advice(hints=leads, proposals=advice.proposals, otherwise=otherwise)


def _in_unloaded_library(case: UnresolvedCase, wanted: list[Symbol], paths: list[str]) -> Explained:
    """Find the definition in a library on the disk that nothing asks for."""
    simulation, importer = case.simulation, case.importer
    loaded = {library_stem(module.name): module for module in simulation.link_map.modules}
    for path, names in choose_providers(
        itertools.islice(_candidates(case, wanted, paths), _MAX_READ_FILES),
        lambda p: _exports(case, p),
        wanted,
    ):
        rival = loaded.get(library_stem(base_name(path)) or "")
        if rival is not None and _could_stand_in(case, path, rival):
            text = f"{path} defines {some_of(names)}, but the search finds another {rival.name}"
            request = next(
                (d for d in simulation.requests_of(importer) if d.provider == rival), None
            )
            request = request or simulation.arrival(rival)
            proposals = changes.prefer_copy(simulation, request, path) if request else ()
            hint = case.cause("other-copy", text, names, roles(loser=path, winner=rival))
            cure = f"replace the stale {rival.path} with a link to {path}"
            if rival.binary.exports.names - read_binary(simulation.files, path).exports.names:
                cure = (  # neither is the newer, and other files may need the one that won
                    f"give {importer.name} that copy in a folder of its own, or rebuild it "
                    f"against {rival.path}"
                )
            if rival.owner:  # its package's other files need it as it is
                cure = f"upgrade {rival.owner}, or rebuild {importer.name} against it"
            yield names, Advice(hints=(hint,), proposals=proposals) + guessing(cure)
        elif twin := _other_release_in_process(case, path):
            text = (
                f"{importer.name} was probably built for another release of {twin.name}: "
                f"{base_name(path)} has the same interface, and also {some_of(names)}"
            )
            guess = Hint.guess(f"rebuild {importer.name} against {twin.name}", topic=REBUILD)
            hint = case.cause("other-release", text, names, roles(provider=twin, other=path))
            yield names, Advice(hints=(hint, guess))
        elif rival is not None or case.fault.target:
            what = some_of(names)
            text = f"{path} defines {what}, but {importer.name} does not ask for that library"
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
            yield names, Advice(hints=(hint, link_with(importer, path)), proposals=proposals)


def _could_stand_in(case: UnresolvedCase, path: str, rival: Module) -> bool:
    """Tell another copy of a loaded library. With another SONAME, it has another interface."""
    soname = read_binary(case.simulation.files, path).soname
    is_compatible = soname is None or rival.binary.soname in (None, soname)
    return is_compatible and base_name(path).startswith(rival.name)


def _other_release_in_process(case: UnresolvedCase, path: str) -> Module | None:
    """Return a module that has most of a library's names. To load both would mix two releases."""
    theirs = read_binary(case.simulation.files, path).exports.names
    for module in case.simulation.link_map.modules:
        shared = len(theirs & module.binary.exports.names)
        if module != case.importer and shared >= _FEWEST_SHARED and shared * 2 > len(theirs):
            return module
    return None


def _candidates(case: UnresolvedCase, wanted: Sequence[Symbol], paths: list[str]) -> Iterator[str]:
    """Yield the files that are not loaded and that may define a sample of the symbols."""
    files, modules = case.simulation.files, case.simulation.link_map.modules
    names = [symbol.name for symbol in wanted[:: -(-len(wanted) // _MAX_PROBED_NAMES)]]
    seen = {module.real_path for module in modules}
    paths = list(dict.fromkeys(paths))[:_MAX_PROBED_FILES]
    # A link such as libz.so is only for the linker, so the loader's name for that file serves.
    stems = {path.partition(".so.")[0] + ".so" for path in paths if ".so." in base_name(path)}
    paths = [path for path in paths if not (path in stems and files.is_link(path))]
    hits: Iterator[str]
    if case.simulation.is_windows:  # a PE file has no table of strings, and is searched whole
        hits = (p for p in paths if _has_format(files, p, "pe") and may_mention(files, p, names))
    else:
        hits = Mentions(files).among(paths, names)
    for path in hits:
        if (real_path := files.real_path(path)) not in seen:
            seen.add(real_path)
            yield path


def _has_format(files: FileSystem, path: str, wanted: str) -> bool:
    try:
        return format_of(files, path) == wanted
    except FileError:
        return False


def _exports(case: UnresolvedCase, path: str) -> SymbolTable | None:
    binary = read_like(case.simulation.files, path, case.importer.binary)
    is_foreign = binary and {c_library_of(binary), case.simulation.loader.c_library} == _C_LIBRARIES
    return binary.exports if binary and not is_foreign else None
