"""mismatched-build in an import or an environment: a native package of an unfit release."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._packages.owners import find_distribution
from symsim._python.imports import Imports
from symsim._python.script import Environment
from symsim._rules.evidence.mixed_releases import find_mixed, report_mixed
from symsim._rules.packages.installation import Installation
from symsim._rules.rule import check


@check(Imports, "mismatched-build", applies=lambda imports: imports.script.needs_every_module)
def _judge_imports(imports: Imports, _settings: Settings) -> Iterator[Fault]:
    """If the import fails, its own finding names the requirement."""
    environment = imports.script.environment
    owners = (find_distribution(environment.files, s.file or "") for s in imports.found.values())
    imported = list(dict.fromkeys(filter(None, owners)))
    if not imports.is_fatal:
        yield from map(report_mixed, find_mixed(Installation.of(environment), imported, imported))


@check(Environment, "mismatched-build")
def _judge_environment(environment: Environment, _settings: Settings) -> Iterator[Fault]:
    installation = Installation.of(environment)
    everything = installation.distributions
    return map(report_mixed, find_mixed(installation, everything, everything))
