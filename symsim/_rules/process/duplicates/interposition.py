"""Judges and words what one module takes from another, the most harmful names first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._demangle.predicates import outer_namespace
from symsim._loaders.simulation import Simulation
from symsim._model.faults import EFFECTS, Effect
from symsim._model.hints import HARMLESS, Hint
from symsim._model.phrases import count, listing, show_symbol
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.evidence import exported_marks
from symsim._rules.process.duplicates.exemptions import (
    destroyed_object,
    destroys_globals,
    find_exemption,
)
from symsim._rules.process.duplicates.interposed import Clash, Interposition, find_interpositions
from symsim._rules.process.duplicates.table import Entry, select_names
from symsim._rules.process.duplicates.wording import distinct_names, make_fault, symptom_hints
from symsim._rules.rule import ProcessFault

_SHOWN = 4
_KIND_WORDS = {"function": "function", "data": "variable", "tls": "thread-local variable"}


def judge_interposition(context: Context) -> list[ProcessFault]:
    """Return a fault for each library whose own references are taken to its harm."""
    found = (fault for pair in find_interpositions(context) for fault in _judge_one(context, pair))
    faults = sorted(found, key=lambda fault: EFFECTS.index(fault.effect))
    # A warning that shares its cause with an error is told as part of that error.
    fatal = {fault.causes for fault in faults if fault.effect == "broken" and fault.causes}
    return [
        attrs.evolve(f, effect="broken") if f.effect == "risky" and f.causes in fatal else f
        for f in faults
    ]


def retell_interposition(group: Sequence[ProcessFault]) -> str:
    """Return the message for several files of one wheel that interpose on one module."""
    first, *rest = group
    more = {f.other.name: len(f.symbols) for f in rest if f.other and f.paths != first.paths}
    return first.message + "".join(f"; {n:,} more come from {name}" for name, n in more.items())


def _judge_one(context: Context, pair: Interposition) -> Iterator[ProcessFault]:
    """Yield an alarm if the winner's definitions cannot replace those that lost."""
    simulation = context.simulation
    runtimes = [entry for entry in context.entries if _mixes(simulation, pair, entry)]
    if any(entry.is_users for entry in runtimes):
        return  # its two copies are reported as such
    fatal = next((entry for entry in runtimes if "mixed" in entry.alarm), None)
    if fatal and not context.packages.share_wheel(pair.interposed, pair.winner):
        yield _report(context, pair, fatal.effect("mixed"), symptom_hints(fatal))
    elif (exemption := find_exemption(context, pair, runtimes)) is None:
        destroyed = _destroyed_twice(context, pair)
        effect: Effect = "broken" if destroyed else "risky"
        yield _report(context, pair, effect, _harms(simulation, pair, destroyed))
    elif context.notes:
        note = Hint.note(f"probably harmless: {exemption.reason}", topic=HARMLESS)
        fault = _report(context, pair, "harmless", [note])
        yield attrs.evolve(fault, may_crash=not exemption.is_sure)


def _destroyed_twice(context: Context, pair: Interposition) -> str | None:
    """Return a shared object whose destructor is sure to run once for each of the two files."""
    winner = pair.winner.binary
    if "__cxa_atexit" not in winner.imports.names or not (name := destroyed_object(context, pair)):
        return None
    return None if all(map(context.packages.is_released, pair.ends)) else name


def _mixes(simulation: Simulation, pair: Interposition, entry: Entry) -> bool:
    """Tell whether both modules are copies of a runtime, and the interposition reaches into it."""
    return bool(select_names(pair.names, (*entry.symbols, *entry.types))) and all(
        exported_marks(simulation.files, end.binary, entry) for end in pair.ends
    )


def _by_harm(pair: Interposition) -> list[Clash]:
    mutable = {clash.name for clash in pair.variables}

    def harmlessness(clash: Clash) -> tuple[bool, ...]:
        return not clash.differs_in_layout, clash.name not in mutable, not clash.differs_in_size

    return sorted(pair.clashes, key=harmlessness)


