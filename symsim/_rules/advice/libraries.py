"""Advice on a library that is missing, or that cannot be loaded."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.ld_conf import configured_folders
from symsim._loaders.simulation import Simulation
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.findings import CAUSE, GUESS, NOTE
from symsim._model.library_names import library_stem, release_numbers
from symsim._model.linkmap import Dependency, base_name, folder_of
from symsim._model.phrases import listing
from symsim._rules.advice import changes
from symsim._rules.advice.advice import Advice
from symsim._rules.advice.neighbourhood import libraries_in, nearby_libraries
from symsim._rules.rule import Fault
from symsim._rules.wording import describe_rule

_COPIES_TRIED = 3
_GUESSES = {
    "static-tls": "rebuild it with -ftls-model=global-dynamic",
    "executable-stack": "relink it with -z noexecstack, or run patchelf --clear-execstack on it",
    "isa-level": "use a build for an older CPU",
    "relr": "relink it without -z pack-relative-relocs",
    "protected-copy": "rebuild the program with -fPIC or -mno-direct-extern-access",
    "bad-file": "replace or remove that file",
}


def advise_on_missing_library(simulation: Simulation, fault: Fault) -> Advice:
    """Look for copies off the path, and for other releases of the library."""
    request = fault.dependency
    assert request is not None
    if request.kind == "interpreter":
        return Advice(guesses=("if it was built for another system, name that system with --root",))
    name = base_name(request.name)
    searched = dict.fromkeys(folder_of(attempt.path) for attempt in request.attempts)
    pool = [
        *_reached_by_ancestors(simulation, request),
        *(path for folder in searched for path in libraries_in(simulation, folder)),
        *(m.path for m in simulation.link_map.modules if not m.assumed),
        *nearby_libraries(simulation, request.requester),
    ]
    stem = library_stem(name.lower())
    relatives = [p for p in pool if stem and library_stem(base_name(p).lower()) == stem]
    fold = str.lower if simulation.is_windows else str
    if copies := _usable(simulation, (p for p in pool if fold(base_name(p)) == fold(name))):
        advice = _advise_on_copies(simulation, request, copies)
        reached = (p for p in relatives if folder_of(p) in searched and base_name(p) != name)
        if others := _usable(simulation, reached):
            note = f"{NOTE}the search path has other releases: {listing(map(base_name, others))}"
            advice += Advice(hints=(note,))
        return advice
    if dangling := [a.path for a in request.attempts if simulation.files.is_link(a.path)]:
        hint = f"{CAUSE}{dangling[0]} is a symbolic link that leads nowhere"
        return Advice(hints=(hint,), guesses=("repair the link, or reinstall its package",))
    if others := _usable(simulation, relatives):
        return _advise_on_relatives(simulation, request, others)
    if any(attempt.outcome == "skipped" for attempt in request.attempts):
        skipped = next(a for a in request.attempts if a.outcome == "skipped")
        hint = f"{CAUSE}{skipped.path} is skipped: {skipped.reason}"
        return Advice(hints=(hint,), guesses=(f"install a usable build of {name}",))
    verb = (
        "ship it beside the program"
        if simulation.is_windows
        else "add its folder to LD_LIBRARY_PATH"
    )
    return Advice(guesses=(f"install the package that provides {name}, or {verb}",))


def advise_on_unloadable_library(simulation: Simulation, fault: Fault) -> Advice:
    """Propose a way round a refusal: a later copy, or loading at start-up."""
    advice = Advice(guesses=(_GUESSES[fault.cause],) if fault.cause in _GUESSES else ())
    request, module = fault.dependency, fault.module
    if request is not None:
        later = _usable(simulation, (copy.path for copy in simulation.passed_over(request)))
        if not later:
            return advice
        hint = f"{NOTE}the search ends at that file, and never reaches the good copy {later[0]}"
        proposals = (
            *changes.drop_folder(simulation, folder_of(fault.finding.paths[0])),
            *changes.add_folder(simulation, folder_of(later[0]), fault.step),
        )
        return Advice(hints=(hint,), proposals=proposals) + advice
    if fault.cause not in ("static-tls", "executable-stack", "no-open"):
        return advice
    advice += Advice(proposals=tuple(changes.preload(simulation, module.path)))
    if isinstance(module.binary, ElfBinary) and module.binary.tls and fault.cause == "static-tls":
        room = 1 << (module.binary.tls.size + 1024).bit_length()
        tunable = changes.add_tunable(simulation, f"glibc.rtld.optional_static_tls={room}")
        advice += Advice(proposals=tuple(tunable))
    return advice


def _reached_by_ancestors(simulation: Simulation, request: Dependency) -> dict[str, str]:
    """Return the copies that those who loaded the requester could have found, and by what rule."""
    return {
        copy.path: describe_rule(copy)
        for ancestor in simulation.chain(request.requester)[-8:-1]
        for copy in simulation.passed_over(attrs.evolve(request, requester=ancestor))
    }


def _usable(simulation: Simulation, paths: Iterable[str]) -> list[str]:
    """Return the first few that are distinct libraries for the process's machine."""
    files, program = simulation.files, simulation.program.binary
    found: dict[str, str] = {}
    for path in dict.fromkeys(paths):
        try:
            binary = read_binary(files, path)
        except FileError:
            continue
        if (binary.format, binary.machine) == (program.format, program.machine):
            found.setdefault(files.real_path(path), path)
        if len(found) == _COPIES_TRIED:
            break
    return list(found.values())


