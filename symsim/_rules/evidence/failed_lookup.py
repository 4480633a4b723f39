"""unresolved-symbol, for a name that a program looks up with dlsym or GetProcAddress."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs

from symsim._model.advice import Advice
from symsim._model.binary import Binary
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.phrases import listing, show_symbol
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._model.symbols import Symbol
from symsim._rules.advice.near_miss import describe_misses
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.advice.origins import relatives_in
from symsim._rules.rule import check

_MAX_NAMESAKES = 2


@attrs.frozen(kw_only=True)
class Lookup:
    """A symbol that was sought in a library which lacks it. ``said`` is the line that shows it."""

    binary: Binary
    symbol: str
    said: str


def method_part(symbol: str) -> str | None:
    """Return the class and method in a JNI name, without the package: ``_Options_open``."""
    match = re.fullmatch(r"Java(?:_\w+)?((?:_[^\W\d_](?:[^\W_]|_\d)*){2})", symbol[:1000])
    return match and match[1]


def _advise(lookup: Lookup, _fault: Fault) -> Iterator[Advice]:
    binary = lookup.binary
    if binary.kind == "program":
        cause = "the program was opened in place of a library, as when find_library finds none"
        yield Advice(hints=(Hint.cause(cause), Hint.guess("install the library that was sought")))
        return
    if part := method_part(lookup.symbol):
        same = (name for name in binary.exports.names if method_part(name.split("__")[0]) == part)
        if name := min(same, default=None):
            cause = f"it exports {name}: the class is now in another package, as after shading"
            cure = "keep the class in its first package, or build the library for the new one"
            yield Advice(hints=(Hint.cause(cause), Hint.guess(cure)))
            return
    place = Place(name=base_name(binary.path), symbols=binary.exports, path=binary.path)
    misses = find_near_misses([Symbol(name=lookup.symbol)], [place])
    hints = describe_misses([lookup.symbol], misses, user="the caller", total=1, can_rebuild=False)
    if not hints and (relatives := relatives_in(lookup.symbol, place)):
        if relatives[_MAX_NAMESAKES:]:
            cause = "it has other names like it, so the caller is for another release of it"
            hints = [Hint.cause(cause), Hint.guess(f"use a release of {place.name} that has it")]
        else:
            cause = f"it exports {listing(relatives)} instead: the two sides disagree on the name"
            guess = Hint.guess("use one name in the library's source, its file name and its caller")
            hints = [Hint.cause(cause), guess]
    guess = Hint.guess(f"use a build of {place.name} that exports it, or correct the name")
    yield Advice(hints=tuple(hints) or (guess,))


@check(Lookup, "unresolved-symbol", advise=_advise)
def _judge(lookup: Lookup, _settings: Settings) -> Iterator[Fault]:
    name = base_name(lookup.binary.path)
    yield Fault(
        rule="unresolved-symbol",
        kind="lookup",
        message=f"the program looks up {show_symbol(lookup.symbol)}, which {name} does not export",
        files=roles(provider=lookup.binary.path),
        symbols=(lookup.symbol,),
        loader_error=lookup.said,
    )
