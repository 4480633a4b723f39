"""Joins the faults that a reader would deal with together."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

import attrs

from symsim._model.faults import Fault, join
from symsim._model.hints import HEADLINE, SYSTEM_PACKAGES, Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing
from symsim._packages.commands import describe_command, merge_installs
from symsim._rules.process import missing_library


def join_by_cause(faults: Iterable[Fault]) -> list[Fault]:
    """Join what the processes of one build found of one cause, as a library that many lack."""
    groups = _grouped(faults, lambda fault: (fault.build, fault.shared_cause))
    return [join(group) if group[1:] else group[0] for group in groups]


def join_by_remedy(faults: Iterable[Fault]) -> list[Fault]:
    """Join what one change would cure: the libraries that the same files lack, those of which one
    would do, what one damaged file breaks, and the same definitions in several objects of a link.
    """

    def remedy(fault: Fault) -> Hashable:
        if fault.rule == missing_library.RULE.name and (fault.alternatives or fault.paths):
            return fault.alternatives or (fault.kind, frozenset(fault.paths))
        if fault.kind == "clash" and fault.symbols:
            return fault.paths[-1], frozenset(fault.symbols)  # the last file has the first copy
        if culprit := next((h.files for h in fault.hints if h.topic == HEADLINE), ()):
            return fault.build, culprit[0].path
        return (fault.build, fault.paths[0]) if fault.kind == "bad-file" else id(fault)

    def joined(parts: Sequence[Fault]) -> Fault:
        if parts[0].rule == missing_library.RULE.name:
            return _join_libraries(parts)
        if parts[0].kind != "clash":
            return attrs.evolve(join(parts), parts=tuple(parts))
        others = listing(base_name(part.paths[0]) for part in parts[1:])
        whole = join(parts, f"{parts[0].message}, and in {others}")
        return attrs.evolve(whole, parts=tuple(parts))

    return [joined(group) if group[1:] else group[0] for group in _grouped(faults, remedy)]


def _join_libraries(parts: Sequence[Fault]) -> Fault:
    first = parts[0]
    names = listing(dict.fromkeys(name for part in parts for name in part.names))
    users = listing(dict.fromkeys(base_name(path) for part in parts for path in part.paths), 3)
    if first.alternatives:
        message = f"none of {names} is found, and any one of them would do"
    else:
        message = f"{names}, needed by {users}, are not found"
    headlines = [hint for part in parts for hint in part.hints if hint.topic == HEADLINE]
    hints = []
    for hint in (hint for part in parts for hint in part.hints):
        cures_all = first.alternatives or all(hint in part.hints for part in parts)
        if hint.kind == "fix" and not cures_all:
            hint = attrs.evolve(hint, kind="guess")  # it was tried for one library only
        elif hint in headlines[1:] and hint != headlines[0]:
            hint = attrs.evolve(hint, topic="")
        hints.append(hint)
    evidence = tuple(dict.fromkeys(line for part in parts for line in part.evidence))
    joined = attrs.evolve(join(parts, message), evidence=evidence, parts=tuple(parts), hints=())
    return joined.with_hints(hints)


def with_one_install_command(faults: Sequence[Fault]) -> list[Fault]:
    """Let each error that a system package cures offer the command for all such errors."""

    def is_install(fault: Fault, hint: Hint) -> bool:
        return fault.severity == "error" and hint.topic == SYSTEM_PACKAGES and bool(hint.command)

    commands = [h.command or () for fault in faults for h in fault.hints if is_install(fault, h)]
    if len(set(commands)) < 2:
        return list(faults)
    words = merge_installs(commands)

    def widened(hint: Hint) -> Hint:
        """Its text may also say in which root to run it."""
        text = hint.text.replace(describe_command(hint.command or ()), describe_command(words))
        return Hint.guess(text, words, topic=SYSTEM_PACKAGES)

    return [
        attrs.evolve(fault, hints=()).with_hints(
            widened(hint) if is_install(fault, hint) else hint for hint in fault.hints
        )
        for fault in faults
    ]


def _grouped(faults: Iterable[Fault], key: Callable[[Fault], Hashable]) -> Iterable[list[Fault]]:
    groups: dict[Hashable, list[Fault]] = {}
    for fault in faults:
        groups.setdefault((fault.rule, fault.severity, key(fault)), []).append(fault)
    return groups.values()
