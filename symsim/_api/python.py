"""``load_python``: the process that some imports make.

Nearly all is imported late, so that the child which follows the source starts up meanwhile.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from symsim._fs.system import StrPath, System, as_path, chosen_system
from symsim._model.errors import SymsimError
from symsim._python.child import prepare_child

if TYPE_CHECKING:
    from symsim._api.config import Opens
    from symsim._api.process import Process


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
    system = chosen_system(system)
    if not modules:
        raise SymsimError("there is nothing to import: give at least one module")
    for name in modules:
        if not isinstance(name, str) or not all(map(str.isidentifier, name.split("."))):
            raise SymsimError(f"{name!r} is not the name of a module")
    python = None if python is None else as_path(python)
    if system.root is None and not system.overlay:
        prepare_child()
    from symsim._api.config import as_steps
    from symsim._plan.python.imports import plan_imports

    plan = functools.partial(plan_imports, modules=modules, python=python, opens=as_steps(opens))
    if system.overlay:
        from symsim._api.machine import prepare_system

        system = prepare_system(system, [], python=python, simulate=lambda s: [plan(s).process])
    scenario = plan(system)
    from symsim._api.process import Process

    return Process(scenario)
