"""What every part of the rule is given."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._model.linkmap import Module
from symsim._rules.process.duplicates.packages import Packages
from symsim._rules.process.duplicates.table import Entry


@attrs.frozen(kw_only=True, eq=False)
class Context:
    """One process under judgement. Without ``notes``, work that can only end in one is skipped."""

    simulation: Simulation
    entries: Sequence[Entry]
    packages: Packages
    notes: bool

    @property
    def files(self) -> FileSystem:
        return self.simulation.files

    def passes_over(self, first: Module, second: Module) -> bool:
        """Tell, before any costly evidence is read, that two ELF files can rate only a note."""
        if self.notes or self.simulation.is_windows:
            return False
        return self.packages.share_wheel(first, second)