def _advise_on_copies(simulation: Simulation, request: Dependency, copies: list[str]) -> Advice:
    user, first = request.requester, copies[0]
    folder = folder_of(first)
    guess = f"put {folder} on the search path"
    if rule := _reached_by_ancestors(simulation, request).get(first):
        why = f"on {rule}, which does not serve the needs of {user.name}"
    elif folder == user.folder:
        why = f"beside {user.name}, but the loader does not search a file's own folder"
    elif not simulation.is_windows and folder in configured_folders(simulation.files):
        why, guess = "in a folder of ld.so.conf, but ld.so.cache does not list it", "run ldconfig"
    else:
        why = "in a folder that is not searched"
    hints = [f"{CAUSE}{first} is {why}"]
    if copies[1:]:
        hints.append(f"{NOTE}there is also {listing(copies[1:])}")
    proposals = list(changes.copy_dll(simulation, first, request))
    for copy in copies:
        proposals += changes.add_folder(simulation, folder_of(copy), request.step)
    if request.kind != "open":
        proposals += changes.open_first(simulation, first, request.step)
    if guess == "run ldconfig":
        hints.append(GUESS + guess)
    return Advice(hints=tuple(hints), proposals=tuple(proposals), guesses=(guess,))


def _advise_on_relatives(simulation: Simulation, request: Dependency, others: list[str]) -> Advice:
    name, user = base_name(request.name), request.requester.name
    for path in others:
        if (
            read_binary(simulation.files, path).soname == name
            or base_name(path).lower() == name.lower()
        ):
            link = shlex.join(["ln", "-s", base_name(path), f"{folder_of(path)}/{name}"])
            hint = f"{CAUSE}{path} is that library, but no file or link has the name {name}"
            guess = (
                f"rename it to {name}" if simulation.is_windows else f"give it that name: {link}"
            )
            return Advice(hints=(hint,), guesses=(guess,))
    names = [read_binary(simulation.files, path).soname or base_name(path) for path in others]
    if release_numbers(names[0]) == release_numbers(name) and simulation.is_windows:
        hint = f"{CAUSE}{others[0]} has nearly that name, as another toolchain would spell it"
        return Advice(hints=(hint,), guesses=(f"rename it to {name}, or relink {user} with it",))
    found = f"{listing(dict.fromkeys(names))}, in {folder_of(others[0])}"
    hint = f"{CAUSE}another release is installed: {found}"
    guess = (
        f"install the release that has {name}, or a build of {user} for {names[0]}; "
        "the number marks an incompatible interface, so a link to it is no cure"
    )
    return Advice(hints=(hint,), guesses=(guess,))
