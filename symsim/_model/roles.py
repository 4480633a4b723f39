"""The part that each file plays in a fault."""

from __future__ import annotations

import typing
from collections.abc import Iterable
from typing import Literal, NamedTuple

from symsim._model.linkmap import Module

# importer  needs a library, a version or a symbol
# provider  was to supply it
# winner    is the copy or the definition that gets used
# loser     is the one that does not
# subject   is at fault by itself, as a corrupt file is
# other     has some other part in it
Role = Literal["importer", "provider", "winner", "loser", "subject", "other"]
_Named = Module | str | None


class File(NamedTuple):
    """A file and its role. An importer's ``symbols`` are its own share of the fault's."""

    path: str
    role: Role
    symbols: tuple[str, ...] = ()


def roles(**named: _Named | Iterable[_Named]) -> tuple[File, ...]:
    """Return paths or modules as files, in the order given: ``roles(importer=a, provider=[b])``.

    A module that is only assumed has no file, and is left out.
    """
    files: dict[str, File] = {}
    for role, given in named.items():
        assert role in typing.get_args(Role)
        for each in [given] if given is None or isinstance(given, Module | str) else given:
            path = (None if each.assumed else each.path) if isinstance(each, Module) else each
            if path:
                files.setdefault(path, File(path, typing.cast(Role, role)))
    return tuple(files.values())
