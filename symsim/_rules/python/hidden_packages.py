"""Shadowing at Python's level: a checkout or an old build hides an installed package."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from symsim._fs.display_names import WHEELS
from symsim._model.advice import Advice, Proposal
from symsim._model.faults import SEVERITIES, Fault
from symsim._model.hints import Hint
from symsim._model.paths import below, join
from symsim._model.roles import roles
from symsim._packages.owners import find_owner
from symsim._python import search_path
from symsim._python.finder import Spec
from symsim._python.follow.values import Absence
from symsim._python.imports import Imports
from symsim._rules.process.shadowing.wording import NAME
from symsim._rules.rule import ProcessFault, check


@attrs.frozen(kw_only=True)
class Hidden:
    """A top-level module that is on the path twice. ``origin`` put the winner's folder there."""

    name: str
    winner: Spec
    loser: Spec
    origin: str

    def holds(self, path: str) -> bool:
        """Tell whether a file is part of the copy that won."""
        return path == self.winner.file or any(below(path, f) for f in self.winner.folders or ())

    def has(self, imports: Imports, absence: Absence) -> bool:
        """Tell whether the copy that lost has a submodule."""
        top, *inner = absence.name.split(".")
        if top != self.name or not inner or not self.loser.folders:
            return False
        folder = join(self.loser.folders[0], *inner[:-1])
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
        is_from_wheel = bool(below(winner.found_in, WHEELS))  # installing it replaces the other
        if winner.file is not None and origin != search_path.STDLIB and not is_from_wheel:
            loser = finder.find(name, finder.path[finder.path.index(winner.found_in) + 1 :])
            if loser and loser.file and files.real_path(loser.file) != files.real_path(winner.file):
                yield Hidden(name=name, winner=winner, loser=loser, origin=origin)


def _advise(imports: Imports, fault: Fault) -> Iterator[Advice]:
    if not fault.is_alarm:
        return
    hidden = next(each for each in find_hidden(imports) if each.name in fault.names)
    environment = imports.script.environment
    path = environment.search_path.without(hidden.winner.found_in)
    script = attrs.evolve(
        imports.script,
        environment=attrs.evolve(environment, search_path=path),
        targets=tuple(t for t in imports.script.targets if not hidden.holds(t.path)),
    )
    works = Hint.note(f"the hidden copy, {_home(hidden.loser)}, would load")
    yield Advice(
        proposals=[Proposal(fix=Hint("fix", _remedy(hidden)), change=script, hints=(works,))],
        review=lambda trials: [
            Hint.note(f"the hidden copy would not load either: {trial.left[0].message}")
            for trial in trials
        ],
    )


@check(Imports, NAME, advise=_advise, late=True)
def _judge(imports: Imports, so_far: Sequence[Fault]) -> Iterator[Fault]:
    """Yield a fault for each hidden copy, as grave as what is wrong with the copy that won."""
    weighed = [
        attrs.evolve(fault, tolerance=imports.verdicts[fault.step].tolerance)
        if isinstance(fault, ProcessFault) and fault.step in imports.verdicts
        else fault
        for fault in so_far
    ]
    for hidden in find_hidden(imports):
        troubles = [f for f in weighed if f.is_alarm and any(map(hidden.holds, f.paths))]
        yield _report(imports, hidden, troubles or list(_unbuilt(imports, hidden))[:1])


def _unbuilt(imports: Imports, hidden: Hidden) -> Iterator[Fault]:
    """Yield the submodules that the import wants, and that only the hidden copy has."""
    for absence, failure in imports.absences.items():
        if failure.fate in ("fatal", "swallowed") and hidden.has(imports, absence):
            yield Fault(
                rule="missing-module",
                tolerance="none" if failure.fate == "fatal" else "partial",
                names=(absence.name,),
                message=f"{absence.name} is not built",
            )


def _report(imports: Imports, hidden: Hidden, troubles: Sequence[Fault]) -> Fault:
    owner = find_owner(imports.script.environment.files, hidden.loser.file or "")
    message = f"{hidden.name} from {hidden.origin} hides the installed {owner or 'copy'}"
    worst = min(troubles, key=lambda fault: SEVERITIES.index(fault.severity), default=None)
    return Fault(
        rule=NAME,
        kind="hidden-package",
        effect=worst.effect if worst else "harmless",
        tolerance=worst.tolerance if worst else "none",
        message=message + (", and does not load" if troubles else ""),
        files=roles(winner=hidden.winner.file, loser=hidden.loser.file),
        names=(hidden.name,),
        consequences=tuple(troubles),
        evidence=tuple(f"in the copy that is picked: {each.message}" for each in troubles[:2]),
        hints=(Hint.cause(hidden.describe() + (f" ({owner})" if owner else "")),),
    )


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
