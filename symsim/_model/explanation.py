"""The answer to "why": for a symbol or a library, who wants it, who won and who lost."""

from __future__ import annotations

from typing import Any

import attrs

from symsim._model.display import Displayable
from symsim._model.findings import SCHEMA_VERSION
from symsim._model.linkmap import Attempt, Binding, Dependency, Module
from symsim._model.phrases import count
from symsim._model.symbols import Symbol


@attrs.frozen(kw_only=True)
class Candidate:
    """A definition of the symbol in question.

    Attributes:
        module: Where it is.
        symbol: Its entry there.
        won: True if any reference binds to it.
        reason: Why it won or lost.
    """

    module: Module
    symbol: Symbol
    won: bool
    reason: str


@attrs.frozen(kw_only=True, repr=False)
class Explanation(Displayable):
    """What a process knows about one name. It is false if the name means nothing there.

    Attributes:
        name: The name that was asked about.
        bindings: For a symbol, the references to it.
        candidates: For a symbol, its definitions, in load order.
        dependencies: For a library, the requests for it.
        passed_over: For a library, the other copies that the loader could have reached.
    """

    name: str
    bindings: tuple[Binding, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    passed_over: tuple[Attempt, ...] = ()
    _suggestion: str = attrs.field(default="", eq=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as plain data, as ``symsim why --format json`` prints it."""
        return {
            "schema_version": SCHEMA_VERSION,
            "name": self.name,
            "bindings": [binding.to_dict() for binding in self.bindings],
            "candidates": [
                {
                    "path": candidate.module.path,
                    "symbol": candidate.symbol.name,
                    "version": candidate.symbol.version,
                    "won": candidate.won,
                    "reason": candidate.reason,
                }
                for candidate in self.candidates
            ],
            "dependencies": [dependency_to_dict(request) for request in self.dependencies],
            "passed_over": [attrs.asdict(copy) for copy in self.passed_over],
        }

    def __bool__(self) -> bool:
        return bool(self.bindings or self.candidates or self.dependencies)

    def __repr__(self) -> str:
        parts = (
            count(len(self.bindings), "reference"),
            count(len(self.candidates), "definition"),
            count(len(self.dependencies), "request"),
        )
        return f"<Explanation {self.name!r}: {', '.join(parts)}>"


def dependency_to_dict(dependency: Dependency) -> dict[str, Any]:
    """Return a request as plain data, with modules named by path."""
    return {
        "requester": dependency.requester.path,
        "name": dependency.name,
        "kind": dependency.kind,
        "provider": dependency.provider.path if dependency.provider else None,
        "rule": dependency.rule,
        "attempts": [attrs.asdict(attempt) for attempt in dependency.attempts],
        "error": dependency.error,
        "error_code": dependency.error_code,
        "step": dependency.step,
    }
