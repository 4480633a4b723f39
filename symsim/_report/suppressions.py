"""Applies the entries of the settings that accept known findings."""

from __future__ import annotations

from collections.abc import Iterable, Set

from symsim._model.acceptance import Acceptance, find_acceptances
from symsim._model.faults import Fault
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._rules.files import unused_acceptance


class Suppressions:
    """``accepted`` has the faults that were taken out so far, each with the user's reason."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.accepted: list[tuple[Fault, str]] = []
        self._by_key = {entry.key: entry for entry in settings.accepted if entry.key}
        self._used: set[Acceptance] = set()

    def by_pattern(self, faults: Iterable[Fault]) -> list[Fault]:
        """Return the faults that no pattern accepts."""
        entries = self.settings.accepted
        return [f for f in faults if not self._accept(f, find_acceptances(entries, f))]

    def by_key(self, faults: Iterable[Fault]) -> list[Fault]:
        """Return the faults whose keys are not accepted."""
        return [f for f in faults if not self._accept(f, self._with_key_of(f))]

    def report_unused(self, judged: Set[str]) -> list[Fault]:
        """An entry for a rule that was not ``judged`` may be for another command, and is in use."""
        entries = (e for e in self.settings.accepted if e.rule is None or e.rule in judged)
        unused = [entry for entry in dict.fromkeys(entries) if entry not in self._used]
        if not unused or not self.settings.wants(unused_acceptance.RULE.name):
            return []
        return [unused_acceptance.report_unused(unused, self.settings.source)]

    def describe(self) -> list[str]:
        """Return the assumptions that say how much was accepted, and what that leaves unchecked."""
        is_own_file = base_name(self.settings.source).lower() == "symsim.toml"
        title = "symsim.toml" if is_own_file else "[tool.symsim]"
        lines = [f"{title} accepts {count(len(self.accepted), 'finding')}"] if self.accepted else []
        missing = (n for f, _ in self.accepted if f.rule == "missing-library" for n in f.names)
        if names := listing(dict.fromkeys(missing)):
            lines.append(f"each symbol that {names} could supply is there (not checked)")
        return lines

    def _with_key_of(self, fault: Fault) -> list[Acceptance]:
        """In release 0.2, every key depended on the files."""
        keys = (fault.key, fault.key_with(fault.paths)) if self._by_key else ()
        return [self._by_key[key] for key in keys if key in self._by_key]

    def _accept(self, fault: Fault, entries: list[Acceptance]) -> bool:
        if entries:
            self._used.update(entries)
            self.accepted.append((fault, entries[0].reason))
        return bool(entries)
