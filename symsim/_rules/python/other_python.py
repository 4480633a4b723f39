"""Recognises an extension module that was built for another Python."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from symsim._model.findings import CAUSE, GUESS, Finding, Severity
from symsim._model.linkmap import Module, base_name
from symsim._model.phrases import listing
from symsim._python.finder import parse_tag, tag_of
from symsim._python.imports import Imports
from symsim._python.interpreter import C_API, Interpreter
from symsim._rules import wrong_python
from symsim._rules.rule import Fault

_RUNTIME = re.compile(r"(?i)(?:lib)?python(\d)\.?(\d{1,2})(t?)\w{0,3}\.(?:dll|so[\d.]*)")


def rebuild_hint(python: Interpreter) -> str:
    """Return the remedy for any build for another Python."""
    return f"{GUESS}reinstall or rebuild it with {python.executable}"


def describe_tag(path: str, python: Interpreter) -> str:
    """Return the Python that a file's name is tagged for, such as "Python 3.10"."""
    tag = parse_tag(tag_of(path) or "")
    if tag is None:
        return tag_of(path) or ("Linux" if path.endswith(".so") else "Windows")
    (major, minor), flags, platform = tag
    label = f"Python {major}.{minor}{flags}"
    return label if label != python.label else f"{label} on {platform}"


def report_foreign_builds(
    name: str, paths: Sequence[str], python: Interpreter, severity: Severity = "error"
) -> Finding:
    """Return the finding for a module that is there only under other Pythons' tags."""
    built_for = listing(dict.fromkeys(describe_tag(path, python) for path in paths))
    return Finding(
        rule=wrong_python.RULE.name,
        severity=severity,
        message=f"{name} is built for {built_for}, and this is {python.label}",
        paths=tuple(paths),
        evidence=(f"to {python.executable} there is no such module",),
        hints=(
            f"{CAUSE}{base_name(paths[0])} is for another Python; this one looks only for "
            f"names that end in {listing(python.suffixes).replace(' and ', ' or ')}",
            rebuild_hint(python),
        ),
    )


def explain_other_python(fault: Fault, python: Interpreter) -> list[str]:
    """Return the hints for a fault that lies between a library and the interpreter itself."""
    user, symbols = fault.module.name, fault.finding.symbols
    if fault.finding.rule == "unresolved-symbol" and all(map(C_API.match, symbols)):
        why = f"{python.label} does not export {listing(symbols, 3)}"
    elif fault.finding.rule == "missing-library" and fault.dependency is not None:
        linked = _linked_python(fault.dependency.name)
        if linked is None or linked == python.label:
            return []
        why = f"it is linked to {linked}, and this is {python.label}"
    else:
        return []
    return [f"{CAUSE}{user} was built for another Python: {why}", rebuild_hint(python)]


def find_misfits(imports: Imports) -> Iterator[Finding]:
    """Yield a finding for each extension module that loads, and that Python then cannot use."""
    python = imports.script.environment.python
    for module in imports.simulation.link_map.modules:
        name = imports.extensions.get(module.path)
        if name is None or not module.loaded:
            continue
        linked = next(filter(None, map(_linked_python, module.binary.needed)), python.label)
        last, exports = name.rpartition(".")[2], module.binary.exports.names
        if linked != python.label:
            # On Linux the interpreter's own symbols come first, so the second runtime lies idle.
            severity: Severity = "error" if python.is_windows else "warning"
        elif f"init{last}" in exports and f"PyInit_{last}" not in exports:
            linked, severity = "Python 2", "error"
        else:
            yield from _report_no_entry_point(imports, module, last)
            continue
        yield Finding(
            rule=wrong_python.RULE.name,
            severity=severity,
            message=f"{module.name} is built for {linked}, and this is {python.label}",
            paths=(module.path,),
            hints=(f"{CAUSE}it was linked for another Python", rebuild_hint(python)),
        )


def _report_no_entry_point(imports: Imports, module: Module, name: str) -> Iterator[Finding]:
    wanted = f"PyInit_{name}"
    if module.path not in imports.required or not name.isascii():
        return
    modules = imports.simulation.link_map.modules  # dlsym looks in its dependencies too
    spellings = (wanted, f"PyModExport_{name}")
    if not any(each in m.binary.exports.names for m in modules for each in spellings):
        others = sorted(n for n in module.binary.exports.names if n.startswith("PyInit_"))
        cause = (
            f"it has {listing(others)}, so it was renamed"
            if others
            else "it is a plain library, or its entry point is hidden"
        )
        yield Finding(
            rule="missing-export",
            severity="error",
            message=f"{module.name} does not export {wanted}, so Python cannot import it",
            paths=(module.path,),
            symbols=(wanted,),
            hints=(
                CAUSE + cause,
                f"{GUESS}give the module the same name in its source and its file",
            ),
        )


def _linked_python(library: str) -> str | None:
    match = _RUNTIME.fullmatch(base_name(library))
    return match and f"Python {match[1]}.{match[2]}{match[3].lower()}"
