"""Works out what becomes of the import after each failed load, once it has all been followed.

A failure that nothing catches ends the import, as does a crash of the loader. One that is caught is
the program's own business, unless a package catches the failure of its own library and gets nothing
in its place: the user then meets a puzzling error later, or a slow fallback.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Set
from typing import Literal

import attrs

from symsim._fs.display_names import is_staged
from symsim._loaders.simulation import Simulation
from symsim._model.faults import Tolerance
from symsim._model.linkmap import Module
from symsim._model.paths import base_name, below, folder_of
from symsim._model.steps import SourceLine
from symsim._packages.owners import find_distribution
from symsim._packages.requirements import is_companion
from symsim._python.accelerators import family_of, toolkit_of
from symsim._python.follow.loads import Failure, Fate
from symsim._python.follow.values import PyModule

Survival = Literal["dies", "degrades", "survives"]
_TOLERANCES: dict[Survival, Tolerance] = {"dies": "none", "degrades": "partial", "survives": "full"}


@attrs.frozen(kw_only=True)
class Verdict:
    """The outcome of one failed open. ``place`` is where the program catches it, if it does.

    For one that it may never reach, that is the line which asks for the library. ``alternatives``
    is the same for the opens of which the program needs only one.
    """

    outcome: Survival
    fate: Fate
    place: SourceLine | None = None
    alternatives: tuple[SourceLine | None, ...] = ()

    @property
    def tolerance(self) -> Tolerance:
        return _TOLERANCES[self.outcome]


def judge_failures(
    simulation: Simulation, failures: Mapping[int, Failure], sure: Set[str]
) -> dict[int, Verdict]:
    """Return a verdict for each failed step. ``sure`` names the packages surely imported."""
    return {step: _judge(simulation, step, failure, sure) for step, failure in failures.items()}


def _judge(simulation: Simulation, step: int, failure: Failure, sure: Set[str]) -> Verdict:
    opening, catcher = simulation.opening(step), failure.catcher
    if failure.fate == "fatal" or (failure.fate != "unsure" and _crashes(simulation, step)):
        return Verdict(outcome="dies", fate="fatal", alternatives=failure.alternatives)
    if failure.fate != "swallowed" or opening is None or catcher is None:
        return Verdict(outcome="survives", fate=failure.fate, place=failure.origin)
    modules = simulation.link_map.modules
    path = next((m.path for m in modules if m.step == step), opening.name)
    loaded = [m for m in modules if m.loaded and not m.assumed]
    later = (m for m in loaded if m.step > step and family_of(m.path) == family_of(path))
    if not simulation.files.is_file(path):
        # Unless a later call opens something in its place, the program goes without.
        calls = (simulation.opening(m.step) for m in loaded if m.step > step)
        sources = [call.source.path for call in calls if call and call.source]
        if opening.source and opening.source.path not in sources:
            return Verdict(outcome="survives", fate="swallowed", place=failure.place)
        return Verdict(outcome="survives", fate="replaced")
    if any(_is_beside(simulation, m, path) for m in later):
        return Verdict(outcome="survives", fate="replaced")
    outcome: Survival = "dies" if _is_short_of_a_member(simulation, step, path) else "survives"
    if outcome != "dies" and catcher.top in sure and _owns(simulation, catcher, path):
        has_core = any(_owns(simulation, catcher, module.path) for module in loaded)
        if not (has_core and _lacks_only_a_gpu(simulation, step)):
            # An extension module in a try is as a rule an accelerator, whose work Python can do.
            is_accelerator = opening.source is None and not (
                _lacks_a_gpu(simulation, step) or _is_native_half(simulation, catcher, path)
            )
            outcome = "degrades" if has_core or failure.falls_back or is_accelerator else "dies"
    return Verdict(outcome=outcome, fate="swallowed", place=failure.place)


def _is_short_of_a_member(simulation: Simulation, step: int, path: str) -> bool:
    """A wheel with a lost or unloadable library is unfit to ship, whatever its code does."""
    wheel = find_distribution(simulation.files, path) if is_staged(path) else None
    names = (re.escape(base_name(name)) for name in _missing(simulation, step))
    listed = (member for name in names for member in (wheel.members(f"/{name}$") if wheel else ()))
    requests = (each for each in simulation.link_map.dependencies if each.step == step)
    refused = (a.path for each in requests for a in each.attempts if a.outcome == "refused")
    return any(map(is_staged, refused)) or not all(map(simulation.files.exists, listed))


def _crashes(simulation: Simulation, step: int) -> bool:
    link_map = simulation.link_map
    requests = link_map.dependencies if link_map.crashers else ()
    return any(request.step == step and link_map.crashes_on(request) for request in requests)


def _is_beside(simulation: Simulation, module: Module, path: str) -> bool:
    """Tell whether a like-named library lies near enough to be the same one, for another CPU."""
    folders = [folder_of(p) for p in (module.real_path, simulation.files.real_path(path))]
    above = [folder_of(folder) for folder in folders]
    is_cousin = above[0] == above[1] and family_of(folders[0]) == family_of(folders[1])
    return is_cousin or folders[0] == above[1] or folders[1] == above[0]


def _owns(simulation: Simulation, catcher: PyModule, path: str) -> bool:
    if catcher.file is None or catcher.is_standard:
        return False
    levels = catcher.name.count(".") - (not catcher.file.endswith("__init__.py"))
    home = folder_of(catcher.file)
    for _ in range(levels):
        home = folder_of(home)
    files = simulation.files
    ours, theirs = find_distribution(files, catcher.file), find_distribution(files, path)
    if ours is not None and theirs is not None:
        return ours.key == theirs.key or _is_native_half(simulation, catcher, path)
    if levels < 0:  # a lone module owns only what lies beside it
        return folder_of(path) == home
    return bool(below(files.real_path(path), files.real_path(home)))


def _is_native_half(simulation: Simulation, catcher: PyModule, path: str) -> bool:
    """Tell a file in a distribution such as NAME-core, of which the catcher's is the front."""
    ours, theirs = (find_distribution(simulation.files, p or "") for p in (catcher.file, path))
    return bool(ours and theirs and is_companion(theirs, ours))


def _missing(simulation: Simulation, step: int) -> list[str]:
    requests = simulation.link_map.dependencies
    return [d.name for d in requests if d.step == step and d.provider is None]


def _lacks_a_gpu(simulation: Simulation, step: int) -> bool:
    return any(map(toolkit_of, _missing(simulation, step)))


def _lacks_only_a_gpu(simulation: Simulation, step: int) -> bool:
    return _lacks_a_gpu(simulation, step) and all(map(toolkit_of, _missing(simulation, step)))
