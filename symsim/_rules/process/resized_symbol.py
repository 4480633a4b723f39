"""resized-symbol: a variable has outgrown the program's copy of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from symsim._loaders.simulation import Simulation
from symsim._model.hints import Hint
from symsim._model.linkmap import Module
from symsim._model.phrases import count, show_symbol
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check
from symsim._rules.wording import describe_arrival

RULE = find_rule("resized-symbol")


@check(Simulation, RULE.name)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    grown: dict[Module, dict[str, tuple[int, int]]] = {}
    for group in simulation.groups_of(simulation.program):
        if group.kind != "copy" or group.provider is None:
            continue
        for name in group.names:
            copy, source = group.symbol(name), group.definition(name)
            if source is not None and source.size > copy.size:
                grown.setdefault(group.provider, {})[name] = (copy.size, source.size)
    for library, sizes in grown.items():
        yield _report(simulation, library, sizes)


def _report(
    simulation: Simulation, library: Module, sizes: Mapping[str, tuple[int, int]]
) -> ProcessFault:
    program, names = simulation.program, sorted(sizes)
    room, size = sizes[names[0]]
    message = (
        f"{show_symbol(names[0], 120)} has {count(size, 'byte')} in {library.name}, "
        f"but {program.name} has room for only {room:,}"
    )
    if len(names) > 1:
        message += f"; {count(len(names), 'variable')} have grown in all"

    return ProcessFault(
        rule=RULE.name,
        effect="risky",
        message=message,
        files=roles(importer=program, provider=library),
        symbols=tuple(names),
        evidence=(f"{library.name} was {describe_arrival(simulation, library)}",),
        hints=(
            Hint.cause(
                f"{program.name} was linked against a build of {library.name} in which it had "
                "a different size, and keeps a copy of that size"
            ),
            Hint.guess(
                f"link {program.name} again, or load the {library.name} that it was linked with"
            ),
        ),
        step=0,
        module=program,
        other=library,
    )
