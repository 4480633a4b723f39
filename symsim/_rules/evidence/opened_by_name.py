"""Advice on a library that native code opens by name, from the rest of its environment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._formats.probe import without_content_hash
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.hints import Hint
from symsim._model.library_names import library_stem, release_numbers
from symsim._model.paths import base_name, folder_of, has_folder
from symsim._model.roles import roles
from symsim._packages.owners import find_owner
from symsim._rules.advice import changes
from symsim._rules.advice.neighbourhood import nearby_libraries, usable_copies
from symsim._rules.rule import ProcessFault


def advise_on_opened(
    simulation: Simulation, fault: ProcessFault, libraries: Sequence[str]
) -> Advice:
    """Say who opens a missing library, and where else it or another release of it is."""
    request = fault.dependency
    if fault.rule != "missing-library" or request is None or request.kind != "open":
        return Advice()
    name, caller = base_name(request.name), request.requester
    hints = []
    if caller.index:
        text = f"{_with_owner(simulation, caller.path)} opens it at run time"
        hints.append(Hint.note(text, roles(importer=caller)))
    if has_folder(request.name):  # the rule's own advice looks near the path
        return Advice(hints=tuple(hints))
    copies = usable_copies(simulation, (path for path in libraries if base_name(path) == name))
    if not copies:
        others = tuple(_other_release(simulation, fault, libraries))
        return Advice(hints=(*hints, *others), leads=bool(others))
    if copies[0] in nearby_libraries(simulation, caller):
        return Advice(hints=tuple(hints))  # the rule's own advice has it
    folder = folder_of(copies[0])
    cause = Hint.cause(f"{copies[0]} is in a folder that is not searched", roles(other=copies[0]))
    return Advice(
        hints=(*hints, cause),
        proposals=changes.add_folder(simulation, folder, request.step),
        otherwise=(changes.describe_adding(simulation, folder),),
        leads=True,
    )


def _other_release(
    simulation: Simulation, fault: ProcessFault, libraries: Sequence[str]
) -> Iterator[Hint]:
    """A library's parts may be renamed between releases, so look for a namesake of the caller."""
    own, wanted = without_content_hash(fault.module.name), release_numbers(fault.names[0])[:1]
    stem = library_stem(own)
    if not (stem and wanted and release_numbers(own)[:1] == wanted):
        return
    for path in libraries:
        name = without_content_hash(base_name(path))
        if library_stem(name) == stem and release_numbers(name)[:1] not in ((), wanted):
            theirs = release_numbers(name)[0]
            text = f"it is a part of {stem} {wanted[0]}, and release {theirs} is installed: "
            yield Hint.cause(text + _with_owner(simulation, path), roles(other=path))
            user = find_owner(simulation.files, fault.module.path)
            build = f"a release of {user.name}" if user else "a build"
            yield Hint.guess(f"install {stem} {wanted[0]}, or {build} for {stem} {theirs}")
            return


def _with_owner(simulation: Simulation, path: str) -> str:
    owner = find_owner(simulation.files, path)
    return f"{path} (from {owner})" if owner else path
