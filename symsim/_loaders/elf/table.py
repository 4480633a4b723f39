"""A mapping that is cheap to copy.

Each dlopen works on a copy of the loader's tables. With plain dictionaries, a long chain of opens
would spend most of its time copying.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Self, TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class Table(Mapping[_K, _V]):
    """Its copies share the older entries, which never change, and each keeps the newer ones."""

    def __init__(self, entries: Mapping[_K, _V] | None = None) -> None:
        self._older: Mapping[_K, _V] = dict(entries or {})
        self._newer: dict[_K, _V] = {}

    def copy(self) -> Self:
        """Return an independent table. On average, that takes the square root of its size."""
        twin = type(self)()
        if len(self._newer) ** 2 > len(self._older):
            twin._older = {**self._older, **self._newer}
        else:
            twin._older, twin._newer = self._older, self._newer.copy()
        return twin

    def setdefault(self, key: _K, value: _V) -> None:
        if key not in self:
            self._newer[key] = value

    def __setitem__(self, key: _K, value: _V) -> None:
        self._newer[key] = value

    def __getitem__(self, key: _K) -> _V:
        return self._newer[key] if key in self._newer else self._older[key]

    def __contains__(self, key: object) -> bool:
        return key in self._newer or key in self._older

    def __iter__(self) -> Iterator[_K]:
        return iter({**self._older, **self._newer})

    def __len__(self) -> int:
        return len(self._older.keys() | self._newer.keys())
