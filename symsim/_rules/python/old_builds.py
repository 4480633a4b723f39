"""mismatched-build in an import: a module that was built for an older NumPy, or the like."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._evidence.signs import known_signs
from symsim._model.advice import Advice
from symsim._model.faults import Fault
from symsim._model.paths import below, join
from symsim._model.settings import Settings
from symsim._python.imports import Imports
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
        is_required = not imports.required.isdisjoint(build.paths)
        yield mismatched_build.report_old_build(build, "broken" if is_required else "risky")


def _old_builds(imports: Imports) -> Iterator[mismatched_build.OldBuild]:
    environment = imports.script.environment
    sites = [entry.folder for entry in environment.search_path.entries]
    # A module gets the interface by importing it, so few files need to be searched.
    modules = (m for m in imports.simulation.link_map.modules if m.path in imports.extensions)
    paths = [
        m.path for m in modules if m.loaded and "PyImport_ImportModule" in m.binary.imports.names
    ]
    if paths:
        for interface in known_signs().interfaces:
            homes = [join(site, interface.package) for site in sites]
            others = [path for path in paths if not any(below(path, home) for home in homes)]
            yield from mismatched_build.find_old_builds(
                environment.files, interface, sites, others, ()
            )
