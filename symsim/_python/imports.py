"""Simulates ``python -c "import a, b"``."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping

import attrs

from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.linkmap import Dependency
from symsim._model.phrases import listing
from symsim._model.steps import Open, SourceLine
from symsim._packages.distributions import Distribution
from symsim._packages.owners import find_distribution
from symsim._python.finder import Spec
from symsim._python.follow.loads import Failure
from symsim._python.follow.native import SimulatedSide
from symsim._python.follow.values import Absence
from symsim._python.follower import Follower, Trace
from symsim._python.parallel import IdleWork, follow_in_parallel
from symsim._python.script import Script, Target
from symsim._python.verdicts import Verdict, judge_failures


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Imports:
    """A script and its outcome. A failed open is optional if the import survives it.

    ``steps`` counts those that the script takes, and ``ends`` those after each of its modules.
    ``found`` says where each top-level module came from, and ``extensions`` names the extension
    modules by their files. Nothing would catch the failure of the ``required`` ones.
    ``has_hooks`` means that modules may also come from somewhere that we cannot see.
    ``searches`` are the steps that stand for a package's own search for a library, each with the
    line that raises because it found none. ``left_open`` has what cannot be loaded, with the line
    that would load it, where it is not known whether the import gets there. ``unseen`` are
    the modules of the script that have no file, and that an import hook is to make.
    """

    script: Script
    simulation: Simulation
    verdicts: Mapping[int, Verdict]
    absences: Mapping[Absence, Failure]
    steps: int
    ends: tuple[int, ...]
    found: Mapping[str, Spec]
    extensions: Mapping[str, str]
    required: frozenset[str]
    has_hooks: bool
    searches: Mapping[int, SourceLine]
    unseen: tuple[str, ...]
    left_open: Mapping[str, SourceLine]
    assumptions: tuple[str, ...]

    @property
    def is_fatal(self) -> bool:
        """Whether a failed load or an absent module ends the import."""
        fates = [each.fate for each in self.verdicts.values()]
        return "fatal" in fates or any(each.fate == "fatal" for each in self.absences.values())

    @functools.cached_property
    def distributions(self) -> list[Distribution]:
        """Those of the installed packages that are imported."""
        paths = (spec.file for spec in self.found.values() if spec.file)
        files = self.script.environment.files
        return list(dict.fromkeys(filter(None, (find_distribution(files, p) for p in paths))))

    @property
    def title(self) -> str:
        return f"import {listing(self.script.modules, 6)}" if self.script.modules else ""


@attrs.frozen(kw_only=True)
class Trial:
    """What became of one open."""

    has_failed: bool
    requests: tuple[Dependency, ...]

    @property
    def missing(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.requests if each.provider is None))


class Session:
    """An interpreter that has run a script, and that can be asked about further files.

    ``stages`` holds what there was after the first of several modules.
    """

    def __init__(self, script: Script) -> None:
        self._native = SimulatedSide(simulate(script.start()), script.environment.python)
        self._follower = Follower(script, self._native)
        self._loads, self._importer = self._follower.loads, self._follower.importer
        self.stages = [
            _conclude(script, trace, self._native.simulation)
            for trace in self._follower.import_modules()
        ]
        self._script = script
        self.load(script.targets)

    def load(self, targets: Iterable[Target]) -> None:
        """Load some further files, each after its packages."""
        for target in targets:
            self._import_packages(target)
            if not self.has_met(target.path):
                self._follower.run(target.name, functools.partial(self._load, target))

    def outcome(self) -> Imports:
        """Return what has happened so far."""
        return _conclude(self._script, self._follower.trace(), self._native.simulation)

    def has_met(self, path: str) -> bool:
        """Tell whether a file is loaded, or the program has dealt with its failure."""
        simulation, failures = self._native.simulation, self._loads.failures
        real_path = simulation.files.real_path(path)
        return any(
            module.loaded or module.step not in failures or failures[module.step].fate != "unsure"
            for module in simulation.link_map.modules
            if module.real_path == real_path
        )

    def try_loading(self, target: Target) -> Trial:
        """Open a file after its packages. They are imported for good, but it is left out again."""
        self._import_packages(target)
        call = self._importer.extension_open(target.name, target.path)
        trial = self._native.simulation.apply(call)
        known = len(self._native.simulation.link_map.dependencies)
        return Trial(
            has_failed=len(trial.recipe.steps) in trial.link_map.failed_steps,
            requests=trial.link_map.dependencies[known:],
        )

    def _import_packages(self, target: Target) -> None:
        if target.is_extension and (package := target.name.rpartition(".")[0]):
            self._follower.run(package, functools.partial(self._importer.import_perhaps, package))

    def _load(self, target: Target) -> None:
        if target.is_extension:
            self._importer.import_file(target.name, target.path)
        else:
            call = self._importer.extension_open(target.name, target.path)
            self._loads.open(attrs.evolve(call, module=None), ("OSError",), 0)


def follow_imports(script: Script, *, meanwhile: IdleWork | None = None) -> Imports:
    """Simulate a script. ``meanwhile`` may be called for some modules, while the loader waits."""
    return follow_in_stages(script, meanwhile=meanwhile)[-1]


def follow_in_stages(script: Script, *, meanwhile: IdleWork | None = None) -> list[Imports]:
    """Simulate a script. If it has several modules, the outcome of the first alone comes first."""
    if (stages := follow_in_parallel(script, meanwhile)) is not None:
        return [_conclude(script, trace, simulation) for trace, simulation in stages]
    session = Session(script)
    return [*session.stages, session.outcome()]


def _conclude(script: Script, trace: Trace, simulation: Simulation) -> Imports:
    if len(trace.ends) < len(script.modules):
        script = attrs.evolve(script, modules=script.modules[: len(trace.ends)], targets=())
    failures = {step: f for step, f in trace.failures.items() if isinstance(step, int)}
    verdicts = judge_failures(simulation, failures, trace.sure)
    survived = {step for step, verdict in verdicts.items() if verdict.outcome == "survives"}
    search_path = script.environment.search_path
    title = f"import {listing(script.modules, 6)}" if script.modules else ""
    return Imports(
        script=script,
        simulation=attrs.evolve(_with_optional(simulation, survived), title=title),
        verdicts=verdicts,
        absences={key: f for key, f in trace.failures.items() if isinstance(key, Absence)},
        steps=len(simulation.recipe.steps),
        ends=trace.ends,
        found=trace.found,
        extensions=trace.extensions,
        required=trace.required,
        searches=trace.searches,
        unseen=trace.unseen,
        left_open=trace.left_open,
        has_hooks=trace.has_hooks or bool(search_path.assumptions),
        assumptions=(*search_path.assumptions, *trace.assumptions),
    )


def _with_optional(simulation: Simulation, optional: set[int]) -> Simulation:
    """Return the same process, with these opens marked as optional."""
    steps = tuple(
        attrs.evolve(step, optional=True) if number in optional and isinstance(step, Open) else step
        for number, step in enumerate(simulation.recipe.steps, 1)
    )
    recipe = attrs.evolve(simulation.recipe, steps=steps)
    return Simulation(recipe=recipe, link_map=simulation.link_map, loader=simulation.loader)
