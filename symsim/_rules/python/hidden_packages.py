"""Shadowing at Python's level: a checkout or an old build hides an installed package."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._model.findings import CAUSE, FIX, NOTE, Finding, Severity
from symsim._packages.owners import find_owner
from symsim._python import search_path
from symsim._python.finder import Spec
from symsim._python.follow.values import Absence
from symsim._python.imports import Imports, follow_imports
from symsim._rules.catalogue import LOAD_FAILURES, find_faults
from symsim._rules.shadowing.wording import NAME

MAX_HIDDEN = 3  # each costs a whole simulated import


@attrs.frozen(kw_only=True)
class Hidden:
    """A top-level module that is on the path twice. ``origin`` put the winner's folder there."""

    name: str
    winner: Spec
    loser: Spec
    origin: str

    def holds(self, path: str) -> bool:
        """Tell whether a file is part of the copy that won."""
        homes = tuple(folder + "/" for folder in self.winner.folders or ())
        return path == self.winner.file or path.startswith(homes)

    def has(self, imports: Imports, absence: Absence) -> bool:
        """Tell whether the copy that lost has a submodule."""
        top, *inner = absence.name.split(".")
        if top != self.name or not inner or not self.loser.folders:
            return False
        folder = "/".join([self.loser.folders[0], *inner[:-1]])
        return imports.script.environment.finder().find_in(folder, inner[-1]) is not None

    def describe(self) -> str:
        winner, loser = _home(self.winner), _home(self.loser)
        return f"{self.name} is imported from {winner}, through {self.origin}, and hides {loser}"


def find_hidden(imports: Imports) -> Iterator[Hidden]:
    """Yield the imported modules of which a later folder holds another copy."""
    environment = imports.script.environment
    finder, files = environment.finder(), environment.files
    origins = {entry.folder: entry.origin for entry in environment.search_path.entries}
    for name, winner in imports.found.items():
        origin = origins.get(winner.found_in, search_path.STDLIB)
        if winner.file is not None and origin != search_path.STDLIB:
            loser = finder.find(name, finder.path[finder.path.index(winner.found_in) + 1 :])
            if loser and loser.file and files.real_path(loser.file) != files.real_path(winner.file):
                yield Hidden(name=name, winner=winner, loser=loser, origin=origin)


def report_hidden(imports: Imports, hidden: Hidden, troubles: Sequence[Finding]) -> Finding:
    """Return the finding for a hidden copy, given what is wrong with the copy that won."""
    environment = imports.script.environment
    files, loser = environment.files, _home(hidden.loser)
    owner = find_owner(files, hidden.loser.file or "")
    hints = [f"{CAUSE}{hidden.describe()}" + (f" ({owner})" if owner else "")]
    severity: Severity = troubles[0].severity if troubles else "note"
    message = f"{hidden.name} from {hidden.origin} hides the installed {owner or 'copy'}"
    if troubles:
        message += ", and does not load"
        path = environment.search_path.without(hidden.winner.found_in)
        script = attrs.evolve(
            imports.script,
            environment=attrs.evolve(environment, search_path=path),
            targets=tuple(t for t in imports.script.targets if not hidden.holds(t.path)),
        )
        if problem := _first_problem(follow_imports(script)):
            hints.append(f"{NOTE}the hidden copy would not load either: {problem}")
        else:
            hints += [f"{NOTE}the hidden copy, {loser}, would load", FIX + _remedy(hidden)]
    return Finding(
        rule=NAME,
        severity=severity,
        message=message,
        paths=(hidden.winner.file or "", hidden.loser.file or ""),
        evidence=tuple(f"in the copy that is picked: {each.message}" for each in troubles[:2]),
        hints=tuple(hints),
    )


def _first_problem(trial: Imports) -> str | None:
    for fault in find_faults(trial.simulation, LOAD_FAILURES):
        if fault.finding.severity == "error":
            return fault.finding.message
    absent = (absence for absence, failure in trial.absences.items() if failure.fate == "fatal")
    return next((f"{absence.name} is not found" for absence in absent), None)


def _remedy(hidden: Hidden) -> str:
    folder = hidden.winner.found_in
    if hidden.origin == search_path.CURRENT_FOLDER:
        return f"run Python from another folder than {folder}"
    if hidden.origin == search_path.PYTHONPATH:
        return f"take {folder} off PYTHONPATH"
    if hidden.origin == search_path.USER_SITE:
        return "set PYTHONNOUSERSITE=1"
    return f"take {folder} off sys.path, where {hidden.origin} puts it"


def _home(spec: Spec) -> str:
    return spec.folders[0] if spec.folders else spec.file or ""
