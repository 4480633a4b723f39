"""A report as SARIF 2.1.0, for code scanning services. Section numbers are the standard's."""

from __future__ import annotations

import os
import re
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from urllib.parse import quote

from symsim._model.findings import Finding, Report
from symsim._render.terminal import printable
from symsim._rules.explanations import all_rules
from symsim._version import __version__

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MAX_RELATED = 100


def report_to_sarif(report: Report, root: str) -> dict[str, Any]:
    """Return the report as a SARIF log. Files below the folder ``root`` are named from there.

    GitHub ignores suppressions and opens an alert for every result, so an accepted finding is none.
    """
    rules = list(dict.fromkeys(finding.rule for finding in report.findings))
    notes = [{"level": "note", "message": _message(text)} for text in report.assumptions]
    for finding, reason in report._details.accepted:
        lines = filter(None, (f"accepted {finding.key}: {finding.message}", reason))
        notes.append({"level": "note", "message": _message(*lines)})
    about = report._details.about
    subject = next(iter(about.inputs), about.title or root)
    for each in report.skipped:
        message = _message(f"{each.path} is skipped: {each.reason}")
        notes.append({"level": "warning" if each.incomplete else "note", "message": message})
    driver = {"name": "symsim", "version": __version__, "rules": list(map(_rule, rules))}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "properties": {"verdict": report.verdict},
        "results": [
            _result(finding, rules.index(finding.rule), root, subject)
            for finding in report.findings
        ],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(name: str) -> dict[str, Any]:
    rule = all_rules().get(name)
    if rule is None:
        return {"id": name}
    return {
        "id": name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.explanation.partition("\n\n")[0].split())},
        "help": {"text": rule.explanation},
    }


def _result(finding: Finding, rule_index: int, root: str, subject: str) -> dict[str, Any]:
    """GitHub refuses a result with no location, so one that has no file is put at ``subject``."""
    hints = [line for hint in finding.hints for line in hint.split("\n")]
    places = [_location(path, root) for path in finding.paths[: _MAX_RELATED + 1] or [subject]]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(finding.message, *finding.evidence, *hints),
        "locations": places[:1],
        "relatedLocations": [{"id": n, **place} for n, place in enumerate(places[1:], 1)],
        "partialFingerprints": {
            "symsimFinding/v1": finding.key,
            "primaryLocationLineHash": finding.key,  # the only one that GitHub reads
        },
        "properties": {"symbols": [printable(name) for name in finding.symbols]},
    }


def _message(*lines: str) -> dict[str, str]:
    """Return plain text, in which nothing reads as a placeholder (3.11.5) or a link (3.11.6)."""
    text = "\n".join(map(printable, lines)).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = re.sub(r"[][\\]", r"\\\g<0>", text)
    return {"text": text}


def _location(path: str, root: str) -> dict[str, Any]:
    # A binary has no lines, but some services show nothing without a region.
    place = {"artifactLocation": {"uri": _uri(path, root)}, "region": {"startLine": 1}}
    return {"physicalLocation": place}


def _uri(path: str, root: str) -> str:
    kind = PureWindowsPath if re.match(r"[A-Za-z]:[/\\]", path) else PurePosixPath
    pure = kind(path)
    if pure.is_relative_to(root) and ".." not in pure.parts:
        pure = pure.relative_to(root)
    text = pure.as_posix()
    if not pure.is_absolute():
        return quote(os.fsencode(text))
    return "file:///" + quote(os.fsencode(text.lstrip("/")), safe="/:")
