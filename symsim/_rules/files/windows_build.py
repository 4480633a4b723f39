"""The rules that are judged once for a whole Windows build, and not in each of its processes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._fs.disk import case_twins
from symsim._loaders.startup import find_starts, search_folders
from symsim._loaders.windows.names import origin_of
from symsim._loaders.windows.target import Target
from symsim._model.faults import Fault
from symsim._model.linkmap import Dependency
from symsim._model.settings import Settings
from symsim._rules.process import (
    case_collision,
    debug_runtime,
    missing_runtime_file,
    unshipped_library,
)
from symsim._rules.rule import check


@attrs.frozen(kw_only=True)
class Shipment:
    """The requests of all the processes of a build or a set of wheels, and the Windows they are on.

    ``folder`` is all that is shipped, if that is known, and ``paths`` are its files.
    """

    target: Target | None
    requests: Sequence[Dependency]
    in_python: bool
    folder: str | None = None
    paths: Sequence[str] = ()


RULES_OF_A_SHIPMENT = (
    case_collision.RULE.name,
    debug_runtime.RULE.name,
    unshipped_library.RULE.name,
)


@check(Shipment, *RULES_OF_A_SHIPMENT)
def _judge(shipment: Shipment, _settings: Settings) -> Iterator[Fault]:
    yield from map(case_collision.report_collision, case_twins(shipment.paths))
    target, requests = shipment.target, shipment.requests
    yield from unshipped_library.report_outside(requests)
    yield from unshipped_library.report_strays(requests)
    if target is not None:
        if shipment.folder and (fault := debug_runtime.report_debug_runtime(target, requests)):
            yield fault
        yield from unshipped_library.report_unshipped(
            target, requests, in_python=shipment.in_python, folder=shipment.folder
        )


@check(Shipment, missing_runtime_file.RULE.name)
def _judge_bindings(shipment: Shipment, _settings: Settings) -> Iterator[Fault]:
    """A runtime is also started through an extension module, as Qt is by PyQt and PySide."""
    of_modules = (r for r in shipment.requests if r.requester.name.lower().endswith(".pyd"))
    starts = find_starts((request.requester, request.provider) for request in of_modules)
    if shipment.target is not None:
        for start in {start.runtime: start for start in starts}.values():
            is_running = origin_of(start.library.name) == "python"
            if not (is_running or search_folders(shipment.target.system, start)):
                yield missing_runtime_file.report_lack(start)
