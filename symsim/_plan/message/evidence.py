"""A message that a scenario must agree with."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._loaders.simulation import Simulation
from symsim._model.faults import Fault, Tolerance
from symsim._plan.message.clues import Clues
from symsim._plan.message.matching import is_shown


@attrs.frozen
class Evidence:
    """The user's word for it that one failure happened, and matters.

    ``libraries`` are those of the environment, for advice on one that is opened by name.
    """

    clues: Clues
    libraries: Sequence[str] = ()

    def shows(self, simulation: Simulation, fault: Fault) -> bool:
        return is_shown(self.clues, simulation, fault)

    def outranks(self, tolerance: Tolerance, simulation: Simulation, fault: Fault) -> bool:
        """Tell whether a fault is severe, though the program seemed to tolerate it.

        A vague message does that only for a swallowed failure in a package of its traceback.
        """
        is_suspect = tolerance == "partial" and any(map(self.clues.is_traced, fault.paths))
        return self.shows(simulation, fault) and (is_suspect or not self.clues.message.is_vague)
