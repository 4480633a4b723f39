"""Reproduces the failures of a text, and reports those that it cannot."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import attrs

from symsim._diagnose.process import ProcessSubject
from symsim._diagnose.subject import Subject
from symsim._evidence.logs import Failure
from symsim._fs.system import files_of, vary
from symsim._loaders.simulation import Simulation
from symsim._model.errors import FileError
from symsim._model.library_names import is_shared_object
from symsim._model.paths import base_name, folder_of
from symsim._model.phrases import listing
from symsim._scan.jobs import Job, Request
from symsim._scan.pasted.clues import Clues
from symsim._scan.pasted.in_program import ProgramScene
from symsim._scan.pasted.in_python import PythonScene, likely_pythons
from symsim._scan.pasted.scene import Scene
from symsim._scan.pasted.search import Search, fold_name, named, stem_of
from symsim._scan.pasted.shown import Attempt, ShownSubject
from symsim._scan.pasted.unexplained import describe_unexplained

_SAME_PARAGRAPH = 4  # lines
_MAX_UNEXPLAINED = 3
_MAX_STEERED = 4
_MAX_ATTEMPTS = 24  # for each failure


@attrs.frozen(kw_only=True)
class FailuresJob(Job):
    """The failures that a text shows. It ``is_file`` if the user named it among the targets.

    If it ``is_live``, the request's opens are what a running Python has loaded.
    """

    request: Request
    failures: tuple[Failure, ...]
    is_file: bool = False
    is_live: bool = False

    def subjects(self) -> Sequence[Subject]:
        if subjects := _Inquiry(self.request, is_live=self.is_live).explain(self.failures):
            return subjects
        cause = (
            "shows no failure to load a library or to find a symbol, such as 'undefined symbol', "
            "'cannot open shared object file' or 'DLL load failed'"
        )
        cause = f"not an ELF or PE file, and its text {cause}" if self.is_file else cause
        raise FileError(self.path, cause, "unknown-format")

    def simulations(self) -> Sequence[Simulation]:
        return [each.inner.simulation for each in self.subjects() if isinstance(each, ShownSubject)]


@attrs.define(kw_only=True, eq=False)
class _Case:
    """One failure, with the scenes for each reading of it and the attempts that did not show it."""

    clues: Clues
    scenes: list[Scene]
    tried: list[Attempt] = attrs.Factory(list)
    involved: list[str] = attrs.Factory(list)  # the names and files of its fault


class _Inquiry:
    def __init__(self, request: Request, *, is_live: bool) -> None:
        self._request, self._is_live = request, is_live
        self._search = Search(files_of(request.system))
        self._subjects: list[Subject] = []
        self._told: list[_Case] = []
        self._simulated: list[tuple[_Case, Simulation]] = []

    def explain(self, failures: Sequence[Failure]) -> list[Subject]:
        """Return the subjects that show the failures, or that say what was tried.

        One failure often takes several lines, as when a runtime lists each path that it probed. So
        the firm ways are tried on all the lines, before any guess is made about one.
        """
        left = [self._open_case(failure) for failure in failures]
        left = [case for case in left if not self._settle(case, self._firm_attempts)]
        for guess in (self._opened_attempts, self._last_attempts):
            left = [case for case in left if not (self._is_echo(case) or self._settle(case, guess))]
        unexplained = 0
        for case in sorted(left, key=lambda case: not case.tried):
            is_shown = case.clues.message.weight != "unsure" and not self._is_echo(case)
            if is_shown and unexplained < _MAX_UNEXPLAINED:
                unexplained += 1
                self._give_up(case)
        return self._subjects

    def _open_case(self, failure: Failure) -> _Case:
        readings = [
            Clues(failure=failure, message=message, request=self._request)
            for message in (failure.message, *failure.rejoined)
        ]
        # A line that was wrapped inside a path names a file only once it is whole again.
        readings.sort(key=lambda clues: not (clues.binaries or clues.program))
        return _Case(clues=readings[0], scenes=[s for c in readings for s in self._scenes(c)])

    def _scenes(self, clues: Clues) -> list[Scene]:
        scenes: list[Scene] = [PythonScene(clues, self._search, p) for p in likely_pythons(clues)]
        runtime = clues.failure.runtime
        if not (scenes and runtime and runtime.is_python) or clues.program:
            request = attrs.evolve(clues.request, opens=()) if self._is_live else clues.request
            scenes.append(ProgramScene(attrs.evolve(clues, request=request), self._search))
        return scenes

    def _firm_attempts(self, case: _Case) -> Iterator[tuple[Scene, Attempt]]:
        yield from _attempts(case.scenes, lambda scene: scene.as_named())
        if not self._is_live:  # its variables are known
            yield from self._steered_attempts(case)
        if not case.clues.message.interface:
            yield from _attempts(case.scenes, lambda scene: scene.as_searched())
        yield from _attempts(case.scenes, lambda scene: scene.other_causes())

    def _steered_attempts(self, case: _Case) -> Iterator[tuple[Scene, Attempt]]:
        """Try the named process again, with a search path that the message implies."""
        clues, system = case.clues, case.clues.system
        for folders, reason in itertools.islice(_implied_folders(case), _MAX_STEERED):
            listed = ":".join(filter(None, (*folders, system.env.get("LD_LIBRARY_PATH"))))
            varied = vary(system, env={**system.env, "LD_LIBRARY_PATH": listed})
            steered = attrs.evolve(clues, request=attrs.evolve(clues.request, system=varied))
            guess = f"LD_LIBRARY_PATH had {listing(folders)}, as {reason}"
            for scene, attempt in _attempts(self._scenes(steered), lambda scene: scene.as_named()):
                what = f"{attempt.what}, with {listing(folders)} on LD_LIBRARY_PATH"
                yield scene, attrs.evolve(attempt, what=what, guesses=(guess, *attempt.guesses))

    def _opened_attempts(self, case: _Case) -> Iterator[tuple[Scene, Attempt]]:
        return _attempts(case.scenes, lambda scene: scene.as_opened())

    def _last_attempts(self, case: _Case) -> Iterator[tuple[Scene, Attempt]]:
        return _attempts(case.scenes, lambda scene: scene.as_last_resort())

    def _settle(
        self, case: _Case, attempts: Callable[[_Case], Iterator[tuple[Scene, Attempt]]]
    ) -> bool:
        """Look for a process that shows a failure, first among those that show another."""
        later = (
            s for other, s in self._simulated if other.clues.failure.line > case.clues.failure.line
        )
        if any(_is_overcome(case, simulation) for simulation in later):
            return True
        known = (each for each in self._subjects if isinstance(each, ShownSubject))
        if not case.clues.message.is_vague:
            if any(subject.shows(case.clues) for subject in known):
                self._told.append(case)
                return True
        elif self._is_echo(case):
            return True
        for scene, attempt in itertools.islice(attempts(case), _MAX_ATTEMPTS):
            subject = attempt.subject
            if isinstance(subject, ProcessSubject):
                self._simulated.append((case, subject.simulation))
                subject = ShownSubject(subject, scene.clues, attempt.elsewhere)
                case.involved = subject.shows(scene.clues)
                if not case.involved:
                    case.tried.append(attempt)
                    continue
            subject.assumed[:0] = attempt.guesses
            self._subjects.append(subject)
            self._told.append(case)
            return True
        return False

    def _is_echo(self, case: _Case) -> bool:
        """Tell whether a line only repeats, or follows from, a failure that is reported."""
        message = case.clues.message
        for told in self._told:
            other = told.clues.message
            is_near = abs(told.clues.failure.line - case.clues.failure.line) <= _SAME_PARAGRAPH
            theirs = {*map(stem_of, (*other.libraries, *other.plug_ins, *told.involved * is_near))}
            if message.weight != "sure" or (message.interface and other.interface):
                return True
            if message.symbol:
                if message.symbol == other.symbol:
                    return True
            elif not theirs.isdisjoint(map(stem_of, message.names)) or (
                is_near and not message.blamed and not message.program
            ):
                return True
        return False

    def _give_up(self, case: _Case) -> None:
        """Report a failure as unexplained, with any other fault of the process that it names."""
        self._told.append(case)
        failure = describe_unexplained(case.clues, case.scenes, case.tried)
        self._subjects.append(Subject(["evidence"], failure))
        for attempt in case.tried[:1]:
            if not attempt.guesses and isinstance(attempt.subject, ProcessSubject):
                self._subjects.append(ShownSubject(attempt.subject, case.clues))


def _is_overcome(case: _Case, simulation: Simulation) -> bool:
    """Tell a failed first attempt: in the process of a later failure, a retry gets the library."""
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
    first = next((attempt.subject for attempt in case.tried), None)
    if isinstance(first, ProcessSubject) and not first.simulation.is_windows:
        # It failed later than the simulation does, so it had found these somewhere.
        requests = first.simulation.link_map.dependencies
        missing = dict.fromkeys(d.name for d in requests if not d.provider and d.kind == "needed")
        pool = [path for scene in case.scenes for path in scene.pool] if missing else []
        copies = filter(None, (dict.fromkeys(named(pool, [name])) for name in missing))
        for choice in itertools.product(*copies):
            if folders := list(dict.fromkeys(map(folder_of, choice))):
                yield folders, f"that process did find {listing(map(base_name, choice))}"


def _attempts(
    scenes: Sequence[Scene], way: Callable[[Scene], Iterator[Attempt]]
) -> Iterator[tuple[Scene, Attempt]]:
    for scene in scenes:
        try:
            for attempt in way(scene):
                yield scene, attempt
        except FileError as error:
            scene.unreadable.append(error)
