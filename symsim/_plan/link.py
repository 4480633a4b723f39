"""Plans the check of simulated links."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from symsim._fs.files import FileSystem
from symsim._link.build.folder import read_build_folder
from symsim._link.build.links import Links
from symsim._link.session import Session
from symsim._model.errors import SymsimError
from symsim._model.findings import Skipped
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._plan.plan import Plan
from symsim._plan.scenario import Scenario
from symsim._rules.link.fault import some_names
from symsim._rules.link.odr import LinkedDefinitions


def plan_links(links: Links) -> Plan:
    """Each link has a second scenario for its definitions, which are costly and fail no link."""
    plan = Plan(skipped=list(links.skipped))
    for session in links.sessions:
        shared: dict[str, Any] = {"link": session, "build": links.build}
        shared["is_doubtful"] = session.command.is_guessed
        covers = {lookup.path: lookup.path for lookup in session.lookups if lookup.path}
        plan.skipped += [Skipped(path, "it is source code") for path in session.job.sources]
        for unread in _find_opaque(session):
            plan.skipped.append(unread)
            covers.pop(unread.path, None)
        guesses = list(_list_assumptions(session))
        plan.scenarios += (
            Scenario(("link",), (session,), covers=covers, guesses=guesses, **shared),
            Scenario(("link",), (LinkedDefinitions(session),), covers=covers, **shared),
        )
    if links.build and links.build.failures and not has_failure(plan):
        reason = f"a link failed, and none that is simulated does: {links.build.failures[0]}"
        advice = "build again with make VERBOSE=1, make V=1 or ninja -v, and give that log"
        plan.skipped.append(Skipped("the log", reason, incomplete=True, advice=advice))
    return plan


def has_failure(plan: Plan) -> bool:
    """Tell whether any link of a plan fails."""
    faults = (fault for each in plan.scenarios[::2] for fault in each.faults(Settings()))
    return any(fault.severity == "error" for fault in faults)


def find_unmade_outputs(files: FileSystem, folder: str) -> Iterator[Skipped]:
    """Yield the programs and libraries that a build folder is to hold, and does not."""
    with contextlib.suppress(SymsimError):  # then only the files that are there can be judged
        for path in read_build_folder(files, folder).targets:
            if not files.exists(path):
                reason = "the build has not made it, so its link may have failed"
                yield Skipped(path, reason, incomplete=True, advice=f"run symsim link {folder}")


def _find_opaque(session: Session) -> Iterator[Skipped]:
    """An LTO object may define any name, so with one in a link no undefined name is found."""
    for unit in session.table.units:
        if unit.facts.opaque and not unit.facts.entries:
            reason = f"it holds {unit.facts.opaque}, so no undefined reference can be found"
            yield Skipped(unit.path, reason, incomplete=True, advice="check a build without -flto")


def _list_assumptions(session: Session) -> Iterator[str]:
    """Yield what could not be checked."""
    yield from session.assumptions
    if sources := session.job.sources:
        yield f"source files are not compiled ({listing(sources, 3)}), so no symbol is checked"
    opaque: dict[str, list[str]] = {}
    for unit in session.table.units:
        if unit.facts.opaque:
            opaque.setdefault(unit.facts.opaque, []).append(unit.name)
    for what, names in opaque.items():
        yield (
            f"{listing(names, 3)} {'hold' if names[1:] else 'holds'} {what}, which is opaque: "
            "what it defines and needs is not checked"
        )
    if absent := list(dict.fromkeys(session.absent_runtime)):
        yield (
            f"{listing(absent)} (Visual C++ and the Windows SDK) are taken to be installed; "
            "set LIB to have them read"
        )
    if unsure := list(dict.fromkeys(reference.name for reference in session.unsure)):
        yield f"what cannot be read is taken to define {some_names(unsure)}"
    for user, name in session.lost:
        yield f"the linker does not find {name}, which {user.name} needs, so it is not checked"
    if session.job.is_mingw and session.job.collect_garbage and session.undefined:
        references = count(len(session.undefined), "reference")
        yield f"--gc-sections is taken to remove none of {references}"
