"""The table of single runtimes: runtimes.toml, and the user's additions."""

from __future__ import annotations

import fnmatch
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Literal

import attrs

from symsim._model.faults import Effect
from symsim._model.linkmap import Module
from symsim._model.settings import Runtime

Situation = Literal["loaded", "calling", "passing", "mixed", "unique", "sharing"]

_WILDCARD = re.compile(r"\[[^\]]*\]|[*?]")


@attrs.frozen(kw_only=True, cache_hash=True)
class Entry(Runtime):
    """A runtime, and when two copies of it are an alarm. runtimes.toml explains the fields."""

    aliases: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    bases: tuple[str, ...] = ()
    registry: tuple[str, ...] = ()
    alarm: Mapping[Situation, Effect] = attrs.field(factory=dict, eq=False)
    waiver: str | None = None
    cure: str = "link everything that uses it against one shared copy"
    is_users: bool = False

    def effect(self, situation: Situation) -> Effect:
        return self.alarm.get(situation, "harmless")

    def names_file(self, name: str) -> bool:
        return bool(self.libraries and _matcher(self.libraries, re.IGNORECASE)(name))

    def canonical(self, copy: Module, modules: Sequence[Module]) -> Module:
        """Return the first of the modules that stand for the same copy as this one."""
        is_alias = _matcher(self.aliases, re.IGNORECASE)
        if not self.aliases or not is_alias(copy.name):
            return copy
        return next(module for module in modules if is_alias(module.name))


def all_entries(added: Sequence[Runtime]) -> list[Entry]:
    """Return the table. A user's entry replaces the built-in one of the same name."""
    alarm: dict[Situation, Effect] = {"loaded": "risky", "mixed": "risky"}
    users = [Entry(**attrs.asdict(r, recurse=False), alarm=alarm, is_users=True) for r in added]
    replaced = {entry.name for entry in users}
    return [*(entry for entry in _built_in() if entry.name not in replaced), *users]


@functools.cache
def built_in_symbols() -> tuple[str, ...]:
    """Return the symbol patterns of all built-in entries, so that a table is searched once."""
    return tuple(pattern for entry in _built_in() for pattern in entry.symbols)


def select_names(names: Set[str], patterns: Iterable[str]) -> list[str]:
    """Return the names that match any pattern, sorted. Few are put to a regular expression."""
    found: set[str] = set()
    for pattern in patterns:
        literal = _longest_literal(pattern)
        if pattern in names:
            found.add(pattern)
        elif literal != pattern:
            found.update(filter(_matcher((pattern,)), [n for n in names if literal in n]))
    return sorted(found)


@functools.lru_cache(maxsize=256)
def _longest_literal(pattern: str) -> str:
    return max(_WILDCARD.split(pattern), key=len)


@functools.lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...], flags: int = 0) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns)), flags).match


@functools.cache
def _built_in() -> tuple[Entry, ...]:
    import tomllib

    tables = tomllib.loads(Path(__file__).with_name("runtimes.toml").read_text("utf-8"))["runtime"]
    for table in tables:
        table.update({key: tuple(v) for key, v in table.items() if isinstance(v, list)})
    return tuple(Entry(**table) for table in tables)
