"""Follows the source in a child process, while this process loads and binds the libraries.

The follower must know whether each open succeeds. At first the loader is far behind, as it has
LIEF to import and the largest libraries to read, so the child guesses that a file which exists will
load, and runs ahead. Once the loader has caught up, the child waits for each answer. After a wrong
guess it starts again, and guesses no more. The result is therefore that of following in one
process, and the only work that is lost was done while the loader was busy.

The child stays for later scripts, since it has their source cut up and parsed. If anything goes
wrong with it, the caller follows the script by itself.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import gc
import itertools
import os
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from symsim._children import IDLE_SECONDS
from symsim._fs.files import FileSystem
from symsim._loaders.simulation import Simulation
from symsim._loaders.start import simulate
from symsim._model.linkmap import Module
from symsim._model.paths import is_absolute
from symsim._model.steps import Open, Step
from symsim._python.child import prepare_child, waiting
from symsim._python.follow.native import FailedOpen, SimulatedSide
from symsim._python.follower import Follower, Trace
from symsim._python.script import Script

Stages = list[tuple[Trace, Simulation]]
IdleWork = Callable[[FileSystem, Module], Iterator[object]]

_KEPT_STEPS = 128  # after a wrong guess, up to so many steps are not simulated a second time


class _Notice(enum.Enum):
    """What the parent says unasked. It is small, so neither side can block the other's sending."""

    CAUGHT_UP = enum.auto()
    WRONG_GUESS = enum.auto()


class _Trial(NamedTuple):
    """An open that is only tried."""

    call: Open


class _Message(NamedTuple):
    """What the child says: a step, a trial, a name for ``find_library``, or a trace.

    ``attempt`` counts its wrong guesses. It waits for an answer unless it ``goes_on``.
    """

    attempt: int
    subject: Step | _Trial | str | Trace
    goes_on: bool


def follow_in_parallel(script: Script, meanwhile: IdleWork | None) -> Stages | None:
    """Return each trace of a script with the process at that point; None if that cannot be done."""
    # An archive or an image unpacks its files on demand, which two processes cannot share.
    is_plain = type(script.environment.files) is FileSystem and not script.targets
    if not (is_plain and prepare_child()):
        return None
    with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as on_failure:
        child = waiting.pop()
        on_failure.callback(child.end)
        child.connection.send(script)
        stages = _answer(child.connection, script, meanwhile)
        on_failure.pop_all()
        waiting.append(child)
        return stages
    return None


def _answer(child: Connection[Any, Any], script: Script, meanwhile: IdleWork | None) -> Stages:
    """Be the loader for the child, up to its last trace."""
    start = simulate(script.start())
    native = SimulatedSide(start, script.environment.python)
    native.advance = functools.lru_cache(_KEPT_STEPS)(Simulation.apply)
    stages: Stages = []
    attempt, is_behind = 0, True
    idle_work = _in_pieces(meanwhile, native) if meanwhile else iter(())
    while True:
        if is_behind and not child.poll():
            child.send(_Notice.CAUGHT_UP)
            is_behind = False
        while not child.poll() and next(idle_work, False):
            pass
        message: _Message = child.recv()
        if message.attempt != attempt:
            continue  # it had not yet heard of its wrong guess
        answer: FailedOpen | str | bool | None = None
        if isinstance(subject := message.subject, Trace):
            stages.append((subject, native.simulation))
            if len(subject.ends) == len(script.modules):
                child.send(None)
                return stages
        elif isinstance(subject, _Trial):
            answer = native.would_fail(subject.call)
        elif isinstance(subject, str):
            answer = native.find_library(subject)
        else:
            answer = native.apply(subject)
        if not message.goes_on:
            child.send(answer)
        elif answer is not None:
            child.send(_Notice.WRONG_GUESS)
            attempt, is_behind, stages, native.simulation = attempt + 1, False, [], start


def _in_pieces(work: IdleWork, native: SimulatedSide) -> Iterator[bool]:
    """Do a piece of the work on each module that has arrived. Yield False while none is left."""
    for index in itertools.count():
        while index >= len(native.simulation.link_map.modules):
            yield False
        for _ in work(native.simulation.files, native.simulation.link_map.modules[index]):
            yield True


def serve() -> None:
    """Be the child. Whatever ends it, it cleans nothing up."""
    parent: Connection[Any, Any] = Connection(0)
    gc.disable()  # following keeps nearly all that it makes, and its steps are limited
    try:
        if parent.poll(IDLE_SECONDS):
            _follow(parent, parent.recv(), guesses=True)
        while parent.poll(IDLE_SECONDS):
            gc.collect(0)
            _follow(parent, parent.recv(), guesses=False)  # its libraries are mostly parsed
    finally:
        os._exit(0)


def _follow(parent: Connection[Any, Any], script: Script, *, guesses: bool) -> None:
    native = _ParentSide(parent, script.environment.files, guesses=guesses)
    while True:
        with contextlib.suppress(_WrongGuessError):
            follower = Follower(script, native)
            for trace in follower.import_modules():
                native.ask(trace, may_guess=True)
            native.ask(follower.trace())
            return


class _WrongGuessError(Exception):
    """An open has failed that the follower took to succeed."""


class _ParentSide:
    """The loader, as the child sees it."""

    def __init__(self, parent: Connection[Any, Any], files: FileSystem, *, guesses: bool) -> None:
        self._parent, self._files, self._guesses = parent, files, guesses
        self._attempt = 0

    def apply(self, step: Step) -> FailedOpen | None:
        # Packages probe for optional libraries by bare names, and by paths that may not exist.
        is_likely = not isinstance(step, Open) or (
            is_absolute(step.name) and self._files.is_file(step.name)
        )
        failed: FailedOpen | None = self.ask(step, may_guess=is_likely)
        return failed

    def would_fail(self, call: Open) -> bool:
        return bool(self.ask(_Trial(call)))

    def find_library(self, name: str) -> str | None:
        found: str | None = self.ask(name)
        return found

    def ask(self, subject: Step | _Trial | str | Trace, *, may_guess: bool = False) -> Any:
        """Return the parent's answer, or guess that it is None."""
        while self._parent.poll():
            self._heed(self._parent.recv())
        goes_on = may_guess and self._guesses
        self._parent.send(_Message(self._attempt, subject, goes_on))
        if goes_on:
            return None
        while isinstance(answer := self._parent.recv(), _Notice):
            self._heed(answer)
        return answer

    def _heed(self, notice: _Notice) -> None:
        self._guesses = False
        if notice is _Notice.WRONG_GUESS:
            self._attempt += 1
            raise _WrongGuessError
