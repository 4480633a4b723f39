"""Names the parts of an import that could not be judged, so that its verdict is not a pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.paths import base_name, normalize
from symsim._python.imports import Imports
from symsim._python.lost_files import damaged_files
from symsim._rules.packages.installation import Installation
from symsim._rules.python.hidden_packages import find_hidden
from symsim._rules.python.missing_module import doubtful_absences

_RUN_IT = "record the real import, with symsim run -- python -c 'import ...'"


def find_unjudged(imports: Imports, faults: Iterable[Fault]) -> Iterator[Skipped]:
    """An import that is known to fail leaves nothing open."""
    if any(verdict.fate == "fatal" for verdict in imports.verdicts.values()):
        return
    # The environment of a wheel, or of one package's files, is not expected to be whole.
    is_whole = imports.script.needs_every_module
    damaged = list(_find_damaged(imports, faults)) if is_whole and not imports.is_fatal else []
    yield from damaged
    told = {base_name(each.path) for each in damaged}
    reasons = {
        name: f"it cannot be loaded, and the import may get to {place}, which may load it"
        for name, place in imports.left_open.items()
        if base_name(name) not in told
    }
    reasons |= dict.fromkeys(imports.unseen, "it has no file, and import hooks are not followed")
    if is_whole and (absences := doubtful_absences(imports)):
        hidden = list(find_hidden(imports))
        reasons |= {
            each.name: f"{each.importer} imports it, and it is not found; a hook may supply it"
            for each in absences
            if not any(package.has(imports, each) for package in hidden)
        }
    for name, reason in reasons.items():
        yield Skipped(name, reason, incomplete=True, advice=_RUN_IT)


def _find_damaged(imports: Imports, faults: Iterable[Fault]) -> Iterator[Skipped]:
    """Native code, and source that is not followed, may load any file of an imported package."""
    installation = Installation.of(imports.script.environment)
    named = [path for fault in faults if fault.is_alarm for path in _paths_in(fault)]
    met = {step for step, verdict in imports.verdicts.items() if verdict.fate != "unsure"}
    requests = (each for each in imports.simulation.link_map.dependencies if each.step in met)
    named += (
        normalize(a.path) for each in requests for a in each.attempts if a.outcome == "refused"
    )
    for each in imports.distributions:
        if paths := [path for path in damaged_files(installation.files, each) if path not in named]:
            more = f" (as are {len(paths) - 1:,} more)" if paths[1:] else ""
            reason = f"it is damaged or gone{more}, and the import of {each} may load it"
            advice = next((cure.text for cure in installation.reinstall(paths[0])), _RUN_IT)
            yield Skipped(paths[0], reason, incomplete=True, advice=advice)


def _paths_in(fault: Fault) -> list[str]:
    return [*fault.paths, *(file.path for hint in fault.hints for file in hint.files)]
