"""Picks a small set of files that together supply some names."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Set
from typing import TypeVar

_File = TypeVar("_File")


def choose_cover(offers: Mapping[_File, Set[str]]) -> list[_File]:
    """Take the file that adds most names until none adds any. Among equals, the first wins."""
    heap = [(-len(names), number, path) for number, (path, names) in enumerate(offers.items())]
    heapq.heapify(heap)
    covered: set[str] = set()
    chosen = []
    while heap:
        claimed, number, path = heapq.heappop(heap)
        gain = len(offers[path] - covered)
        if gain == -claimed and gain:
            chosen.append(path)
            covered |= offers[path]
        elif gain:
            heapq.heappush(heap, (-gain, number, path))
    return chosen
