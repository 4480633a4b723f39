"""Carries out each load in the simulated process, and notes what becomes of those that fail."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

import attrs

from symsim._model.steps import Open, SourceLine, Step
from symsim._python.follow.native import FailedOpen, NativeSide
from symsim._python.follow.values import UNKNOWN, Absence, Frame, PyModule, RaisedError

RTLD_LAZY, RTLD_NOW, RTLD_NOLOAD, RTLD_DEEPBIND, RTLD_GLOBAL = 0x1, 0x2, 0x4, 0x8, 0x100

MAX_OPENS = 5_000
_MAX_TRIES = 3  # of one failing load
# A failed open is undone, so each later one binds the same large libraries over again.
_MAX_FAILED_SYMBOLS = 600_000

Fate = Literal["unsure", "swallowed", "replaced", "fatal"]


@attrs.define(kw_only=True)
class Failure:
    """A failed open or a missing module, and what the program made of it.

    It is ``unsure`` if the import may never reach it, ``swallowed`` if ``catcher`` caught it, and
    ``replaced`` if another library then loaded in its place. ``falls_back`` means that the handler
    imported Python code instead. ``origin`` is the line that asked for it. Those that end in one
    exception were tried in turn, and each has the origins of them all as ``alternatives``.
    """

    fate: Fate = "unsure"
    catcher: PyModule | None = None
    place: SourceLine | None = None
    falls_back: bool = False
    origin: SourceLine | None = None
    alternatives: tuple[SourceLine | None, ...] = ()


class FailedSearch(NamedTuple):
    """A library that a package sought by itself, in vain, when so many had been ``opened``."""

    call: Open
    package: str
    opened: int


class Mark(NamedTuple):
    """How many libraries and source modules had been asked for with success."""

    libraries: int
    modules: int


class Loads:
    """The native side of the imports so far. ``steps`` counts those that the loader has taken."""

    def __init__(self, native: NativeSide, steps: int) -> None:
        self.native = native
        self.steps = steps
        self.failed_opens: dict[int, FailedOpen] = {}
        self.flags = RTLD_NOW  # sys.getdlopenflags()
        self.attempts = 0
        self.libraries = 0
        self.modules = 0
        self.last_error = 0
        self.failures: dict[int | Absence, Failure] = {}
        self.unread: dict[SourceLine, None] = {}  # where a load could not be followed
        # Where an import could not, with the modules that it may be of; any, if none is given.
        self.skipped: dict[SourceLine, set[str]] = {}
        self.left_open: dict[str, SourceLine] = {}  # what is broken, and where it may be loaded
        self.unfound: list[FailedSearch] = []
        self.searched: dict[int, SourceLine] = {}  # the raise behind each step that is a search
        self.opened = 0  # libraries that are not extension modules
        self.assumptions: dict[str, None] = {}
        self._done: set[Step] = set()
        self._failed: dict[Open, list[int]] = {}
        self._failed_symbols = 0
        self._last_success = 0
        self._caught_at: dict[object, list[Failure]] = {}

    def mark(self) -> Mark:
        return Mark(self.libraries, self.modules)

    def assume(self, text: str) -> None:
        self.assumptions[text] = None

    def cannot_read(self, place: SourceLine) -> None:
        self.unread[place] = None

    def skip(self, place: SourceLine, modules: Iterable[str]) -> None:
        """Note code that is not followed, and may import these modules, or with none given any."""
        known, more = self.skipped.get(place), set(modules)
        self.skipped[place] = more if known is None else known | more if known and more else set()

    def leave_open(self, library: str, place: SourceLine) -> None:
        """Note that a library or a module cannot be loaded, and that the import may ask for it."""
        self.left_open.setdefault(library, place)

    def has_opened(self, path: str) -> bool:
        return any(isinstance(step, Open) and step.name == path for step in self._done)

    def searches_of(self, package: str) -> list[FailedSearch]:
        """Return a package's vain searches since a library was last opened."""
        return [s for s in self.unfound if (s.package, s.opened) == (package, self.opened)]

    def change(self, step: Step) -> None:
        """Apply a step that only changes where later libraries are sought."""
        self.attempts += 1
        if step not in self._done and len(self._done) < MAX_OPENS:
            self._done.add(step)
            self._apply(step)

    def open(
        self, call: Open, kinds: tuple[str, ...], doubt: int, origin: SourceLine | None = None
    ) -> None:
        """Open a library, or raise the program's exception of these kinds."""
        self.attempts += 1
        tries = self._failed.get(call, [])
        if call in self._done:
            self.libraries += 1
        elif tries and (len(tries) >= _MAX_TRIES or self._last_success < tries[-1]):
            raise self._error(tries[-1], kinds, doubt)
        elif self._failed_symbols > _MAX_FAILED_SYMBOLS or len(self._done) >= MAX_OPENS:
            self.assume("the remaining loads succeed; there are too many to simulate them all")
        elif (step := self._apply(call)) in self.failed_opens:
            self._failed[call] = [*tries, step]
            self.failures[step] = Failure(origin=origin)
            raise self._error(step, kinds, doubt)
        else:
            self._done.add(call)
            self._last_success = step
            self.opened += call.source is not None
            self.libraries += 1

    def swallow(self, error: RaisedError, frame: Frame, site: object, handler: Mark) -> None:
        """Note that a handler ended normally. ``handler`` is the mark from before it ran."""
        if not (error.steps or error.absent) or error.doubt > frame.module.doubt:
            return
        for failure in self._behind(error):
            if failure.fate in ("unsure", "swallowed"):
                failure.fate = "replaced" if self.libraries > handler.libraries else "swallowed"
                failure.falls_back |= self.modules > handler.modules
                if failure.catcher is None:
                    failure.catcher, failure.place = frame.module, frame.place()
                self._caught_at.setdefault(site, []).append(failure)

    def note_attempt(self, site: object, before: Mark) -> None:
        """Note that a ``try`` succeeded: in a loop, its earlier failures were only candidates."""
        if self.libraries > before.libraries:
            for failure in self._caught_at.pop(site, ()):
                if failure.fate == "swallowed":
                    failure.fate = "replaced"

    def fail(self, error: RaisedError, module: PyModule, doubt: int) -> None:
        """Note an exception that nothing catches."""
        if doubt:
            return
        failures = self._behind(error)
        if not failures and error.place:  # it may have kept a failure, to raise it now
            failures = [
                failure
                for key, failure in self.failures.items()
                if isinstance(key, int) and failure.fate == "swallowed"
                if failure.catcher is module
                or (failure.place and failure.place.path == error.place.path)
            ]
            if not (failures or self.has_failed or module.is_standard):
                failures = self._blame_search(error.package, error.place)
                if not failures:
                    self.assume(f"the raise statement at {error.place} is not reached")
        for failure in failures:
            failure.fate = "fatal"
        if failures[1:]:
            for failure in failures:
                failure.alternatives = tuple(each.origin for each in failures)
            self._excuse_candidates(failures)

    def _blame_search(self, package: str, raised_at: SourceLine) -> list[Failure]:
        """Turn the search behind a package's own exception into an open that fails."""
        searches = self.searches_of(package)
        # Of several names, the first is the usual one; of several places, any would do.
        for search in searches[:1]:
            if search.call not in self._done:
                step = self._apply(search.call)
                if step in self.failed_opens:
                    self.searched[step] = raised_at
                    return [self.failures.setdefault(step, Failure(origin=search.call.source))]
        return []

    def _excuse_candidates(self, failures: list[Failure]) -> None:
        """Where one attempt found its file and failed on it, those that found none are no cause."""
        vain = {step for step, failed in self.failed_opens.items() if failed.is_vain}
        steps = [s for s, f in self.failures.items() if any(f is each for each in failures)]
        if any(isinstance(step, int) and step not in vain for step in steps):
            for step in vain.intersection(steps):
                self.failures[step].fate = "replaced"

    @property
    def has_failed(self) -> bool:
        return any(failure.fate == "fatal" for failure in self.failures.values())

    def _behind(self, error: RaisedError) -> list[Failure]:
        keys: list[int | Absence] = [*error.steps, *([error.absent] if error.absent else [])]
        return [self.failures.setdefault(key, Failure()) for key in keys]

    def _apply(self, step: Step) -> int:
        self.steps += 1
        if failed := self.native.apply(step):
            self.failed_opens[self.steps] = failed
            self._failed_symbols += failed.work
        return self.steps

    def _error(self, step: int, kinds: tuple[str, ...], doubt: int) -> RaisedError:
        failed = self.failed_opens[step]
        self.last_error = failed.code
        error = RaisedError(kinds, failed.text or UNKNOWN, steps=[step])
        error.doubt = doubt
        return error


def open_with_flags(name: str, flags: int, module: str, caller: str | None = None) -> Open:
    """Return the call of dlopen for its numeric flags."""
    return Open(
        name=name,
        scope="global" if flags & RTLD_GLOBAL else "local",
        lazy=not flags & RTLD_NOW,
        deepbind=bool(flags & RTLD_DEEPBIND),
        noload=bool(flags & RTLD_NOLOAD),
        caller=caller,
        module=module,
    )
