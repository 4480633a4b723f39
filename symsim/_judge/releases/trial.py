"""Simulates a scenario with other releases laid over its installation."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._formats.probe import read_outline
from symsim._judge.advice import advise
from symsim._judge.changes import alarms_left, changed, with_files
from symsim._judge.echoes import without_echoes
from symsim._judge.releases.pins import Changer, Pins
from symsim._model.advice import Suspect
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._model.library_names import is_library_name
from symsim._model.paths import base_name
from symsim._model.settings import Settings
from symsim._packages.distributions import Distribution
from symsim._packages.owners import find_distribution
from symsim._plan.scenario import Scenario, of_imports
from symsim._python.imports import follow_imports
from symsim._python.script import Environment, Script, Target
from symsim._python.search_path import find_search_path
from symsim._rules.catalogue import LOAD_RULES
from symsim._rules.packages.installation import Installation

_FAILURES = Settings(select=(*LOAD_RULES, "mismatched-build"))


@attrs.frozen(kw_only=True)
class PinOutcome:
    """The changed scenario. ``left`` are the faults that the change was to cure, and new ones."""

    changed: Scenario
    left: Sequence[Fault]

    @property
    def errors(self) -> list[Fault]:
        """Its failures to load, whether they are new or not."""
        faults = without_echoes(self.changed, self.changed.faults(_FAILURES), _FAILURES)
        return [fault for fault in faults if fault.severity == "error"]

    def suspects(self, fault: Fault) -> list[Suspect]:
        return [each for advice in advise(self.changed, [fault]) for each in advice.suspects]


class ReleaseTrials:
    """The trials for one fault."""

    def __init__(
        self,
        scenario: Scenario,
        fault: Fault,
        changer: Changer,
        platforms: Sequence[str],
        settings: Settings,
    ) -> None:
        self._scenario, self._behind = scenario, _import_behind(scenario, fault, changer)
        self._fault, self._changer, self._platforms = fault, changer, platforms
        self._settings = settings
        self._dependents: dict[str, list[Script]] = {}
        self._before: dict[Script, Scenario] = {}

    def suits(self, distribution: Distribution) -> bool:
        """Tell whether an installed wheel was meant for this machine."""
        platforms = {tag.rpartition("-")[2] for tag in distribution.tags}
        return not platforms or not platforms.isdisjoint(("any", *self._platforms))

    def run(self, pins: Pins, targets: Sequence[Fault]) -> PinOutcome | None:
        """Return what some pins do; None if that cannot be simulated, or a module goes missing."""
        outcomes = []
        for scenario, change, to_cure in self._changes(pins, targets):
            after = changed(scenario, change)
            if after is None or _absent_modules(after) - _absent_modules(scenario):
                return None
            left = alarms_left(scenario, after, to_cure, self._settings)
            outcomes.append(PinOutcome(changed=after, left=left))
            if left:
                return outcomes[-1]
        return outcomes[0]

    def _changes(
        self, pins: Pins, targets: Sequence[Fault]
    ) -> Iterator[tuple[Scenario, object, Sequence[Fault]]]:
        """Yield each process that pins affect, the change to it, and the faults that must go."""
        files = self._changer.lay_over(pins)
        yield self._scenario, with_files(self._scenario, files, self._fault), targets
        for script in self._behind:
            yield self._follow(script), script.with_files(files), targets
        # Whatever else is linked to the packages must load no worse than it did.
        for pin in pins:
            for script in self._dependents_of(pin.name):
                yield self._follow(script), script.with_files(files), ()

    def _follow(self, script: Script) -> Scenario:
        if script not in self._before:
            self._before[script] = of_imports(follow_imports(script))
        return self._before[script]

    def _dependents_of(self, name: str) -> list[Script]:
        if name not in self._dependents:
            old = self._changer.installed(name)
            self._dependents[name] = list(self._import_dependents(old)) if old else []
        return self._dependents[name]

    def _import_dependents(self, provider: Distribution) -> Iterator[Script]:
        """Yield the import of each package, or loose file, that needs a library of another."""
        installation = self._changer.installation
        libraries = {base_name(name).lower() for name in provider.rows}
        users: dict[Distribution | str, list[str]] = {}
        for path, needed in self._needs.items():
            if not libraries.isdisjoint(needed):
                owner = find_distribution(installation.files, path)
                if owner is None or owner.key != provider.key:
                    users.setdefault(owner or path, []).append(path)
        for user, paths in users.items():
            yield _import(installation, user if isinstance(user, Distribution) else None, paths)

    @functools.cached_property
    def _needs(self) -> dict[str, list[str]]:
        """The libraries that each installed library or extension module needs."""
        installation = self._changer.installation
        files, distributions = installation.files, installation.distributions
        paths = [
            path for site in {each.site for each in distributions} for path in files.walk(site)
        ]
        paths += [path for each in distributions for path in each.members(r"^\.\./")]
        needs = {}
        for path in sorted(filter(is_library_name, paths)):
            with contextlib.suppress(FileError):
                needs[path] = [name.lower() for name in read_outline(files, path).needed]
        return needs


def _import_behind(scenario: Scenario, fault: Fault, changer: Changer) -> list[Script]:
    """Return the import of the package at fault, if the scenario is only a list of opens.

    A recorded process stopped at its failure, and so does not show what a cure must load next.
    """
    installation = changer.installation
    owner = find_distribution(installation.files, fault.paths[0]) if fault.paths else None
    if scenario.imports or not (owner and owner.packages()):
        return []
    return [_import(installation, owner, ())]


def _import(installation: Installation, owner: Distribution | None, paths: Iterable[str]) -> Script:
    """Return a process that imports a distribution's packages, and then loads some files."""
    system, python = installation.system, installation.python
    assert python is not None
    search_path = find_search_path(system, python, from_cwd=False)
    packages = owner.packages() if owner else []
    return Script(
        environment=Environment(system=system, python=python, search_path=search_path),
        modules=tuple(name for name in packages if "test" not in name),
        targets=tuple(Target(name="", path=path, is_extension=False) for path in paths),
    )


def _absent_modules(scenario: Scenario) -> set[str]:
    """Return the Python modules that are needed and not found, with a fault or without."""
    absences = scenario.imports.absences if scenario.imports else {}
    return {absence.name for absence, failure in absences.items() if failure.fate == "fatal"}