def _report(
    context: Context, pair: Interposition, effect: Effect, verdict: Iterable[Hint]
) -> ProcessFault:
    simulation, wheel = context.simulation, context.packages.wheel_of(pair.winner)
    clashes = _by_harm(pair)
    interposed, winner = distinct_names(*pair.ends)
    # With a whole second copy, its inline functions and templates are part of the harm.
    rest = sorted(pair.names) if pair.is_whole_copy else []
    names = list(dict.fromkeys([*(clash.name for clash in clashes), *rest]))
    namespaces = Counter(filter(None, map(outer_namespace, names))).most_common()
    example = show_symbol(names[0], 100)
    users = [user for user in dict.fromkeys(c.user for c in clashes) if user is not pair.interposed]
    if all(clash.user is not pair.interposed for clash in clashes):
        what = example if len(names) == 1 else f"{example} and {len(names) - 1:,} more"
        user = clashes[0].user.name
        message = f"{user} was linked to get {what} from {interposed}, but gets {winner}'s"
    elif len(names) == 1:
        message = f"{interposed} defines {example}, but uses the one in {winner} instead"
    else:
        message = (
            f"{interposed} uses {winner}'s definitions instead of its own for "
            f"{len(names):,} symbols that both define, "
        )
        if rest and namespaces:
            message += f"{namespaces[0][1]:,} of them in {namespaces[0][0]}"
        else:
            message += f"such as {example}"
    evidence = [_describe(pair, clash) for clash in clashes[:_SHOWN]]
    if len(names) > len(evidence):
        evidence.append(f"and {len(names) - len(evidence):,} more")
    hints = [_mechanism(simulation, pair, clashes), *verdict]
    if rest and pair.total > len(names):
        hints.append(
            Hint.note(f"in all, other files replace {pair.total:,} of {interposed}'s definitions")
        )
    if len(names) > _SHOWN and namespaces:
        evidence.append(f"by namespace: {listing((f'{n} ({k:,})' for n, k in namespaces), 6)}")
    # The files of one wheel are one cause, and so are programs that all define the same names.
    culprits = wheel.key if wheel else pair.winner is simulation.program and frozenset(names)
    return make_fault(
        simulation,
        pair.interposed,
        pair.winner,
        also=users,
        causes=((pair.interposed.real_path, culprits),) if culprits else (),
        kind="interposition",
        effect=effect,
        message=message,
        symbols=names,
        evidence=evidence,
        hints=[
            *hints,
            Hint.guess(
                f"rename one of the two, or keep {interposed}'s to itself: "
                "static, -fvisibility=hidden, a version script, or "
                "-Wl,--exclude-libs,ALL for a static library"
            ),
        ],
    )


def _describe(pair: Interposition, clash: Clash) -> str:
    own, theirs = (
        f"a {_KIND_WORDS.get(symbol.kind, 'symbol')} of {count(symbol.size, 'byte')}"
        for symbol in (clash.own, clash.theirs)
    )
    name = show_symbol(clash.name, 100)
    if own == theirs:
        return f"{name}: {own} in each"
    interposed, winner = distinct_names(*pair.ends)
    return f"{name}: {own} in {interposed}, {theirs} in {winner}"


def _mechanism(simulation: Simulation, pair: Interposition, clashes: Sequence[Clash]) -> Hint:
    interposed, winner = distinct_names(*pair.ends)
    between = map(simulation.opening, range(pair.winner.step, pair.interposed.step))
    if all(clash.own.binding == "unique" for clash in clashes):
        first = f"a GNU_UNIQUE symbol is one for the whole process, and {winner} came first"
    elif pair.winner.index == 0:
        first = f"the program, {winner}, is searched first"
    elif pair.winner.step and any(call and call.scope == "global" for call in between):
        first = (
            f"{winner} came earlier, and an open with RTLD_GLOBAL put it in front of {interposed}"
        )
    else:
        first = f"{winner} is searched before {interposed}"
    return Hint.cause(
        f"interposition: the loader gives each name to the first file that defines it, "
        f"whatever a library defines itself or was linked against, and {first}"
    )


def _harms(simulation: Simulation, pair: Interposition, destroyed: str | None) -> Iterator[Hint]:
    clashes = pair.clashes
    interposed, winner = distinct_names(*pair.ends)
    if pair.is_whole_copy:
        yield Hint.cause("each holds a whole copy of one library")
    if resized := [clash for clash in clashes if clash.differs_in_layout]:
        verb = "has" if len(resized) == 1 else "have"
        yield (
            Hint.cause(
                f"{_some(resized)} {verb} a different size or type in {winner}, "
                f"so code built for {interposed} may read or write the wrong memory"
            )
        )
    elif variables := pair.variables:
        yield Hint.cause(f"the two files share the mutable {_some(variables)}")
        if not destroyed and destroys_globals(simulation, pair):
            yield Hint.note("a global object may be constructed and destroyed once for each file")
    if destroyed:
        yield (
            Hint.cause(
                f"{show_symbol(destroyed, 80)} is constructed and destroyed once for each file, "
                "so what it owns is freed twice at exit (a double free)"
            )
        )


def _some(clashes: Sequence[Clash]) -> str:
    first = show_symbol(clashes[0].name, 80)
    return first if len(clashes) == 1 else f"{first} and {len(clashes) - 1:,} more"
