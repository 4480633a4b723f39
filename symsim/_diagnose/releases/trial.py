"""Simulates a subject with other releases laid over its installation."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import attrs

from symsim._diagnose.imports import ImportSubject
from symsim._diagnose.releases.pins import Changer, Pins
from symsim._diagnose.subject import Subject
from symsim._diagnose.verdict import alarms_left
from symsim._model.advice import Suspect
from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._packages.distributions import Distribution
from symsim._packages.index import verify
from symsim._packages.owners import find_distribution
from symsim._python.imports import follow_imports
from symsim._python.script import Environment, Script
from symsim._python.search_path import find_search_path
from symsim._rules.catalogue import LOAD_RULES

_FAILURES = Settings(select=(*LOAD_RULES, "mismatched-build"))


@attrs.frozen(kw_only=True)
class Outcome:
    """The changed subject. ``left`` are the faults that the change was to cure, and new ones."""

    changed: Subject
    left: Sequence[Fault]

    @property
    def errors(self) -> list[Fault]:
        """Its failures to load, whether they are new or not."""
        changed = self.changed
        faults = changed.trace(list(map(changed.weigh, changed.judge(_FAILURES))))
        return [fault for fault in faults if fault.severity == "error"]

    def suspects(self, fault: Fault) -> list[Suspect]:
        return [each for advice in self.changed.advise([fault]) for each in advice.suspects]


class ReleaseTrials:
    """The trials for one fault. What they unpack lasts until the stack closes."""

    def __init__(
        self,
        subject: Subject,
        fault: Fault,
        changer: Changer,
        platforms: Sequence[str],
        settings: Settings,
        stack: contextlib.ExitStack,
    ) -> None:
        self._subjects = [subject, *_import_behind(subject, fault, changer)]
        self._fault, self._changer, self._platforms = fault, changer, platforms
        self._settings, self._stack = settings, stack

    def suits(self, distribution: Distribution) -> bool:
        """Tell whether an installed wheel was meant for this machine."""
        platforms = {tag.rpartition("-")[2] for tag in distribution.tags}
        return not platforms or not platforms.isdisjoint(("any", *self._platforms))

    def run(self, pins: Pins, targets: Sequence[Fault]) -> Outcome | None:
        """Return what some pins do; None if that cannot be simulated, or a module goes missing."""
        files, outcomes = self._changer.lay_over(pins, self._stack), []
        for subject in self._subjects:
            changed = subject.changed(subject.with_files(files, self._fault))
            if changed is None or changed.absent_modules() - subject.absent_modules():
                return None
            left = alarms_left(subject, changed, targets, self._settings)
            outcomes.append(Outcome(changed=changed, left=left))
            if left:
                break
        # A wheel that had the index's hash is whole. Damage in another would pass for a fault.
        for pin in (pin for pin in pins if pin.link.is_file or not pin.link.hash_option):
            verify(pin, self._changer.index.fetch(pin))
        return outcomes[-1] if outcomes[-1].left else outcomes[0]


def _import_behind(subject: Subject, fault: Fault, changer: Changer) -> list[Subject]:
    """Return the import of the package at fault, if the subject is only a list of opens.

    A recorded process stopped at its failure, and so does not show what a cure must load next.
    """
    installation, python = changer.installation, changer.installation.python
    owner = find_distribution(installation.files, fault.paths[0]) if fault.paths else None
    if isinstance(subject.process, ImportSubject) or not (owner and python and owner.packages()):
        return []
    path = find_search_path(installation.system, python, from_cwd=False)
    environment = Environment(system=installation.system, python=python, search_path=path)
    modules = tuple(name for name in owner.packages() if "test" not in name)
    return [ImportSubject(follow_imports(Script(environment=environment, modules=modules)))]
