"""unshipped-library: a library that many machines have, and that a clean one does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._formats.archive_kinds import is_archive_name
from symsim._formats.probe import without_content_hash
from symsim._fs.disk import is_below
from symsim._fs.display_names import WHEELS, is_staged, is_stub
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import is_listed, origin_of
from symsim._loaders.windows.order import AMBIENT_RULES
from symsim._loaders.windows.target import Target
from symsim._model.faults import Effect
from symsim._model.hints import Hint
from symsim._model.library_names import is_system_path
from symsim._model.linkmap import Dependency, Module
from symsim._model.paths import ancestors, app_around, below, join, normalize
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.owners import find_owner
from symsim._rules.advice import macos
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check, on_windows

RULE = find_rule("unshipped-library")
_OWN_PATHS = ("rpath", "runpath")


def report_unshipped(
    target: Target, requests: Sequence[Dependency], *, in_python: bool, folder: str | None = None
) -> Iterator[ProcessFault]:
    """Yield a fault for each source of such DLLs. ``folder`` is all that is shipped."""
    lacking = {r.name.lower() for r in requests if r.rule == "redistributable"}
    runtime = [
        request
        for request in requests
        if request.name.lower() in lacking and request.provider and request.provider.assumed
        if not (in_python and is_listed(request.name, "beside-python"))
    ]
    if runtime:
        yield _report(
            runtime,
            "it comes with the Visual C++ Redistributable, which a clean Windows lacks",
            "copy the runtime's DLLs beside the program, install the redistributable with it, or "
            "link with /MT",
        )
    embedded = [
        request
        for request in requests
        if request.rule == "host" and request.step == 0 and request.kind == "needed"
        if origin_of(request.name) == "python" and not target.is_from_host(request.name)
    ]
    if embedded:
        yield _report(
            embedded,
            "the program embeds Python, so it starts only where that Python is on PATH",
            "ship Python's embeddable package beside the program",
        )
    ambient = (r for r in requests if r.rule in AMBIENT_RULES and target.is_clean)
    if preempted := [request for request in ambient if is_listed(request.name, "older-in-some")]:
        yield _report(
            preempted,
            "Windows 11 has an old one in System32, which is searched first",
            "put it beside the program, or add its folder with AddDllDirectory",
            "found only after System32",
        )
        requests = [request for request in requests if request not in preempted]
    if folder is not None and target.is_clean:
        yield from _report_borrowed(requests, folder)


def _report_borrowed(requests: Sequence[Dependency], folder: str) -> Iterator[ProcessFault]:
    borrowed: dict[str, list[Dependency]] = {}
    for request in requests:
        path = request.provider.path if request.provider else ""
        # A PATH that leads into the folder was set on purpose. A working directory there is chance.
        if request.rule in AMBIENT_RULES and not (
            request.rule == "PATH" and is_below(path, folder)
        ):
            borrowed.setdefault(path, []).append(request)
    for path, group in borrowed.items():
        where = "on this PATH" if group[0].rule == "PATH" else "in this working directory"
        cause = f"{path} is in no folder that Windows searches on another machine"
        yield _report(group, cause, "copy it beside the program", f"found only {where}")


def _report(
    requests: Sequence[Dependency],
    cause: str,
    guess: str,
    state: str = "not shipped and not part of Windows",
) -> ProcessFault:
    users = [request.requester for request in requests]
    names = dict.fromkeys(request.name.lower() for request in requests)
    who = listing(dict.fromkeys(user.name for user in users if not user.assumed), 3)
    verb = "is" if len(names) == 1 else "are"
    return ProcessFault(
        rule=RULE.name,
        effect="risky",
        message=f"{listing(names, 6)}, needed by {who or 'the code that opens it'}, {verb} {state}",
        files=roles(importer=users, provider=(request.provider for request in requests)),
        names=tuple(names),
        causes=(frozenset(names),),
        is_about_names=True,
        step=requests[0].step,
        module=requests[0].requester,
        hints=(Hint.cause(cause), Hint.guess(guess)),
    )


@check(Simulation, RULE.name, applies=on_windows)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    requests = simulation.link_map.dependencies
    in_python = simulation.program.assumed and any(origin_of(r.name) == "python" for r in requests)
    yield from report_unshipped(target_of(simulation), requests, in_python=in_python)


@check(Simulation, RULE.name, applies=lambda simulation: simulation.is_macos)
def _judge_on_macos(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    app, files = app_around(simulation.program.real_path), simulation.files
    # An application that a package installs goes wherever the package goes.
    if not (app and find_owner(files, join(app, "Contents/Info.plist"))) or below(app, WHEELS):
        yield from report_outside(simulation.link_map.dependencies)


@check(Simulation, RULE.name, applies=lambda each: each.program.binary.format == "elf")
def _judge_on_linux(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    yield from report_strays(simulation.link_map.dependencies)


def report_strays(requests: Sequence[Dependency]) -> Iterator[ProcessFault]:
    """Yield the libraries of this machine that an ELF file's own search path leads to, or past."""
    for request in (each for each in requests if each.kind == "needed"):
        user, found = request.requester, request.provider
        if found is None or found.assumed or user.binary.format != "elf":
            continue
        effect: Effect = "risky"
        unfit = (a for a in request.attempts if a.wrong_machine and a.rule in _OWN_PATHS)
        if request.rule in _OWN_PATHS and _leaves_its_package(request, found):
            cause = (
                f"the search path that was linked in ({request.rule.upper()}) names "
                f"{found.folder}, which is on this machine and not in the package"
            )
            guess = (
                "link with a path to the shipped libraries, such as -Wl,-rpath,'$ORIGIN/../lib', "
                "where $ORIGIN stands for the file's own folder"
            )
            effect = "broken" if below(user.real_path, WHEELS) and _is_renamed(found) else effect
        elif found.system and (own := next(unfit, None)) and not is_system_path(own.path):
            cause = f"{own.path} is passed over, as {own.reason}"
            guess = f"ship the {user.binary.machine} build of {request.name}"
        else:
            continue
        yield _report_outside(request, found, effect, Hint.cause(cause), Hint.guess(guess))


