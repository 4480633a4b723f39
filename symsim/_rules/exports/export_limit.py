"""export-limit in a DLL whose exports are listed or compared."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._rules.exports.facts import Exports
from symsim._rules.process.export_limit import RULE, report_crowded
from symsim._rules.rule import check


@check(Exports, RULE.name, applies=lambda exports: exports.library.format == "pe")
def _judge(exports: Exports, _settings: Settings) -> Iterator[Fault]:
    yield from report_crowded(exports.library)
