"""What a piece of source mentions, assigns and imports, read from its words.

This is asked of all the code that is not followed, which is too much to parse. Every answer errs
towards more: a name that is mentioned may be called, and what looks like a write is one.
"""

from __future__ import annotations

import functools
import keyword
import re
from typing import NamedTuple

from symsim._python.follow.relevance import LOADS, weigh_text

Dotted = tuple[str, ...]  # a.b.c; the first part is "" if it is computed, as in f().b

MUTATORS = frozenset(
    "__delitem__ __setitem__ add append clear difference_update discard extend insert "  # noqa: SIM905
    "intersection_update pop popitem remove reverse setdefault sort update".split()
)
_KEYWORDS = frozenset(keyword.kwlist)
_PROSE = re.compile(
    r"""\#[^\n]*+
      | \"\"\" (?>(?:[^"\\]++ | \\. | "(?!""))*) \"\"\" | ''' (?>(?:[^'\\]++ | \\. | '(?!''))*) '''
      | " (?>(?:[^"\\\n]++ | \\.)*) " | ' (?>(?:[^'\\\n]++ | \\.)*) '
    """,
    re.VERBOSE | re.DOTALL,
)
_ASSIGNS = r"(?:[ ]*+(?:[-+*/%&|^]|//|<<|>>)?=(?!=)|(?:,[ ]*+[\w.\[\]]++){1,9}\)?[ ]=[ ])"
_USE = re.compile(
    rf"""(\.?[^\W\d][\w.]*+)
         (?= ({_ASSIGNS} | :[ ][\w.\[\]| ]{{1,60}}[ ]=[ ])
           | (\[[^\n=]{{0,200}}?\]{_ASSIGNS}) | )""",
    re.VERBOSE,
)
_NEVER_CALLED = re.compile(r"is(?:instance|subclass)\(([\w.]+), *(?:[\w.| ]+|\([\w., ]+\))\)")
_SIGNATURE = re.compile(r"(?:async )?def \w+(?s:.){0,4000}?:[ ]*\n")
_ANNOTATION = re.compile(r"(?:->|:) *[\w.]+(?:\[[^=\n]*\])?(?: \| [\w.]+)*")
_SETS_ITEM_OF_RESULT = re.compile(rf"\)\[[^\n=]{{0,200}}?\]{_ASSIGNS}|del .*\)\[")
_LIBRARY_FILE = re.compile(r"""\.(?:so|dylib|dll)[.*"']""")
_DELETED = re.compile(r"\bdel\b([^\n;]*)")
_TARGET = re.compile(r"([^\W\d][\w.]*)(\[[^\n]*?\])?")
_DECLARED = re.compile(r"\b(?:global|nonlocal) +([\w, ]+)")
_FRESH = re.compile(r"\n[ \t]++(\w++)(?::[^=\n]++)? *= *(?:[\[{]|(?:list|dict|set|sorted)\()")
_IMPORTED = re.compile(
    r"(?:\bfrom\b[ \t]*([\w. ]+?)[ \t]*)?(?<!\w)import\b[ \t]*(\([^)]*\)|(?:\\\n|[^\n;])*)"
)
_QUOTED_WORD = re.compile(r"""["'](\w+)["']|\b(\w++)=""")
_COMPUTED_NAME = re.compile(
    r"""\b(get|set|del)attr\(\s*((?>(?:[^,()]++|\([^()]*+\))*)),(?!\s*["']\w+["'][,)])"""
)
_REFLECTS = frozenset(["setattr", "delattr", "globals", "vars", "__dict__", "__setattr__"])
_IMPORTS_BY_NAME = frozenset(["__import__", "import_module"])
_EVALUATES = (("exec",), ("eval",))
_LOCAL = re.compile(r"\n[ \t]++(?:for )?(\w++)(?: = | in )")


class Import(NamedTuple):
    """``from module import name as alias``; with no ``name``, ``import module as alias``."""

    module: str
    name: str
    alias: str


class Mentions(NamedTuple):
    """The facts of one text.

    ``assigned`` are attributes that it sets or deletes, ``mutated`` containers that it changes,
    and ``rebound`` the outer variables that it sets. ``searched`` are the objects of which it reads
    an attribute by a computed name. An attribute that it sets in that way is "*".
    """

    names: tuple[Dotted, ...]
    attributes: frozenset[str]
    searched: tuple[Dotted, ...]
    assigned: tuple[Dotted, ...]
    mutated: tuple[Dotted, ...]
    rebound: tuple[str, ...]
    imports: tuple[Import, ...]
    loads: bool
    runs_anything: bool  # it imports or evaluates by a name that may be computed
    reads_globals: bool
    raises: bool
    names_library: bool

    @property
    def writes(self) -> bool:
        return bool(self.assigned or self.mutated or self.rebound)


