"""broken-forwarder: a DLL's export is forwarded to no definition."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

from symsim._formats.binaries import read_binary
from symsim._fs.disk import Disk
from symsim._loaders.simulation import Simulation
from symsim._loaders.windows.binding import MAX_FORWARDS, describe_route, split_forwarder
from symsim._loaders.windows.loader import target_of
from symsim._loaders.windows.names import with_extension
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name, folder_of
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing, show_symbol
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._model.symbols import Symbol
from symsim._rules.explanations import find_rule
from symsim._rules.rule import ProcessFault, check, in_process, on_windows

RULE = find_rule("broken-forwarder")
_CYCLE, _DEAD_END = "cycle", "dead-end"
_ENDINGS = {_CYCLE: "in a cycle", _DEAD_END: "to an export that does not exist"}


def report_forwarders(
    disk: Disk, dll: PeBinary, *, dead_ends: bool, users: Mapping[str, Sequence[str]] | None = None
) -> Iterator[Fault]:
    """Yield a finding for each kind of broken forwarder, following them within the DLL's folder.

    ``users`` has, for the name of an export, the files that are known to import it.
    """
    if not dll.directory.forwarders:
        return
    neighbour = functools.cache(functools.partial(_read_neighbour, disk, dll))
    users = users or {}
    broken: dict[tuple[str, bool], dict[str, list[str]]] = {}
    for export in dll.exports:
        fault, route = _follow(dll, export, neighbour)
        if fault == _CYCLE or (fault and dead_ends):
            broken.setdefault((fault, export.name in users), {})[export.name] = route
    for (fault, is_used), routes in broken.items():
        name, route = next(iter(routes.items()))
        what = show_symbol(name) if len(routes) == 1 else count(len(routes), "export")
        shown = describe_route(route)
        paths = dict.fromkeys(path for name in routes for path in users.get(name, ()))
        needed = f"; that is needed by {listing(map(base_name, paths), 3)}" if is_used else ""
        yield Fault(
            rule=RULE.name,
            effect="broken" if is_used else "risky",
            message=f"{base_name(dll.path)} forwards {what} {_ENDINGS[fault]}{needed}",
            kind=fault,
            files=roles(subject=dll.path, importer=paths),
            symbols=tuple(routes),
            hints=(
                Hint.cause(f"the forwarders run {shown}"),
                Hint.guess("correct the .def file's entry"),
            ),
        )


def _read_neighbour(disk: Disk, dll: PeBinary, name: str) -> PeBinary | None:
    try:
        found = read_binary(disk.files, disk.join(folder_of(dll.path), with_extension(name)))
    except FileError:
        return None
    return found if isinstance(found, PeBinary) else None


def _follow(
    dll: PeBinary, export: Symbol, neighbour: Callable[[str], PeBinary | None]
) -> tuple[str | None, list[str]]:
    route = {f"{base_name(dll.path)}!{export.name}": None}
    while export.forwarder and len(route) < MAX_FORWARDS:
        library, name = split_forwarder(export.forwarder)
        further = neighbour(library)
        if further is None:
            break
        hop = f"{base_name(further.path)}!{name}"
        found = further.directory.find(name)
        if found is None or hop in route:
            return _CYCLE if found else _DEAD_END, [*route, hop]
        route[hop], export = None, found
    return None, []


@check(Simulation, RULE.name, applies=on_windows)
def _judge(simulation: Simulation, _settings: Settings) -> Iterator[ProcessFault]:
    refusals = simulation.link_map.refusals
    if any(r.cause == "forwarder-cycle" for r in refusals):
        return
    disk, target = Disk(simulation.files), target_of(simulation)
    for module in simulation.link_map.modules:
        if isinstance(module.binary, PeBinary) and not target.owns(module.path):
            for fault in report_forwarders(disk, module.binary, dead_ends=False):
                yield in_process(fault, module.step, module)
