"""A simulated link as a subject."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._diagnose.subject import Subject
from symsim._link.build.folder import Build
from symsim._link.job import Command
from symsim._link.session import Session
from symsim._link.simulate import simulate_link
from symsim._model.advice import Advice, Proposal
from symsim._model.faults import Fault
from symsim._model.findings import Skipped
from symsim._model.phrases import count, listing
from symsim._model.settings import Settings
from symsim._rules.catalogue import LOAD_FAILURES, run_checks
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.build_files import restate
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.fault import some_names
from symsim._rules.link.odr import LinkedDefinitions, judge_definitions
from symsim._rules.odr.holders import RULE_NAME as ODR


class LinkSubject(Subject):
    """A change to it is another command."""

    max_advised = 12  # each fix that is tried is a whole link

    def __init__(
        self, session: Session, build: Build | None = None, *, is_trial: bool = False
    ) -> None:
        # A fix that completes a link is not to blame for what the missing file then disagrees with.
        super().__init__(["link"], session, *([] if is_trial else [LinkedDefinitions(session)]))
        self._session, self._build = session, build
        self.judged = {lookup.path: lookup.path for lookup in session.lookups if lookup.path}
        self.skipped = [Skipped(path, "it is source code") for path in session.job.sources]

    def judge(self, settings: Settings) -> list[Fault]:
        """Every rule runs whatever is selected, as a link that fails is not judged as a load.

        The exception is odr-violation, which is costly and fails no link.
        """
        if settings is LOAD_FAILURES:
            return super().judge(settings)
        faults = super().judge(attrs.evolve(settings, select=(), ignore=(ODR,)))
        if settings.wants(ODR):
            faults += run_checks([judge_definitions], self._facts, settings)
        return faults

    def advise(self, group: Sequence[Fault]) -> Iterable[Advice]:
        advise = self.check_of(group[0]).advise
        return advise(self._near, group[0]) if advise else ()

    def combine(self, first: Proposal, second: Proposal) -> Proposal:
        """Two additions at the end of the command are told as one."""
        command, changed = self._session.command, second.change
        assert isinstance(changed, Command)
        kept = len(command.words)
        if changed.words[:kept] != command.words:
            return super().combine(first, second)
        both = edits.add(command, *changed.words[kept:], at_end=not self._session.job.is_msvc)
        return attrs.evolve(first, fix=both.fix, change=changed)

    def present(self, fault: Fault) -> Fault:
        return restate(self._session, self._build, fault) if self._build else fault

    def assumptions(self, faults: Sequence[Fault]) -> Iterable[str]:
        return _list_assumptions(self._session)

    @functools.cached_property
    def _near(self) -> NearbyFiles:
        return NearbyFiles(self._session, self._build.targets if self._build else ())

    def _simulate(self, change: object) -> Subject:
        assert isinstance(change, Command)
        return LinkSubject(simulate_link(change, self._session.cache), is_trial=True)


def _list_assumptions(session: Session) -> Iterator[str]:
    """Yield what could not be checked."""
    yield from session.assumptions
    if sources := session.job.sources:
        yield f"source files are not compiled ({listing(sources, 3)}), so no symbol is checked"
    opaque: dict[str, list[str]] = {}
    for unit in session.table.units:
        if unit.facts.opaque:
            opaque.setdefault(unit.facts.opaque, []).append(unit.name)
    for what, names in opaque.items():
        yield (
            f"{listing(names, 3)} {'hold' if names[1:] else 'holds'} {what}, which is opaque: "
            "what it defines and needs is not checked"
        )
    if absent := list(dict.fromkeys(session.absent_runtime)):
        yield (
            f"{listing(absent)} (Visual C++ and the Windows SDK) are taken to be installed; "
            "set LIB to have them read"
        )
    if unsure := list(dict.fromkeys(reference.name for reference in session.unsure)):
        yield f"what cannot be read is taken to define {some_names(unsure)}"
    for user, name in session.lost:
        yield f"the linker does not find {name}, which {user.name} needs, so it is not checked"
    if session.job.is_mingw and session.job.collect_garbage and session.undefined:
        references = count(len(session.undefined), "reference")
        yield f"--gc-sections is taken to remove none of {references}"