@functools.lru_cache(maxsize=4096)
def mentions_of(text: str) -> Mentions:
    """Read a statement or the definition of a function."""
    code = _PROSE.sub(_fields_of, text)
    if signature := _SIGNATURE.match(code):
        head = signature[0].partition("(")[2]
        code = _ANNOTATION.sub("", head) + code[signature.end() :]
    if "isinstance(" in code or "issubclass(" in code:
        code = _NEVER_CALLED.sub(r"\1", code)
    names: dict[Dotted, None] = {}
    assigned, mutated, attributes = list[Dotted](), list[Dotted](), set[str]()
    for word, assigns, sets_item in dict.fromkeys(_USE.findall(code)):
        if word in _KEYWORDS:
            continue
        dotted = tuple(word.split("."))
        if assigns and dotted[1:]:
            assigned.append(dotted)
        if sets_item or assigns.strip()[:1] in ("+", "|", "&", "-"):
            mutated.append(dotted)
        elif dotted[1:] and dotted[-1] in MUTATORS:
            mutated.append(dotted[:-1])
        if not assigns or dotted[1:]:
            names[dotted] = None
            attributes.update(dotted[1:])
    rebound, searched = [], []
    if "global " in code or "nonlocal " in code:
        rebound = re.findall(r"\w+", " ".join(_DECLARED.findall(code)))
    if "del" in code:
        for word, item in _TARGET.findall(" ".join(_DELETED.findall(code))):
            if item or "." in word:
                (mutated if item else assigned).append(tuple(word.split(".")))
            elif not signature:
                rebound.append(word)
    if ")[" in code and _SETS_ITEM_OF_RESULT.search(code):
        mutated.append(("",))
    if signature and (mutated or assigned):
        assigned, mutated = _through_locals(signature[0], code, assigned, mutated, rebound)
    words = attributes.union(dotted[0] for dotted in names)
    if "getattr" in words or "methodcaller" in words or not words.isdisjoint(_REFLECTS):
        quoted = [a or b for a, b in _QUOTED_WORD.findall(text)]
        attributes.update(quoted)
        for verb, holder in _COMPUTED_NAME.findall(text):
            for dotted in (tuple(word.split(".")) for word in re.findall(r"[\w.]+", holder)):
                if verb == "get":
                    searched.append(dotted)
                else:
                    assigned.append((*dotted, "*"))
        if "setattr" in words or "delattr" in words or mutated:
            assigned += [("", name) for name in quoted if not words.isdisjoint(_REFLECTS)]
        if "globals" in words and ("",) in mutated:
            rebound += quoted or ["*"]
    return Mentions(
        names=tuple(names),
        attributes=frozenset(attributes),
        searched=tuple(searched),
        assigned=tuple(each for each in assigned if not each[-1].startswith("__")),
        mutated=tuple(mutated),
        rebound=tuple(rebound),
        imports=imports_in(code) if "import" in code else (),
        loads=weigh_text(code) == LOADS,
        runs_anything=any(d[-1] in _IMPORTS_BY_NAME or d in _EVALUATES for d in names),
        raises="raise " in code,
        names_library=bool(_LIBRARY_FILE.search(text)),
        reads_globals="globals" in words and bool(re.search(r"globals\(\)(?:\[|\.get)", code)),
    )


def _through_locals(
    signature: str, code: str, assigned: list[Dotted], mutated: list[Dotted], outer: list[str]
) -> tuple[list[Dotted], list[Dotted]]:
    """Drop a function's writes to what it has just made, and blank its other local variables."""
    fresh = set(_FRESH.findall(code)).difference(outer)
    if signature.startswith(("def __init__(", "def __post_init__(")):
        assigned = [dotted for dotted in assigned if dotted[:-1] != ("self",)]
    parameters = re.findall(r"[(,]\s*\**(\w+)", signature)
    local = {*parameters, *_LOCAL.findall(code)}.difference(outer)
    return (
        [("", *d[1:]) if d[0] in local else d for d in assigned],
        [("", *d[1:]) if d[0] in local else d for d in mutated if d[0] not in fresh or d[1:]],
    )


def _fields_of(prose: re.Match[str]) -> str:
    """Return the code in a comment or a string: only an f-string or a t-string has any."""
    text, start = prose[0], prose.start()
    if "{" in text and prose.string[max(start - 2, 0) : start].lower().rstrip("r")[-1:] in "ft":
        return " " + " ".join(re.findall(r"\{([^}]*)", text)).replace("=", " ") + " "
    return "" if text[0] == "#" else '""'


def imports_in(code: str) -> tuple[Import, ...]:
    """Return what the import statements of a text ask for."""
    found = []
    for source, listed in _IMPORTED.findall(code):
        for words in filter(None, (re.findall(r"[\w.*]+", item) for item in listed.split(","))):
            module, name = (source.replace(" ", ""), words[0]) if source else (words[0], "")
            found.append(Import(module, name, words[-1]))
    return tuple(found)
