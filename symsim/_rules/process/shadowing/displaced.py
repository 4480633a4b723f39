"""Finds a winner that displaces, or is older than, the copy shipped with its user."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from symsim._formats.probe import is_same_build
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.names import origin_of
from symsim._loaders.windows.unknown_flags import PlugInOpen
from symsim._model.elf import ElfBinary
from symsim._model.library_names import release_numbers
from symsim._model.linkmap import Dependency, Module
from symsim._model.paths import base_name, folder_of
from symsim._model.pe import PeBinary
from symsim._rules.process.shadowing.losers import Loser, distinct_requests, losers_of
from symsim._rules.process.shadowing.wording import shadowing_fault
from symsim._rules.rule import ProcessFault

# What these rules reach belongs to the system, and overriding it is what search paths are for.
_SYSTEM_RULES = ("ld.so.cache", "default")


def find_displaced_copies(
    simulation: Simulation, reported: Set[Module | None]
) -> Iterator[ProcessFault]:
    """Yield a warning for each such pair of copies, except for winners in ``reported``."""
    seen = set()
    requests = (r for r in simulation.link_map.dependencies if r.provider not in reported)
    for request in distinct_requests(r for r in requests if _may_ship_its_own(simulation, r)):
        loser = next(
            (x for x in losers_of(simulation, request) if _is_shipped(simulation, x)), None
        )
        if loser is None or (loser.winner.index, loser.path) in seen:
            continue
        if request.rule == "program-folder" and _is_beside_plug_in(simulation, loser):
            continue
        age = _compare_releases(simulation, loser)
        if age < 0 or not _won_by_own_path(simulation, loser):
            seen.add((loser.winner.index, loser.path))
            verb = "is older than" if age < 0 else "displaces"
            yield shadowing_fault(
                simulation,
                loser,
                effect="harmless" if _is_shared_as_meant(simulation, loser, age) else "risky",
                kind="displaced",
                ending=f"{verb} the copy that was shipped with {request.requester.name}",
                step=request.step,
            )


def _is_beside_plug_in(simulation: Simulation, loser: Loser) -> bool:
    """Flags that pass over a copy beside a plug-in are chosen only because that copy is unfit."""
    opening = simulation.opening(loser.request.step)
    return isinstance(opening, PlugInOpen) and folder_of(opening.name) == folder_of(loser.path)


def _is_shared_as_meant(simulation: Simulation, loser: Loser, age: int) -> bool:
    """Two users of one name get on by sharing the newer copy, or the one that the system has."""
    if simulation.is_windows and age >= 0 and origin_of(loser.winner.name) == "redistributable":
        return True  # each release of the Visual C++ runtime stands in for all before it
    arrival = simulation.arrival(loser.winner)
    is_systems = arrival is not None and arrival.rule in _SYSTEM_RULES
    return loser.request.rule == "loaded" and (age > 0 or is_systems)


def _may_ship_its_own(simulation: Simulation, request: Dependency) -> bool:
    """Rule out most requests without a full search."""
    user, winner = request.requester, request.provider
    if winner is None or winner.assumed or user.assumed or user.folder == winner.folder:
        return False
    arrival = simulation.arrival(winner)
    if (
        arrival is None
        or arrival.kind in ("preload", "inserted", "interpreter")
        or request.kind == "preload"
    ):
        return False
    if not isinstance(user.binary, ElfBinary):
        return True
    own_path = user.binary.runpath or user.binary.rpath or ""
    own_arrival = simulation.arrival(user)
    if not own_path and own_arrival is not None and own_arrival.rule in _SYSTEM_RULES:
        return False
    entries = re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: user.folder, own_path).split(":")
    if user.index == 0 or not all(e.startswith("/") and "$" not in e for e in entries if own_path):
        return bool(own_path) or _has_rival(simulation, user.folder, request)
    return any(_has_rival(simulation, f, request) for f in filter(None, (user.folder, *entries)))


def _has_rival(simulation: Simulation, folder: str, request: Dependency) -> bool:
    """Tell whether a folder holds another file of the requested name."""
    files, winner = simulation.files, request.provider
    assert winner is not None
    path = files.join(folder, request.name)
    return simulation.remember(
        (_has_rival, path, winner.path),
        lambda: files.is_file(path) and files.stamp(path) != files.stamp(winner.path),
    )


def _is_shipped(simulation: Simulation, loser: Loser) -> bool:
    """Tell whether a copy is private to its user: in its folder, or on its own path."""
    files, user = simulation.files, loser.request.requester
    real_path = files.real_path(loser.path)
    beside = files.real_path(folder_of(loser.path)) == files.real_path(user.folder)
    if not beside and loser.attempt.source != user.path:
        return False
    if loser.winner.path.startswith(f"{folder_of(loser.path)}/glibc-hwcaps/"):
        return False  # the same library, built for a better CPU
    order = simulation.loader.search_order(loser.request)
    return all(files.real_path(a.path) != real_path for a in order if a.rule in _SYSTEM_RULES)


def _won_by_own_path(simulation: Simulation, loser: Loser) -> bool:
    """Tell whether the user's own path leads to the winner first: then it chose that copy."""
    request = loser.request
    order = simulation.loader.search_order(request)
    first = next((a for a in order if a.outcome == "passed-over"), None)
    if first is None or first.source != request.requester.path:
        return False
    return is_same_build(simulation.files, first.path, loser.winner.path)


def _compare_releases(simulation: Simulation, loser: Loser) -> int:
    """Return -1 if the winner is the older, 1 if it is the newer, and 0 if nothing shows.

    The numbers in the real file names or version resources decide, or else which copy has all
    that the other has.
    """
    binaries = (loser.winner.binary, loser.binary)
    paths = (loser.winner.real_path, simulation.files.real_path(loser.path))
    ours, theirs = (release_numbers(base_name(path)) for path in paths)
    if isinstance(binaries[0], PeBinary) and isinstance(binaries[1], PeBinary):
        ours, theirs = binaries[0].file_version or (), binaries[1].file_version or ()
    if len(ours) == len(theirs) and ours != theirs:
        return -1 if ours < theirs else 1
    offers = [frozenset(b.version_definitions) for b in binaries if isinstance(b, ElfBinary)]
    if not offers or not all(offers) or offers[0] == offers[1]:
        offers = [binary.exports.names for binary in binaries]
    return (offers[0] > offers[1]) - (offers[0] < offers[1])
