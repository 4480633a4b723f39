"""Advice on a program that does not start, and that hides a namesake further down PATH."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import attrs

from symsim._fs.system import programs_on_path
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.advice import Advice
from symsim._model.errors import SymsimError
from symsim._model.hints import Hint
from symsim._model.paths import folder_of
from symsim._rules.catalogue import load_faults


def advise_on_namesake(simulation: Simulation) -> Iterator[Advice]:
    """Name the next program of this name on PATH that starts, if this one comes first."""
    program, real_path = simulation.program, simulation.files.real_path
    first, *later = [*programs_on_path(simulation.system, program.name)] or [""]
    if not later or real_path(first) != program.real_path:
        return
    for path in (path for path in later if real_path(path) != program.real_path):
        with contextlib.suppress(SymsimError):  # it may be a script
            if not load_faults(simulate(attrs.evolve(simulation.recipe, program=path, steps=()))):
                cause = f"{first} comes first on PATH, and hides {path}, which starts"
                guess = f"if that is the one you want, put {folder_of(path)} first on PATH"
                yield Advice(hints=(Hint.cause(cause), Hint.guess(guess)))
                return
