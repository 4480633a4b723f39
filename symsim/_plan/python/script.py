"""Follows the imports of a Python script, as ``python app.py`` would make them."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeGuard

import attrs

from symsim._loaders.recipes import locate_opens
from symsim._model.errors import FileError
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._plan.plan import Plan
from symsim._plan.python.site import installed_environment
from symsim._plan.request import Request
from symsim._plan.scenario import of_imports, paths_of_modules
from symsim._python.discovery import find_python, python_of_path, pythons_in
from symsim._python.imports import follow_imports
from symsim._python.interpreter import Interpreter, require_standard_library
from symsim._python.script import Environment, Script


def plan_script(request: Request, path: str) -> Plan:
    """Plan a script's top level, and then the imports below its ``if __name__ == "__main__"``."""
    system, files = request.system, request.files
    tree = _parse(request, path)
    python = _find_python(request, path)
    require_standard_library(system, python)
    environment, name = with_script(installed_environment(system, python), path)
    script = Script(
        environment=environment,
        modules=(name, *dict.fromkeys(_modules_of(_main_statements(tree)))),
        opens=locate_opens(system, environment.python.program, request.opens),
        is_fixed=True,
    )
    imports = follow_imports(script)
    covers = {**paths_of_modules(imports.simulation.link_map.modules), files.real_path(path): path}
    finder = environment.finder()
    tops = dict.fromkeys(module.partition(".")[0] for module in _modules_of(ast.walk(tree)))
    specs = {top: finder.find(top, finder.path) for top in tops if top not in imports.found}
    stdlib = environment.python.stdlib
    later = [top for top, spec in specs.items() if spec and spec.found_in not in stdlib]
    said = f"{listing(later)}, which the script imports only later, can be loaded (not checked)"
    return Plan([of_imports(imports, covers=covers, caveats=[said] if later else [])])


def _parse(request: Request, path: str) -> ast.Module:
    source = request.files.read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FileError(path, f"is not Python that can be read: {error}", "syntax") from None


def _find_python(request: Request, path: str) -> Interpreter:
    """Return the Python that the user names, the script's own, or else the active one."""
    system, files = request.system, request.files
    if request.python or system.env.get("VIRTUAL_ENV"):
        return find_python(system, request.python)
    first = re.match(rb"#! *(/\S*/python[\d.]*)\s", files.read_head(path, 256))
    program = first[1].decode("utf-8", "surrogateescape") if first else path
    return (
        python_of_path(system, program)
        or next(pythons_in(system, folder_of(path)), None)
        or find_python(system, None)
    )


def with_script(environment: Environment, path: str) -> tuple[Environment, str]:
    """Return an environment in which a script can be imported, and the name to import it by."""
    search_path = environment.search_path
    if folder_of(path) not in (entry.folder for entry in search_path.entries[:1]):
        search_path = search_path.led_by(folder_of(path), "the script's folder")
    name = re.sub(r"\W|^(?=\d)", "_", base_name(path).rpartition(".")[0] or base_name(path))
    finder = attrs.evolve(environment, search_path=search_path).finder()
    spec = finder.find(name, finder.path)
    if spec is None or spec.file != path or name == "__main__":
        name = "__script__"
        search_path = attrs.evolve(search_path, redirects=(*search_path.redirects, (name, path)))
    return attrs.evolve(environment, search_path=search_path), name


def _main_statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """Yield the statements below the main guard, and those of the functions that these call."""
    functions = {node.name: node.body for node in tree.body if isinstance(node, ast.FunctionDef)}
    pending = [each for node in tree.body if _is_main_guard(node) for each in node.body][::-1]
    while pending:
        yield (statement := pending.pop())
        if isinstance(statement, ast.Expr | ast.Assign | ast.Return | ast.Raise):
            for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
                pending += functions.pop(getattr(call.func, "id", ""), [])[::-1]


def _is_main_guard(node: ast.stmt) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _modules_of(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
