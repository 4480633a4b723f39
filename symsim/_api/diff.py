"""``diff``: what differs between the process that works and the one that fails."""

from __future__ import annotations

import functools
import re
import typing
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from symsim._api.explorer import Explorer
from symsim._api.process import Process
from symsim._api.scan import Scan
from symsim._api.snapshot import snapshot_all
from symsim._formats.snapshot import read_snapshot
from symsim._fs.system import StrPath, as_path
from symsim._model.difference import (
    BindingMove,
    Change,
    Difference,
    LibraryChange,
    VariableChange,
)
from symsim._model.errors import SymsimError
from symsim._model.findings import Finding, fault_of
from symsim._model.library_names import is_windows_name
from symsim._model.paths import base_name, normalize
from symsim._model.snapshot import Library, Snapshot, Uses

_NO_FILE = ("missing", "refused")


def diff(first: Process | Scan | StrPath, second: Process | Scan | StrPath, /) -> Difference:
    """Compare two processes or two scans: what broke, what was mended, and what moved.

    A process may be given by the path of a snapshot from ``Process.save_snapshot``. Give the one
    that works first.
    """
    sides = (first, second)
    if not any(isinstance(side, Scan) for side in sides):
        return compare(*map(_snapshot_of, sides))
    if not (isinstance(first, Explorer) and isinstance(second, Explorer)):
        raise SymsimError("a scan can be compared only with another scan, or with a process")
    return compare(*(snapshot_all(each._simulations(), each._report()) for each in (first, second)))


def _snapshot_of(side: object) -> Snapshot:
    return side._snapshot() if isinstance(side, Process) else read_snapshot(as_path(side))


def compare(first: Snapshot, second: Snapshot) -> Difference:
    """Return the difference between two snapshots."""
    pairs = pair_libraries(first.libraries, second.libraries)
    changes = {a: _change(first.libraries[a], second.libraries[b]) for a, b in pairs.items()}
    if first.libraries[0].status == second.libraries[0].status == "assumed":
        changes[0] = None  # such a program has no file, and its path is only a label
    kept = {a: b for a, b in pairs.items() if a == 0 or changes[a] != "replaced"}
    new, gone = _only_in(second, first), _only_in(first, second)
    if any(finding.severity == "error" for finding in new):
        gone = _without_unreached(gone, first, pairs)
    named = {normalize(path) for finding in (*new, *gone) for path in finding.paths}
    libraries = sorted(
        _library_changes(first, second, pairs, changes), key=lambda c: _rank(c, named)
    )
    moves = _binding_moves(first, second, pairs, kept)
    return Difference(
        libraries=tuple(libraries),
        bindings=tuple(sorted(moves, key=lambda m: (m.second is not None, m.first is not None))),
        variables=tuple(
            VariableChange(name=name, first=before, second=after)
            for name in sorted({*first.variables, *second.variables})
            if (before := first.variables.get(name)) != (after := second.variables.get(name))
        ),
        new_findings=new,
        gone_findings=gone,
    )


def _change(first: Library, second: Library) -> Change | None:
    if (first.status in _NO_FILE) != (second.status in _NO_FILE):
        return "found" if first.status in _NO_FILE else "missing"
    if first.status in _NO_FILE:
        return None if (first.status, first.name) == (second.status, second.name) else "changed"
    same_path = normalize(first.path) == normalize(second.path)
    if first.sha256 == second.sha256:
        return None if same_path else "relocated"
    packages = [library.owner.rpartition(" ")[0] for library in (first, second)]
    same_source = (first.system and second.system) or (packages[0] and packages[0] == packages[1])
    return "changed" if same_path or same_source else "replaced"


def _library_changes(
    first: Snapshot,
    second: Snapshot,
    pairs: Mapping[int, int],
    changes: Mapping[int, Change | None],
) -> Iterator[LibraryChange]:
    for position, library in enumerate(first.libraries):
        if position not in pairs:
            yield LibraryChange(name=library.name, change="removed", first=library, second=None)
        elif change := changes[position]:
            fellow = second.libraries[pairs[position]]
            change = "changed" if position == 0 and change == "replaced" else change
            yield LibraryChange(name=fellow.name, change=change, first=library, second=fellow)
    taken = set(pairs.values())
    for position, library in enumerate(second.libraries):
        if position not in taken:
            change = "missing" if library.status in _NO_FILE else "added"
            yield LibraryChange(name=library.name, change=change, first=None, second=library)


def _rank(change: LibraryChange, named: set[str]) -> tuple[bool, bool, int, bool]:
    sides = [side for side in (change.first, change.second) if side]
    is_suspect = change.change == "missing" or any(normalize(side.path) in named for side in sides)
    order = typing.get_args(Change).index(change.change)
    return change.change == "relocated", not is_suspect, order, all(side.system for side in sides)


def _uses_by_importer(snapshot: Snapshot) -> dict[int, list[Uses]]:
    found: dict[int, list[Uses]] = defaultdict(list)
    for uses in snapshot.bindings:
        found[uses.importer].append(uses)
    return found


