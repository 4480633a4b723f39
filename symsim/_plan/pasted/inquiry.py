"""Reproduces the failures of a text, and reports those that it cannot."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import attrs

from symsim._evidence.logs import Failure
from symsim._fs.system import System, files_of, vary
from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError
from symsim._model.hints import Hint
from symsim._model.library_names import fold_name, is_shared_object
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._model.settings import Settings
from symsim._plan.hosts.conventions import conventions_for
from symsim._plan.hosts.launch import searching_first
from symsim._plan.message.clues import Clues
from symsim._plan.message.evidence import Evidence
from symsim._plan.message.matching import AUDIBLE_RULES, involved_files, is_shown
from symsim._plan.pasted.in_program import ProgramSuspects
from symsim._plan.pasted.in_python import PythonSuspects, likely_pythons
from symsim._plan.pasted.search import FileFinder, named, stem_of
from symsim._plan.pasted.suspects import Candidate, Suspects
from symsim._plan.pasted.unexplained import describe_unexplained
from symsim._plan.request import Request
from symsim._plan.scenario import Allowance, Scenario

_SAME_PARAGRAPH = 4  # lines
_MAX_UNEXPLAINED = 3
_MAX_STEERED = 4
_MAX_CANDIDATES = 24  # for each failure
_STRIPPED = (
    Hint.cause(
        "it loads with this shell's LD_LIBRARY_PATH, so that process probably did not get the "
        "variable: sudo and set-id programs drop it, and cron, systemd and desktops never had it"
    ),
    Hint.guess('pass it on, as in: sudo env LD_LIBRARY_PATH="$LD_LIBRARY_PATH" COMMAND'),
)


def explain_failures(
    request: Request,
    failures: Sequence[Failure],
    *,
    is_live: bool = False,
    loaded: Sequence[str] | None = None,
    ran: Sequence[str] = (),
) -> list[Scenario]:
    """Return the scenarios that show some failures, or that say what was tried.

    If they are ``is_live``, the request's opens are what a running Python has loaded. ``loaded``
    has the files of a command that was recorded, and ``ran`` its programs.
    """
    return _Inquiry(request, loaded, ran, is_live=is_live).explain(failures)


@attrs.define(kw_only=True, eq=False)
class _Case:
    """One failure, with the suspects for each reading of it, and those that did not show it."""

    clues: Clues
    suspects: list[Suspects]
    tried: list[Candidate] = attrs.Factory(list)
    involved: list[str] = attrs.Factory(list)  # the names and files of its fault


class _Inquiry:
    def __init__(
        self, request: Request, loaded: Sequence[str] | None, ran: Sequence[str], *, is_live: bool
    ) -> None:
        self._is_recorded, self._ran = loaded is not None, ran
        self._request, self._is_live = request, is_live
        self._search = FileFinder(files_of(request.system), loaded or ())
        self._scenarios: list[Scenario] = []
        self._told: list[_Case] = []
        self._simulated: list[tuple[_Case, Simulation]] = []

    def explain(self, failures: Sequence[Failure]) -> list[Scenario]:
        """Return the scenarios that show the failures, or that say what was tried.

        One failure often takes several lines, as when a runtime lists each path that it probed. So
        the firm ways are tried on all the lines, before any guess is made about one.
        """
        left = [self._open_case(failure) for failure in failures]
        left = [case for case in left if not self._settle(case, self._firm_candidates)]
        for guess in (self._opened_candidates, self._last_candidates):
            left = [case for case in left if not (self._is_echo(case) or self._settle(case, guess))]
        unexplained = 0
        for case in sorted(left, key=_most_telling_first):
            is_shown = case.clues.message.weight != "unsure" and not self._is_echo(case)
            if is_shown and unexplained < _MAX_UNEXPLAINED:
                unexplained += 1
                self._give_up(case)
        return self._scenarios

    def _open_case(self, failure: Failure) -> _Case:
        readings = [
            Clues(failure=failure, message=message, request=self._request, ran=self._ran)
            for message in (failure.message, *failure.rejoined)
        ]
        # A line that was wrapped inside a path names a file only once it is whole again.
        readings.sort(key=lambda clues: not (clues.binaries or clues.program))
        return _Case(clues=readings[0], suspects=[s for c in readings for s in self._suspects(c)])

    def _suspects(self, clues: Clues) -> list[Suspects]:
        suspects: list[Suspects] = [
            PythonSuspects(clues, self._search, p) for p in likely_pythons(clues)
        ]
        runtime = clues.failure.runtime
        if not (suspects and runtime and runtime.is_python) or clues.program:
            request = attrs.evolve(clues.request, opens=()) if self._is_live else clues.request
            suspects.append(ProgramSuspects(attrs.evolve(clues, request=request), self._search))
        return suspects

    def _firm_candidates(self, case: _Case) -> Iterator[tuple[Suspects, Candidate]]:
        message = case.clues.message
        if message.registered or message.asks in ("mapping", "link"):  # no load would show it
            yield from _candidates(case.suspects, lambda each: each.other_causes())
            return
        yield from _candidates(case.suspects, lambda each: each.as_named())
        if not self._is_live:  # its variables are known
            yield from self._steered_candidates(case)
            yield from self._stripped_candidates(case)
        if not case.clues.message.interface:
            yield from _candidates(case.suspects, lambda each: each.as_plug_in())
            yield from _candidates(case.suspects, lambda each: each.as_searched())
        yield from _candidates(case.suspects, lambda each: each.other_causes())

    def _steered_candidates(self, case: _Case) -> Iterator[tuple[Suspects, Candidate]]:
        """Try the named process again, with a search path that the message implies."""
        for folders, reason in itertools.islice(_implied_folders(case), _MAX_STEERED):
            guess = f"LD_LIBRARY_PATH had {listing(folders)}, as {reason}"
            for each, candidate in self._named_in(
                case, searching_first(case.clues.system, folders)
            ):
                what = f"{candidate.what}, with {listing(folders)} on LD_LIBRARY_PATH"
                yield each, attrs.evolve(candidate.guessing(guess), what=what)

    def _stripped_candidates(self, case: _Case) -> Iterator[tuple[Suspects, Candidate]]:
        """Try the named process again without this shell's LD_LIBRARY_PATH, which it may lack."""
        env = dict(case.clues.system.env)
        if case.tried and env.pop("LD_LIBRARY_PATH", ""):
            for each, candidate in self._named_in(case, vary(case.clues.system, env=env)):
                what = f"{candidate.what}, without LD_LIBRARY_PATH"
                scenario = attrs.evolve(candidate.scenario, hints=_STRIPPED)
                yield each, attrs.evolve(candidate, scenario=scenario, what=what, is_guessed=True)

    def _named_in(self, case: _Case, system: System) -> Iterator[tuple[Suspects, Candidate]]:
        clues = attrs.evolve(case.clues, request=attrs.evolve(case.clues.request, system=system))
        return _candidates(self._suspects(clues), lambda each: each.as_named())

    def _opened_candidates(self, case: _Case) -> Iterator[tuple[Suspects, Candidate]]:
        return _candidates(case.suspects, lambda each: each.as_opened())

    def _last_candidates(self, case: _Case) -> Iterator[tuple[Suspects, Candidate]]:
        return _candidates(case.suspects, lambda each: each.as_last_resort())

    def _settle(
        self, case: _Case, candidates: Callable[[_Case], Iterator[tuple[Suspects, Candidate]]]
    ) -> bool:
        """Look for a process that shows a failure, first among those that show another."""
        later = (
            s for other, s in self._simulated if other.clues.failure.line > case.clues.failure.line
        )
        if any(_is_overcome(case, simulation) for simulation in later):
            return True
        if not case.clues.message.is_vague:
            if any(_shown_in(each, case.clues) for each in self._scenarios if each.evidence):
                self._told.append(case)
                return True
        elif self._is_echo(case):
            return True
        for each, candidate in itertools.islice(candidates(case), _MAX_CANDIDATES):
            scenario = candidate.scenario
            if scenario.simulation:
                if not case.clues.could_be_said_by(scenario.simulation):
                    continue
                self._simulated.append((case, scenario.simulation))
                scenario = _with_evidence(scenario, Evidence(each.clues, candidate.libraries))
                case.involved = _shown_in(scenario, each.clues)
                if not case.involved:
                    case.tried.append(candidate)
                    continue
            self._scenarios.append(scenario)
            self._told.append(case)
            return True
        return False

    def _is_echo(self, case: _Case) -> bool:
        """Tell whether a line only repeats, or follows from, a failure that is reported."""
        message = case.clues.message
        for told in self._told:
            other = told.clues.message
            is_near = abs(told.clues.failure.line - case.clues.failure.line) <= _SAME_PARAGRAPH
            around = [*told.involved, other.program or ""] if is_near else []
            theirs = {*map(stem_of, (*other.libraries, *other.plug_ins, *filter(None, around)))}
            if message.weight != "sure" or (message.interface and other.interface):
                return True
            is_bare = message.names and not message.causes
            if message.asks == other.asks == "link" and is_bare and other.causes:
                return True  # a linker goes on after its first error
            if message.symbol:
                if message.symbol == other.symbol:
                    return True
            elif not theirs.isdisjoint(map(stem_of, message.names)) or (
                is_near and not message.blamed and stem_of(message.program or "") in ("", *theirs)
            ):
                return True
        return False

    def _give_up(self, case: _Case) -> None:
        """Report a failure as unexplained, with any other fault of the process that it names."""
        self._told.append(case)
        failure = describe_unexplained(case.clues, case.suspects, case.tried)
        message = case.clues.message
        if self._is_recorded or message.asks == "link" or message.is_of_macos:  # run tells no more
            failure = attrs.evolve(failure, command=None)
        self._scenarios.append(Scenario(("evidence",), (failure,)))
        for candidate in case.tried[:1]:
            if not candidate.is_guessed:
                self._scenarios.append(_with_evidence(candidate.scenario, Evidence(case.clues)))


