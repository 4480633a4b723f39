"""missing-library: no candidate was found. The advice looks for the library elsewhere."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.ld_conf import configured_folders
from symsim._formats.probe import without_content_hash
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.names import origin_of
from symsim._model.advice import Advice, guessing
from symsim._model.faults import Effect
from symsim._model.hints import REBUILD, Hint
from symsim._model.library_names import is_older, library_stem
from symsim._model.linkmap import Attempt, Dependency
from symsim._model.paths import ancestors, base_name, folder_of, has_folder, join
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.owners import find_shipper
from symsim._python.wheels.supply import is_driver
from symsim._rules.advice import changes, macos, moved, windows
from symsim._rules.advice.neighbourhood import (
    folders_on_path,
    homes,
    libraries_in,
    nearby_libraries,
    usable_copies,
)
from symsim._rules.explanations import find_rule
from symsim._rules.process.debug_runtime import needs_debug_runtime
from symsim._rules.process.shadowing.advice import advise_on_losing_copy
from symsim._rules.rule import ProcessFault, check
from symsim._rules.wording import (
    describe_rule,
    is_refused,
    request_lines,
    requesting_files,
    searched_lines,
    source_of,
    with_code,
)

_SHORTEST_PRODUCT = 4  # letters


def advise_on_missing(simulation: Simulation, fault: ProcessFault) -> Iterator[Advice]:
    """Look for copies off the path, and for other releases of the library."""
    request = fault.dependency
    assert request is not None
    advice = advise_on_losing_copy(simulation, fault) + _look_around(simulation, request)
    known = windows.explain_missing(simulation, request) if simulation.is_windows else ()
    yield windows.led_by(known, advice)


def _look_around(simulation: Simulation, request: Dependency) -> Advice:
    if request.kind == "interpreter":
        return guessing(
            "use a build for this system, or install that loader; to check it for another "
            "system, name that with --root"
        )
    name = base_name(request.name)
    is_by_path = has_folder(request.name) and not (simulation.is_macos and request.kind == "needed")
    if is_by_path and (near_path := _advise_on_path(simulation, request)):
        return near_path
    skipped = [attempt for attempt in request.attempts if attempt.outcome == "skipped"]
    if own := [attempt for attempt in skipped if attempt.source and not simulation.is_macos]:
        return _advise_on_skipped(own[0])  # it lies where the file itself expects it
    if in_new_place := moved.advise_on_moved_tree(simulation, request):
        return in_new_place
    searched = dict.fromkeys(folder_of(attempt.path) for attempt in request.attempts)
    pool = [
        *_reached_by_ancestors(simulation, request),
        *(path for folder in searched for path in libraries_in(simulation, folder)),
        *(m.path for m in simulation.link_map.modules if not m.assumed),
        *nearby_libraries(simulation, request.requester),
    ]
    stem = library_stem(name.lower())
    relatives = [p for p in pool if stem and library_stem(base_name(p).lower()) == stem]
    if without_content_hash(name) == name:  # another package's private copy is no other release
        relatives = [p for p in relatives if without_content_hash(base_name(p)) == base_name(p)]
    if simulation.is_windows and origin_of(name.lower()) == "redistributable":
        # Each release of the Visual C++ runtime is a library of its own, and they lie side by side.
        relatives = []
    if simulation.is_windows:  # python3.dll only forwards to the DLL of its own release
        relatives = [p for p in relatives if base_name(p).lower() != "python3.dll"]
    reached = usable_copies(simulation, (p for p in relatives if folder_of(p) in searched))
    unnamed = [path for path in reached if _is_that_library(simulation, path, name)]
    if unnamed and simulation.program.binary.format == "elf":  # it has only lost its link
        return _advise_on_name(simulation, name, unnamed[0])
    fold = str.lower if simulation.is_windows else str
    if copies := usable_copies(simulation, (p for p in pool if fold(base_name(p)) == fold(name))):
        if is_by_path:
            return _advise_on_other_path(request, copies[0])
        configured = configured_folders(simulation.files)  # ldconfig would make that one work
        copies.sort(key=lambda path: folder_of(path) not in configured)
        advice = _advise_on_copies(simulation, request, copies)
        if others := [path for path in reached if base_name(path) != name]:
            note = Hint.note(
                f"the search path has other releases: {listing(map(base_name, others))}"
            )
            advice += Advice(hints=(note,))
        return advice
    links = (a.path for a in request.attempts if simulation.files.is_link(a.path))
    if dangling := [path for path in links if not simulation.files.exists(path)]:
        hint = Hint.cause(
            f"{dangling[0]} is a symbolic link that leads nowhere", roles(other=dangling[0])
        )
        return Advice(
            hints=(hint,), otherwise=(Hint.guess("repair the link, or reinstall its package"),)
        )
    if others := usable_copies(simulation, relatives):
        return _advise_on_relatives(simulation, request, others)
    if skipped:
        return _advise_on_skipped(skipped[0])
    if simulation.is_macos and (known := macos.explain_missing(simulation, request)).hints:
        return known
    if is_by_path:
        return guessing("put the file there, or correct the path; no folder is searched for it")
    if is_driver(name):
        return guessing("install the graphics driver, or give the container the GPU (--gpus)")
    if left_out := _advise_on_own_library(simulation, request):
        return left_out
    verb = (
        "ship it beside the program"
        if simulation.is_windows
        else f"add its folder to {simulation.search_variable}"
    )
    guess = guessing(f"install the package that provides it, or {verb}")
    return moved.advise_on_lone_copy(simulation, request) + guess


def _advise_on_skipped(attempt: Attempt) -> Advice:
    hint = Hint.cause(f"{attempt.path} is skipped: {attempt.reason}", roles(other=attempt.path))
    guess = Hint.guess(f"install a usable build of {base_name(attempt.path)}")
    return Advice(hints=(hint,), otherwise=(guess,))


def _advise_on_own_library(simulation: Simulation, request: Dependency) -> Advice | None:
    """A library that is named after the file that needs it was built along with that file."""
    user, name = request.requester, base_name(request.name)
    ours = re.split(r"[-_.]", user.name.lower().removeprefix("lib").lstrip("_"))[0]
    if len(ours) < _SHORTEST_PRODUCT or not name.lower().removeprefix("lib").startswith(ours):
        return None
    own = (a for a in request.attempts if a.source == user.path or a.rule == "program-folder")
    if (first := next(own, None)) is None:
        return None
    folder = folder_of(first.path)
    state = "does not have it" if simulation.files.is_folder(folder) else "does not exist"
    cause = (
        f"it seems to be {user.name}'s own library, and {folder}, where that expects it, {state}: "
        "it was left out of the installation, or removed"
    )
    guess = f"install {name} from the build of {user.name} into {folder}, or reinstall the whole"
    return Advice(hints=(Hint.cause(cause),), otherwise=(Hint.guess(guess),))


def _advise_on_path(simulation: Simulation, request: Dependency) -> Advice | None:
    """No search path applies to a path. Look near it, also for its name with another ending."""
    files, wanted = simulation.files, request.attempts[-1].path if request.attempts else ""
    start = base_name(wanted).partition(".")[0] + "."
    folders = [folder for folder in ancestors(wanted) if files.is_folder(folder)][:2]
    beside = (p for f in folders[:1] for p in libraries_in(simulation, f))
    near = (p for f in folders for top in homes(files, f) for p in libraries_in(simulation, top, 3))
    alike = itertools.chain(
        (path for path in beside if base_name(path).startswith(start)),
        (path for path in near if base_name(path) == base_name(wanted)),
    )
    if files.is_link(wanted) or not (copies := usable_copies(simulation, alike)):
        return None
    return _advise_on_other_path(request, copies[0])


def _advise_on_other_path(request: Dependency, copy: str) -> Advice:
    wanted = request.attempts[-1] if request.attempts else None
    lack = f"there is no {wanted.path if wanted else request.name}"
    if wanted and wanted.outcome == "skipped":
        lack = f"{wanted.path} will not do: {wanted.reason}"
    cause = Hint.cause(f"{lack}, but there is {copy}", roles(other=copy))
    verb = "preload" if request.kind == "preload" else "open"
    return Advice(
        hints=(cause, Hint.guess(f"{verb} {copy} in its place, or put a link to it there"))
    )


def _reached_by_ancestors(simulation: Simulation, request: Dependency) -> dict[str, str]:
    """Return the copies that those who loaded the requester could have found, and by what rule."""
    return {
        copy.path: describe_rule(copy)
        for ancestor in simulation.chain(request.requester)[-8:-1]
        for copy in simulation.passed_over(attrs.evolve(request, requester=ancestor))
    }


def _advise_on_copies(simulation: Simulation, request: Dependency, copies: list[str]) -> Advice:
    user, first = request.requester, copies[0]
    folder = folder_of(first)
    guess = changes.describe_adding(simulation, folder)
    always: tuple[Hint, ...] = ()
    if rule := _reached_by_ancestors(simulation, request).get(first):
        why = f"on {rule}, which does not serve the needs of {user.name}"
    elif folder == user.folder:
        why = f"beside {user.name}, but the loader does not search a file's own folder"
    elif simulation.is_windows and folder in folders_on_path(simulation):
        why = "on PATH, which this load does not search; nor does any import since Python 3.8"
    elif not simulation.is_windows and folder in configured_folders(simulation.files):
        why = "in a folder of ld.so.conf, but ld.so.cache does not list it"
        guess = Hint.guess("run ldconfig", ["ldconfig"])
        always = (guess,)
    else:
        why = "in a folder that is not searched"
    if simulation.is_macos and request.kind == "needed":
        always = (macos.advise_relinking(request, first),)
    hints = [Hint.cause(f"{first} is {why}", roles(other=first))]
    if copies[1:]:
        hints.append(Hint.note(f"there is also {listing(copies[1:])}"))
    proposals = list(changes.copy_dll(simulation, first, request))
    for copy in copies:
        proposals += changes.add_folder(simulation, folder_of(copy), request.step)
    if request.kind != "open":
        proposals += changes.open_first(simulation, first, request.step)
    return Advice(hints=(*hints, *always), proposals=proposals, otherwise=(guess,))


def _is_that_library(simulation: Simulation, path: str, name: str) -> bool:
    """Tell a file that is the library of a name, by its SONAME or in other letter case."""
    soname = base_name(read_binary(simulation.files, path).soname or "")
    is_alike = soname == name or base_name(path).lower() == name.lower()
    wanted = join(folder_of(path), name)
    return is_alike and not (simulation.files.exists(wanted) or simulation.files.is_link(wanted))


def _advise_on_name(simulation: Simulation, name: str, path: str) -> Advice:
    link = ["ln", "-s", base_name(path), f"{folder_of(path)}/{name}"]
    text = f"{path} is that library, but no file or link has the name {name}"
    cure = Hint.guess(f"give it that name: {shlex.join(link)}", link)
    cure = Hint.guess(f"rename it to {name}") if simulation.is_windows else cure
    # The ELF loader reuses a library by its SONAME, wherever that came from.
    first = () if simulation.is_windows else changes.preload(simulation, path)
    return Advice(hints=(Hint.cause(text, roles(other=path)), cure), proposals=tuple(first))


def _advise_on_relatives(simulation: Simulation, request: Dependency, others: list[str]) -> Advice:
    name, user = base_name(request.name), request.requester.name
    if unnamed := [path for path in others if _is_that_library(simulation, path, name)]:
        return _advise_on_name(simulation, name, unnamed[0])
    names = [base_name(read_binary(simulation.files, path).soname or path) for path in others]
    if simulation.is_windows and re.findall(r"\d+", names[0]) == re.findall(r"\d+", name):
        hint = Hint.cause(
            f"{others[0]} has nearly that name, as another toolchain would spell it",
            roles(other=others[0]),
        )
        return Advice(
            hints=(hint,), otherwise=(Hint.guess(f"rename it to {name}, or relink {user} with it"),)
        )
    folder = folder_of(others[0])
    there = (each for each, path in zip(names, others, strict=True) if folder_of(path) == folder)
    found = f"{listing(dict.fromkeys(there))}, in {folder}"
    hint = Hint.cause(f"another release is installed: {found}", roles(other=others))
    hint = attrs.evolve(hint, is_provider_older=is_older(names[0], name))
    guess = (
        f"install the release that has {name}, or a build of {user} for {names[0]}; "
        "the number marks an incompatible interface, so a link to it is no cure"
    )
    if request.kind == "preload":
        guess = f"preload {others[0]} in its place, or stop preloading it"
    return Advice(hints=(hint,), otherwise=(Hint.guess(guess, topic=REBUILD),))


RULE = find_rule("missing-library")


def _retell(group: Sequence[ProcessFault]) -> str | None:
    requests = [fault.dependency for fault in group if fault.dependency]
    names = {fault.names: base_name(r.name) for fault, r in zip(group, requests, strict=True)}
    if len(names) == 1:
        return None
    importers = (file for fault in group for file in fault.files if file.role == "importer")
    who = listing(dict.fromkeys(base_name(file.path) for file in importers), 3)
    return f"{listing(names.values(), 8)}{f', needed by {who},' if who else ''} are not found"


@check(Simulation, RULE.name, advise=advise_on_missing, retell=_retell)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    failed = [d for d in simulation.link_map.dependencies if d.provider is None]
    no_loader = any(d.kind == "interpreter" for d in failed)
    groups: dict[tuple[int, str, str], list[Dependency]] = {}
    for request in failed:
        if request.kind == "auxiliary" or is_refused(request):
            continue
        if simulation.is_windows and needs_debug_runtime(request):
            continue  # a rule of its own
        if no_loader and request.kind != "interpreter":  # most likely the wrong system altogether
            continue
        name = request.name.lower() if simulation.is_windows else request.name
        name = base_name(name) if simulation.is_macos else name  # each user has its own way to it
        kind: str = request.kind if request.kind in ("preload", "delay") else ""
        groups.setdefault((request.step, name, kind), []).append(request)
    for (_, name, kind), requests in groups.items():
        yield _report(simulation, requests, name, kind)


def _report(
    simulation: Simulation, requests: Sequence[Dependency], name: str, kind: str
) -> ProcessFault:
    first = requests[0]
    users = list(dict.fromkeys(request.requester for request in requests))
    who = listing(dict.fromkeys(user.name for user in users), 3)
    effect: Effect = "risky" if first.kind == "preload" else "broken"
    message = {
        "interpreter": f"the loader {first.name}, which starts {who}, is not found",
        "preload": f"the preload {first.name} is not found, so the loader goes on without it",
        "open": f"{first.name} is not found, so it cannot be opened",
        "delay": f"{first.name}, delay-loaded by {who}, is not found; it fails at first call",
    }.get(first.kind, f"{first.name}, needed by {who}, is not found")
    if line := source_of(simulation, first):
        message = (
            f"{first.name}, which {base_name(line.path)} opens at line {line.line}, is not found"
        )
    # Two packages that each ship a library of this name need two cures.
    shipper = find_shipper(simulation.files, first.name, first.requester.path)
    return ProcessFault(
        rule=RULE.name,
        effect=effect,
        message=with_code(message, first.error_code),
        kind=kind,
        files=roles(importer=requesting_files(simulation, requests)),
        names=(name,),
        causes=((name, kind, shipper and shipper.key),),
        evidence=(*request_lines(simulation, first), *searched_lines(first.attempts)),
        loader_error=first.error,
        step=first.step,
        module=first.requester,
        dependency=first,
    )
