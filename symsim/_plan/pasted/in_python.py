"""A failure in Python: the imports that its traceback shows, and then the file that it names."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

from symsim._loaders.recipes import locate_opens, make_recipe
from symsim._loaders.start import simulate
from symsim._model.library_names import is_library_name, library_stem
from symsim._model.paths import base_name, below, enclosing_sites, folder_of, join, relative_path
from symsim._model.phrases import listing
from symsim._model.steps import Open
from symsim._packages.distributions import read_text
from symsim._packages.owners import find_distribution
from symsim._plan.message.clues import Clues
from symsim._plan.pasted.search import FileFinder, named, tree_around
from symsim._plan.pasted.suspects import MAX_FILES_TRIED, Candidate, Suspects
from symsim._plan.python.script import with_script
from symsim._plan.python.site import installed_environment
from symsim._plan.scenario import of_imports
from symsim._python.discovery import (
    active_pythons,
    find_python,
    python_of_path,
    python_of_program,
    pythons_at_hand,
    pythons_in,
)
from symsim._python.finder import tag_of
from symsim._python.imports import Imports, follow_imports
from symsim._python.interpreter import Interpreter
from symsim._python.packages import as_target, import_root, is_extension, native_files
from symsim._python.script import Environment, Script, Target
from symsim._python.search_path import find_search_path
from symsim._python.tracebacks import TraceFrame
from symsim._python.wrappers import Wrappers
from symsim._rules.evidence.mismatched_build import find_old_builds, find_other_core
from symsim._rules.evidence.mixed_releases import find_mixed
from symsim._rules.packages.installation import Installation

_MAX_RIVALS = 3
_MAX_PYTHONS = 4
_MAX_LEVELS = 3  # of libraries between an extension module and what fails
_IMPORT = re.compile(r"(?m)^(?:from ([A-Za-z_][\w.]*) import ?\(?(\w*)|import ([\w., ]+))")


def likely_pythons(clues: Clues) -> list[Interpreter]:
    """Return the interpreters that may have printed a message; none if it is another program's.

    A path into an environment settles it. The Python on PATH is only for an error of Python's.
    """
    system, runtime, program = clues.system, clues.failure.runtime, clues.message.program
    is_python = bool(runtime and runtime.is_python)
    if program:
        is_python = base_name(program).startswith("python")
    if not is_python and (runtime or program or clues.request.host):
        return []
    if clues.request.python:
        return [find_python(system, clues.request.python)]
    if (host := clues.request.host) and base_name(host).lower().startswith("python"):
        return [find_python(system, host)]
    owners = (python_of_path(system, p) for p in (*filter(None, [clues.program]), *clues.nearby))
    # Frames in the standard library or a base environment also show in a virtual environment.
    found = sorted(filter(None, owners), key=lambda python: python.prefix == python.base_prefix)
    if ran := [path for path in clues.ran if re.fullmatch(r"python[\d.]*t?", base_name(path))]:
        real_path = clues.files.real_path
        found = [python for python in found if real_path(python.program) in map(real_path, ran)]
        if last := python_of_program(system, ran[0]):
            found.insert(0 if last.prefix != last.base_prefix else len(found), last)
    if not found and clues.own_python:
        return []  # one that is not simulated, such as Python 2; it is a program like any other
    is_foreign = clues.binaries and not any(is_extension(clues.files, p) for p in clues.binaries)
    if not (found or is_python) and is_foreign:
        return []  # neither its words nor its files have to do with Python
    if not found or found[0].prefix == found[0].base_prefix:
        scripts = (folder_of(path) for path in clues.nearby if path.endswith(".py"))
        found += pythons_at_hand(system)
        for folder in dict.fromkeys((*itertools.islice(scripts, 3), system.cwd)):
            found += pythons_in(system, folder, any_name=True)
    if not found and is_python:
        found += itertools.islice(active_pythons(system), 1)
    if clues.message.is_of_windows or clues.message.is_of_musl:
        starts = ((each, simulate(make_recipe(system, each.program))) for each in found)
        found = [each for each, start in starts if clues.could_be_said_by(start)]
    by_prefix = {python.prefix: python for python in reversed(found)}
    return [by_prefix[p] for p in dict.fromkeys(python.prefix for python in found)][:_MAX_PYTHONS]


class PythonSuspects(Suspects):
    """One interpreter, with its packages."""

    def __init__(self, clues: Clues, search: FileFinder, python: Interpreter) -> None:
        super().__init__(clues, search)
        self._python = python
        located = ((frame, clues.locate(frame.path)) for frame in clues.failure.frames)
        self._frames = [
            attrs.evolve(frame, path=path)
            for frame, path in located
            if path and self.files.is_file(path)
        ]

    def homes(self) -> list[str]:
        environment = self._environment
        inner = [f.path for f in reversed(self._frames) if not _is_script(f, environment)]
        return [_home(environment, path) for path in inner if _module_of(environment, path)]

    def places(self) -> list[str]:
        environment, homes = self._environment, self.homes()
        trees = tree_around(self.files, self._entry.path if self._entry else self.clues.system.cwd)
        editable = [entry.folder for entry in environment.search_path.entries if entry.from_pth]
        modules = [folder for folder in self._python.stdlib if folder.endswith(("dynload", "DLLs"))]
        return [*homes, *environment.search_path.sites, *editable, *modules, *trees]

    def command(self) -> tuple[str, ...]:
        return (self._python.executable, self._entry.path) if self._entry else ()

    def is_windows(self) -> bool:
        return self._python.is_windows

    def as_named(self) -> Iterator[Candidate]:
        named_files = list(filter(is_library_name, self.clues.binaries))
        if self.message.asks == "needed":  # a plain library came by way of some extension module
            named_files = [path for path in named_files if is_extension(self.files, path)]
        script = self._script(named_files)
        module = self.message.module
        if module and self.message.weight == "weak" and not script.modules:
            script = attrs.evolve(script, modules=(module,))
        if script.modules or script.targets:
            yield self._attempt(imports := follow_imports(script))
            for path, place in imports.left_open.items():
                opened = of_imports(imports).after(imports.simulation.apply(Open(name=path)))
                guess = f"{place} is taken to load {path}"
                yield Candidate(opened, f"loading {path}").guessing(guess)
            yield from self._after_rivals(imports)
        if self._entry:  # it may call ctypes itself
            environment, name = with_script(self._environment, self._entry.path)
            whole = attrs.evolve(script, environment=environment, modules=(name,), is_fixed=True)
            yield self._attempt(follow_imports(whole))

    def as_searched(self) -> Iterator[Candidate]:
        for path in filter(is_library_name, self.clues.binaries):
            if not is_extension(self.files, path):
                yield from self.loading(path)
        yield from super().as_searched()

    def loading(self, path: str) -> Iterator[Candidate]:
        if not self._is_ours(path):
            return
        for user in itertools.islice(self._extensions_above(path), 2):
            guess = f"{base_name(path)} is taken to be loaded for {user}"
            yield self._attempt(follow_imports(self._script([user])), guess)
        yield self._attempt(follow_imports(self._script([path])))

    def opening(self, name: str, caller: str | None) -> Iterator[Candidate]:
        if caller and not self._is_ours(caller):
            return
        user = caller and next(self._extensions_above(caller), caller)
        imports = follow_imports(self._script([user] if user else []))
        modules = imports.simulation.link_map.modules
        real_path = caller and self.files.real_path(caller)
        loaded = next((m.path for m in modules if m.loaded and m.real_path == real_path), None)
        if loaded or not caller:
            simulation = imports.simulation.apply(Open(name=name, caller=loaded))
            what = f"{caller or self._python.executable} opening {name}"
            yield Candidate(of_imports(imports).after(simulation), what)

    def other_causes(self) -> Iterator[Candidate]:
        yield from super().other_causes()
        message, sites = self.message, self._environment.search_path.sites
        if message.interface:
            modules = (path for path in self.clues.nearby if path.endswith(".py"))
            homes = [_home(self._environment, path) for path in modules]
            if old := find_old_builds(self.files, message.interface, sites, self.pool, homes):
                yield self.from_files(old, [path for build in old for path in build.paths])
        elif message.framework and self.clues.folders:
            plug_ins, libraries = named(self.pool, message.plug_ins), self.search.below(sites)
            for found in find_other_core(self.files, message.framework, plug_ins, libraries):
                guess = f"the application is taken to use {found.other}"
                yield self.from_files([found], [found.plug_in], guess)

    def as_last_resort(self) -> Iterator[Candidate]:
        """A package may have refused, as it was imported, the release of another that it met."""
        yield from super().as_last_resort()
        if not (self.message.names or self.message.symbol):
            paths = [frame.path for frame in reversed(self._frames) if frame.is_import]
            users = dict.fromkeys(filter(None, (find_distribution(self.files, p) for p in paths)))
            installation = Installation.of(self._environment)
            for mixed in find_mixed(installation, users, installation.distributions):
                yield self.from_files([mixed], paths[:1])

    def _extensions_above(self, path: str) -> Iterator[str]:
        """Yield the extension modules that link with a library, which may rely on their RPATH."""
        level = [] if is_extension(self.files, path) else [path]
        for _ in range(_MAX_LEVELS):
            names = set(map(base_name, level[:MAX_FILES_TRIED]))
            users = list(self.search.needing(self._own_libraries, names)) if names else []
            level = [user for user in users if not is_extension(self.files, user)]
            yield from (user for user in users if user not in level)

    @functools.cached_property
    def _own_libraries(self) -> list[str]:
        return list(filter(self._is_ours, self.pool))

    def _is_ours(self, path: str) -> bool:
        """Rule out programs, and what a search has found in another environment."""
        if not is_library_name(path):
            return False
        sites = map(self.files.real_path, self._environment.search_path.sites)
        site = enclosing_sites(self.files.real_path(path))[:1]
        is_foreign = (site and site[0] not in sites) or (
            tag_of(path) and not self._python.accepts(path)
        )
        return path in self.clues.binaries or not is_foreign

    def _after_rivals(self, imports: Imports) -> Iterator[Candidate]:
        script = imports.script
        rivals = () if self.message.interface else dict.fromkeys(_rivals(imports))
        for rival in itertools.islice(rivals, _MAX_RIVALS):
            trial = follow_imports(attrs.evolve(script, modules=(rival, *script.modules)))
            guess = f"{rival} was imported earlier, which the traceback does not show"
            yield self._attempt(trial, guess)

    def _attempt(self, imports: Imports, *guesses: str) -> Candidate:
        script = imports.script
        loads = [f"import {listing(script.modules)}"] if script.modules else []
        loads += [f"loading {target.path}" for target in script.targets]
        what = f"{', then '.join(loads)}, in {self._python.executable}"
        # If a module was not found, then no import hook has supplied it.
        has_hooks = imports.has_hooks and not self.message.module
        scenario = of_imports(attrs.evolve(imports, has_hooks=has_hooks))
        is_known = self.clues.request.python or self._python.executable in self.clues.ran
        if not (is_known or any(map(self._holds, self.clues.nearby))):
            scenario = scenario.guessing(f"the Python is taken to be {self._python.executable}")
        return Candidate(scenario, what).guessing(*guesses)

    def _holds(self, path: str) -> bool:
        return below(path, self._python.prefix) is not None

    def _script(self, paths: Sequence[str]) -> Script:
        """Return the imports of the traceback, followed by the loading of some files."""
        environment = self._reaching(self._environment, paths)
        finder, files = environment.finder(), self.files
        modules: list[str] = []
        for frame in self._frames:
            if _is_script(frame, environment):
                modules += _imported_before(environment, frame)
            elif frame.is_import and (name := _module_of(environment, frame.path)):
                modules.append(name)
        targets = [self._target(environment, path) for path in paths]
        tops = (target.name.partition(".")[0] for target in targets)
        specs = {top: finder.find(top, finder.path) for top in tops if top}
        modules += [top for top, spec in specs.items() if spec and spec.kind != "namespace"]
        if not self._frames:
            for target in targets:
                if target.name:
                    root = import_root(files, target.path, finder.path)
                    modules += Wrappers(files, root, _home(environment, target.path)).eager(target)[
                        :1
                    ]
        return Script(
            environment=environment,
            modules=tuple(_outermost(modules)),
            opens=locate_opens(environment.system, self._python.program, self.clues.request.opens),
            targets=tuple(targets),
        )

    def _target(self, environment: Environment, path: str) -> Target:
        folders = [entry.folder for entry in environment.search_path.entries]
        return as_target(self.files, import_root(self.files, path, folders), path)

    @functools.cached_property
    def _installed(self) -> Environment:
        return installed_environment(self.clues.system, self._python)

    @functools.cached_property
    def _entry(self) -> TraceFrame | None:
        """The frame of the user's script."""
        return next((frame for frame in self._frames if _is_script(frame, self._installed)), None)

    @functools.cached_property
    def _environment(self) -> Environment:
        environment = self._installed
        if self._entry:
            path = environment.search_path.led_by(
                folder_of(self._entry.path), "the script's folder"
            )
        else:
            path = find_search_path(self.clues.system, self._python)
        frames = [frame.path for frame in self._frames]
        return self._reaching(attrs.evolve(environment, search_path=path), frames)

    def _reaching(self, environment: Environment, paths: Sequence[str]) -> Environment:
        """Add the folders of some modules, as that process may have had another PYTHONPATH."""
        path = environment.search_path
        for shown in paths:
            folders = [entry.folder for entry in path.entries]
            is_module = not is_library_name(shown) or is_extension(self.files, shown)
            if is_module and (root := import_root(self.files, shown, folders)) not in folders:
                path = path.led_by(root, "the path of that process")
        return attrs.evolve(environment, search_path=path)


