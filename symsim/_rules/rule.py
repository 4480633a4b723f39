"""How a function becomes one of a rule's checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.linkmap import Dependency, Module
from symsim._model.symbols import Symbol

Judge = Callable[..., Iterable[Fault]]


@attrs.frozen(kw_only=True)
class Check:
    """A function that finds faults in one type of ``facts``, with the advice for them.

    It reports under ``rules``, and only on facts that it ``applies`` to. ``retell`` words a group
    of its faults. ``unchecked(facts, settings)`` says what it could not look at.
    """

    name: str
    facts: type
    judge: Judge
    rules: tuple[str, ...]
    applies: Callable[[Any], bool]
    advise: Callable[[Any, Any], Iterable[Advice]] | None = None
    retell: Callable[[Sequence[Any]], str | None] | None = None
    unchecked: Callable[[Any, Any], Iterable[str]] | None = None
    is_late: bool = False


def check(
    facts: type,
    *rules: str,
    applies: Callable[[Any], bool] = lambda _facts: True,
    advise: Callable[[Any, Any], Iterable[Advice]] | None = None,
    retell: Callable[[Sequence[Any]], str | None] | None = None,
    unchecked: Callable[[Any, Any], Iterable[str]] | None = None,
    late: bool = False,
) -> Callable[[Judge], Check]:
    """Declare ``judge(facts, settings)``; or, if ``late``, ``judge(facts, faults_so_far)``."""
    return lambda judge: Check(
        name=f"{judge.__module__}.{judge.__name__}",
        facts=facts,
        judge=judge,
        rules=rules,
        applies=applies,
        advise=advise,
        retell=retell,
        unchecked=unchecked,
        is_late=late,
    )


@attrs.frozen(kw_only=True)
class ProcessFault(Fault):
    """A fault in a process, with the parts of the link map that its advice starts from.

    It shows at ``step``. ``module`` is the one that suffers, and ``other`` the one on the other
    side, if any. ``wanted`` has the importer's entries for unresolved symbols, and ``target`` the
    only library that they are sought in, if the imports name one. A harmless one ``may_crash``
    if only the lack of a symptom speaks for it. ``told`` is the symbol in the user's message.
    """

    step: int
    module: Module
    other: Module | None = None
    dependency: Dependency | None = None
    wanted: tuple[Symbol, ...] = ()
    target: Module | None = None
    may_crash: bool = False
    told: str | None = None


def is_survived(simulation: Simulation, step: int) -> bool:
    """Tell whether a step is an open that fails, and whose failure the program expects."""
    opening = simulation.opening(step)
    return bool(opening and opening.optional and step in simulation.link_map.failed_steps)


def in_process(fault: Fault, step: int, module: Module) -> ProcessFault:
    """Return a fault of some files as one of the process that they are in."""
    return ProcessFault(**attrs.asdict(fault, recurse=False), step=step, module=module)


def on_windows(simulation: Simulation) -> bool:
    """Tell a Windows process, for a check that ``applies`` to no other."""
    return simulation.is_windows
