"""Finds the DLLs of a Windows build that none of its programs could load (error 193)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._model.findings import CAUSE, GUESS, NOTE, Finding, Severity
from symsim._model.linkmap import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing
from symsim._rules import unloadable_library

_NAMES_A_MACHINE = re.compile(r"x86|x64|i[36]86|(?<![a-z])arm|(?<!\d)(32|64)(?!\d)", re.IGNORECASE)


def report_foreign_plug_ins(
    folder: str, plug_ins: Sequence[PeBinary], binaries: Sequence[PeBinary], *, in_python: bool
) -> Iterator[Finding]:
    """Yield a finding for each machine that has plug-ins here, and no program."""
    programs = [binary for binary in binaries if binary.kind == "program" and binary.is_user_mode]
    machines = {program.machine for program in programs}
    native = {base_name(b.path).lower() for b in binaries if b.machine in machines}
    # A .NET program may run on any machine, and the programs of a Python package are no hosts.
    has_other_hosts = in_python or any(program.is_managed for program in programs)
    groups: dict[tuple[str, Severity], list[str]] = {}
    for dll in plug_ins if programs else ():
        holds_code = bool(dll.exports or dll.requests) and not dll.is_managed
        if holds_code and dll.machine not in machines:
            is_meant = (
                has_other_hosts
                or base_name(dll.path).lower() in native
                or _NAMES_A_MACHINE.search(dll.path.removeprefix(folder))
            )
            groups.setdefault((dll.machine, "note" if is_meant else "warning"), []).append(dll.path)
    ours = " or ".join(sorted(machines))
    for (machine, severity), paths in groups.items():
        names = listing(map(base_name, paths), 3)
        subject = f"{names} is" if len(paths) == 1 else f"{count(len(paths), 'DLL')} ({names}) are"
        yield Finding(
            rule=unloadable_library.RULE.name,
            severity=severity,
            message=f"{subject} for {machine}, and every program here is for {ours} "
            "(Windows error 193)",
            paths=(*paths, programs[0].path),
            hints=(
                f"{CAUSE}a process can load only DLLs of its own architecture",
                f"{GUESS}ship the {ours} build",
                f"{NOTE}a DLL for another program's use is no fault; a folder named for its "
                "architecture says so",
            ),
        )
