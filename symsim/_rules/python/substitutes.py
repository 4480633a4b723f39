"""shadowed-library in an import: a stranger's library stands in for an absent package's.

The loader is content with any file of the right name. Windows 11 has an old onnxruntime.dll in
System32, for one, and a package that lacks its own then loads that and crashes later.
"""

from __future__ import annotations

from collections.abc import Iterator

from symsim._loaders.windows.names import origin_of
from symsim._model.faults import Fault
from symsim._model.hints import HEADLINE, Hint
from symsim._model.linkmap import Dependency
from symsim._model.paths import below, enclosing_sites
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._packages.owners import Owner, find_distribution
from symsim._python.imports import Imports
from symsim._python.wheels.supply import is_platform_library, is_python_runtime
from symsim._rules.packages.installation import Installation
from symsim._rules.packages.requirements import explain_absent
from symsim._rules.process.shadowing.wording import NAME
from symsim._rules.rule import check
from symsim._rules.wording import describe_arrival


@check(Imports, NAME)
def _judge(imports: Imports, _settings: Settings) -> Iterator[Fault]:
    simulation, installation = imports.simulation, Installation.of(imports.script.environment)
    told = set()
    if installation.is_real:
        for request in simulation.link_map.dependencies:
            provider, user = request.provider, request.requester
            if provider is None or not user.loaded or not _is_from_outside(imports, request):
                continue
            distribution = find_distribution(simulation.files, user.path)
            if distribution is None or distribution in told:
                continue
            told.add(distribution)
            unmet = installation.unmet(Owner.of(distribution))
            if absent := [
                each for each in unmet if each.installed is None and each.is_of_companion
            ]:
                explanation = explain_absent(installation, absent)
                yield Fault(
                    rule=NAME,
                    kind="substitute",
                    effect="risky",
                    message=f"{user.name} gets {provider.path}, which is not its own copy",
                    files=roles(importer=user, winner=provider),
                    names=(request.name,),
                    evidence=(f"{provider.name} was {describe_arrival(simulation, provider)}",),
                    hints=(Hint.cause(explanation.headline, topic=HEADLINE), *explanation.hints),
                )


def _is_from_outside(imports: Imports, request: Dependency) -> bool:
    """Tell a needed library that neither the environment nor every system has."""
    provider, python, name = request.provider, imports.script.environment.python, request.name
    if provider is None or provider.assumed or not request.requester.step or not provider.step:
        return False
    if enclosing_sites(provider.path) or below(provider.path, python.prefix):
        return False
    if python.is_windows:
        return origin_of(name.lower()) is None and not name.lower().startswith("python")
    return not is_platform_library(name) and not is_python_runtime(name)
