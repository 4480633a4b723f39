"""Names the difference between a symbol that is wanted and one that is on offer.

Edit distance misleads: the two spellings of std::string are sixty characters apart, while ``get``
and ``set`` are one. So names are compared part by part, and a pair that differs in any way not
listed here is no near miss at all.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

import attrs

from symsim._demangle import is_mangled
from symsim._demangle.structure import CppName, parse_name, without_template
from symsim._model.symbols import Symbol

# From the surest to the least sure. Up to "namespace", the two are the same declaration.
KINDS = (
    "version",
    "string-abi",
    "standard-library",
    "versioned-namespace",
    "rtti",
    "abi-tag",
    "decoration",
    "linkage",
    "compiler",
    "declaration",
    "qualifiers",
    "parameters",
    "kind",
    "namespace",
    "suffix",
    "case",
    "instantiation",
)
WHOLE_BUILD_KINDS = KINDS[:5]

_DECORATED = re.compile(r"[_@]?(.+?)(@@?\d+)?", re.DOTALL)
_NUMBERED = re.compile(r"(?:_v?\d{1,9}){0,4}_{0,2}\Z")
_STD_INLINE = re.compile(r"(?<=::)(?:__cxx11|__\d|__ndk\d|__Cr|__fs|_V2)::")
_LIBCXX = re.compile(r"std::(?:__\d|__ndk\d|__Cr)::")
_NAMESPACE = re.compile(r"\b([A-Za-z_]\w*)::")
_VERSION_LIKE = re.compile(r"_*[vV]\d\w*|\w*_[vV]?\d\w*|[A-Za-z]+\d{3,}")
_ABBREVIATED = {
    "std::basic_string<char, std::char_traits<char>, std::allocator<char>>": "std::string",
    "std::basic_ostream<char, std::char_traits<char>>": "std::ostream",
    "std::basic_istream<char, std::char_traits<char>>": "std::istream",
    "std::basic_iostream<char, std::char_traits<char>>": "std::iostream",
}


@attrs.frozen(kw_only=True)
class Difference:
    """A kind of difference, and what each side has. ``distance`` ranks two of one kind."""

    kind: str
    wanted: str = ""
    offered: str = ""
    distance: int = 0

    @property
    def rank(self) -> tuple[int, int]:
        return KINDS.index(self.kind), self.distance


def undecorated(name: str) -> str:
    """Return ``f`` for the x86 Windows spellings ``_f``, ``_f@8``, ``f@8``, ``@f@4``, ``f@@16``."""
    match = _DECORATED.fullmatch(name)
    return match[1] if match else name


def stem(name: str) -> str:
    """Return a C name without decoration, and without an ending such as ``_72`` or ``_64_``."""
    plain = undecorated(name)
    return plain[:-60] + _NUMBERED.sub("", plain[-60:], count=1) or plain


def compare(wanted: Symbol, offered: Symbol) -> Difference | None:
    """Return how a definition differs from what is wanted; None if it is the same or unrelated."""
    if wanted.name == offered.name:
        if offered.version in (None, wanted.version):
            return None
        if wanted.version is None and offered.default_version:
            return None
        return Difference(
            kind="version", wanted=wanted.version or "", offered=offered.version or ""
        )
    if wanted.name.startswith("_ZTI") and offered.name == f"_ZTV{wanted.name[4:]}":
        return Difference(kind="rtti")  # a class's typeinfo is emitted with its vtable
    ours, theirs = parse_name(wanted.name), parse_name(offered.name)
    if ours and theirs:
        return _compare_cpp(ours, theirs)
    if ours and not is_mangled(offered.name):
        return _compare_linkage(ours, offered.name, Difference(kind="linkage", wanted="C++"))
    if theirs and not is_mangled(wanted.name):
        return _compare_linkage(theirs, wanted.name, Difference(kind="linkage", wanted="C"))
    return None if ours or theirs else _compare_c(wanted.name, offered.name)


def _compare_c(wanted: str, offered: str) -> Difference | None:
    if "@" in wanted + offered and {wanted, undecorated(wanted)} & {offered, undecorated(offered)}:
        return Difference(kind="decoration")
    if wanted.lower() == offered.lower():
        return Difference(kind="case")
    if stem(wanted) == stem(offered) and len(stem(wanted)) > 3:
        return Difference(kind="suffix")
    return None


def _compare_linkage(cpp: CppName, c_name: str, difference: Difference) -> Difference | None:
    names = (c_name, undecorated(c_name)) if "@" in c_name or cpp.scheme == "msvc" else (c_name,)
    # A method that merely shares its name with a C function, such as File::open, is unrelated.
    is_method = any(not part.islower() for part in cpp.scope) or ": " in cpp.declaration
    is_free = not (is_method or cpp.qualifiers or cpp.special or cpp.scope[:1] == ("std",))
    if cpp.name not in names or not is_free or (cpp.scope and difference.wanted == "C++"):
        return None
    return attrs.evolve(difference, distance=len(cpp.scope))


def _compare_cpp(ours: CppName, theirs: CppName) -> Difference | None:
    if ours.special != theirs.special:
        return None
    if ours.scheme != theirs.scheme:
        if _path(ours) != _path(theirs):
            return None
        distance = _parameter_distance(ours, theirs)
        return Difference(kind="compiler", wanted=ours.scheme, distance=distance)
    if _plain(ours.signature) == _plain(theirs.signature):
        return _compare_spelling(ours, theirs)
    if difference := _compare_namespaces(ours, theirs):
        return difference
    if _unversioned(ours.qualified) == _unversioned(theirs.qualified):
        if (ours.parameters is None) != (theirs.parameters is None):
            kinds = ["a variable" if n.parameters is None else "a function" for n in (ours, theirs)]
            return Difference(kind="kind", wanted=kinds[0], offered=kinds[1])
        if ours.parameters == theirs.parameters and ours.qualifiers != theirs.qualifiers:
            return Difference(kind="qualifiers", wanted=ours.qualifiers, offered=theirs.qualifiers)
        return Difference(kind="parameters", distance=_parameter_distance(ours, theirs))
    if _path(ours) == _path(theirs) and ours.scope[:1] != ("std",):
        return Difference(kind="instantiation", distance=_parameter_distance(ours, theirs))
    return None


def _compare_spelling(ours: CppName, theirs: CppName) -> Difference | None:
    """Compare two names that are one declaration, once the standard library is spelled alike."""
    libraries = ["libc++" if _LIBCXX.search(n.signature) else "libstdc++" for n in (ours, theirs)]
    if libraries[0] != libraries[1]:
        return Difference(kind="standard-library", wanted=libraries[0], offered=libraries[1])
    abis = [str(int("__cxx11" in n.signature or "cxx11" in n.abi_tags)) for n in (ours, theirs)]
    if abis[0] != abis[1]:
        return Difference(kind="string-abi", wanted=abis[0], offered=abis[1])
    if ours.abi_tags != theirs.abi_tags:
        return Difference(kind="abi-tag")
    if ours.declaration != theirs.declaration:
        return _compare_namespaces(ours, theirs) or Difference(kind="declaration")
    return _compare_namespaces(ours, theirs, plain=False)


def _compare_namespaces(ours: CppName, theirs: CppName, *, plain: bool = True) -> Difference | None:
    """Spot two names that are alike once the namespaces that only one of them has are dropped."""
    texts = [f"{name.declaration} {name.signature}" for name in (ours, theirs)]
    if plain:
        texts = [_plain(text) for text in texts]
    spaces = [set(_NAMESPACE.findall(text)) for text in texts]
    odd = spaces[0] ^ spaces[1]
    if not odd or _drop(texts[0], odd) != _drop(texts[1], odd):
        return None
    wanted, offered = (_spell_namespaces(text, odd) for text in texts)
    if all(_VERSION_LIKE.fullmatch(name) or name.startswith("__") for name in odd):
        return Difference(kind="versioned-namespace", wanted=wanted, offered=offered)
    # Classes have no mark in a name, so go by custom: Foo::size and Bar::size are unrelated.
    shares_scope = bool(set(ours.scope) & set(theirs.scope)) or not (wanted and offered)
    if shares_scope and len(odd) <= 2 and all(name.islower() for name in odd):
        return Difference(kind="namespace", wanted=wanted, offered=offered)
    return None


def _spell_namespaces(text: str, odd: set[str]) -> str:
    """Return the first odd namespace in a text with those around it, such as ``absl::lts_1``."""
    for match in re.finditer(r"(?:\b[A-Za-z_]\w*::)+", text):
        parts = match[0].split("::")
        if ends := [index for index, part in enumerate(parts) if part in odd]:
            return "::".join(parts[: ends[0] + 1])
    return ""


def _drop(text: str, namespaces: Iterable[str]) -> str:
    unwanted = set(namespaces)
    return _NAMESPACE.sub(lambda match: "" if match[1] in unwanted else match[0], text)


def _plain(text: str) -> str:
    text = _STD_INLINE.sub("", text)
    for long, short in _ABBREVIATED.items():
        text = text.replace(long, short)
    return text.replace("std::string::basic_string", "std::string::string").replace(" >", ">")


def _unversioned(text: str) -> str:
    return _drop(_plain(text), filter(_VERSION_LIKE.fullmatch, _NAMESPACE.findall(text)))


def _path(name: CppName) -> tuple[str, ...]:
    return tuple(map(without_template, (*name.scope, name.name)))


def _parameter_distance(ours: CppName, theirs: CppName) -> int:
    left, right = (
        [_unversioned(p).replace(" ", "") for p in name.parameters or ()] for name in (ours, theirs)
    )
    unlike = sum(a != b for a, b in zip(left, right, strict=False))
    return 2 * unlike + 2 * abs(len(left) - len(right)) + (ours.qualifiers != theirs.qualifiers)
