"""The copies of a library that lost: later on the path, or never sought."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs

from symsim._formats.binaries import read_like
from symsim._formats.probe import is_same_build
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.names import is_listed
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.linkmap import Attempt, Dependency, Module
from symsim._model.paths import base_name

BESIDE = "beside"


@attrs.frozen(kw_only=True)
class Loser:
    """A different build that could have answered a request.

    The attempt's rule is ``BESIDE`` for a copy in the requester's folder that no rule leads to.
    """

    request: Dependency
    winner: Module
    attempt: Attempt
    binary: Binary

    @property
    def path(self) -> str:
        return self.attempt.path


def losers_of(simulation: Simulation, request: Dependency) -> Iterator[Loser]:
    """Yield the copies that lost a request, in the order in which they would have been tried."""
    winner = request.provider
    if winner is None or winner.assumed or request.kind == "interpreter":
        return
    is_by_path = base_name(request.name) != request.name and not simulation.is_macos
    if is_by_path or request.rule == "api-set":  # no search is made
        return
    if simulation.is_windows and is_listed(winner.name, "always-from-system"):
        return  # a shipped Universal CRT is for Windows before 10, and is meant to lose
    files = simulation.files
    copies = simulation.passed_over(request)
    known = {winner.real_path, *(files.real_path(copy.path) for copy in copies)}
    if (beside := copy_beside(simulation, request)) and files.real_path(beside) not in known:
        copies.append(Attempt(path=beside, rule=BESIDE, outcome="passed-over"))
    for attempt in copies:
        if is_same_build(files, attempt.path, winner.path):
            continue
        if binary := read_like(files, attempt.path, winner.binary):
            yield Loser(request=request, winner=winner, attempt=attempt, binary=binary)


def distinct_requests(requests: Iterable[Dependency]) -> Iterator[Dependency]:
    """Yield one request for each distinct search: a package's files mostly share their paths."""
    seen = set()
    for request in requests:
        key = (request.name, request.provider, _search_setting(request.requester))
        if key not in seen:
            seen.add(key)
            yield request


def _search_setting(module: Module) -> object:
    """Return what a module's search depends on. Ancestors count only through what they add."""
    binary = module.binary
    if not isinstance(binary, ElfBinary):
        return module.folder, module.step, binary.rpath
    inherited = set()
    ancestor = module.parent
    while ancestor is not None:
        above = ancestor.binary
        if isinstance(above, ElfBinary) and (above.rpath or above.runpath):
            inherited.add((ancestor.folder, above.rpath, above.runpath))
        ancestor = ancestor.parent
    return module.folder, binary.rpath, binary.runpath, frozenset(inherited)


def copy_beside(simulation: Simulation, request: Dependency) -> str | None:
    """Return the file of the requested name in the requester's own folder, if there is one."""
    if request.requester.assumed:
        return None
    files, folder = simulation.files, request.requester.folder
    name = base_name(request.name)
    if simulation.is_windows:
        name = next((n for n in files.list_folder(folder) if n.lower() == name.lower()), name)
    path = files.join(folder, name)
    return path if files.is_file(path) else None
