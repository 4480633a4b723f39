"""Findings and reports: the values that every output format is drawn from."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import attrs

from symsim._model import display
from symsim._model.display import Displayable
from symsim._model.export_list import Comparison
from symsim._model.faults import EFFECTS, SEVERITIES, Fault, Severity
from symsim._model.hints import HINT_LABELS, Hint, HintKind
from symsim._model.records import SCHEMA_VERSION, Record
from symsim._model.roles import roles

_MAX_QUOTED = 300

Verdict = Literal["pass", "fail", "incomplete"]


@attrs.frozen(kw_only=True)
class Fix(Record):
    """A change that may cure a finding.

    Attributes:
        text: What to do.
        tried: True if it was simulated, and cures the fault without adding another.
        command: The words of a command that carries it out, or None.
    """

    text: str
    tried: bool
    command: list[str] | None = attrs.field(default=None, hash=False)


@attrs.frozen(kw_only=True)
class Cause(Record):
    """One reason for a finding.

    Attributes:
        text: The reason, in words.
        paths: The files that it is about; those of the finding, if it is about no others.
    """

    text: str
    paths: tuple[str, ...] = ()


@attrs.frozen(kw_only=True, repr=False)
class Finding(Record, Displayable):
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
        causes: Why it happens, as far as that is known. The first is the likeliest.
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
    causes: tuple[Cause, ...] = attrs.field(eq=False)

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

    @causes.default
    def _derive_causes(self) -> tuple[Cause, ...]:
        return tuple(
            Cause(text=h.text, paths=tuple(dict.fromkeys(f.path for f in h.files)) or self.paths)
            for h in fault_of(self).hints
            if h.kind == "cause"
        )

    def __repr__(self) -> str:
        return f"<Finding {self.severity}[{self.rule}]: {self.message!r}>"


@attrs.frozen
class Skipped(Record):
    """A file that was not judged.

    Attributes:
        path: The file, or a whole folder.
        reason: Why not.
        incomplete: True if it should have been, so that the verdict cannot be a pass.
        advice: How to check it.
    """

    path: str
    reason: str
    incomplete: bool = attrs.field(default=False, kw_only=True)
    advice: str = attrs.field(default="", kw_only=True)
    _other_platform: bool = attrs.field(default=False, kw_only=True, repr=False)
    _targets: tuple[str, ...] = attrs.field(default=(), kw_only=True, repr=False, eq=False)
    _importers: tuple[str, ...] = attrs.field(default=(), kw_only=True, repr=False, eq=False)


@attrs.frozen(kw_only=True)
class About:
    """What was checked, for a report to say.

    Attributes:
        clean: The words for a pass.
        inputs: The files that the user named.
        processes: Returns the simulations, for the HTML report's graph.
    """

    title: str = ""
    clean: str = "no loader fault found"
    inputs: tuple[str, ...] = ()
    processes: Callable[[], Sequence[Any]] = tuple

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(About, title=self.title, clean=self.clean, inputs=self.inputs), ()


@attrs.frozen(kw_only=True)
class Details:
    """What renderers need of a report besides its public fields.

    Attributes:
        filters: The choice of rules in words; empty if all are wanted.
        source: The file of the settings.
        accepted: The findings that the settings accept, each with the user's reason.
        unchecked: A finding for each file that makes the report incomplete, to be accepted.
        guesses: The assumptions on which the findings rest.
        told: The findings as one text tells them, with nothing said twice.
        comparisons: How each library's exports differ from what they were compared with.
        verdicts: That of each artefact, if there are several.
    """

    about: About = About()
    filters: str = ""
    source: str = ""
    fail_on: str = "error"
    accepted: tuple[tuple[Finding, str], ...] = ()
    unchecked: tuple[Finding, ...] = ()
    guesses: tuple[str, ...] = ()
    told: tuple[Finding, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    verdicts: Mapping[str, Verdict] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True, repr=False)
class Report(Displayable):
    """The result of a check.

    Attributes:
        verdict: ``fail`` if a finding is as severe as ``fail_on``; else ``incomplete`` if
            something that should have been judged was not; else ``pass``.
        findings: The faults, errors first.
        assumptions: What was taken for granted.
        checked: The paths of the files that were judged: the targets, and what they load.
        skipped: The programs and libraries among the targets that were not.
    """

    verdict: Verdict = "pass"
    findings: tuple[Finding, ...] = ()
    assumptions: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    _details: Details = attrs.field(default=Details(), eq=False)

    @property
    def fail_on(self) -> str:
        """The least severity that fails: ``error``, unless an option or a setting differs."""
        return self._details.fail_on

    @property
    def ok(self) -> bool:
        """True if the verdict is ``pass``."""
        return self.verdict == "pass"

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain data, as ``--format json`` prints it."""
        return {
            "schema_version": SCHEMA_VERSION,
            "verdict": self.verdict,
            "ok": self.ok,
            "verdicts": [{"path": p, "verdict": v} for p, v in self._details.verdicts.items()],
            "assumptions": list(self.assumptions),
            "findings": [finding.to_dict() for finding in self.findings],
            "checked": list(self.checked),
            "skipped": [each.to_dict() for each in self.skipped],
            "comparisons": [each.to_dict() for each in self._details.comparisons],
        }

    def accept_all(self, config: str | os.PathLike[str], /) -> int:
        """Accept each error, warning and unchecked file in a file of settings; return how many."""
        return int(display.find_services().save_accepted(self, config))

    def __repr__(self) -> str:
        severities = [finding.severity for finding in self.findings]
        return (
            f"<Report {self.verdict}: errors={severities.count('error')} "
            f"warnings={severities.count('warning')} assumptions={len(self.assumptions)}>"
        )


def make_finding(fault: Fault) -> Finding:
    """Put a fault into words. The finding keeps its facts."""
    quoted = fault.loader_error or ""
    quoted = quoted if len(quoted) <= _MAX_QUOTED else quoted[: _MAX_QUOTED - 3] + "..."
    return Finding(
        rule=fault.rule,
        severity=fault.severity,
        message=fault.message,
        paths=fault.paths,
        symbols=fault.symbols,
        evidence=(*fault.evidence, *([f"the loader says: {quoted}"] if quoted else [])),
        hints=tuple(map(str, fault.hints)),
        fault=fault,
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
