"""Words a report on staged packages in terms of what the user gave: wheels and their members."""

from __future__ import annotations

import posixpath
import re

import attrs

from symsim._fs.wheel import WheelFiles
from symsim._model.findings import FIX, Finding, Report, make_report
from symsim._python.wheels.staging import PREFIX, STUBS

_STAGED = re.compile(re.escape(PREFIX) + r"[^\s,;:'\")]*")
# A stand-in is made to fit, so nothing that is found against one says anything about the real file.
_ABOUT_THE_USER = ("missing-library", "unresolved-symbol", "missing-version", "wrong-python")


def name_members(report: Report, files: WheelFiles) -> Report:
    """Return the report with each staged path as ``WHEEL/MEMBER``, and no word of stand-ins."""
    findings = [
        _reword(finding, files)
        for finding in report.findings
        if finding.rule in _ABOUT_THE_USER or not any(STUBS in path for path in finding.paths)
    ]
    lines = (line for line in report.assumptions if STUBS not in line)
    return make_report(findings, (_shorten(line, files) for line in lines))


def _reword(finding: Finding, files: WheelFiles) -> Finding:
    # A variable that points into a wheel fixes nothing for those who will install it.
    hints = (h for h in finding.hints if not (h.startswith(FIX) and PREFIX in h))
    return attrs.evolve(
        finding,
        message=_shorten(finding.message, files),
        paths=tuple(dict.fromkeys(_origin(p, files) for p in finding.paths if STUBS not in p)),
        evidence=tuple(_shorten(line, files) for line in finding.evidence if STUBS not in line),
        hints=tuple(_shorten(hint, files) for hint in hints if STUBS not in hint),
    )


def _shorten(text: str, files: WheelFiles) -> str:
    def shorten(match: re.Match[str]) -> str:
        return re.sub(r"^.*?/([^/]+\.whl\b)", r"\1", _origin(match[0], files))

    return _STAGED.sub(shorten, text)


def _origin(path: str, files: WheelFiles) -> str:
    """Return a staged file or folder as part of its wheel."""
    if not path.startswith(PREFIX):
        return path
    path = posixpath.normpath(path)
    if origin := files.origin(path):
        return origin
    inner = path.partition("/site-packages/")[2]
    below = next(files.walk(path), None) if inner else None
    if below and (origin := files.origin(below)):
        return origin.removesuffix(below.removeprefix(path))
    return re.sub(r"^.*?(?=site-packages)", "", path).replace(PREFIX, "PREFIX")
