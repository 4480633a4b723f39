"""What the user wants reported: the options of a check, and ``[tool.symsim]``."""

from __future__ import annotations

import attrs

from symsim._model.acceptance import Acceptance
from symsim._model.export_list import PublicApi
from symsim._model.faults import EFFECTS, SEVERITIES, Fault, Severity


@attrs.frozen(kw_only=True)
class Runtime:
    """A library of which a process must hold one copy, and the signs of a copy.

    ``symbols`` are patterns for raw names that only a copy defines, ``strings`` are texts that only
    a copy contains, and ``libraries`` are patterns for the file names of shared copies.
    """

    name: str
    symptom: str
    symbols: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Settings:
    """Which findings to keep. A note needs ``notes``, or its rule in ``select`` or ``listed``.

    ``try_releases`` allows other releases of packages to be fetched, in search of a fix.
    ``source`` is the file that the stored settings came from. ``max_versions`` are the newest
    versions that a build may need of the machine, such as ``GLIBC_2.28``, and ``given_versions``
    those that were given for this very check. ``severities`` has the level that the user has given
    to some rules.
    """

    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    notes: bool = False
    accepted: tuple[Acceptance, ...] = ()
    runtimes: tuple[Runtime, ...] = ()
    try_releases: bool = False
    source: str = ""
    fail_on: str = "error"
    host: str | None = None
    host_dlls: tuple[str, ...] = ()
    max_versions: tuple[str, ...] = ()
    given_versions: tuple[str, ...] = ()
    severities: tuple[tuple[str, Severity], ...] = ()
    listed: tuple[str, ...] = ()
    api: PublicApi = attrs.Factory(PublicApi)

    @property
    def filters(self) -> str:
        """The choice of rules in words; empty if all are wanted."""
        only = f"only {', '.join(self.select)}" if self.select else ""
        without = f"ignoring {', '.join(self.ignore)}" if self.ignore else ""
        return "; ".join(filter(None, (only, without)))

    def wants(self, rule: str) -> bool:
        return rule not in self.ignore and (not self.select or rule in self.select)

    def wants_notes(self, rule: str) -> bool:
        """Tell whether a rule must look for harmless faults too."""
        return self.wants(rule) and (self.is_raised(rule) or self._shows_notes(rule))

    def is_raised(self, rule: str) -> bool:
        """Tell whether the user has made a rule a warning or an error."""
        return dict(self.severities).get(rule, "note") != "note"

    def keeps(self, fault: Fault) -> bool:
        is_shown = self.graded(fault).is_alarm or self._shows_notes(fault.rule)
        return self.wants(fault.rule) and is_shown

    def graded(self, fault: Fault) -> Fault:
        """Return a fault at its rule's chosen level. The program's tolerance still softens it."""
        level = dict(self.severities).get(fault.rule)
        return attrs.evolve(fault, effect=EFFECTS[SEVERITIES.index(level)]) if level else fault

    def _shows_notes(self, rule: str) -> bool:
        return self.notes or rule in self.select or rule in self.listed
