"""Arranges the faults for one text that is read from the top, so that nothing is said twice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._model.faults import Fault
from symsim._model.hints import HEADLINE, RELEASES, Hint

_SHADOWED = "shadowed-library"
_SAID_ONCE = ("owners", "requirement", "order", "swallowed", RELEASES)


def mark_causes(faults: Sequence[Fault]) -> list[Fault]:
    """Mark each shadowed library that is the cause of an equally severe failure."""
    shadows = _shadows(faults)
    causes = {
        id(shadow)
        for fault in faults
        if (shadow := _shadow_behind(fault, shadows)) and shadow.severity == fault.severity
    }
    return [attrs.evolve(f, is_cause=True) if id(f) in causes else f for f in faults]


def tell_once(faults: Sequence[Fault]) -> Iterator[Fault]:
    """Tell a cause with its failure, a shared note once, and the same fixes once in a row."""
    shadows = _shadows(faults)
    previous: list[Hint] = []
    said: set[Hint] = set()
    for fault in (fault for fault in faults if not fault.is_cause):
        if shadow := _shadow_behind(fault, shadows):
            fault = _with_shadowing(fault, shadow)
        hints = [hint for hint in fault.hints if hint not in said]
        said.update(h for h in hints if h.kind in ("note", "guess") and h.topic in _SAID_ONCE)
        fixes = [hint for hint in hints if hint.kind == "fix"]
        if len(fixes) > 1 and fixes == previous:
            hints = [*(hint for hint in hints if hint.kind != "fix"), Hint("fix", "as above")]
        previous = fixes
        yield attrs.evolve(fault, hints=()).with_hints(hints)


def _shadows(faults: Sequence[Fault]) -> dict[str, Fault]:
    """Return the faults in which a copy that lost would be a cure, by the copy that won."""
    return {
        next((file.path for file in fault.files if file.role == "winner"), ""): fault
        for fault in faults
        if (fault.rule, fault.kind) == (_SHADOWED, "cure")
    }


def _shadow_behind(fault: Fault, shadows: dict[str, Fault]) -> Fault | None:
    files = (file for hint in fault.hints for file in hint.files if file.role == "winner")
    found = (shadows[file.path] for file in files if file.path in shadows)
    return None if fault.rule == _SHADOWED else next(found, None)


def _with_shadowing(fault: Fault, shadowing: Fault) -> Fault:
    hints = []
    if not any(hint.topic == HEADLINE for hint in fault.hints):
        hints.append(Hint.cause(shadowing.message, topic=HEADLINE))
    why = (hint for hint in shadowing.hints if hint.kind == "cause" and hint not in fault.hints)
    hints += (attrs.evolve(hint, text=f"{hint.text} [{shadowing.rule}]") for hint in why)
    if not any(hint.kind in ("fix", "guess") for hint in fault.hints):
        hints += (hint for hint in shadowing.hints if hint.kind in ("fix", "guess"))
    return fault.with_hints(hints)
