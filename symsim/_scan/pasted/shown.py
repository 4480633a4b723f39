"""A process in which a failure is known to have happened."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._model.advice import Advice, Proposal
from symsim._model.faults import Fault
from symsim._model.settings import Settings
from symsim._rules.evidence.opened_by_name import advise_on_opened
from symsim._rules.rule import Check, ProcessFault
from symsim._scan.conventions import conventions_for
from symsim._scan.pasted.clues import Clues
from symsim._scan.pasted.matching import AUDIBLE_RULES, involved_files, is_shown


@attrs.frozen(kw_only=True)
class Attempt:
    """A process that may have printed a message. ``what`` words it.

    ``guesses`` are what the text does not show of it. ``elsewhere`` are the libraries of the
    environment, for advice on one that is opened by name.
    """

    subject: Subject
    what: str
    guesses: tuple[str, ...] = ()
    elsewhere: Sequence[str] = ()


class ShownSubject(Subject):
    """Another subject, with the user's word for it that one failure matters.

    The source may suggest that the program does without a load, but the evidence outranks that.
    """

    fixes_shown = ProcessSubject.fixes_shown

    def __init__(self, inner: ProcessSubject, clues: Clues, elsewhere: Sequence[str] = ()) -> None:
        super().__init__(())
        self.inner, self._clues, self._elsewhere = inner, clues, elsewhere
        self.judged, self.skipped, self.assumed = inner.judged, inner.skipped, inner.assumed

    def shows(self, clues: Clues) -> list[str]:
        """Return the names and files of the failure in a message, if its report has that."""
        faults = map(self.weigh, self.inner.judge(Settings(select=AUDIBLE_RULES)))
        simulation = self.inner.simulation
        grave = ("error",) if clues.message.is_vague else ("error", "warning")
        shown = (f for f in faults if f.severity in grave and is_shown(clues, simulation, f))
        return [name for f in shown for name in (*f.names, *involved_files(simulation, f))]

    def weigh(self, fault: Fault) -> Fault:
        """A vague message only makes the swallowed failure of a package in its traceback grave."""
        weighed, clues = self.inner.weigh(fault), self._clues
        is_suspect = weighed.tolerance == "partial" and any(map(clues.is_traced, fault.paths))
        is_meant = self._is_shown(fault) and (is_suspect or not clues.message.is_vague)
        return fault if is_meant else weighed

    def trace(self, faults: Sequence[Fault]) -> Sequence[Fault]:
        """Put the shown failure first. A runtime has loaded its own engine by then."""
        kept = [f for f in faults if self._is_shown(f) or not self._lacks_an_engine(f)]
        return sorted(self.inner.trace(kept), key=lambda fault: not self._is_shown(fault))

    def advise(self, group: Sequence[Fault]) -> Iterable[Advice]:
        yield from self.inner.advise(group)
        if (
            isinstance(fault := group[0], ProcessFault)
            and self._elsewhere
            and self._is_shown(fault)
        ):
            yield advise_on_opened(self.inner.simulation, fault, self._elsewhere)

    @property
    def process(self) -> ProcessSubject:
        return self.inner

    def changed(self, change: object) -> Subject | None:
        changed = self.inner.changed(change)
        return (
            ShownSubject(changed, self._clues) if isinstance(changed, ProcessSubject) else changed
        )

    def assumptions(self, faults: Sequence[Fault]) -> Iterable[str]:
        return self.inner.assumptions([fault for fault in faults if not self._is_shown(fault)])

    def judge(self, settings: Settings) -> list[Fault]:
        return self.inner.judge(settings)

    def has_rule_for(self, settings: Settings) -> bool:
        return self.inner.has_rule_for(settings)

    def check_of(self, fault: Fault) -> Check:
        return self.inner.check_of(fault)

    def combine(self, first: Proposal, second: Proposal) -> Proposal:
        return self.inner.combine(first, second)

    def present(self, fault: Fault) -> Fault:
        return self.inner.present(fault)

    def _is_shown(self, fault: Fault) -> bool:
        return is_shown(self._clues, self.inner.simulation, fault)

    def _lacks_an_engine(self, fault: Fault) -> bool:
        is_hosted = self._clues.failure.runtime and fault.rule == "missing-library"
        return bool(is_hosted and conventions_for((), fault.names))
