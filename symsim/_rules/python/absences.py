"""Explains the modules that an import needs and does not find."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from symsim._model.findings import CAUSE, GUESS, Finding, Severity
from symsim._model.phrases import listing
from symsim._packages.owners import site_folders
from symsim._python.finder import Finder
from symsim._python.follow.values import Absence
from symsim._python.imports import Imports
from symsim._rules import missing_module
from symsim._rules.python.other_python import report_foreign_builds


def explain_absences(imports: Imports, *, already_fails: bool) -> Iterator[Finding | Absence]:
    """Yield a finding for each absence that is a fault; and the others that nothing catches."""
    environment = imports.script.environment
    finder = environment.finder()
    told = set()
    for absence, failure in imports.absences.items():
        top = absence.name.partition(".")[0]
        is_own = failure.catcher is not None and failure.catcher.top == top
        is_fatal = failure.fate == "fatal"
        if top in told or not (is_fatal or (is_own and failure.fate == "swallowed")):
            continue
        if builds := foreign_builds(finder, absence):
            told.add(top)
            severity: Severity = "error" if is_fatal else "warning"
            yield report_foreign_builds(absence.name, builds, environment.python, severity)
        elif is_fatal and not already_fails:
            is_plain = absence.is_plain and not (imports.has_hooks or environment.partial)
            is_sure = is_plain or _lost_file(finder, absence)
            already_fails = bool(is_sure)
            yield _report(finder, absence) if is_sure else absence


def foreign_builds(finder: Finder, absence: Absence) -> list[str]:
    """Return a module's builds for other Pythons: beside ours, or in their site folders."""
    builds = finder.foreign_builds(absence.name, absence.folders)
    if builds or "." in absence.name or finder.python.prefix == finder.python.base_prefix:
        return builds
    others = [f for f in site_folders(finder.files, finder.python.prefix) if f not in finder.path]
    tagged = re.compile(r"\.cpython-[\w-]+\.so$")
    spec = finder.find(absence.name, others)
    below = finder.files.walk(spec.folders[0]) if spec and spec.folders else ()
    return [*finder.foreign_builds(absence.name, others), *filter(tagged.search, below)][:1]


def describe_absences(absences: list[Absence]) -> list[str]:
    """Return the assumption on modules that are not found, and may be there all the same."""
    if not absences:
        return []
    names = listing(dict.fromkeys(absence.name for absence in absences))
    users = listing(dict.fromkeys(absence.importer for absence in absences), 3)
    return [f"{names}, imported by {users}, cannot be found: taken to be there at run time"]


def _lost_file(finder: Finder, absence: Absence) -> str | None:
    """Return the file that a RECORD lists for the module, and that is gone."""
    stem = re.escape(absence.name.replace(".", "/"))
    for distribution in finder.distributions():
        if distribution.mentions(absence.name.replace(".", "/") + "."):
            for path in distribution.members(rf"^{stem}(?:\.[\w-]+)?\.(?:so|pyd|py)$"):
                if not finder.files.exists(path):
                    return path
    return None


def _report(finder: Finder, absence: Absence) -> Finding:
    name = absence.name
    if lost := _lost_file(finder, absence):
        hints = (f"{CAUSE}{lost} was installed, and is gone", f"{GUESS}reinstall its package")
    elif "." in name and absence.folders:
        cause = f"{CAUSE}{absence.folders[0]} has no source and no build of it"
        hints = (cause, f"{GUESS}build the package, or install a release that has it")
    else:
        home = posixpath.dirname(finder.python.executable)
        hints = (f"{CAUSE}it is not on sys.path", f"{GUESS}install it for the Python in {home}")
    return Finding(
        rule=missing_module.RULE.name,
        severity="error",
        message=f"the module {name}, imported by {absence.importer}, is not found",
        paths=tuple(filter(None, [absence.importer_file])),
        hints=hints,
    )
