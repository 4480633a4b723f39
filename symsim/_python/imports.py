"""Simulates ``python -c "import a, b"``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._loaders.simulation import Recipe, Simulation
from symsim._loaders.start import simulate
from symsim._model.linkmap import Dependency
from symsim._model.phrases import listing
from symsim._model.steps import AddDllDirectory, Open, SourceLine, Step
from symsim._python.finder import Finder, Spec
from symsim._python.follow.importer import Importer
from symsim._python.follow.loads import Failure, Loads
from symsim._python.follow.omissions import state_omissions
from symsim._python.follow.values import Absence, OutOfStepsError, RaisedError
from symsim._python.interpreter import Interpreter
from symsim._python.search_path import SearchPath
from symsim._python.verdicts import Verdict, judge_failures


@attrs.frozen(kw_only=True)
class Environment:
    """An interpreter on a machine, with its module search path.

    It is ``partial`` if it holds only some wheels, so that an absent module is no fault.
    """

    system: System
    python: Interpreter
    search_path: SearchPath
    partial: bool = False

    @property
    def files(self) -> FileSystem:
        return files_of(self.system)

    def finder(self) -> Finder:
        return Finder(self.system, self.python, self.search_path)


@attrs.frozen(kw_only=True)
class Target:
    """A native file, with the name of its module; for a plain library, of its package."""

    name: str
    path: str
    is_extension: bool = True


@attrs.frozen(kw_only=True)
class Script:
    """What a process does: it takes the ``opens``, imports ``modules``, then loads ``targets``.

    It ``is_fixed`` if we made up the order of its modules, so that the user cannot change that.
    """

    environment: Environment
    modules: tuple[str, ...]
    opens: tuple[Step, ...] = ()
    targets: tuple[Target, ...] = ()
    is_fixed: bool = False


@attrs.frozen(kw_only=True, eq=False)
class Imports:
    """A script and its outcome. A failed open is optional if the import survives it.

    ``ends`` counts the steps after each of the script's modules. ``found`` says where each
    top-level module came from, and ``extensions`` names the extension modules by their files.
    Nothing would catch the failure of the ``required`` ones.
    ``has_hooks`` means that modules may also come from somewhere that we cannot see.
    ``searches`` are the steps that stand for a package's own search for a library, each with the
    line that raises because it found none.
    """

    script: Script
    simulation: Simulation
    verdicts: Mapping[int, Verdict]
    absences: Mapping[Absence, Failure]
    ends: tuple[int, ...]
    found: Mapping[str, Spec]
    extensions: Mapping[str, str]
    required: frozenset[str]
    has_hooks: bool
    searches: Mapping[int, SourceLine]
    assumptions: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Trial:
    """What became of one open."""

    has_failed: bool
    requests: tuple[Dependency, ...]

    @property
    def missing(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.requests if each.provider is None))


class Session:
    """An interpreter that has run a script, and that can be asked about further files."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._loads = Loads(_start(script))
        self._importer = importer = Importer(script.environment.finder(), self._loads)
        self._ends: list[int] = []
        for line in script.environment.search_path.start_up:
            self._run(
                line, functools.partial(importer.guess, functools.partial(importer.run_text, line))
            )
        for name in ("sitecustomize", "usercustomize"):
            if importer.find_spec(name):
                self._run(name, functools.partial(importer.import_perhaps, name))
        for name in script.modules:
            self._run(name, functools.partial(importer.import_module, name))
            self._ends.append(len(self._loads.simulation.recipe.steps))
        for target in script.targets:
            self._import_packages(target)
            if not self.has_met(target.path):
                self._run(target.name, functools.partial(self._load, target))

    def outcome(self) -> Imports:
        """Return what has happened so far."""
        loads, importer = self._loads, self._importer
        failures = {step: f for step, f in loads.failures.items() if isinstance(step, int)}
        verdicts = judge_failures(loads.simulation, failures, importer.sure)
        survived = {step for step, verdict in verdicts.items() if verdict.outcome == "survives"}
        search_path = self._script.environment.search_path
        modules = self._script.modules
        title = f"import {listing(modules, 6)}" if modules else ""
        return Imports(
            script=self._script,
            simulation=attrs.evolve(_with_optional(loads.simulation, survived), title=title),
            verdicts=verdicts,
            absences={
                k: attrs.evolve(f) for k, f in loads.failures.items() if isinstance(k, Absence)
            },
            ends=tuple(self._ends),
            found=dict(importer.found),
            extensions=dict(importer.extensions),
            required=frozenset(importer.required),
            searches=dict(loads.searched),
            has_hooks=importer.has_hooks or bool(search_path.assumptions),
            assumptions=(*search_path.assumptions, *state_omissions(importer), *loads.assumptions),
        )

    def has_met(self, path: str) -> bool:
        """Tell whether a file is loaded, or the program has dealt with its failure."""
        simulation, failures = self._loads.simulation, self._loads.failures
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
        trial = self._loads.simulation.apply(call)
        known = len(self._loads.simulation.link_map.dependencies)
        return Trial(
            has_failed=len(trial.recipe.steps) in trial.link_map.failed_steps,
            requests=trial.link_map.dependencies[known:],
        )

    def _import_packages(self, target: Target) -> None:
        if target.is_extension and (package := target.name.rpartition(".")[0]):
            self._run(package, functools.partial(self._importer.import_perhaps, package))

    def _load(self, target: Target) -> None:
        if target.is_extension:
            self._importer.import_file(target.name, target.path)
        else:
            call = self._importer.extension_open(target.name, target.path)
            self._loads.open(attrs.evolve(call, module=None), ("OSError",), 0)

    def _run(self, name: str, action: Callable[[], object]) -> None:
        try:
            action()
        except RaisedError as error:
            self._loads.fail(error, self._importer.frame.module, error.doubt)
        except (OutOfStepsError, RecursionError):
            self._loads.cannot_read(SourceLine(f"import {name}"))


def follow_imports(script: Script) -> Imports:
    """Simulate a script."""
    return Session(script).outcome()


def _with_optional(simulation: Simulation, optional: set[int]) -> Simulation:
    """Return the same process, with these opens marked as optional."""
    steps = tuple(
        attrs.evolve(step, optional=True) if number in optional and isinstance(step, Open) else step
        for number, step in enumerate(simulation.recipe.steps, 1)
    )
    recipe = attrs.evolve(simulation.recipe, steps=steps)
    return Simulation(recipe=recipe, link_map=simulation.link_map, loader=simulation.loader)


def _start(script: Script) -> Simulation:
    environment = script.environment
    python, files = environment.python, environment.files
    steps: tuple[Step, ...] = script.opens
    if python.is_windows and files.is_folder(files.join(python.base_prefix, "conda-meta")):
        # conda patches its Python to add these, in this order (CondaEcosystemModifyDllSearchPath).
        added = ("bin", "Scripts", "Library/bin", "Library/usr/bin", "Library/mingw-w64/bin")
        folders = filter(files.is_folder, (files.join(python.base_prefix, name) for name in added))
        steps = (*(AddDllDirectory(folder=folder) for folder in folders), *steps)
    if python.is_windows and python.is_stub:
        runtime = "python{}{}".format(*python.version) + "t" * python.is_free_threaded
        steps = (Open(name=f"{runtime}.dll"), *steps)
    return simulate(Recipe(system=environment.system, program=python.program, steps=steps))
