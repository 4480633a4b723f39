"""mismatched-objects: two objects declare settings that must agree, and they differ."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._link.session import Session
from symsim._model.hints import Hint
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.link.fault import LinkFault, paths_of, pulled_line
from symsim._rules.rule import check

RULE = find_rule("mismatched-objects")
_MEANINGS = {
    "RuntimeLibrary": "they use different C runtimes (/MT, /MD, /MTd or /MDd)",
    "_ITERATOR_DEBUG_LEVEL": "a debug build is mixed with a release build",
    "_MSC_VER": "they come from incompatible releases of Visual C++",
}


@check(Session, RULE.name)
def judge_agreements(session: Session, _settings: Settings) -> Iterator[LinkFault]:
    """Report the first disagreement on each key."""
    for key, values, units in {d.key: d for d in reversed(session.disagreements)}.values():
        first, second = (unit.name if unit else "the command" for unit in units)
        meaning = _MEANINGS.get(key, f"they were built with different values of {key}")
        sides = f"{first} has {values[0]}, and {second} has {values[1]}"
        if not any(units):
            sides = f"the command has both {values[0]} and {values[1]}"
        advice = f"rebuild {second} with the settings of {first}"
        if None in units:
            built = next((unit.name for unit in units if unit), None)
            meaning = f"the command itself asks for a value of {key}"
            advice = f"keep only one /FAILIFMISMATCH for {key} in the command"
            if built:
                advice = f"remove that option from the command, or rebuild {built} to match it"

        yield LinkFault(
            rule=RULE.name,
            message=f"mismatch for {key}: {sides}",
            files=roles(subject=paths_of(units[::-1])),
            names=(key,),
            evidence=tuple(line for unit in units if unit for line in pulled_line(unit)),
            hints=(
                Hint.cause(f"{meaning} (/FAILIFMISMATCH)"),
                Hint.guess(advice),
            ),
        )
