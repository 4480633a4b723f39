"""Reads known_wheels.txt, which explains the fields."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_USUAL_CUDA = "12"


class KnownWheel(NamedTuple):
    """One row."""

    pattern: str
    cuda: str
    requirement: str
    folder: str


def find_wheels(sonames: Sequence[str], beside: Sequence[str]) -> dict[str, KnownWheel]:
    """Return a wheel for each library that has one.

    Several releases of CUDA may have one SONAME. The libraries ``beside`` it tell which is meant.
    """
    votes = Counter(rows[0].cuda for name in (*sonames, *beside) if len(rows := _rows(name)) == 1)
    choices = {name: rows for name in sonames if (rows := _rows(name))}
    return {
        name: max(rows, key=lambda row: (votes[row.cuda], row.cuda == _USUAL_CUDA))
        for name, rows in choices.items()
    }


def _rows(soname: str) -> list[KnownWheel]:
    return [row for row in all_wheels() if fnmatchcase(soname, row.pattern)]


@functools.cache
def all_wheels() -> list[KnownWheel]:
    """Return the table."""
    lines = Path(__file__).with_name("known_wheels.txt").read_text("ascii").splitlines()
    return [KnownWheel(*line.split()) for line in lines if not line.startswith("#")]
