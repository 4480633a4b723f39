"""Split state: a variable that C++ promises is one, and that two modules each keep for themselves.

Hidden visibility, -Bsymbolic, separate scopes and every DLL boundary all have that effect. It does
harm if the variable changes, and if the two modules expect to see each other's changes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set

import attrs

from symsim._demangle.predicates import CPP_PREFIXES
from symsim._demangle.structure import parse_name, without_template
from symsim._loaders.simulation import Simulation
from symsim._model.faults import Effect
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.phrases import listing, show_symbol
from symsim._rules.process.duplicates import duplicated_variables
from symsim._rules.process.duplicates.channels import Channel, copy_source, is_symbolic
from symsim._rules.process.duplicates.context import Context
from symsim._rules.process.duplicates.routes import Route, find_routes
from symsim._rules.process.duplicates.table import select_names
from symsim._rules.process.duplicates.wording import crossing_lines, distinct_names, make_fault
from symsim._rules.rule import ProcessFault

MAX_PARSED_NAMES = 200
MAX_NAME_WIDTH = 1_000
_SHOWN = 4
# A demangled MSVC local static: its function after the calling convention, and its own name.
_MSVC_LOCAL = re.compile(r"`[^`]*? __(?:cdecl|\w+call) ([^`]+)'::`\d+'::(\w+)$")

_DOUBTS = {
    "released": "probably harmless: released packages often keep a cache in each file",
    "constant": "probably harmless: neither file seems to change it once it has its value",
    "chance": "probably harmless: the files share no code, so the name may match by chance",
    "unseen": "harmless if each file should have its own: they exchange no C++ name that shows it",
    "built": "it may be a constant that is built at run time; if nothing changes it, all is well",
}


@attrs.frozen(kw_only=True)
class _Verdict:
    """What is thought of some variables. ``doubt`` says why it is no worse."""

    effect: Effect
    variables: Sequence[str]
    doubt: str | None = None


def judge_split_state(
    context: Context, channels: Sequence[Channel], explained: Set[frozenset[Module | None]]
) -> Iterator[ProcessFault]:
    """Yield a fault for each two communicating modules that keep a variable twice.

    ``explained`` are the pairs that have a finding about a whole runtime.
    """
    marks = [pattern for entry in context.entries for pattern in (*entry.symbols, *entry.types)]
    reported: dict[str, Effect] = {}
    for route in find_routes(context, channels):
        if frozenset(route.ends) in explained:
            continue
        names = duplicated_variables.find_duplicated(context.simulation, route.smaller_first)
        if route.kind != "direct":  # a nearer pair has told the story
            names = {name for name in names if reported.get(name, "harmless") == "harmless"}
        of_runtimes = select_names(names, marks)  # those have rules of their own
        if of_runtimes and not (route.kind == "direct" and route.is_cpp):
            continue
        if names := names.difference(of_runtimes):
            verdict = _weigh(context, route, names)
            if verdict is None or (verdict.effect == "harmless" and not context.notes):
                continue
            if route.kind == "direct" or verdict.effect != "harmless" or names - reported.keys():
                reported.update(dict.fromkeys(names, verdict.effect))
                yield _report(context.simulation, route, verdict)


def _weigh(context: Context, route: Route, names: Set[str]) -> _Verdict | None:
    files, ends = context.files, route.smaller_first
    crossing = names & route.legs[0].names if route.kind == "direct" else frozenset()
    plain = {name for name in names - crossing if not name.startswith(CPP_PREFIXES)}
    sure, by_chance = duplicated_variables.sort_plain_names(files, ends, plain)
    names = (names - plain) | sure
    if not names:
        return _harmless(by_chance, "chance") if by_chance and route.is_cpp else None
    if any(map(context.packages.is_released, ends)):
        return _harmless(names, "released")
    constants = duplicated_variables.find_constants(files, ends, names - crossing)
    if names == constants:
        return _harmless(names, "constant")
    names -= constants
    mutable = duplicated_variables.find_mutable(files, ends, names) | crossing
    variables = [*sorted(mutable), *sorted(names - mutable)]
    if route.kind == "direct" and _related(sorted(mutable), route.legs[0]):
        return _Verdict(effect="broken", variables=variables)
    if not _is_meant_as_one(context.simulation, route, variables):
        return _harmless(names, "unseen")
    return _Verdict(effect="risky", variables=variables, doubt=None if mutable else "built")


def _harmless(names: Set[str], doubt: str) -> _Verdict:
    return _Verdict(effect="harmless", variables=sorted(names), doubt=doubt)


def _is_meant_as_one(simulation: Simulation, route: Route, variables: Sequence[str]) -> bool:
    """Tell modules that expect to share a variable from those that each use a private library."""
    if route.is_cpp and (
        route.kind == "direct" or all(_related(variables, leg) for leg in route.legs)
    ):
        return True
    if simulation.is_windows or not (route.is_cpp or route.kind == "direct"):
        return False
    # Nobody hid it. A program exports only what its libraries ask for, and so nothing to plug-ins.
    libraries = [end for end in route.ends if end is not simulation.program]
    if not route.is_cpp and len(libraries) > 1:
        return False
    return any(all(name in end.binary.exports.names for end in libraries) for name in variables)


def _related(variables: Sequence[str], leg: Channel) -> list[str]:
    """Return the crossing names that mention the class or namespace of one of the variables."""
    scopes = set(filter(None, map(_outermost_scope, variables[:MAX_PARSED_NAMES])))
    words = [w for scope in scopes for w in (f"{len(scope)}{scope}", f"{scope}@")]
    return sorted(n for n in leg.names if n in variables or any(w in n for w in words))


def _outermost_scope(name: str) -> str | None:
    if local := _spell_msvc_local(name):
        return without_template(local.partition("::")[0])
    parsed = parse_name(name)
    return without_template(parsed.scope[0]) if parsed and parsed.scope else None


def _spell_msvc_local(name: str) -> str | None:
    """Spell an MSVC local static as ``app::get()::n``, without its types and block number."""
    local = _MSVC_LOCAL.search(show_symbol(name, MAX_NAME_WIDTH)) if name[:1] == "?" else None
    return f"{local[1].replace('(void)', '()')}::{local[2]}" if local else None


def _show(name: str) -> str:
    return show_symbol(_spell_msvc_local(name) or name, 100)


def _report(simulation: Simulation, route: Route, verdict: _Verdict) -> ProcessFault:
    variables = verdict.variables
    what = _show(variables[0]) + (f" and {len(variables) - 1:,} more" if variables[1:] else "")
    evidence = [f"kept twice: {_show(name)}" for name in variables[:_SHOWN]]
    if variables[_SHOWN:]:
        evidence.append(f"and {len(variables) - _SHOWN:,} more")
    symbols = list(variables)
    for leg in route.legs:
        related = _related(variables, leg)
        symbols += related
        if leg.names:
            user, used = distinct_names(leg.importer, leg.provider)
            evidence += crossing_lines(user, used, related or sorted(leg.names))
    why, cure = _why_apart(simulation, route, variables[0])
    noun = "" if verdict.doubt in ("built", "constant") else "the mutable "
    return make_fault(
        simulation,
        *route.ends,
        kind="split-state",
        effect=verdict.effect,
        message=f"{_describe_route(route)}, but each has its own copy of {noun}{what}",
        symbols=symbols,
        evidence=evidence,
        hints=[
            Hint.cause(
                f"split state: {why}, so what one stores the other does not see, and the two "
                "addresses differ"
            ),
            Hint.guess(cure),
            *([Hint.note(_DOUBTS[verdict.doubt])] if verdict.doubt else []),
        ],
    )


def _describe_route(route: Route) -> str:
    first, second = distinct_names(*route.ends)
    if route.kind == "siblings":
        return f"{first} and {second} are both used by {route.legs[0].importer.name}"
    between = listing(leg.importer.name for leg in route.legs[1:])
    return f"{first} uses {second}" + (f" through {between}" if between else "")


def _why_apart(simulation: Simulation, route: Route, name: str) -> tuple[str, str]:
    """Return the reason, and the cure."""
    cure = "define it in one shared library, export it from there, and link both against that"
    if simulation.is_windows:
        why = "Windows never joins the variables of two modules, unless one imports the other's"
        return why, cure
    if simulation.is_macos:
        return "dyld joins only weak definitions that both files export", cure
    for end in route.ends[::-1]:
        if name not in end.binary.exports.names:
            if end is simulation.program:
                why = f"the program, {end.name}, does not export its copy"
                return why, f"link {end.name} with -rdynamic and do not hide the name; or {cure}"
            why = f"{end.name} does not export its copy (hidden visibility or a version script)"
            return why, cure
        if tie := _describe_tie(simulation, end, name):
            why = f"{end.name} {tie}, which ties it to its own copy"
            if copy_source(simulation, name) is end:
                program = simulation.program.name
                why += f", while {program} has moved the variable into itself (a copy relocation)"
                cure = f"compile {program} with -fPIC, or build {end.name} without that option"
            return why, cure
    return "the two are not in one scope, or their symbol versions keep them apart", cure


def _describe_tie(simulation: Simulation, module: Module, name: str) -> str | None:
    if is_symbolic(module):
        return "was linked with -Bsymbolic"
    if any(symbol.visibility == "protected" for symbol in module.binary.exports._named(name)):
        return "gives it protected visibility"
    asks = any(name in group.names for group in simulation.groups_of(module))
    if asks or module is simulation.program:
        return None
    return "was linked with --dynamic-list or the like"