def _leaves_its_package(request: Dependency, found: Module) -> bool:
    """Tell whether the search path of a file in an archive has led to a folder of the user's."""
    source = next((each.source for each in request.attempts if each.outcome == "chosen"), None)
    is_inside = _is_packed(normalize(found.path)) or _is_packed(found.real_path)
    if is_inside or not _is_packed(source or ""):
        return False
    owner = find_owner(found._files, found.real_path)
    return not (found.real_path.startswith(("/usr/", "/lib")) or (owner and owner.kind == "dpkg"))


def _is_packed(path: str) -> bool:
    return is_staged(path) or is_stub(path) or any(map(is_archive_name, ancestors(path)))


def _is_renamed(library: Module) -> bool:
    """A wheel's repair tool has given it a name that no other machine has."""
    return without_content_hash(library.name) != library.name


def report_outside(requests: Sequence[Dependency]) -> Iterator[ProcessFault]:
    """Yield what a macOS application or wheel gets from outside itself."""
    for request in (each for each in requests if each.requester.binary.format == "macho"):
        user, found = request.requester, request.provider
        top = WHEELS if below(user.real_path, WHEELS) else app_around(user.real_path)
        is_own_choice = request.kind == "needed" and not (request.rule or "").startswith("DYLD_")
        if not (top and found and is_own_choice) or below(found.real_path, top):
            continue
        # The C++ runtime is often named by @rpath, and macOS's own is as good.
        is_fallback = request.name.startswith("@") and not found.name.startswith("libc++")
        if not found.assumed or (is_fallback and request.rule == "shared cache"):
            cause = f"{request.name} leads nowhere, so dyld falls back on a namesake in macOS"
            cause = cause if found.assumed else "it is no part of macOS"
            effect: Effect = "risky" if found.assumed else "broken"
            advice = macos.advise_bundling(request)
            yield _report_outside(request, found, effect, Hint.cause(cause), advice)


def _report_outside(
    request: Dependency, found: Module, effect: Effect, *hints: Hint
) -> ProcessFault:
    return ProcessFault(
        rule=RULE.name,
        effect=effect,
        message=f"{request.requester.name} loads {found.path}, which is not shipped with it",
        files=roles(importer=request.requester, provider=found),
        names=(request.name,),
        causes=(found.folder if request.rule in _OWN_PATHS else found.path,),
        step=request.step,
        module=request.requester,
        hints=hints,
    )
