"""Plans ``python -c "import a, b"``."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._fs.system import StrPath, System
from symsim._loaders.recipes import locate_opens
from symsim._model.errors import SymsimError
from symsim._model.steps import Open
from symsim._plan.scenario import Scenario, of_imports
from symsim._python.discovery import find_python
from symsim._python.imports import Imports, follow_imports
from symsim._python.interpreter import require_standard_library
from symsim._python.script import Environment, Script
from symsim._python.search_path import find_search_path
from symsim._rules.read_ahead import read_ahead


def plan_imports(
    system: System, modules: Sequence[str], python: StrPath | None, opens: Sequence[Open]
) -> Scenario:
    """Follow some imports, or raise ``SymsimError``."""
    interpreter = find_python(system, python)
    require_standard_library(system, interpreter)
    path = find_search_path(system, interpreter)
    environment = Environment(system=system, python=interpreter, search_path=path)
    script = Script(
        environment=environment,
        modules=tuple(dict.fromkeys(modules)),
        opens=locate_opens(environment.system, environment.python.program, opens),
    )
    imports = follow_imports(script, meanwhile=read_ahead)
    _require_modules(imports)
    return of_imports(imports)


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
