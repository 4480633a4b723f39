"""Words a report on staged packages in terms of what the user gave: wheels and their members."""

from __future__ import annotations

import re

import attrs

from symsim._diagnose.short_paths import respell
from symsim._fs.wheel import WheelFiles
from symsim._model.advice import Hint
from symsim._model.faults import Fault
from symsim._model.findings import Finding, fault_of, make_finding, make_report
from symsim._model.paths import normalize
from symsim._python.wheels.staging import PREFIX, STUBS
from symsim._scan.jobs import Outcome

# A stub is made to fit, so nothing that is found against one says anything about the real file.
_ABOUT_THE_IMPORTER = ("missing-library", "unresolved-symbol", "missing-version", "wrong-python")


def name_members(outcome: Outcome, files: WheelFiles, prefix: str = PREFIX) -> Outcome:
    """Return an outcome with each staged path as ``WHEEL/MEMBER``, and no word of stubs."""

    def rename(finding: Finding) -> Finding:
        fault = _without_stubs(fault_of(finding), prefix)
        return make_finding(
            respell(
                fault, lambda p: _origin(p, files, prefix), lambda t: _shorten(t, files, prefix)
            )
        )

    def is_real(finding: Finding) -> bool:
        return finding.rule in _ABOUT_THE_IMPORTER or not any(STUBS in p for p in finding.paths)

    report = outcome.report
    accepted = ((rename(f), reason) for f, reason in report._ledger.accepted if is_real(f))
    lines = (line for line in report.assumptions if STUBS not in line)
    named = make_report(
        map(rename, filter(is_real, report.findings)),
        (_shorten(line, files, prefix) for line in lines),
        (_origin(path, files, prefix) for path in report.checked if not path.startswith(STUBS)),
        (attrs.evolve(each, path=_origin(each.path, files, prefix)) for each in report.skipped),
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


def _shorten(text: str, files: WheelFiles, prefix: str) -> str:
    def shorten(match: re.Match[str]) -> str:
        return re.sub(
            r"^.*?[/\\]([^/\\]+\.(?:whl|conda|deb|tar\.bz2)\b)",
            r"\1",
            _origin(match[0], files, prefix),
        )

    return re.sub(re.escape(prefix) + r"[^\s,;:'\")]*", shorten, text)


def _origin(path: str, files: WheelFiles, prefix: str) -> str:
    """Return a staged file or folder as part of its wheel."""
    if not path.startswith(prefix):
        return path
    path = normalize(path)
    if origin := files.origin(path):
        return origin
    inner = path.partition("/site-packages/")[2]
    member = next(files.walk(path), None) if inner else None
    if member and (origin := files.origin(member)):
        return origin[: len(path) - len(member)]
    return re.sub(r"^.*?(?=site-packages)", "", path).replace(prefix, "PREFIX")
