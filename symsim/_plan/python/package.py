"""Plans each extension module of a package as that package would load it.

The package is imported first. A module that this does not load is then tried by itself; and if
that fails, once more after the code that would normally import it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

import attrs

from symsim._formats.binaries import read_binary
from symsim._loaders.simulation import Simulation
from symsim._model.findings import Skipped
from symsim._model.linkmap import Dependency
from symsim._model.phrases import listing
from symsim._model.steps import Step
from symsim._packages.owners import find_distribution
from symsim._plan.packaged import is_left_out_by_conda, is_left_to_the_user
from symsim._plan.plan import Plan, Task
from symsim._plan.request import Request
from symsim._plan.scenario import Allowance, Scenario, of_imports, paths_of_modules
from symsim._python.finder import tag_of
from symsim._python.imports import Imports, Session, Trial, follow_imports
from symsim._python.packages import Package, as_target
from symsim._python.script import Environment, Script, Target
from symsim._python.wrappers import Wrappers
from symsim._rules.python.old_builds import find_old_builds
from symsim._rules.python.wrong_python import Unimportable

MAX_WRAPPERS = 20


@attrs.frozen(kw_only=True)
class PackageFiles:
    """Some native files of one package, below the folder ``root`` of the path.

    Files that the user ``named`` are judged even if the package would do without them.
    """

    environment: Environment
    root: str
    package: Package
    opens: tuple[Step, ...] = ()
    named: bool = False

    def task(self, request: Request) -> Task:
        path = self.package.paths[0] if self.named else self.package.home
        return Task(self._plan, request, path, targets=self.package.paths if self.named else ())

    def _plan(self, _request: Request) -> Plan:
        return Plan([self.examine()[0]])

    def examine(self) -> tuple[Scenario, list[Dependency]]:
        """Simulate the package's import, and then the files that it leaves out.

        Return the scenario, and every request for a library that was made on the way to it.
        """
        targets, foreign = self._sort_out()
        script = Script(
            environment=self.environment,
            modules=(self.package.name,) if self.package.name else (),
            opens=self.opens,
            is_fixed=True,
            is_lenient=bool(self.package.paths),  # some of its modules may be for an extra
        )
        session = Session(script)
        imports = session.outcome()
        is_broken = any(verdict.fate == "fatal" for verdict in imports.verdicts.values())
        unmet = [target for target in targets if not session.has_met(target.path)]
        left = unmet if self.named or not is_broken else []
        trials = {target: session.try_loading(target) for target in left}
        failed = {target: trial for target, trial in trials.items() if trial.has_failed}
        wrappers = Wrappers(self.environment.files, self.root, self.package.home)
        optional = {
            target: f"{target.name} is optional: it lacks {listing(trial.missing)}"
            for target, trial in failed.items()
            if not self.named and len(failed) < len(targets)
            if self._is_optional(script, target, trial.missing, wrappers)
        }
        outdated = self._find_outdated([t for t in left if t.is_extension and t not in failed])
        # On Windows one module cannot disturb another's symbols, so all can share a process.
        judged: Collection[Target] = (
            left if self.named or self.environment.python.is_windows else [*failed, *outdated]
        )

        def loading(kept: Sequence[Target]) -> Imports:
            before = [name for t in kept if t in failed for name in self._importers(t, wrappers)]
            modules = (*list(dict.fromkeys(before))[:MAX_WRAPPERS], *script.modules)
            return follow_imports(attrs.evolve(script, modules=modules, targets=tuple(kept)))

        def whole() -> Simulation:
            if failed or is_broken:
                return loading(unmet).simulation
            session.load(unmet)
            return session.outcome().simulation

        if kept := [target for target in judged if target not in optional]:
            imports = loading(kept)
        requests = [request for trial in trials.values() for request in trial.requests]
        passed = (r.provider for t in trials.values() if not t.has_failed for r in t.requests)
        tried = paths_of_modules(filter(None, passed))
        tried |= {self.environment.files.real_path(t.path): t.path for t in foreign}
        skipped = [
            Skipped(t.path, f"it is optional, and lacks {listing(failed[t].missing)}")
            for t in optional
        ]
        skipped += [Skipped(t.path, "its package fails to import") for t in targets if is_broken]
        accepts = self.environment.python.accepts
        others = (p for p in self.package.paths if tag_of(p) and not accepts(p))
        skipped += [Skipped(path, "it is for another Python") for path in others]
        scenario = of_imports(
            imports,
            facts=(Unimportable(foreign, self.environment.python),),
            covers=paths_of_modules(imports.simulation.link_map.modules) | tried,
            skipped=skipped,
            caveats=list(optional.values()),
            whole=whole if unmet != kept else None,
        )
        if self.environment.python.is_windows and not self.named:
            allowances = [*_allow_after_siblings(trials), *scenario.allowances]
            scenario = attrs.evolve(scenario, allowances=allowances)
        return scenario, [*imports.simulation.link_map.dependencies, *requests]

    def _find_outdated(self, targets: Sequence[Target]) -> list[Target]:
        """Return the modules that load, and then fail for being built for an older NumPy."""
        binaries = {t.path: read_binary(self.environment.files, t.path) for t in targets}
        old = {
            path for build in find_old_builds(self.environment, binaries) for path in build.paths
        }
        return [target for target in targets if target.path in old]

    def _sort_out(self) -> tuple[list[Target], list[Target]]:
        """Return the files that this Python can import, and those that it cannot."""
        files, python = self.environment.files, self.environment.python
        if self.named:
            for path in self.package.paths:
                read_binary(files, path)  # a named file that cannot be read is the user's error
        every = [as_target(files, self.root, path) for path in self.package.paths]
        fitting = [t for t in every if not t.is_extension or python.accepts(t.path)]
        usable = {target.name for target in fitting if target.is_extension}
        foreign = [t for t in every if t.name not in usable and t.is_extension]
        return [target for target in fitting if target.is_extension or self.named], foreign

    def _is_optional(
        self, script: Script, target: Target, missing: Sequence[str], wrappers: Wrappers
    ) -> bool:
        """Tell whether a module is an add-on, and every module that uses it imports without it."""
        if not is_left_to_the_user(self.environment.files, target.path, missing):
            return False
        if is_left_out_by_conda(self.environment.files, target.path, missing):
            return True
        if not wrappers.are_all_lazy(target):
            return False
        imports = follow_imports(
            attrs.evolve(script, modules=tuple(wrappers.all(target)[:MAX_WRAPPERS]))
        )
        dying = {step for step, verdict in imports.verdicts.items() if verdict.fate == "fatal"}
        modules = imports.simulation.link_map.modules
        return not any(m.step in dying and m.path == target.path for m in modules)

    def _importers(self, target: Target, wrappers: Wrappers) -> list[str]:
        """Return the modules that may prepare the way for a file."""
        distribution = find_distribution(self.environment.files, target.path)
        own = target.name.partition(".")[0]
        siblings = [name for name in distribution.packages() if name != own] if distribution else []
        return [*(name for name in siblings if "test" not in name), *wrappers.eager(target)]


def _allow_after_siblings(trials: Mapping[Target, Trial]) -> Iterator[Allowance]:
    """Windows has no RPATH, so a package may leave it to one module to load a DLL for the rest."""
    missing = {name for trial in trials.values() for name in trial.missing}
    for target, trial in trials.items():
        brought = missing.intersection(request.name for request in trial.requests)
        if brought and not trial.has_failed:
            reason = f"it does load once {target.name} has been imported, which brings that DLL"
            yield Allowance("partial", reason, rules=["missing-library"], names=brought)
