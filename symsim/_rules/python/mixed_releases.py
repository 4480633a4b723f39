"""mismatched-build in an import, as a note: many a package works below its declared bounds."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._python.imports import Imports
from symsim._rules.evidence.mixed_releases import find_mixed, report_mixed
from symsim._rules.packages.installation import Installation
from symsim._rules.rule import check


@check(Imports, "mismatched-build")
def _judge(imports: Imports, settings: Settings) -> Iterator[Fault]:
    """If the import fails, its own finding names the requirement."""
    if settings.notes and not imports.is_fatal:
        installation, imported = Installation.of(imports.script.environment), imports.distributions
        for mixed in find_mixed(installation, imported, imported):
            yield report_mixed(mixed, "harmless")
