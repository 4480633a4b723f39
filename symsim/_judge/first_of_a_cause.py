"""Spares the advice that a report would drop.

What the files of one folder have of one cause becomes one finding, with the advice of the first.
Advice costs far more than a simulation, so a process remembers the first that it has met.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable

from symsim._model.faults import Fault
from symsim._plan.plan import Place


def is_first(fault: Fault, place: Place | None) -> bool:
    """Tell whether no earlier task is known to have had a fault of this cause."""
    if place is None:
        return True
    firsts = _firsts_in(place.run, place.folder)
    cause = cause_of(fault)
    firsts[cause] = min(firsts.get(cause, place.number), place.number)
    return firsts[cause] == place.number


def cause_of(fault: Fault) -> Hashable:
    """Return what is the same for the faults of a folder that become one finding."""
    return fault.rule, fault.severity, fault.shared_cause


@functools.lru_cache(maxsize=16)
def _firsts_in(_run: str, _folder: str) -> dict[Hashable, int]:
    return {}
