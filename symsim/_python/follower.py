"""Follows a script's Python code: the interpreter's start-up, and then each import."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping

import attrs

from symsim._model.steps import SourceLine
from symsim._python.finder import Spec
from symsim._python.follow.importer import Importer
from symsim._python.follow.loads import Failure, Loads
from symsim._python.follow.native import NativeSide
from symsim._python.follow.omissions import state_omissions
from symsim._python.follow.second_look import take_second_look
from symsim._python.follow.values import Absence, OutOfStepsError, PyModule, RaisedError
from symsim._python.script import Script


@attrs.frozen(kw_only=True)
class Trace:
    """What the source has shown so far, as plain values. ``Imports`` explains the fields."""

    failures: Mapping[int | Absence, Failure]
    sure: frozenset[str]
    ends: tuple[int, ...]
    found: Mapping[str, Spec]
    extensions: Mapping[str, str]
    required: frozenset[str]
    has_hooks: bool
    searches: Mapping[int, SourceLine]
    unseen: tuple[str, ...]
    left_open: Mapping[str, SourceLine]
    assumptions: tuple[str, ...]


class Follower:
    """The Python side of a process. ``native`` has taken the steps of the script's start."""

    def __init__(self, script: Script, native: NativeSide) -> None:
        self.loads = Loads(native, len(script.start().steps))
        self.importer = Importer(script.environment.finder(), self.loads, script.value_errors)
        self._script = script
        self._ends: list[int] = []

    def import_modules(self) -> Iterator[Trace]:
        """Start up and import the script's modules. Yield a trace between the first two."""
        importer = self.importer
        for line in self._script.environment.search_path.start_up:
            self.run(
                line, functools.partial(importer.guess, functools.partial(importer.run_text, line))
            )
        for name in ("sitecustomize", "usercustomize"):
            if importer.find_spec(name):
                self.run(name, functools.partial(importer.import_perhaps, name))
        for position, name in enumerate(self._script.modules):
            if position == 1:
                yield self.trace()
            self.run(name, functools.partial(importer.import_module, name))
            self.run(name, functools.partial(take_second_look, importer))
            self._ends.append(self.loads.steps)

    def run(self, name: str, action: Callable[[], object]) -> None:
        """Follow one statement of the script. Its failure is noted, and ends nothing."""
        try:
            action()
        except RaisedError as error:
            self.loads.fail(error, self.importer.frame.module, error.doubt)
        except (OutOfStepsError, RecursionError):
            self.loads.cannot_read(SourceLine(f"import {name}"))

    def trace(self) -> Trace:
        loads, importer = self.loads, self.importer
        return Trace(
            failures={key: _detach(failure) for key, failure in loads.failures.items()},
            sure=frozenset(importer.sure),
            ends=tuple(self._ends),
            found=dict(importer.found),
            extensions=dict(importer.extensions),
            required=frozenset(importer.required),
            has_hooks=importer.has_hooks,
            searches=dict(loads.searched),
            unseen=tuple(importer.unseen),
            left_open=dict(loads.left_open),
            assumptions=(*state_omissions(importer), *loads.assumptions),
        )


def _detach(failure: Failure) -> Failure:
    """Return a copy without the catcher's variables, which lead to all of the program's values."""
    whole = failure.catcher
    catcher = whole and PyModule(whole.name, whole.kind, whole.file, whole.is_standard, whole.doubt)
    return attrs.evolve(failure, catcher=catcher)
