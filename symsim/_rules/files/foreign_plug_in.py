"""Finds the DLLs of a Windows build that none of its programs could load (error 193)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.process import unloadable_library
from symsim._rules.rule import check

_NAMES_A_MACHINE = re.compile(r"x86|x64|i[36]86|(?<![a-z])arm|(?<!\d)(32|64)(?!\d)", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class PlugIns:
    """The DLLs of a folder that nothing there imports, and all the folder's ``binaries``."""

    folder: str
    dlls: Sequence[PeBinary]
    binaries: Sequence[PeBinary]
    in_python: bool


@check(PlugIns, "unloadable-library")
def _judge(plug_ins: PlugIns, _settings: Settings) -> Iterator[Fault]:
    """Yield a fault for each machine that has plug-ins here, and no program."""
    binaries = plug_ins.binaries
    programs = [binary for binary in binaries if binary.kind == "program" and binary.is_user_mode]
    machines = {program.process_machine for program in programs}
    native = {base_name(b.path).lower() for b in binaries if b.machine in machines}
    # A .NET program may choose among builds, and the programs of a Python package are no hosts.
    has_other_hosts = plug_ins.in_python or any(program.is_managed for program in programs)
    groups: dict[tuple[str, Effect], list[str]] = {}
    if programs:
        for dll in plug_ins.dlls:
            holds_code = bool(dll.exports or dll.requests) and not dll.is_managed
            # ARM64X serves both kinds of process, and ARM64's runtime has an ARM64EC part.
            suits_as_hybrid = dll.is_hybrid and not machines.isdisjoint(("x86_64", "aarch64"))
            if holds_code and dll.machine not in machines and not suits_as_hybrid:
                is_meant = (
                    (has_other_hosts and not _is_only_build(dll, programs, plug_ins))
                    or base_name(dll.path).lower() in native
                    or _NAMES_A_MACHINE.search(dll.path.removeprefix(plug_ins.folder))
                )
                groups.setdefault((dll.machine, "harmless" if is_meant else "risky"), []).append(
                    dll.path
                )
    ours = " or ".join(sorted(machines))
    for (machine, effect), paths in groups.items():
        names = listing(map(base_name, paths), 3)
        subject = f"{names} is" if len(paths) == 1 else f"{count(len(paths), 'DLL')} ({names}) are"
        yield Fault(
            rule=unloadable_library.RULE.name,
            effect=effect,
            message=f"{subject} for {machine}, and every program here is for {ours} "
            "(Windows error 193)",
            kind="other-machine",
            files=roles(subject=paths, other=programs[0].path),
            hints=(
                Hint.cause("a process can load only DLLs of its own architecture"),
                Hint.guess(f"ship the {ours} build"),
                Hint.note(
                    "a DLL for another program's use is no fault; a folder named for its "
                    "architecture says so"
                ),
            ),
        )


def _is_only_build(dll: PeBinary, programs: Sequence[PeBinary], plug_ins: PlugIns) -> bool:
    """Tell a 32-bit DLL that lies beside a .NET program for any CPU, where P/Invoke looks."""
    beside = (p for p in programs if folder_of(p.path) == folder_of(dll.path))
    return dll.bits == 32 and not plug_ins.in_python and any(p.is_any_cpu for p in beside)
