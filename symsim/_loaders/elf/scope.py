"""The objects in which references are looked up, in order.

Asking every object about every group of references would take time in proportion to the square of
the process. So a long scope is indexed once, by the first object that offers each wanted name.
Large objects are left out of the index and always asked: they are few, and have most of the names.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Set

from symsim._loaders.elf.step_log import Mapped

_SHORT_SCOPE = 12  # up to here, asking every object is cheaper than the index
_LARGE_OBJECT = 10_000  # names


class Scope:
    """A scope in which only the ``wanted`` names will be looked up."""

    def __init__(self, objects: Sequence[Mapped], wanted: Iterable[Set[str]]) -> None:
        self.objects = objects
        self._first: dict[str, int] | None = None
        self._large: set[int] = set()
        if len(objects) > _SHORT_SCOPE:
            self._first = {}
            unplaced = set[str]().union(*wanted)
            for position, mapped in enumerate(objects):
                if len(mapped.offered) >= _LARGE_OBJECT:
                    self._large.add(position)
                elif found := mapped.offered & unplaced:
                    self._first.update(dict.fromkeys(found, position))
                    unplaced -= found

    @classmethod
    def for_importers(cls, objects: Sequence[Mapped], importers: Sequence[Mapped]) -> Scope:
        """Return a scope for all the references of some objects."""
        return cls(
            objects, (g.names for importer in importers for g in importer.binary.symbols.references)
        )

    def visit(self, remaining: set[str]) -> Iterator[Mapped]:
        """Yield the objects worth asking. The caller takes what each answers out of the set."""
        if self._first is None:
            yield from self.objects
            return
        indexed = map(self._first.__getitem__, self._first.keys() & remaining)
        for position in sorted(self._large.union(indexed)):
            mapped = self.objects[position]
            yield mapped
            # It may have a name only at another version, and the index knows no second choice.
            if position not in self._large and not mapped.offered.isdisjoint(remaining):
                yield from itertools.islice(self.objects, position + 1, None)
                return
