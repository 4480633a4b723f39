"""unexplained-failure: something really failed, and the simulation does not show it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

import attrs

from symsim._model.faults import Effect, Fault
from symsim._model.hints import Hint
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import check

RULE = find_rule("unexplained-failure")


@attrs.frozen(kw_only=True)
class Unexplained:
    """A real failure. ``what`` words it, and ``said`` is the line that shows it.

    ``tried`` has the simulations that lack it, and ``differences`` what they may have got wrong.
    ``command`` is the one to record, as far as it is known, unless it was recorded already.
    ``hints`` are what the message's own words show.
    """

    what: str
    said: str | None = None
    effect: Effect = "broken"
    paths: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()
    command: tuple[str, ...] | None = None
    hints: tuple[Hint, ...] = ()


@check(Unexplained, RULE.name)
def _judge(failure: Unexplained, _settings: Settings) -> Iterator[Fault]:
    hints = [*failure.hints, *map(Hint.note, failure.differences)]
    if failure.command is not None:
        words = ("symsim", "run", "--", *failure.command)
        line = shlex.join(words) if failure.command else "symsim run -- COMMAND"
        hints.append(Hint.guess(f"record the real loads: {line}", words if failure.command else ()))
    said = [f"the message is: {failure.said:.300}"] if failure.said else []
    yield Fault(
        rule=RULE.name,
        effect=failure.effect,
        message=failure.what,
        files=roles(subject=failure.paths),
        names=failure.names,
        symbols=failure.symbols,
        evidence=(*said, *(f"tried: {line}" for line in failure.tried)),
        hints=tuple(hints),
    )