def _module_of(environment: Environment, path: str) -> str | None:
    """Return the name of the module in a file; None for the standard library's."""
    root = import_root(environment.files, path, (e.folder for e in environment.search_path.entries))
    name = relative_path(path, root).removesuffix(".py").removesuffix("/__init__")
    is_module = all(map(str.isidentifier, name.split("/"))) and not name.endswith("__main__")
    return name.replace("/", ".") if is_module and root not in environment.python.stdlib else None


def _home(environment: Environment, path: str) -> str:
    root = import_root(environment.files, path, (e.folder for e in environment.search_path.entries))
    return join(root, relative_path(path, root).partition("/")[0])


def _is_script(frame: TraceFrame, environment: Environment) -> bool:
    beside = join(folder_of(frame.path), "__init__.py")
    stdlib = environment.python.stdlib
    is_installed = enclosing_sites(frame.path) or any(below(frame.path, f) for f in stdlib)
    return not is_installed and not environment.files.is_file(beside)


def _imported_before(environment: Environment, frame: TraceFrame) -> Iterator[str]:
    """Yield the modules that a script imports, up to and with the line that failed."""
    finder = environment.finder()
    lines = read_text(environment.files, frame.path).split("\n")[: frame.line]
    for source, first, listed in _IMPORT.findall(
        "\n".join([*lines[:-1], *(n.strip() for n in lines[-1:])])
    ):
        for name in (
            [source] if source else (part.split()[0] for part in listed.split(",") if part.split())
        ):
            top, *inner = name.split(".")
            spec = finder.find(top, finder.path)
            if spec is not None:
                inside = [join(folder, *inner) for folder in spec.folders or ()]
                yield f"{name}.{first}" if first and finder.find(first, inside) else name


def _outermost(modules: Sequence[str]) -> Iterator[str]:
    """Yield each module once, leaving out the packages that a later one imports anyway."""
    distinct = list(dict.fromkeys(modules))
    for index, name in enumerate(distinct):
        if not any(earlier.startswith(name + ".") for earlier in distinct[:index]):
            yield name


def _rivals(imports: Imports) -> Iterator[str]:
    """Yield the packages that ship another library under the name of one that is loaded."""
    environment = imports.script.environment
    own = [m for m in imports.simulation.link_map.modules if m.step]
    stems = {library_stem(module.name) for module in own} - {None}
    for site in environment.search_path.sites:
        for path in native_files(environment.files, site):
            top = relative_path(path, site).partition("/")[0].removesuffix(".libs")
            is_other = top.isidentifier() and top not in imports.found
            if (
                is_other
                and library_stem(base_name(path)) in stems
                and not is_extension(environment.files, path)
            ):
                yield top
