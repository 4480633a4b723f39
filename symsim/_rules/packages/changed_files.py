"""Tells when a search for another cause is not worth its time."""

from __future__ import annotations

from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Module
from symsim._packages.integrity import matches_record
from symsim._packages.owners import find_owner


def needs_a_changed_file(simulation: Simulation, importer: Module) -> bool:
    """Tell whether a library that a module asks for differs from its package's record."""
    files, requests = simulation.files, simulation.requests_of(importer)
    paths = (each.provider.path for each in requests if each.provider and not each.provider.assumed)
    owned = ((find_owner(files, path), path) for path in paths)
    return any(owner and matches_record(files, owner, path) is False for owner, path in owned)
