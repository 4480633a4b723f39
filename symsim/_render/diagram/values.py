"""The nodes and edges of a diagram."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import attrs

from symsim._model.faults import SEVERITIES
from symsim._model.findings import Finding
from symsim._model.linkmap import Attempt, Module
from symsim._model.roles import Role

Status = Literal["loaded", "failed", "assumed", "missing", "refused", "lost", "group"]

# The kinds of edge that are not requests. The others are those of ``Dependency.kind``.
SYMBOLS = "symbols"
PASSED_OVER = "passed-over"


class Mark(NamedTuple):
    """A node's part in a finding. ``rank`` orders its files, and ``symbols`` are this one's share.

    A file that ``is_at_fault`` is one that fails. It ``is_culprit`` too, unless the finding names
    another file that lets it down.
    """

    rank: int
    role: Role
    is_at_fault: bool = False
    symbols: frozenset[str] = frozenset()
    is_culprit: bool = False


@attrs.frozen(kw_only=True, eq=False)
class Node:
    """A file, a library that was not found, or a group of files.

    ``parent`` is the key of the node that first asked for it, so the parents form a tree.
    ``marks`` has its part in each finding that involves it, by the finding's position in
    ``Diagram.findings``. ``rival`` is the key of the copy that
    beat a lost one. ``attempts`` and ``error`` are those of the request that brought it, or that
    failed to. A group of ``leftovers`` has nothing in common but the branch that it hangs from.
    ``spellings`` are the other paths under which the file is met.

    In a diagram of many processes, all that is said of a file holds in the one named ``process``,
    where it came by the keys in ``route``.
    """

    key: str
    name: str
    status: Status
    path: str = ""
    owner: str = ""
    found_by: str = ""
    reason: str = ""
    system: bool = False
    parent: str | None = None
    rival: str | None = None
    module: Module | None = None
    attempts: tuple[Attempt, ...] = ()
    error: str = ""
    marks: Mapping[int, Mark] = attrs.field(factory=dict)
    members: tuple[Node, ...] = ()
    leftovers: bool = False
    spellings: frozenset[str] = frozenset()
    size: int = 0
    process: str = ""
    route: tuple[str, ...] = ()

    @property
    def files(self) -> int:
        """How many files it stands for. One whose open failed twice counts once."""
        paths = {m.module.real_path if m.module else m.path for m in self.members}
        return len(paths) or int(self.status not in ("missing", "assumed"))

    @property
    def findings(self) -> tuple[int, ...]:
        """The positions of the findings that involve it."""
        return tuple(sorted(self.marks))

    @property
    def faults(self) -> tuple[int, ...]:
        """The positions of the findings that point at it."""
        return tuple(position for position in self.findings if self.marks[position].is_at_fault)

    @property
    def blamed(self) -> tuple[int, ...]:
        """The positions of the findings of which it is the culprit."""
        return tuple(position for position in self.findings if self.marks[position].is_culprit)


@attrs.frozen(kw_only=True)
class Edge:
    """Requests of one kind between two nodes, or the symbols that one takes from the other.

    ``count`` is the number of requests or of symbols. ``crossing`` is how many of the symbols have
    a nearer definition that they do not get. If other processes answer a request with another copy,
    ``only_in`` names one in which it has this answer.
    """

    source: str
    target: str
    kind: str
    count: int = 1
    crossing: int = 0
    rule: str = ""
    only_in: str = ""
    findings: tuple[int, ...] = ()


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Diagram:
    """Nodes, each after its parent, with their edges and the findings that mark them."""

    title: str
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    findings: tuple[Finding, ...]
    centre: str | None = None

    @functools.cached_property
    def by_key(self) -> Mapping[str, Node]:
        return {node.key: node for node in self.nodes}

    def severity(self, positions: Iterable[int]) -> str:
        """Return the worst severity among some findings, or an empty string if there are none."""
        present = {self.findings[position].severity for position in positions}
        return next((severity for severity in SEVERITIES if severity in present), "")

    def with_ancestors(self, keys: Iterable[str]) -> set[str]:
        """Return some nodes' keys, and those of every node through which they came."""
        found: set[str] = set()
        for start in keys:
            key: str | None = start
            while key is not None and key not in found:
                found.add(key)
                key = self.by_key[key].parent
        return found
