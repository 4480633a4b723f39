"""One fault in place of the several that a DLL of the wrong release leads to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary
from symsim._model.phrases import count, listing, symbol_lines
from symsim._rules.advice.neighbourhood import nearby_libraries
from symsim._rules.rule import ProcessFault


@attrs.frozen(kw_only=True)
class Summary(ProcessFault):
    """A fault that is told in place of its ``consequences``."""


def unresolved_among(faults: Iterable[Fault]) -> list[ProcessFault]:
    """Return the faults about imports that a DLL does not export."""
    of_process = (f for f in faults if isinstance(f, ProcessFault) and not isinstance(f, Summary))
    return [fault for fault in of_process if fault.rule == "unresolved-symbol" and fault.other]


def with_unresolved(skew: Summary, unresolved: Sequence[ProcessFault]) -> Summary:
    """Return a skew as the load failure that it causes, under that failure's rule."""
    first = unresolved[0]
    symbols = tuple(dict.fromkeys(name for fault in unresolved for name in fault.symbols))
    importers = listing(dict.fromkeys(fault.module.name for fault in unresolved))
    files = {file.path: file for fault in unresolved for file in fault.files}
    return attrs.evolve(
        skew,
        rule=first.rule,
        effect="broken",
        message=f"{skew.message}, so imports are missing (Windows error 127)",
        files=(*files.values(), *(file for file in skew.files if file.path not in files)),
        symbols=symbols,
        evidence=(
            *skew.evidence,
            f"{count(len(symbols), 'import')} of {importers} cannot be bound:",
            *(f"  {line}" for line in symbol_lines(symbols, 4)),
        ),
        loader_error=first.loader_error,
        consequences=tuple(unresolved),
        step=first.step,
        module=first.module,
    )


def read_dlls(simulation: Simulation, paths: Iterable[str]) -> Iterator[PeBinary]:
    """Yield those of some files that the process could load."""
    for path in paths:
        try:
            binary = read_binary(simulation.files, path)
        except FileError:
            continue
        if isinstance(binary, PeBinary) and binary.machine == simulation.program.binary.machine:
            yield binary


def other_copies(simulation: Simulation, fault: ProcessFault) -> Iterator[PeBinary]:
    """Yield the files that could take the place of the DLL which ``fault.dependency`` got."""
    request = fault.dependency
    if request is not None and request.provider is not None:
        name = request.provider.name.lower()
        paths = [copy.path for copy in simulation.passed_over(request)]
        near = nearby_libraries(simulation, request.requester)
        paths += [path for path in near if base_name(path).lower() == name]
        yield from read_dlls(simulation, dict.fromkeys(paths))