def _most_telling_first(case: _Case) -> tuple[bool, ...]:
    return not case.tried, not case.clues.message.symbol, not case.clues.message.causes


def _with_evidence(scenario: Scenario, evidence: Evidence) -> Scenario:
    """A runtime such as the JVM has loaded its own engine by the time that it opens a plug-in."""
    allowances = list(scenario.allowances)
    if evidence.clues.failure.runtime:
        missing = (r.name for r in scenario.process.link_map.dependencies if r.provider is None)
        engines = [name for name in missing if conventions_for((), [name])]
        allowances.insert(0, Allowance("unasked", rules=["missing-library"], names=engines))
    return attrs.evolve(scenario, evidence=evidence, allowances=allowances)


def _shown_in(scenario: Scenario, clues: Clues) -> list[str]:
    """Return the names and files of the failure in a message, if a scenario reports that."""
    simulation = scenario.process
    is_crash = clues.message.asks == "crash"
    severe = ("error",) if clues.message.is_vague and not is_crash else ("error", "warning")
    found = scenario.faults(Settings() if is_crash else Settings(select=AUDIBLE_RULES))
    faults = (fault for fault in found if fault.severity in severe)
    shown = (fault for fault in faults if is_shown(clues, simulation, fault))
    return [name for fault in shown for name in (*fault.names, *involved_files(simulation, fault))]


