"""Findings and reports: the values that every output format is drawn from."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import attrs

from symsim._model.acceptance import Acceptance, report_unused
from symsim._model.advice import HINT_LABELS, Hint, HintKind
from symsim._model.display import Displayable
from symsim._model.errors import SymsimError
from symsim._model.faults import EFFECTS, SEVERITIES, Fault, Severity
from symsim._model.library_names import is_windows_name
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing
from symsim._model.roles import roles
from symsim._model.secrets import redact

SCHEMA_VERSION = 1
_MAX_QUOTED = 300


@attrs.frozen(kw_only=True)
class Fix:
    """A change that may cure a finding.

    Attributes:
        text: What to do.
        tried: True if it was simulated, and cures the fault without adding another.
        command: The words of a command that carries it out, or None.
    """

    text: str
    tried: bool
    command: list[str] | None = attrs.field(default=None, hash=False)


@attrs.frozen(kw_only=True, repr=False)
class Finding(Displayable):
    """One fault, with its cause and what to try.

    Attributes:
        rule: A lasting name such as ``unresolved-symbol``; ``symsim explain`` describes each.
        severity: ``error``, ``warning`` or ``note``.
        message: One line that says it.
        paths: The files involved, the one at fault first.
        symbols: The raw names of all the symbols involved.
        evidence: Lines of facts that bear the message out.
        hints: Lines that open with ``cause:``, ``note:``, ``fix (tried):`` or ``try:``.
        key: Names the fault. It stays the same when messages are reworded or the folder moves.
        fixes: What to do about it, the tried ones first.
    """

    rule: str
    severity: Severity
    message: str
    paths: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    _fault: Fault | None = attrs.field(default=None, eq=False)
    key: str = attrs.field()
    fixes: tuple[Fix, ...] = attrs.field()

    @key.default
    def _derive_key(self) -> str:
        return fault_of(self).key

    @fixes.default
    def _derive_fixes(self) -> tuple[Fix, ...]:
        return tuple(
            Fix(text=h.text, tried=h.kind == "fix", command=list(h.command or ()) or None)
            for h in fault_of(self).hints
            if h.kind in ("fix", "guess")
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as plain data, as it stands in the JSON report."""
        return {
            "rule": self.rule,
            "severity": self.severity,
            "message": self.message,
            "paths": list(self.paths),
            "symbols": list(self.symbols),
            "evidence": list(self.evidence),
            "hints": list(self.hints),
            "key": self.key,
            "fixes": [attrs.asdict(fix) for fix in self.fixes],
        }

    def __repr__(self) -> str:
        return f"<Finding {self.severity}[{self.rule}]: {self.message!r}>"


@attrs.frozen
class Skipped:
    """A file that was not judged.

    Attributes:
        path: The file, or a whole folder.
        reason: Why not.
    """

    path: str
    reason: str
    _other_platform: bool = attrs.field(default=False, repr=False)


@attrs.frozen(kw_only=True)
class About:
    """What a report's renderers need besides: ``filters`` says which rules were left out."""

    title: str = ""
    clean: str = "no loader fault found"
    filters: str = ""
    targets: tuple[str, ...] = ()
    processes: Callable[[], Sequence[Any]] = tuple

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(
            About, title=self.title, clean=self.clean, filters=self.filters, targets=self.targets
        ), ()


@attrs.frozen
class CommonCause:
    """One of ``Fault.causes`` that faults of several rules share. Only the gravest is told."""

    what: Hashable


@attrs.frozen(kw_only=True)
class Ledger:
    """What the stored settings make of a report.

    ``entries`` are those that could apply to what was judged, and the ``used`` ones did. Each
    ``accepted`` finding has the user's reason with it. ``source`` is the file of the settings.
    """

    source: str = ""
    fail_on: str = "error"
    entries: tuple[Acceptance, ...] = ()
    used: frozenset[Acceptance] = frozenset()
    accepted: tuple[tuple[Finding, str], ...] = ()
    tells_unused: bool = True

    def __add__(self, other: Ledger) -> Ledger:
        return attrs.evolve(
            self if self.source else other,
            entries=tuple(dict.fromkeys(self.entries + other.entries)),
            used=self.used | other.used,
            accepted=self.accepted + other.accepted,
        )


@attrs.frozen(kw_only=True, repr=False)
class Report(Displayable):
    """The result of a check.

    Attributes:
        findings: The faults, errors first.
        assumptions: What could not be checked, and what was taken for granted instead.
        checked: The paths of the files that were judged: the targets, and what they load.
        skipped: The programs and libraries among the targets that were not.
    """

    findings: tuple[Finding, ...] = ()
    assumptions: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    _about: About = attrs.field(default=About(), eq=False)
    _ledger: Ledger = attrs.field(default=Ledger(), eq=False)

    @property
    def fail_on(self) -> str:
        """The least severity that is to fail a build: ``fail-on`` of the settings, or ``error``."""
        return self._ledger.fail_on

    @property
    def ok(self) -> bool:
        """True if no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data, as ``--format json`` prints it."""
        return {
            "schema_version": SCHEMA_VERSION,
            "ok": self.ok,
            "assumptions": list(self.assumptions),
            "findings": [finding.to_dict() for finding in self.findings],
            "checked": list(self.checked),
            "skipped": [{"path": each.path, "reason": each.reason} for each in self.skipped],
        }

    def accept_all(self, config: str | os.PathLike[str], /) -> None:
        """Add each error and warning, by its key, to the accepted ones in a file of settings."""
        from symsim._api.display import save_accepted

        save_accepted(self, config)

    def __repr__(self) -> str:
        severities = [finding.severity for finding in self.findings]
        return (
            f"<Report errors={severities.count('error')} warnings={severities.count('warning')} "
            f"assumptions={len(self.assumptions)}>"
        )


