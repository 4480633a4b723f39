"""A simulated Python import as a subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._fs.files import FileSystem
from symsim._fs.system import vary
from symsim._loaders.simulation import Simulation
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.linkmap import Module
from symsim._model.paths import is_absolute
from symsim._model.phrases import listing
from symsim._packages.owners import find_distribution
from symsim._python.accelerators import toolkit_of
from symsim._python.imports import Imports, follow_in_stages
from symsim._python.script import Script, Target
from symsim._rules.packages.installation import Installation
from symsim._rules.python.advice import advise_on_import
from symsim._rules.python.hidden_packages import find_hidden
from symsim._rules.python.missing_module import doubtful_absences
from symsim._rules.python.searches import retell_search
from symsim._rules.python.tolerance import weigh_import
from symsim._rules.rule import ProcessFault

_TOLD_APART = 2  # files of one package; when more fail, it is the package that does not fit
_NATIVE_LOADS = "native code opens no further library with dlopen or LoadLibrary (not checked)"


class ImportSubject(ProcessSubject):
    """A change to it is another recipe, or another script."""

    folders = ("process", "python")

    def __init__(self, imports: Imports, *facts: object, omitted: Sequence[str] = ()) -> None:
        super().__init__(imports.simulation, imports, *facts, omitted=omitted)
        self._imports = imports

    def weigh(self, fault: Fault) -> Fault:
        return weigh_import(self._imports, fault)

    def trace(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        """The real import stops at its first failure. We go on, so the same trouble shows again in
        every later module that needs the same library.
        """
        of_loads = [retell_search(self._imports, f) for f in faults if isinstance(f, ProcessFault)]
        kept = _with_shared_causes(
            self.simulation, list(_without_echoes(self.simulation, of_loads))
        )
        hiding = [fault for fault in faults if fault.kind == "hidden-package"]
        told = [f for fault in hiding for f in fault.consequences if f.rule == "missing-module"]
        rest = (f for f in faults if not isinstance(f, ProcessFault) and f not in (*hiding, *told))
        return [*hiding, *kept, *rest]

    def advise(self, group: Sequence[Fault]) -> Iterable[Advice]:
        return advise_on_import(self._imports, group, Subject.advise(self, group))

    def assumptions(self, faults: Sequence[Fault]) -> Iterator[str]:
        """State the failures that are let pass, so that misreading the source hides nothing."""
        imports = self._imports
        reported = {fault.message for fault in faults if fault.is_alarm}
        for fault in (f for f in faults if isinstance(f, ProcessFault) and f.module.step):
            verdict = imports.verdicts.get(fault.step)
            if verdict and verdict.fate == "unsure" and fault.message not in reported:
                where = verdict.place or "this"
                yield f"the import never gets to {where}, which would fail: {fault.message}"
            elif verdict and (verdict.fate, verdict.outcome) == ("swallowed", "survives"):
                yield f"{verdict.place} can do without what fails there: {fault.message}"
        yield from imports.assumptions
        hidden = list(find_hidden(imports))
        blamed = {name for f in faults if f.consequences for name in f.names}
        for each in (each for each in hidden if each.name not in blamed):
            yield f"{each.describe()}; that is taken to be intended"
        absent = [
            a for a in doubtful_absences(imports) if not any(h.has(imports, a) for h in hidden)
        ]
        if absent:
            names = listing(dict.fromkeys(absence.name for absence in absent))
            users = listing(dict.fromkeys(absence.importer for absence in absent), 3)
            yield f"{names}, imported by {users}, cannot be found: taken to be there at run time"
        yield from super().assumptions(faults)
        yield _NATIVE_LOADS

    def installation(self, site: str) -> Installation:
        return Installation.of(self._imports.script.environment)

    def with_files(self, files: FileSystem, fault: Fault) -> object:
        """The file that failed is loaded too, in case the new source hides how it is reached."""
        script = self._imports.script
        opening = self.simulation.opening(fault.step) if isinstance(fault, ProcessFault) else None
        targets = list(script.targets)
        if opening and is_absolute(opening.name):
            name = opening.module or ""
            targets.append(Target(name=name, path=opening.name, is_extension=bool(name)))
        system = vary(script.environment.system, files=files)
        return attrs.evolve(
            script,
            environment=attrs.evolve(script.environment, system=system),
            targets=tuple(each for each in dict.fromkeys(targets) if files.is_file(each.path)),
        )

    def absent_modules(self) -> set[str]:
        return {a.name for a, failure in self._imports.absences.items() if failure.fate == "fatal"}

    def _identify(self, change: object) -> Hashable:
        return (
            (change, change.environment.files)
            if isinstance(change, Script)
            else super()._identify(change)
        )

    def _simulate(self, change: object) -> Subject | None:
        if not isinstance(change, Script):
            return super()._simulate(change)
        *earlier, whole = (
            ImportSubject(i, omitted=self._omitted) for i in follow_in_stages(change)
        )
        for subject in earlier:  # "import it alone" is often tried after "import it first"
            self._trials.setdefault(self._identify(subject._imports.script), subject)
        return whole


def _with_shared_causes(simulation: Simulation, faults: Sequence[ProcessFault]) -> Iterator[Fault]:
    """One open's missing libraries are one cause, as are a GPU toolkit's, or an unfit package."""

    def package_of(fault: ProcessFault) -> str:
        distribution = find_distribution(simulation.files, fault.module.path)
        return distribution.key if distribution else fault.module.folder

    unresolved = Counter(package_of(f) for f in faults if f.rule == "unresolved-symbol")
    for fault in faults:
        causes = fault.causes
        if fault.rule == "missing-library":
            toolkit = toolkit_of(fault.names[0])
            causes += ((package_of(fault), toolkit) if toolkit else (id(simulation), fault.step),)
        elif fault.rule == "unresolved-symbol" and unresolved[package_of(fault)] > _TOLD_APART:
            causes += (package_of(fault),)
        yield attrs.evolve(fault, causes=causes)


def _without_echoes(
    simulation: Simulation, faults: Sequence[ProcessFault]
) -> Iterator[ProcessFault]:
    """Leave out repeats, and the lack of a library that an earlier failure took away."""
    seen = set()
    failed_steps: set[int] = set()
    for fault in faults:
        other = fault.other and fault.other.real_path
        key = (
            fault.rule,
            fault.is_alarm,
            fault.module.real_path,
            other,
            fault.names,
            fault.symbols,
        )
        earlier = failed_steps - {fault.step}
        lost = [m for m in simulation.link_map.modules if m.step in earlier]
        if key not in seen and not _would_be_met(fault, lost):
            yield fault
        seen.add(key)
        if fault.is_alarm and fault.step in simulation.link_map.failed_steps:
            failed_steps.add(fault.step)


def _would_be_met(fault: ProcessFault, lost: Sequence[Module]) -> bool:
    if fault.rule == "missing-library":
        wanted = fault.names[0].lower()
        return any(wanted in (m.name.lower(), (m.binary.soname or "").lower()) for m in lost)
    if fault.rule == "unresolved-symbol" and fault.other is None:
        others = [m.binary.exports.names for m in lost if m.real_path != fault.module.real_path]
        return all(any(name in names for names in others) for name in fault.symbols)
    return False
