"""Works backwards from a place in the source to all the code that can reach it.

Whatever names a function, a class or a variable can reach what that can, unless it swallows the
failure. This goes by the words of the source, and parses nothing.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from symsim._python.follow.mentions import imports_in
from symsim._python.follow.relevance import LOADS, weigh_text
from symsim._python.follow.source import Snippet, bound_names, split_statements
from symsim._python.follow.values import Class, Function, Instance, Pending, PyModule, Value

_DEFINITION = re.compile(r"(?:async +)?(def|class) +(\w+)")
_DOTTED_BACKWARDS = re.compile(r"^[\w.]*")
_GUARDED = re.compile(r"(?m)^([ \t]*)try:.*\n(?:\1[ \t].*\n|\n)*(?=\1except)")


class Unit(NamedTuple):
    """A statement of a module or of a class, with the ``names`` by which others use it.

    ``runs_in`` is the text of the module's statement that runs it, unless it is a function.
    """

    module: PyModule
    text: str
    names: tuple[str, ...]
    runs_in: str = ""
    is_method: bool = False


class Callers:
    """The references among the source of some modules."""

    def __init__(self, modules: Sequence[PyModule]) -> None:
        self._texts = {module: module.source.text for module in modules if module.source}
        self._by_name = {module.name: module for module in modules}
        self._holders: dict[PyModule | None, dict[PyModule, None]] = {}
        self._viewers = functools.cache(self._viewers_of)

    def reaching(self, module: PyModule, words: str, limit: int) -> list[Unit]:
        """Return the units that hold some words, and up to a ``limit`` those that lead there."""
        found = [u for u in self._units_with(module, words) if _lets_failure_out(u.text, words)]
        seen, searched = set(found), set()
        for unit in found:
            keys = ((unit.module, name, unit.is_method) for name in unit.names)
            for key in (each for each in keys if each not in searched):
                searched.add(key)
                for user in (each for each in self._find_users(*key) if each not in seen):
                    if len(found) >= limit:
                        return found
                    seen.add(user)
                    found.append(user)
        return found

    def _find_users(self, home: PyModule, name: str, is_method: bool) -> Iterator[Unit]:
        for module in self._viewers(home):
            if home in module.stars:
                yield Unit(module, "", (name,), is_method=is_method)
            for unit in self._units_with(module, f".{name}" if is_method else name):
                if unit.text.startswith("from "):
                    aliases = tuple(i.alias for i in imports_in(unit.text) if i.name == name)
                    yield from [Unit(module, "", aliases)] if aliases and not is_method else ()
                elif _uses(unit, home, name, is_method) and _lets_failure_out(unit.text, name):
                    yield unit

    def _viewers_of(self, home: PyModule) -> Iterable[PyModule]:
        """Return the modules that hold a module or a thing from it, or reach it by its package."""
        if not self._holders:
            for module in self._texts:
                for origin in map(_origin_of, (module, *module.stars, *module.names.values())):
                    self._holders.setdefault(origin, {})[module] = None
        viewers = dict(self._holders[home])
        package, _, last = home.name.rpartition(".")
        while package:
            for module in self._holders.get(self._by_name.get(package), ()):
                if f".{last}." in self._texts[module]:
                    viewers[module] = None
            package = package.rpartition(".")[0]
        return viewers

    def _units_with(self, module: PyModule, words: str) -> Iterator[Unit]:
        if words in self._texts[module]:
            yield from _split(module, self._texts[module], words)


def _origin_of(value: Value) -> PyModule | None:
    """Return the module that a value is, or was defined in."""
    if isinstance(value, Pending):
        return value.statement.scope.module
    value = value.of if isinstance(value, Instance) else value
    if isinstance(value, Function | Class):
        return value.scope.module
    return value if isinstance(value, PyModule) else None


def _split(
    module: PyModule, source: str, words: str, outer: str = "", of_class: str = ""
) -> Iterator[Unit]:
    """Yield the units with some words: of a module, or of the body of the class ``outer``."""
    above = ""
    for _, text in split_statements(source):
        if text.startswith("@"):
            above += text + "\n"
            continue
        decorators, above = above, ""
        if words not in text and words not in decorators:
            continue
        head = _DEFINITION.match(text)
        if head is None:
            # A statement that plainly loads has been followed, so nothing leads there again.
            names = () if weigh_text(text) == LOADS else (*bound_names(text),)
            yield Unit(module, text, (of_class,) if outer else names, outer or text)
            continue
        is_method = bool(outer) and not head[2].startswith("__")
        names = (of_class if outer and not is_method else head[2],)
        if words in decorators:
            yield Unit(module, decorators, names, outer or text, is_method)
        if head[1] == "class" and not outer:
            bases, body = _class_parts(text)
            yield from [Unit(module, bases, names, text)] if words in bases else ()
            yield from _split(module, body.text, words, text, head[2])
        elif words in text:
            yield Unit(module, text, names, is_method=is_method)


@functools.lru_cache(maxsize=256)
def _class_parts(text: str) -> tuple[str, Snippet]:
    return Snippet("", text).class_parts()


def _uses(unit: Unit, home: PyModule, name: str, is_method: bool) -> bool:
    names, last = unit.module.names, home.name.rpartition(".")[2]
    for holders in _qualifiers(unit.text, name):
        if is_method:  # an attribute of a module, as in re.compile, is no method
            if holders[1:] or (holders and not isinstance(names.get(holders[0]), PyModule)):
                return True
        elif holders:
            if holders[-1] == last or names.get(holders[-1]) is home:
                return True
        elif unit.module is home or re.search(rf"import [\w, (\n]*\b{name}\b", unit.text):
            return True
    return False


def _qualifiers(text: str, name: str) -> Iterator[list[str]]:
    """Yield the dotted parts before each use of a name, outside comments and docstrings."""
    for use in re.finditer(rf"{name}\b", text):
        line = text[text.rfind("\n", 0, use.start()) + 1 : use.start()]
        *holders, start = _DOTTED_BACKWARDS.findall(line[::-1])[0][::-1].split(".")
        if not (start or line.lstrip().startswith("#") or text.count('"""', 0, use.start()) % 2):
            yield holders


def _lets_failure_out(text: str, words: str) -> bool:
    """Tell whether some words occur in a text, outside any ``try`` that swallows their error."""
    if words in text and "except" in text and "raise" not in text:
        return words in _GUARDED.sub("", text)
    return words in text