def make_finding(fault: Fault) -> Finding:
    """Put a fault into words. The finding keeps its facts, but nothing of the simulation."""
    facts = Fault(**{name: getattr(fault, name) for name in attrs.fields_dict(Fault)})
    facts = fault = _without_secrets(attrs.evolve(facts, consequences=()).with_hints(()))
    quoted = fault.loader_error or ""
    quoted = quoted if len(quoted) <= _MAX_QUOTED else quoted[: _MAX_QUOTED - 3] + "..."
    return Finding(
        rule=fault.rule,
        severity=fault.severity,
        message=fault.message,
        paths=fault.paths,
        symbols=fault.symbols,
        evidence=(*fault.evidence, *([f"the loader says: {quoted}"] if quoted else [])),
        hints=tuple(map(str, facts.hints)),
        fault=facts,
    )


def _without_secrets(fault: Fault) -> Fault:
    def clean(hint: Hint) -> Hint:
        is_safe = all(redact(word) == word for word in hint.command or ())
        command = hint.command if is_safe else None  # with stars in it, it would not work
        details = tuple(map(redact, hint.details))
        return attrs.evolve(hint, text=redact(hint.text), details=details, command=command)

    return attrs.evolve(
        fault,
        message=redact(fault.message),
        evidence=tuple(map(redact, fault.evidence)),
        loader_error=fault.loader_error and redact(fault.loader_error),
        hints=tuple(map(clean, fault.hints)),
    )


def fault_of(finding: Finding) -> Fault:
    """Return the facts behind a finding. One from a snapshot has only what the JSON holds."""
    return finding._fault or Fault(
        rule=finding.rule,
        effect=EFFECTS[SEVERITIES.index(finding.severity)],
        files=roles(other=finding.paths),
        symbols=finding.symbols,
        message=finding.message,
        evidence=finding.evidence,
        hints=tuple(map(_stored_hint, finding.hints)),
    )


def _stored_hint(line: str) -> Hint:
    """Read a hint by its label, which report.schema.json fixes."""
    labelled = [kind for kind, label in HINT_LABELS.items() if line.startswith(label)]
    kind: HintKind = labelled[0] if labelled else "note"
    text, *details = line.removeprefix(HINT_LABELS[kind]).split("\n")
    return Hint(kind, text, tuple(details))


def make_report(
    findings: Iterable[Finding] = (),
    assumptions: Iterable[str] = (),
    checked: Iterable[str] = (),
    skipped: Iterable[Skipped] = (),
    ledger: Ledger | None = None,
) -> Report:
    """Build a report with the worst findings first, and nothing said twice."""
    distinct: dict[tuple[object, ...], Finding] = {}
    for finding in findings:
        distinct.setdefault((finding.key, finding.severity, finding.paths), finding)
    judged = dict.fromkeys(checked)
    return Report(
        findings=tuple(sorted(distinct.values(), key=lambda f: SEVERITIES.index(f.severity))),
        assumptions=tuple(dict.fromkeys(map(redact, assumptions))),
        checked=tuple(judged),
        skipped=tuple({each.path: each for each in skipped if each.path not in judged}.values()),
        ledger=ledger or Ledger(),
    )


def conclude(report: Report, about: About) -> Report:
    """Return a report for the user. One that rests on nothing would read as a pass, and raises."""
    if not (report.checked or report.findings or report._ledger.accepted):
        paths: dict[str, list[str]] = {}
        for each in report.skipped:
            paths.setdefault(each.reason, []).append(each.path)
        reasons = (f"{listing(paths[reason], 2)}: {reason}" for reason in paths)
        raise SymsimError(f"nothing could be checked: {listing(reasons, 3) or 'no file was found'}")
    return attrs.evolve(_settle(_without_lesser(report)), about=about)


def _without_lesser(report: Report) -> Report:
    """Leave out the findings whose common cause a graver one tells, in whichever process."""

    def ranked(finding: Finding) -> list[tuple[CommonCause, int]]:
        fault = fault_of(finding)
        causes = [each for each in fault.causes if isinstance(each, CommonCause)]
        if fault.rule == "missing-library" and all(map(is_windows_name, fault.names)):
            causes += [CommonCause(name.lower()) for name in fault.names]
        return [(cause, SEVERITIES.index(finding.severity)) for cause in causes]

    every = (*report.findings, *(finding for finding, _ in report._ledger.accepted))
    gravest = dict(sorted((pair for f in every for pair in ranked(f)), key=lambda pair: -pair[1]))
    kept = (
        finding
        for finding in report.findings
        if not ranked(finding) or any(gravest[cause] == rank for cause, rank in ranked(finding))
    )
    return attrs.evolve(report, findings=tuple(kept))


def _settle(report: Report) -> Report:
    """Accept findings by key, which is final only now, and tell of the entries that are unused."""
    ledger = report._ledger
    by_key = {entry.key: entry for entry in ledger.entries if entry.key}
    known = [finding for finding in report.findings if finding.key in by_key]
    ledger += Ledger(
        used=frozenset(by_key[finding.key] for finding in known),
        accepted=tuple((finding, by_key[finding.key].reason) for finding in known),
    )
    findings = [finding for finding in report.findings if finding.key not in by_key]
    if ledger.tells_unused and (unused := [e for e in ledger.entries if e not in ledger.used]):
        findings.append(make_finding(report_unused(unused, ledger.source)))
    title = "[tool.symsim]" if base_name(ledger.source).lower() != "symsim.toml" else "symsim.toml"
    said = [f"{title} accepts {count(len(ledger.accepted), 'finding')}"] if ledger.accepted else []
    assumptions = (*said, *report.assumptions)
    return attrs.evolve(report, findings=tuple(findings), assumptions=assumptions, ledger=ledger)
