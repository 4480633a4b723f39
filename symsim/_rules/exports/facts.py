"""What a library's exports are checked against."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.export_list import Baseline, ExportList
from symsim._model.faults import Fault
from symsim._model.symbols import Symbol
from symsim._rules.exports.index import ExportIndex


class Use(NamedTuple):
    """What one file takes from the library."""

    path: str
    symbols: tuple[Symbol, ...]


@attrs.frozen(kw_only=True)
class Exports:
    """A library, with a list of what is ``expected``, an ``old`` build, and its importers."""

    files: FileSystem
    index: ExportIndex
    expected: ExportList | None = None
    old: Baseline | None = None
    uses: Sequence[Use] = ()

    @property
    def library(self) -> Binary:
        return self.index.library


@attrs.frozen(kw_only=True)
class ExportFault(Fault):
    """Missing exports. ``source`` names who asks for the ``wanted`` ones, in a message."""

    wanted: tuple[Symbol, ...] = ()
    source: str = ""
