"""All that the follower asks of the loader. It is little, so the two can run side by side."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.steps import Open, Step
from symsim._python.interpreter import Interpreter

_SYMBOLS_PER_FILE = 100  # the work of finding a file, counted in symbols bound
_ERROR_PROC_NOT_FOUND = 127


@attrs.frozen(kw_only=True)
class FailedOpen:
    """How an open failed.

    ``text`` is the message of the program's exception, if that is known, and ``code`` what
    GetLastError gives. ``missing`` names the libraries that were not found, and ``unbound`` the
    symbols. It ``is_vain`` if the very file that it asked for is not there. ``work`` counts the
    symbols loaded for nothing.
    """

    text: str | None
    code: int
    missing: frozenset[str]
    unbound: frozenset[str]
    is_vain: bool
    work: int


class NativeSide(Protocol):
    """The loader, as the followed program meets it."""

    def apply(self, step: Step) -> FailedOpen | None:
        """Carry out the next step. Return None if it succeeds."""

    def would_fail(self, call: Open) -> bool:
        """Try an open, and leave the process as it is."""

    def find_library(self, name: str) -> str | None:
        """Answer as ``ctypes.util.find_library`` would."""


@attrs.define
class SimulatedSide:
    """Answers from a ``simulation``, which each step moves on by way of ``advance``."""

    simulation: Simulation
    python: Interpreter
    advance: Callable[[Simulation, Step], Simulation] = Simulation.apply

    def apply(self, step: Step) -> FailedOpen | None:
        self.simulation = simulation = self.advance(self.simulation, step)
        link_map, number = simulation.link_map, len(simulation.recipe.steps)
        if number not in link_map.failed_steps:
            return None
        requests = [request for request in link_map.dependencies if request.step == number]
        missing = [request for request in requests if request.provider is None]
        unloaded = [m for m in link_map.modules if m.step == number and not m.loaded]
        return FailedOpen(
            text=missing[0].error if missing and not simulation.is_windows else None,
            code=(missing[0].error_code if missing else None) or _ERROR_PROC_NOT_FOUND,
            missing=frozenset(request.name for request in missing),
            unbound=frozenset(() if missing else simulation.unbound_names(unloaded)),
            is_vain=any(request.kind == "open" for request in missing)
            and not any(a.outcome == "refused" for r in requests for a in r.attempts),
            work=sum(len(module.binary.exports) + _SYMBOLS_PER_FILE for module in unloaded),
        )

    def would_fail(self, call: Open) -> bool:
        return attrs.evolve(self).apply(call) is not None

    def find_library(self, name: str) -> str | None:
        from symsim._python.system_libraries import find_library

        return find_library(self.simulation, self.python, name)
