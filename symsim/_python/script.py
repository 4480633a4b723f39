"""What a Python process is asked to do, and where."""

from __future__ import annotations

import attrs

from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of, vary, with_host_dlls
from symsim._loaders.simulation import Recipe
from symsim._model.steps import AddDllDirectory, Open, Step
from symsim._python.finder import Finder
from symsim._python.interpreter import Interpreter
from symsim._python.search_path import SearchPath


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
    If it ``is_lenient``, an absent module is a fault only if a required package is absent too.
    If one of the extension modules in ``value_errors`` fails, it raises ValueError.
    """

    environment: Environment
    modules: tuple[str, ...]
    opens: tuple[Step, ...] = ()
    targets: tuple[Target, ...] = ()
    is_fixed: bool = False
    is_lenient: bool = False
    value_errors: frozenset[str] = frozenset()

    @property
    def needs_every_module(self) -> bool:
        return not (self.is_lenient or self.environment.partial)

    def with_files(self, files: FileSystem) -> Script:
        """Return it on other files, without the targets that those lack."""
        system = vary(self.environment.system, files=files)
        targets = tuple(each for each in self.targets if files.is_file(each.path))
        environment = attrs.evolve(self.environment, system=system)
        return attrs.evolve(self, environment=environment, targets=targets)

    def start(self) -> Recipe:
        """Return the process as it is before it runs any Python code."""
        environment = self.environment
        python, files = environment.python, environment.files
        steps: tuple[Step, ...] = self.opens
        if python.is_windows and files.is_folder(files.join(python.base_prefix, "conda-meta")):
            # conda patches its Python to add these, in order (CondaEcosystemModifyDllSearchPath).
            added = ("bin", "Scripts", "Library/bin", "Library/usr/bin", "Library/mingw-w64/bin")
            folders = filter(
                files.is_folder, (files.join(python.base_prefix, name) for name in added)
            )
            steps = (*(AddDllDirectory(folder=folder) for folder in folders), *steps)
        if python.is_windows and python.is_stub:
            runtime = "python{}{}".format(*python.version) + "t" * python.is_free_threaded
            steps = (Open(name=f"{runtime}.dll"), *steps)
        system = environment.system
        if python.format == "macho" and python.is_stub:
            runtime = "libpython{}.{}.dylib".format(*python.version)
            system = with_host_dlls(system, [runtime])
            steps = (Open(name=f"@executable_path/{runtime}", scope="global"), *steps)
        return Recipe(system=system, program=python.program, steps=steps)
