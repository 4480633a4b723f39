"""``load_python``: the process that some imports make.

The rules are imported late, so that the source is being followed while they load.
"""

from __future__ import annotations

from collections.abc import Sequence

from symsim._api.config import Opens, as_steps
from symsim._api.machine import prepare_system
from symsim._api.process import Process
from symsim._fs.system import StrPath, System, as_path
from symsim._loaders.recipes import locate_opens
from symsim._loaders.simulation import Simulation
from symsim._model.errors import SymsimError
from symsim._model.steps import Open
from symsim._plan.scenario import of_imports
from symsim._python.discovery import find_python
from symsim._python.imports import Imports, follow_imports
from symsim._python.interpreter import require_standard_library
from symsim._python.script import Environment, Script
from symsim._python.search_path import find_search_path
from symsim._rules.read_ahead import read_ahead


def load_python(
    *modules: str, python: StrPath | None = None, system: System | None = None, opens: Opens = ()
) -> Process:
    """Simulate ``python -c "import a, b"``, by reading the source. Nothing is run.

    Args:
        modules: The modules to import, in this order.
        python: The interpreter: its path, its name on PATH, or an environment's folder. By default
            that of the active environment. It need not have symsim installed.
        system: The machine; by default ``System.host()``.
        opens: Libraries to open before the imports, as for ``check``.
    """
    if not modules:
        raise SymsimError("there is nothing to import: give at least one module")
    for name in modules:
        if not isinstance(name, str) or not all(map(str.isidentifier, name.split("."))):
            raise SymsimError(f"{name!r} is not the name of a module")
    steps = as_steps(opens)
    python = None if python is None else as_path(python)

    def follow(system: System) -> Process:
        return _follow(system, python, tuple(dict.fromkeys(modules)), steps)

    def simulate(system: System) -> Sequence[Simulation]:
        return follow(system)._simulations()

    return follow(prepare_system(system, [], python=python, simulate=simulate))


def _follow(
    system: System, python: str | None, modules: tuple[str, ...], opens: tuple[Open, ...]
) -> Process:
    interpreter = find_python(system, python)
    require_standard_library(system, interpreter)
    path = find_search_path(system, interpreter)
    environment = Environment(system=system, python=interpreter, search_path=path)
    script = Script(
        environment=environment,
        modules=modules,
        opens=locate_opens(environment.system, environment.python.program, opens),
    )
    imports = follow_imports(script, meanwhile=read_ahead)
    _require_modules(imports)
    return Process(of_imports(imports))


def _require_modules(imports: Imports) -> None:
    """Refuse a module that is simply not there. One that is hidden or misbuilt is a finding."""
    from symsim._rules.python.hidden_packages import find_hidden
    from symsim._rules.python.missing_module import foreign_builds

    environment = imports.script.environment
    for absence in imports.absences:
        is_asked = any(f"{m}.".startswith(f"{absence.name}.") for m in imports.script.modules)
        if not is_asked or absence.importer_file or foreign_builds(environment.finder(), absence):
            continue
        if not any(hidden.has(imports, absence) for hidden in find_hidden(imports)):
            executable = environment.python.executable
            raise SymsimError(f"no module named {absence.name!r} is found for {executable}")
