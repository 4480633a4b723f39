"""The answer to "why": for a symbol or a library, who wants it, who won and who lost."""

from __future__ import annotations

from typing import Any

import attrs

from symsim._model.display import Displayable
from symsim._model.linkmap import Attempt, Binding, Dependency, Module
from symsim._model.phrases import count
from symsim._model.records import Document, Record
from symsim._model.symbols import Symbol


@attrs.frozen(kw_only=True)
class Candidate(Record):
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

    def to_dict(self) -> dict[str, Any]:
        """Return it as one flat record."""
        symbol = {"symbol": self.symbol.name, "version": self.symbol.version}
        return {"path": self.module.path, **symbol, "won": self.won, "reason": self.reason}


@attrs.frozen(kw_only=True, repr=False)
class Explanation(Document, Displayable):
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

    def __bool__(self) -> bool:
        return bool(self.bindings or self.candidates or self.dependencies)

    def __repr__(self) -> str:
        parts = (
            count(len(self.bindings), "reference"),
            count(len(self.candidates), "definition"),
            count(len(self.dependencies), "request"),
        )
        return f"<Explanation {self.name!r}: {', '.join(parts)}>"
