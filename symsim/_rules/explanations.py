"""Reads explanations.txt. It lies apart from the checks, so that naming a rule imports none."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from pathlib import Path

import attrs

from symsim._model.errors import SymsimError
from symsim._model.records import Record


@attrs.frozen(kw_only=True)
class Rule(Record):
    """A kind of fault.

    Attributes:
        name: Its lasting name, as in ``Finding.rule``.
        summary: One line that describes it.
        explanation: What it means and how to fix it, as ``symsim explain`` prints it.
    """

    name: str
    summary: str
    explanation: str


@functools.cache
def all_rules() -> Mapping[str, Rule]:
    """Return every rule by name."""
    text = Path(__file__).with_name("explanations.txt").read_text("utf-8")
    parts = re.split(r"\n# ([a-z-]+): (.+)\n\n", text)[1:]
    rows = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return {name: Rule(name=name, summary=line, explanation=more) for name, line, more in rows}


def find_rule(name: str) -> Rule:
    """Return a rule, or raise an error that suggests the nearest name."""
    rules = all_rules()
    if name in rules:
        return rules[name]
    import difflib

    near = difflib.get_close_matches(name, rules, n=1)
    advice = f"did you mean {near[0]}?" if near else f"the rules are {', '.join(rules)}"
    raise SymsimError(f"there is no rule named {name!r}; {advice}")