def _providers(of_importer: Sequence[Uses]) -> dict[str, list[int | None]]:
    """Return an importer's providers by symbol. A call and an address may get different ones."""
    found: dict[str, list[int | None]] = {}
    for uses in of_importer:
        for name in uses.symbols:
            found.setdefault(name, []).append(uses.provider)
    return found


def _binding_moves(
    first: Snapshot, second: Snapshot, pairs: Mapping[int, int], kept: Mapping[int, int]
) -> Iterator[BindingMove]:
    """Yield the moves. ``kept`` pairs the libraries that count as one provider on both sides."""
    before, after = _uses_by_importer(first), _uses_by_importer(second)
    for importer, fellow in sorted(pairs.items(), key=lambda pair: pair[1]):
        old, new = _providers(before[importer]), _providers(after[fellow])
        # A library that is replaced takes its references to itself along.
        same: dict[int | None, int | None] = {None: None, importer: fellow}
        moves: dict[tuple[int | None, int | None], list[str]] = {}
        for name in sorted(old.keys() & new.keys()):
            expected = {same.get(p, kept.get(p or 0, -1)): p for p in old[name]}
            if expected.keys() != set(new[name]):
                source = next((p for e, p in expected.items() if e not in new[name]), old[name][0])
                target = next((p for p in new[name] if p not in expected), new[name][0])
                moves.setdefault((source, target), []).append(name)
        for (source, target), names in moves.items():
            yield BindingMove(
                importer=second.libraries[fellow].path,
                first=None if source is None else first.libraries[source].path,
                second=None if target is None else second.libraries[target].path,
                symbols=tuple(names),
            )


def _only_in(snapshot: Snapshot, other: Snapshot) -> tuple[Finding, ...]:
    if all(finding.key for finding in (*snapshot.findings, *other.findings)):
        unmatched = Counter((finding.key, finding.severity) for finding in other.findings)
        found = []
        for finding in snapshot.findings:
            unmatched[finding.key, finding.severity] -= 1
            found += [finding] if unmatched[finding.key, finding.severity] < 0 else []
        return tuple(found)
    return tuple(f for f in snapshot.findings if not _has_match_without_key(f, snapshot, other))


def _without_unreached(
    gone: Sequence[Finding], first: Snapshot, pairs: Mapping[int, int]
) -> tuple[Finding, ...]:
    """A finding is not mended if the second process fails before it gets to that file."""
    unreached = {normalize(each.path) for at, each in enumerate(first.libraries) if at not in pairs}
    return tuple(f for f in gone if unreached.isdisjoint(map(normalize, f.paths[:1])))


def _has_match_without_key(finding: Finding, snapshot: Snapshot, other: Snapshot) -> bool:
    """Compare with a snapshot whose findings have no keys, by the facts that it does hold."""
    facts = (finding.rule, finding.severity, finding.symbols)
    alike = [f for f in other.findings if (f.rule, f.severity, f.symbols) == facts]
    ours, theirs = _missing_names(finding, snapshot), [_missing_names(f, other) for f in alike]
    if ours and all(theirs):
        return ours <= set().union(*theirs)
    files = [base_name(path) for path in finding.paths[:1]]
    return any(files == [base_name(path) for path in f.paths[:1]] for f in alike)


def _missing_names(finding: Finding, snapshot: Snapshot) -> set[str]:
    """Return the libraries that a finding reports as missing. Only its message stores them."""
    missing = {each.name.lower() for each in snapshot.libraries if each.status == "missing"}
    named = fault_of(finding).names or [word.rstrip(",") for word in finding.message.split()]
    is_about_them = finding.rule == "missing-library"
    return missing & {base_name(name).lower() for name in named} if is_about_them else set()


# What follows the first dot, and the hash or version that repair tools and MinGW put before it.
_VERSION = re.compile(r"(-[0-9a-f]{8,32}|-\d+)*(\..*)?$", re.DOTALL)


def pair_libraries(first: Sequence[Library], second: Sequence[Library]) -> dict[int, int]:
    """Map positions in the first list to those of their counterparts in the second."""
    pairs = {0: 0}
    criteria: list[Callable[[Library], Hashable]] = [
        lambda library: (library.path, library.status),
        *(functools.partial(_ending, parts) for parts in (4, 3, 2, 1)),
        lambda library: (_ending(2, library)[:-1], _stem(library)),
        _stem,
    ]
    for criterion in criteria:
        taken = set(pairs.values())
        waiting: dict[Hashable, deque[int]] = {}
        for position, library in enumerate(second):
            if position not in taken:
                waiting.setdefault(criterion(library), deque()).append(position)
        for position, library in enumerate(first):
            if position not in pairs and (counterparts := waiting.get(criterion(library))):
                pairs[position] = counterparts.popleft()
    return pairs


def _ending(parts: int, library: Library) -> tuple[str, ...]:
    is_windows = is_windows_name(library.path)
    return tuple(re.split(r"[/\\]", library.path.lower() if is_windows else library.path)[-parts:])


def _stem(library: Library) -> str:
    return _VERSION.sub("", _ending(1, library)[0][:255], count=1)
