"""broken-forwarder in a DLL that is about to ship."""

from __future__ import annotations

from collections.abc import Iterator

from symsim._fs.disk import Disk
from symsim._model.faults import Fault
from symsim._model.pe import PeBinary
from symsim._model.settings import Settings
from symsim._rules.exports.facts import Exports
from symsim._rules.process.broken_forwarder import report_forwarders
from symsim._rules.rule import check


@check(Exports, "broken-forwarder", applies=lambda exports: exports.library.format == "pe")
def _judge(exports: Exports, _settings: Settings) -> Iterator[Fault]:
    dll = exports.library
    if isinstance(dll, PeBinary):
        importers: dict[str, list[str]] = {}  # of each export, whether by name or by ordinal
        for use in exports.uses:
            for export in filter(None, (dll.directory.find(s.name) for s in use.symbols)):
                importers.setdefault(export.name, []).append(use.path)
        yield from report_forwarders(Disk(exports.files), dll, dead_ends=True, users=importers)
