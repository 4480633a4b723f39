"""Words near misses as hints: one for each cause, and apart those that no cause explains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from symsim._model.hints import REBUILD, Hint
from symsim._model.library_names import is_older
from symsim._model.phrases import count, listing, show_symbol, symbol_lines
from symsim._model.roles import roles
from symsim._rules.advice.differences import WHOLE_BUILD_KINDS
from symsim._rules.advice.nearest import MAX_EXAMINED, NearMiss

_SHOWN_CAUSES = 4
_SHOWN_PAIRS = 4
_REBUILD = "rebuild {user} against this {home}, or go back to the one that it was built for"
# For each kind: the cause, and what to try.
_WORDS = {
    "version": (
        "another symbol version: {user} wants {wanted}, and {home} has it at {offered}",
        _REBUILD,
    ),
    "string-abi": (
        "std::string ABI mismatch: {user} was built with _GLIBCXX_USE_CXX11_ABI={wanted}, and "
        "{home} with _GLIBCXX_USE_CXX11_ABI={offered}",
        "rebuild {user} with -D_GLIBCXX_USE_CXX11_ABI={offered}, or install a matching pair",
    ),
    "old-libstdc++": (
        "{home} is from before GCC 5: it lacks the std::string that {user} was built with",
        "use the {home} of the compiler that built {user}",
    ),
    "standard-library": (
        "two C++ standard libraries: {user} was built with {wanted}, and {home} with {offered}",
        "rebuild {user} with -stdlib={offered}",
    ),
    "versioned-namespace": (
        "the headers of another release, with another inline (versioned) namespace: {user} wants "
        "{wanted}, and {home} has {offered}",
        _REBUILD,
    ),
    "rtti": (
        "{home} has the class's vtable and not its typeinfo, as if it was built with -fno-rtti",
        "build {home} with RTTI, or {user} with -fno-rtti (and without -fsanitize=vptr)",
    ),
    "abi-tag": ("another ABI tag: {home} has the name with other tags", _REBUILD),
    "decoration": (
        "stdcall name decoration: {home} spells the name for another calling convention or linker",
        "declare it with one calling convention on both sides, or export it through a .def file",
    ),
    "linkage": (
        "C against C++ linkage: {user} wants a {wanted} name, and {home} has a {offered} one",
        'declare it extern "C" on both sides',
    ),
    "compiler": (
        "MinGW against MSVC name mangling: {user} wants {wanted} names, and {home} has {offered}",
        'build both with one kind of compiler, or keep to an extern "C" interface',
    ),
    "declaration": (
        "another declaration: in {home} the type, access or calling convention differs",
        _REBUILD,
    ),
    "qualifiers": ("a changed signature: in {home} it differs only in const or &", _REBUILD),
    "parameters": ("a changed signature: in {home} it has other parameters", _REBUILD),
    "kind": ("{user} wants {wanted}, and in {home} the name is {offered}", _REBUILD),
    "namespace": ("another namespace: {user} wants {wanted}, and {home} has {offered}", _REBUILD),
    "suffix": ("{home} has the name with another prefix or suffix, as in another build", _REBUILD),
    "case": ("{home} has the name in another letter case, which matters in symbols", ""),
    "instantiation": (
        "{home} has the template, but only for other arguments",
        "instantiate it for these arguments in {home}, or put its definition in the header",
    ),
}
_OPPOSITES = {"C": "C++", "C++": "C", "itanium": "msvc", "msvc": "itanium"}
_SPELLINGS = {"itanium": "MinGW (GCC)", "msvc": "MSVC"}


def describe_misses(
    names: Sequence[str],
    misses: Mapping[str, NearMiss],
    *,
    user: str,
    total: int,
    can_rebuild: bool = True,
) -> list[Hint]:
    """Word the near misses of ``names``, which are some of a fault's ``total`` symbols.

    ``user`` names the importer. One that is only a list of names cannot be rebuilt.
    """
    groups: dict[tuple[str, str, str], list[NearMiss]] = {}
    for miss in filter(None, map(misses.get, names)):
        difference = miss.difference
        sides = (
            ("", "") if difference.kind == "qualifiers" else (difference.wanted, difference.offered)
        )
        groups.setdefault((difference.kind, *sides), []).append(miss)
    _join_suffixes(groups)
    ranked = sorted(groups.values(), key=lambda group: (-len(group), group[0].difference.rank))
    shown = ranked[:_SHOWN_CAUSES]
    hints = [_cause(group, user, total) for group in shown]
    kind = _kind_of(shown[0][0]) if shown else "case"
    advice = _WORDS[kind][1]
    if can_rebuild and advice is _REBUILD and hints[0].is_provider_older:
        advice = "upgrade {home}: it is older than the one that {user} was built for"
    if advice and (can_rebuild or not (advice is _REBUILD or kind in WHOLE_BUILD_KINDS)):
        topic = REBUILD if advice is _REBUILD else ""
        hints.append(Hint.guess(advice.format(**_fields(shown[0], user)), topic=topic))
    explained = {miss.wanted.name for group in shown for miss in group}
    rest = [name for name in names[:MAX_EXAMINED] if name not in explained]
    if rest and (shown or len(names) < total):
        title = f"that does not explain {count(len(rest), 'symbol')}:"
        hints.append(Hint("note", title, tuple(symbol_lines(rest))))
    if shown and len(names) > MAX_EXAMINED:
        hints.append(Hint.note(f"only the first {MAX_EXAMINED} symbols were compared"))
    return hints


def _kind_of(miss: NearMiss) -> str:
    """libstdc++ itself has both kinds of string, unless it is old."""
    is_runtime = miss.difference.kind == "string-abi" and miss.place.name.startswith("libstdc++")
    return "old-libstdc++" if is_runtime and miss.difference.wanted == "1" else miss.difference.kind


def _join_suffixes(groups: dict[tuple[str, str, str], list[NearMiss]]) -> None:
    """Count a C name that ends in a namespace's version, as Abseil's do, with that namespace."""
    suffixed = groups.pop(("suffix", "", ""), [])
    namespaces = [key for key in groups if key[0] == "versioned-namespace" and key[1]]
    for miss in suffixed:
        keys = (key for key in namespaces if miss.wanted.name.endswith(key[1].rpartition("::")[2]))
        groups.setdefault(next(keys, ("suffix", "", "")), []).append(miss)


def share(part: int, total: int) -> str:
    """Return words such as " (12 of 16 symbols)", or none for a finding about one symbol."""
    if total == 1:
        return ""
    return f" (all {total:,} symbols)" if part == total else f" ({part:,} of {total:,} symbols)"


def _cause(group: Sequence[NearMiss], user: str, total: int) -> Hint:
    difference = group[0].difference
    title = _WORDS[_kind_of(group[0])][0].format(**_fields(group, user))
    lines = []
    if difference.kind != "version":
        # Where the title names the difference, one pair shows it; otherwise each is news.
        named = difference.wanted or difference.offered
        pairs = group[: 1 if named and difference.kind != "qualifiers" else _SHOWN_PAIRS]
        for miss in pairs:
            ours, theirs = _contrast(miss.wanted.name, miss.offered.name)
            lines += [f"wants: {ours}", f"has:   {theirs}"]
    return Hint(
        "cause",
        title + share(len(group), total),
        tuple(lines),
        topic=f"{difference.kind}/{difference.wanted}/{difference.offered}",
        files=roles(provider=(miss.place.path for miss in group)),
        is_provider_older=_is_provider_older(group[0]),
    )


def _is_provider_older(miss: NearMiss) -> bool | None:
    if miss.difference.kind == "suffix":
        return is_older(miss.offered.name, miss.wanted.name)
    if miss.difference.kind in ("version", "versioned-namespace", "namespace"):
        return is_older(miss.difference.offered, miss.difference.wanted)
    return None


def _fields(group: Sequence[NearMiss], user: str) -> dict[str, str]:
    difference = group[0].difference
    offered = difference.offered or _OPPOSITES.get(difference.wanted, "")
    nothing = "no version" if difference.kind == "version" else "no such namespace"
    first, *others = dict.fromkeys(miss.place.name for miss in group)
    return {
        "user": user,
        "home": f"{first} (like {listing(others, 2)})" if others else first,
        "wanted": _SPELLINGS.get(difference.wanted, difference.wanted) or nothing,
        "offered": _SPELLINGS.get(offered, offered) or nothing,
    }


def _contrast(wanted: str, offered: str, width: int = 150) -> tuple[str, str]:
    """Return two names, cut so that the place where they first differ stays in view."""
    ours, theirs = (show_symbol(name, 100_000) for name in (wanted, offered))
    pairs = enumerate(zip(ours, theirs, strict=False))
    first = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))

    def cut(text: str) -> str:
        if first > width - 40 and max(len(ours), len(theirs)) > width:
            text = f"{text[:50]} ... {text[first - 30 :]}"
        return text if len(text) <= width else text[: width - 3] + "..."

    return cut(ours), cut(theirs)
