"""Words a report on staged packages in terms of what the user gave: wheels and their members."""

from __future__ import annotations

import attrs

from symsim._diagnose.short_paths import respell
from symsim._fs.staged import STUBS, WHEELS, is_stub, origin_of, with_origins
from symsim._fs.wheel import WheelFiles
from symsim._model.advice import Hint
from symsim._model.faults import Fault
from symsim._model.findings import Finding, fault_of, make_finding, make_report
from symsim._scan.jobs import Outcome

# A stub is made to fit, so nothing that is found against one says anything about the real file.
_ABOUT_THE_IMPORTER = ("missing-library", "unresolved-symbol", "missing-version", "wrong-python")


def name_members(outcome: Outcome, files: WheelFiles, prefix: str = WHEELS) -> Outcome:
    """Return an outcome with each staged path as ``WHEEL/MEMBER``, and no word of stubs."""

    def rename(finding: Finding) -> Finding:
        fault = _without_stubs(fault_of(finding), prefix)
        return make_finding(
            respell(
                fault,
                lambda p: origin_of(files, p, prefix),
                lambda t: with_origins(files, t, prefix),
            )
        )

    def is_real(finding: Finding) -> bool:
        return finding.rule in _ABOUT_THE_IMPORTER or not any(STUBS in p for p in finding.paths)

    report = outcome.report
    accepted = ((rename(f), reason) for f, reason in report._ledger.accepted if is_real(f))
    lines = (line for line in report.assumptions if STUBS not in line)
    named = make_report(
        map(rename, filter(is_real, report.findings)),
        (with_origins(files, line, prefix) for line in lines),
        (origin_of(files, path, prefix) for path in report.checked if not is_stub(path)),
        (attrs.evolve(each, path=origin_of(files, each.path, prefix)) for each in report.skipped),
        attrs.evolve(report._ledger, accepted=tuple(accepted)),
    )
    return attrs.evolve(outcome, report=named)


def _without_stubs(fault: Fault, prefix: str) -> Fault:
    def is_of_use(hint: Hint) -> bool:
        # A variable that points into a wheel fixes nothing for those who will install it.
        is_staged = hint.kind == "fix" and any(f.path.startswith(prefix) for f in hint.files)
        return not is_staged and STUBS not in hint.text

    return attrs.evolve(
        fault,
        files=tuple(file for file in fault.files if STUBS not in file.path),
        evidence=tuple(line for line in fault.evidence if STUBS not in line),
        hints=tuple(filter(is_of_use, fault.hints)),
    )
