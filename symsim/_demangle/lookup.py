"""Finds the raw names that a C++ name stands for, as a person or an error message spells it."""

from __future__ import annotations

import difflib
import fnmatch
import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from symsim._demangle import demangle_all, is_mangled
from symsim._demangle.spelling import (
    as_declared,
    declarations_agree,
    shorten_types,
    split_declaration,
    squeeze,
)
from symsim._demangle.structure import parse_name

_NAME = re.compile(r"(\w+)(?:<.*>)?(?:\(|\Z)")
_MAX_QUERY = 16_384
_MAX_COMPARED = 3000
_squeeze = functools.lru_cache(maxsize=8192)(squeeze)  # a template's code is in many objects


def raw_names(name: str, pools: Iterable[Iterable[str]]) -> list[str]:
    """Return the mangled names in the pools that a C++ name means.

    It may lack its parameters, its leading namespaces, or what MSVC writes before a name, and it
    may have a return type. Those that match it whole are preferred.
    """
    wanted = _as_typed(name)
    if is_mangled(name) or not wanted:
        return []
    near = [raw for pool in pools for raw in pool]
    for word in _sure_words(wanted):
        near = [raw for raw in near if word in raw]
    if not (near := sorted(set(filter(is_mangled, near)))):
        return []
    texts = dict(zip(near, map(_squeeze, demangle_all(near)), strict=True))
    declaration, bare = split_declaration(wanted)
    found = _ending_in(wanted, texts)
    if declaration and not found:
        return [raw for raw in _ending_in(bare, texts) if is_declared_as(raw, declaration)]
    return found


def is_declared_as(raw: str, declaration: str) -> bool:
    """Tell whether a mangled name allows a return type, or other words typed before the name."""
    name = parse_name(raw)
    return name is None or declarations_agree(declaration, name.declaration)


def _ending_in(wanted: str, texts: Mapping[str, str]) -> list[str]:
    ending = re.escape(wanted) + r"(?:\Z|const\Z|\((?!.*\)::)|<.*>\((?!.*\)::))"
    for start in (r"(?:\A|(?<!for)[ *&>])", "::"):
        pattern = re.compile(start + ending)
        found = [raw for raw, text in texts.items() if _matches(pattern, text)]
        if found:
            return found
    return []


def _matches(pattern: re.Pattern[str], text: str) -> bool:
    """Match the name itself, and not a type among its parameters or template arguments."""
    for match in pattern.finditer(text):
        before = text[: match.start() + 1]
        if before.count("<") <= before.count(">") and before.count("(") <= before.count(")"):
            return True
    return False


@functools.lru_cache(maxsize=4096)
def _sure_words(name: str) -> list[str]:
    """Return identifiers that the raw form of a typed name must hold, whatever the scheme.

    Its own comes first, and then those of the namespaces and classes that it mentions.
    """
    wanted = split_declaration(_as_typed(name))[1]
    head, is_operator, _ = wanted.partition("operator")
    if is_operator:
        words = re.findall(r"(\w+)::\Z", head[-200:])
    else:
        words = [match[1]] if (match := _NAME.search(wanted[:2000])) else []
    words += reversed(re.findall(r"\b(\w+)::", wanted[:2000]))
    # The Itanium scheme abbreviates these.
    return [w for w in words if not re.fullmatch(r"std|allocator|(basic_)?(string|i?o?stream)", w)]


@functools.lru_cache(maxsize=4096)
def _as_typed(name: str) -> str:
    return as_declared(name.strip().strip("\"`'")[:_MAX_QUERY])


def is_pattern(text: str) -> bool:
    """In a C++ signature a star is a pointer, so only one before the parameters counts."""
    head = text.partition("(")[0]
    return bool(re.search(r"\*|.\?|\[(?!abi:)", head)) and not re.search("operator| ", head)


def required_word(text: str) -> str:
    """Return a word that every raw name holds that a text can mean; empty if there is none."""
    if is_pattern(text):
        words = re.findall(r"\w+", re.sub(r"\[.*?\]|\(.*", " ", text))
        words = [w for w in words if w not in "std allocator basic_string basic_iostream operator"]
        return max(words, key=len, default="")
    return text if is_mangled(text) else next(iter(_sure_words(text)), "")


def match_pattern(text: str, names: Iterable[str]) -> list[str]:
    """Match the raw name, the demangled one, or its qualified name alone."""
    pattern, word = re.compile(fnmatch.translate(text)), required_word(text)
    near = [name for name in names if word in name]
    spellings = zip(near, map(shorten_types, demangle_all(near)), strict=True)
    return [
        raw
        for raw, spelled in spellings
        if any(map(pattern.match, (raw, spelled, spelled.partition("(")[0].rpartition(" ")[2])))
    ]


def meant_names(text: str, pools: Sequence[Collection[str]]) -> list[str]:
    """Return the raw names that a raw name, a C++ name or a pattern means. Every query uses this.

    A C function may be written with its version, as ``memcpy@GLIBC_2.14``, or as a call.
    """
    bare = text if text.startswith("?") else text.partition("@")[0]
    for name in dict.fromkeys((text, bare)):
        if any(name in pool for pool in pools):
            return [name]
    if is_pattern(text):
        word = required_word(text)
        if found := match_pattern(text, sorted({n for p in pools for n in p if word in n})):
            return found
    called = text.removesuffix("()")
    return raw_names(text, pools) or ([called] if any(called in pool for pool in pools) else [])


def near_names(text: str, pools: Iterable[Iterable[str]]) -> list[str]:
    """Return the names, as people write them, that a misspelt one may have meant."""
    wanted = _as_typed(text)[:200].partition("(")[0].lower()
    word = wanted.rpartition("::")[2]
    if len(word) < 3:
        return []
    # One slip leaves the first or the last third of a word as it was.
    third = max(1, len(word) // 3)
    start, end = word[:third], word[-third:]
    found = {raw for pool in pools for raw in pool if start in raw.lower() or end in raw.lower()}
    raws = sorted(found, key=lambda raw: (len(raw), raw))[:_MAX_COMPARED]
    spellings: dict[str, str] = {}
    for spelled in demangle_all(raws):
        name = spelled.partition("(")[0].rpartition(" ")[2]
        parts = name.lower().split("::")[-1 - wanted.count("::") :]
        spellings.setdefault("::".join(parts), name)
    return [spellings[each] for each in difflib.get_close_matches(wanted, spellings, cutoff=0.75)]
