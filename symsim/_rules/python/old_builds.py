"""mismatched-build in an import: a module that was built for an older NumPy, or the like."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import attrs

from symsim._evidence.signs import known_signs
from symsim._formats.strings import find_any_text
from symsim._fs.overlay import Overlay
from symsim._model.advice import Advice
from symsim._model.binary import Binary
from symsim._model.faults import Effect, Fault
from symsim._model.paths import below, join
from symsim._model.settings import Settings
from symsim._python.imports import Imports, follow_imports
from symsim._python.script import Environment
from symsim._rules.evidence import mismatched_build
from symsim._rules.packages.installation import Installation
from symsim._rules.rule import check


def _advise(imports: Imports, fault: Fault) -> Iterator[Advice]:
    installation = Installation.of(imports.script.environment)
    for build in _old_builds(imports):
        if build.paths[0] == fault.paths[0]:
            yield mismatched_build.advise_on_old_build(build, installation)


@check(Imports, mismatched_build.RULE.name, advise=_advise)
def _judge(imports: Imports, _settings: Settings) -> Iterator[Fault]:
    for build in _old_builds(imports):
        effect: Effect = "broken" if _is_needed(imports, build) else "risky"
        yield mismatched_build.report_old_build(build, effect)


def _is_needed(imports: Imports, build: mismatched_build.OldBuild) -> bool:
    """Follow the import with these modules failing. A handler may miss that, or raise again."""
    if not imports.required.isdisjoint(build.paths):
        return True
    files, checked = imports.script.environment.files, [build.interface.checked_type]
    value_errors = frozenset(path for path in build.paths if find_any_text(files, path, checked))
    script = imports.script.with_files(Overlay(files).empty(build.paths))
    without = follow_imports(attrs.evolve(script, value_errors=value_errors))
    return _count_fatal(without) > _count_fatal(imports)


def _count_fatal(imports: Imports) -> int:
    return sum(verdict.fate == "fatal" for verdict in imports.verdicts.values())


def _old_builds(imports: Imports) -> Iterator[mismatched_build.OldBuild]:
    modules = (m for m in imports.simulation.link_map.modules if m.path in imports.extensions)
    binaries = {module.path: module.binary for module in modules if module.loaded}
    return find_old_builds(imports.script.environment, binaries)


def find_old_builds(
    environment: Environment, extensions: Mapping[str, Binary]
) -> Iterator[mismatched_build.OldBuild]:
    """Yield the packages of some extension modules that are too old for what is installed."""
    sites = [entry.folder for entry in environment.search_path.entries]
    # A module gets the interface by importing it, so few files need to be searched.
    paths = [
        p for p, binary in extensions.items() if "PyImport_ImportModule" in binary.imports.names
    ]
    if paths:
        for interface in known_signs().interfaces:
            homes = [join(site, interface.package) for site in sites]
            others = [path for path in paths if not any(below(path, home) for home in homes)]
            yield from mismatched_build.find_old_builds(
                environment.files, interface, sites, others, ()
            )
