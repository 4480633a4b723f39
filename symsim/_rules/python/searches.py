"""Words a library that a package looks for by itself, as with ``find_library``, and lacks."""

from __future__ import annotations

import attrs

from symsim._model.paths import base_name
from symsim._python.imports import Imports
from symsim._rules.rule import ProcessFault


def retell_search(imports: Imports, fault: ProcessFault) -> ProcessFault:
    """Return the fault of such a search in its own terms, as the loader is never really asked."""
    raised_at, opening = imports.searches.get(fault.step), imports.simulation.opening(fault.step)
    if not (raised_at and opening and opening.source) or fault.rule != "missing-library":
        return fault
    path, line = opening.source
    return attrs.evolve(
        fault,
        message=f"{opening.name}, which {base_name(path)} looks for at line {line}, is not found",
        evidence=(f"sought at: {opening.source}", f"the import then raises at: {raised_at}"),
        loader_error=None,
    )
