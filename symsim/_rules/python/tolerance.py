"""How well an import does without each load that fails."""

from __future__ import annotations

import attrs

from symsim._model.faults import Fault, Tolerance
from symsim._python.imports import Imports
from symsim._python.verdicts import Survival
from symsim._rules.rule import ProcessFault

_TOLERANCES: dict[Survival, Tolerance] = {"dies": "none", "degrades": "partial", "survives": "full"}


def weigh_import(imports: Imports, fault: Fault) -> Fault:
    """Return a fault with the tolerance that the followed source shows for it."""
    verdict = imports.verdicts.get(fault.step) if isinstance(fault, ProcessFault) else None
    return attrs.evolve(fault, tolerance=_TOLERANCES[verdict.outcome]) if verdict else fault
