"""A library's exports as a subject."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._diagnose.subject import Subject
from symsim._model.errors import FileError
from symsim._model.faults import Fault
from symsim._rules.exports.facts import Exports, lacks_versions


class ExportsSubject(Subject):
    """``errors`` are the importers that could not be read."""

    def __init__(self, exports: Exports, errors: Sequence[FileError] = ()) -> None:
        super().__init__(["exports", "files"], exports, *errors)
        self._exports = exports
        self.judged = {p: p for p in (exports.library.path, *(use.path for use in exports.uses))}

    def trace(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        """An importer that a renumbering is known to harm replaces the warning that one may be."""
        harmed = {name for fault in faults if fault.kind == "swapped" for name in fault.symbols}
        return [f for f in faults if f.effect == "broken" or harmed.isdisjoint(f.symbols)]

    def assumptions(self, faults: Sequence[Fault]) -> Iterator[str]:
        library, expected = self._exports.library, self._exports.expected
        if expected and lacks_versions(library) and any(e.version for e in expected.entries):
            yield (
                f"{library.path} has no symbol versions, so the list's version nodes are taken not "
                "to matter; to get them, link with --version-script"
            )
        if self._exports.old is not None:
            yield (
                "what a name does not show is taken to be the same: the parameters of C functions, "
                "and the layout of types"
            )
        for fault in faults:
            if fault.kind == "ordinal" and not fault.is_alarm:
                yield (
                    f"{fault.message}; the linker is taken to have chosen the numbers, and users "
                    "to import by name"
                )
