"""Picks the loader that a program calls for, and runs a recipe through it."""

from __future__ import annotations

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import files_of
from symsim._loaders.simulation import Recipe, Simulation


def simulate(recipe: Recipe) -> Simulation:
    """Start the recipe's program and apply its steps."""
    binary = read_binary(files_of(recipe.system), recipe.program)
    if binary.format == "elf":
        from symsim._loaders.start_elf import start as start_elf

        loader, link_map = start_elf(recipe.system, binary)
    elif binary.format == "macho":
        from symsim._loaders.dyld.loader import start as start_macos

        loader, link_map = start_macos(recipe.system, binary)
    else:
        from symsim._loaders.windows.start import start as start_windows

        loader, link_map = start_windows(recipe.system, binary)
    simulation = Simulation(recipe=attrs.evolve(recipe, steps=()), link_map=link_map, loader=loader)
    for step in recipe.steps:
        simulation = simulation.apply(step)
    return simulation
