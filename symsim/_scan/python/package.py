"""Judges each extension module of a package as that package would load it.

The package is imported first. A module that this does not load is then tried by itself; and if
that fails, once more after the code that would normally import it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._loaders.simulation import Simulation
from symsim._model.findings import Finding, Report, merge_reports
from symsim._model.library_names import library_stem
from symsim._model.linkmap import Dependency
from symsim._model.phrases import listing
from symsim._model.steps import Step
from symsim._packages.owners import find_distribution
from symsim._python.imports import Environment, Imports, Script, Session, Target, follow_imports
from symsim._python.packages import Package, as_target
from symsim._python.wrappers import Wrappers
from symsim._rules.python.other_python import report_foreign_builds
from symsim._rules.python.report import diagnose_imports
from symsim._scan.jobs import Job

MAX_WRAPPERS = 20


@attrs.frozen(kw_only=True)
class Examination:
    """The process that is judged, with what was learnt on the way to it."""

    imports: Imports
    findings: tuple[Finding, ...]
    assumptions: tuple[str, ...]
    requests: tuple[Dependency, ...]


@attrs.frozen(kw_only=True)
class PackageJob(Job):
    """Some native files of one package, below the folder ``root`` of the path.

    Files that the user ``named`` are judged even if the package would do without them.
    """

    environment: Environment
    root: str
    package: Package
    opens: tuple[Step, ...] = ()
    named: bool = False

    def run(self) -> Report:
        return self.judge(self.examine())

    def simulations(self) -> Sequence[Simulation]:
        return (self.examine().imports.simulation,)

    def judge(self, examination: Examination) -> Report:
        """Return the report on an examination."""
        report = diagnose_imports(examination.imports, self.settings)
        told = {path for finding in report.findings for path in finding.paths}
        fresh = [finding for finding in examination.findings if told.isdisjoint(finding.paths)]
        if fresh:
            from symsim._rules.python.explain import add_packages

            fresh = [add_packages(examination.imports, finding) for finding in fresh]
        return merge_reports([self.settings.report(fresh, examination.assumptions), report])

    def examine(self) -> Examination:
        """Simulate the package's import, and then the files that it leaves out."""
        targets, findings = self._sort_out()
        script = Script(
            environment=attrs.evolve(self.environment, partial=True),
            modules=(self.package.name,) if self.package.name else (),
            opens=self.opens,
            is_fixed=True,
        )
        session = Session(script)
        imports = session.outcome()
        is_broken = any(verdict.fate == "fatal" for verdict in imports.verdicts.values())
        left = [t for t in targets if not session.has_met(t.path) and (self.named or not is_broken)]
        trials = {target: session.try_loading(target) for target in left}
        failed = {target: trial for target, trial in trials.items() if trial.has_failed}
        wrappers = Wrappers(self.environment.files, self.root, self.package.home)
        excused = {
            target: f"{target.name} is optional: it lacks {listing(trial.missing)}"
            for target, trial in failed.items()
            if not self.named and len(failed) < len(targets)
            if self._is_add_on(trial.missing) and wrappers.are_all_lazy(target)
        }
        # On Windows one module cannot disturb another's symbols, so all can share a process.
        judged = left if self.named or self.environment.python.is_windows else failed
        if kept := tuple(target for target in judged if target not in excused):
            before = [name for t in kept if t in failed for name in self._users(t, wrappers)]
            modules = (*list(dict.fromkeys(before))[:MAX_WRAPPERS], *script.modules)
            imports = follow_imports(attrs.evolve(script, modules=modules, targets=kept))
        requests = [request for trial in trials.values() for request in trial.requests]
        return Examination(
            imports=imports,
            findings=tuple(findings),
            assumptions=tuple(excused.values()),
            requests=(*imports.simulation.link_map.dependencies, *requests),
        )

    def _sort_out(self) -> tuple[list[Target], list[Finding]]:
        """Return the files that this Python can import, and findings for those that it cannot."""
        files, python = self.environment.files, self.environment.python
        if self.named:
            for path in self.package.paths:
                read_binary(files, path)  # a named file that cannot be read is the user's error
        every = [as_target(files, self.root, path) for path in self.package.paths]
        fitting = [t for t in every if not t.is_extension or python.accepts(t.path)]
        usable = {target.name for target in fitting if target.is_extension}
        foreign = [t for t in every if t.name not in usable and t.is_extension]
        findings = []
        if foreign:
            names = listing(dict.fromkeys(target.name for target in foreign), 3)
            findings.append(report_foreign_builds(names, [t.path for t in foreign], python))
        return [target for target in fitting if target.is_extension or self.named], findings

    def _is_add_on(self, missing: Sequence[str]) -> bool:
        """Tell whether some libraries are all from outside: no release of one is installed."""
        installed = list(self.environment.finder().distributions())
        for stem in filter(None, map(library_stem, missing)):
            pattern = rf"(?:^|/){re.escape(stem)}[-.\d]*\.(?:so|dll)"
            if any(each.mentions(stem) and each.members(pattern) for each in installed):
                return False
        return bool(missing)

    def _users(self, target: Target, wrappers: Wrappers) -> list[str]:
        """Return the modules that may prepare the way for a file."""
        distribution = find_distribution(self.environment.files, target.path)
        own = target.name.partition(".")[0]
        siblings = [name for name in distribution.packages() if name != own] if distribution else []
        return [*(name for name in siblings if "test" not in name), *wrappers.eager(target)]
