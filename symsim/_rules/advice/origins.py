"""Where a symbol was meant to come from, when nothing has it or a near miss of it.

A library's names share a prefix, a class or a namespace. So the file with the symbol's nearest
relatives is the one that should have had it.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from symsim._demangle.structure import parse_name, without_template
from symsim._fs.files import FileSystem
from symsim._link.definitions import Query, is_linkable, search_file
from symsim._link.input_cache import InputCache
from symsim._model.errors import FileError
from symsim._model.hints import REBUILD, Hint
from symsim._model.phrases import show_symbol
from symsim._model.roles import roles
from symsim._rules.advice.nearest import Place

_FEWEST_RELATIVES = 3  # for a prefix; one member of a class is enough
_MAX_INPUTS = 500
_MAX_OBJECT_SIZE = 1 << 22
_PREFIX = re.compile(r"_*(?:[A-Za-z0-9]{2,}?_|[A-Z]?[a-z0-9]+(?=[A-Z])|[A-Z]{2,}(?=[A-Z][a-z]))")


def explain_by_relatives(name: str, user: Place, others: Sequence[Place]) -> list[Hint]:
    """Return the cause and a guess, if the ``user`` or one of the ``others`` has like names."""
    for family, is_relative, fewest in _families(name):
        counts = {
            place.name: (sum(1 for each in place.symbols.names if is_relative.search(each)), place)
            for place in (user, *others)
        }
        number, home = max(counts.values(), key=lambda pair: pair[0])
        if number < fewest:
            continue
        shown = show_symbol(name, 80)
        if home is user:
            cause = (
                f"{user.name} itself defines other names of {family}, so {shown} was probably "
                "declared and never compiled in: a source file or static library was left out"
            )
            guess = f"build {user.name} again, with the file that defines it"
            return [Hint.cause(cause, topic="relatives"), Hint.guess(guess, topic=REBUILD)]
        cause = (
            f"{home.name} has other names of {family}, but not {shown}: {user.name} was probably "
            "written or built for another release or configuration of it"
        )
        guess = f"rebuild {user.name} against this {home.name}, or get one that has the symbol"
        note = (
            f"if a rebuild changes nothing, the source or the headers ask for it: get a "
            f"{home.name} that has it, or correct the call"
        )
        return [
            Hint.cause(cause, roles(provider=home.path), topic="relatives"),
            Hint.guess(guess, topic=REBUILD),
            Hint.note(note),
        ]
    return []


def _families(name: str) -> Iterator[tuple[str, re.Pattern[str], int]]:
    """Yield each family with a pattern for its raw names and the fewest that count."""
    if cpp := parse_name(name):
        scope = [without_template(part) for part in (*cpp.scope, *[cpp.name][: bool(cpp.special)])]
        for size in dict.fromkeys((len(scope), 1) if scope and scope[0] != "std" else ()):
            itanium = "".join(f"{len(part)}{re.escape(part)}" for part in scope[:size])
            msvc = "".join(f"{re.escape(part)}@" for part in reversed(scope[:size]))
            pattern = re.compile(rf"^_Z(?:T[VIS])?N?K?{itanium}|^\?(?:\?\w|\w+@){msvc}@")
            yield "::".join(scope[:size]), pattern, 1 if size > 1 else 2
    elif match := _PREFIX.match(name):
        yield f"the form {match[0]}*", re.compile(f"^{re.escape(match[0])}"), _FEWEST_RELATIVES


def relatives_in(name: str, place: Place) -> list[str]:
    """Return the names of a file that are of the nearest family that it has."""
    families = (sorted(filter(p.search, place.symbols.names)) for _, p, _ in _families(name))
    return next(filter(None, families), [])


def explain_by_static_copy(
    files: FileSystem, name: str, user: str, inputs: Sequence[str]
) -> list[Hint]:
    """Return the cause and a guess, if an object or a static library of a build defines a name."""
    cache, query = InputCache(files), Query.exact([name])
    for path in inputs[:_MAX_INPUTS]:
        with contextlib.suppress(FileError):
            if any(map(is_linkable, search_file(cache, path, query))):
                cause = f"{path} defines {show_symbol(name, 80)}, but {user} was linked without it"
                guess = f"link {user} again, with {path} after the files that use it"
                return [Hint.cause(cause, topic="build"), Hint.guess(guess)]
    return []


def explain_by_caller(files: FileSystem, name: str, user: str, inputs: Sequence[str]) -> list[Hint]:
    """Return the cause and a guess, if an object uses a name that its build does not define."""
    for path in inputs[:_MAX_INPUTS]:
        if path.endswith(".o") and _holds(files, path, name):
            cause = (
                f"{path} uses {show_symbol(name, 80)}, and no object or static library of that "
                "build defines it; a shared library links even so"
            )
            guess = f"define it, link {user} with the library that does, or drop that use"
            return [Hint.cause(cause, topic="build"), Hint.guess(guess)]
    return []


def _holds(files: FileSystem, path: str, name: str) -> bool:
    try:
        return b"\0%s\0" % os.fsencode(name) in files.read_head(path, _MAX_OBJECT_SIZE)
    except FileError:
        return False