def _is_overcome(case: _Case, simulation: Simulation) -> bool:
    """Tell a failed first try: in the process of a later failure, a retry gets the library."""
    wanted, link_map = set(map(fold_name, case.clues.message.names)), simulation.link_map
    requests = (r for r in link_map.dependencies if r.kind == "open" and r.provider is None)
    first = min((r.step for r in requests if fold_name(r.name) in wanted), default=None)
    later = (m for m in link_map.modules if first is not None and m.loaded and m.step > first)
    return any(fold_name(module.name) in wanted for module in later)


def _implied_folders(case: _Case) -> Iterator[tuple[list[str], str]]:
    """Yield the folders that the failing process must have searched, each with the reason."""
    clues, message = case.clues, case.clues.message
    was_searched_for = message.program or message.importer or not message.symbol
    if clues.blamed and is_shared_object(clues.blamed) and was_searched_for:
        yield [folder_of(clues.blamed)], "the message shows a library from there"
    first = next((candidate.scenario.process for candidate in case.tried), None)
    if first and not first.is_windows:
        # It failed later than the simulation does, so it had found these somewhere.
        requests = first.link_map.dependencies
        missing = dict.fromkeys(d.name for d in requests if not d.provider and d.kind == "needed")
        pool = [path for each in case.suspects for path in each.pool] if missing else []
        copies = filter(None, (dict.fromkeys(named(pool, [name])) for name in missing))
        for choice in itertools.product(*copies):
            if folders := list(dict.fromkeys(map(folder_of, choice))):
                yield folders, f"that process did find {listing(map(base_name, choice))}"


def _candidates(
    suspects: Sequence[Suspects], way: Callable[[Suspects], Iterator[Candidate]]
) -> Iterator[tuple[Suspects, Candidate]]:
    for each in suspects:
        try:
            for candidate in way(each):
                yield each, candidate
        except FileError as error:
            each.unreadable.append(error)
