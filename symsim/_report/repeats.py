"""Leaves out a fault that another one tells already, in whichever process or by whichever rule."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import attrs

from symsim._model.faults import SEVERITIES, CommonCause, Fault
from symsim._model.library_names import are_aliases, is_windows_name
from symsim._model.paths import below
from symsim._rules.files import unreadable_file, wheel_tag
from symsim._rules.process import missing_library, missing_version


def without_repeats(faults: Sequence[Fault], accepted: Sequence[Fault]) -> list[Fault]:
    """Return the faults that say something new. What repeats an ``accepted`` one does not."""
    distinct: dict[Hashable, Fault] = {}
    for fault in faults:
        first = distinct.setdefault(same := (fault.key, fault.severity, fault.paths), fault)
        distinct[same] = attrs.evolve(first, targets=(*first.targets, *fault.targets))
    told = _Told([*distinct.values(), *accepted])
    return [fault for fault in distinct.values() if not told.repeats(fault)]


class _Told:
    """What some faults tell between them."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        self._read_files: set[str] = set()
        self._missing: set[Hashable] = set()
        self._missing_for_sure: set[tuple[str, str]] = set()
        self._over_the_tag: set[str] = set()
        self._worst: dict[CommonCause, int] = {}
        for fault in faults:
            if fault.rule != unreadable_file.RULE.name:
                self._read_files.update(fault.paths)
            if fault.rule == missing_library.RULE.name:
                missing = {(target, name) for target in fault.targets for name in fault.names}
                self._missing |= missing
                self._missing_for_sure |= missing if fault.severity == "error" else set()
            if fault.rule == wheel_tag.RULE.name:
                self._over_the_tag.update(fault.symbols)
            for cause in _common_causes(fault):
                self._worst[cause] = min(_rank(fault), self._worst.get(cause, len(SEVERITIES)))

    def repeats(self, fault: Fault) -> bool:
        if fault.rule == unreadable_file.RULE.name:
            # The loader's refusal says more, as does its search past a link that leads nowhere.
            path = fault.paths[0]
            names = (name for target, name in self._missing_for_sure if below(path, target))
            is_gone = any(hint.topic == unreadable_file.RESTORE.topic for hint in fault.hints)
            return path in self._read_files or (
                is_gone and any(are_aliases(n, path) for n in names)
            )
        if fault.rule == wheel_tag.RULE.name and fault.kind == "library":
            return any((target, fault.names[0]) in self._missing for target in fault.targets)
        is_version = fault.rule == missing_version.RULE.name and bool(fault.symbols)
        if is_version and self._over_the_tag.issuperset(fault.symbols):
            return True
        causes = _common_causes(fault)
        return bool(causes) and all(self._worst[cause] < _rank(fault) for cause in causes)


def _common_causes(fault: Fault) -> list[CommonCause]:
    causes = [each for each in fault.causes if isinstance(each, CommonCause)]
    if fault.rule == missing_library.RULE.name and all(map(is_windows_name, fault.names)):
        causes += [CommonCause(name.lower()) for name in fault.names]
    return causes


def _rank(fault: Fault) -> int:
    return SEVERITIES.index(fault.severity)
