"""Takes a C++ name apart, so that two names can be compared by structure and not by spelling."""

from __future__ import annotations

import functools
import re
from typing import Literal

import attrs

from symsim._demangle import demangle, is_mangled

_MAX_TEXT = 20_000
_SPECIAL = re.compile(
    r"(?:(?:vtable|VTT|typeinfo|typeinfo name|guard variable|TLS \w+ function) for"
    r"|(?:non-virtual|virtual|covariant return) thunk to) "
)
_ABI_TAG = re.compile(r"\[abi:([^\]]*)\]")
_OPERATOR = re.compile(
    r"\boperator(?:\(\)|\[\]|\"\" ?\w+|<=>|->\*?|<<=?|>>=?|[<>]=?"
    r"| (?:new|delete)(?:\[\])?(?!\w)| [^(]+(?=\())"
)
_QUOTED = re.compile(r"`[^`']*'|\(anonymous namespace\)")
_MSVC_NOISE = re.compile(r"\b(?:class|struct|union|enum) | ?__ptr64")
_OPENING, _CLOSING = "<({[", ">)}]"


@attrs.frozen(kw_only=True)
class CppName:
    """The parts of a demangled name. Template arguments stay with their part.

    ``special`` is a prefix such as ``vtable for``. ``declaration`` is what stands before the name:
    for MSVC the access, return type and calling convention. ``parameters`` is None for data.
    """

    scheme: Literal["itanium", "msvc"]
    special: str
    declaration: str
    scope: tuple[str, ...]
    name: str
    parameters: tuple[str, ...] | None
    qualifiers: str
    abi_tags: frozenset[str]

    @property
    def qualified(self) -> str:
        return "::".join((*self.scope, self.name))

    @property
    def signature(self) -> str:
        """The name with its parameters and qualifiers."""
        if self.parameters is None:
            return self.qualified
        return f"{self.qualified}({', '.join(self.parameters)}) {self.qualifiers}".rstrip()


def without_template(part: str) -> str:
    """Return ``vector`` for ``vector<int>``, and an operator's name as it is."""
    return part if part.startswith("operator") else part.partition("<")[0]


@functools.lru_cache(maxsize=8192)
def parse_name(raw: str) -> CppName | None:
    """Return the parts of a C++ name, mangled or as a linker prints it; None for any other name."""
    is_printed = not is_mangled(raw) and ("(" in raw or "::" in raw)
    if not (is_printed or raw.startswith(("_Z", "__Z", "?"))):
        return None
    text = demangle(raw)
    if (text == raw and not is_printed) or len(text) > _MAX_TEXT:
        return None
    tags = frozenset(_ABI_TAG.findall(text))
    text = _MSVC_NOISE.sub("", _ABI_TAG.sub("", text)).replace("> >", ">>").replace("> >", ">>")
    special = match[0] if (match := _SPECIAL.match(text)) else ""
    text = text.removeprefix(special)
    outline = _outline(text)
    parameters, qualifiers = None, ""
    opening, closing = outline.rfind("("), outline.rfind(")")
    if 0 < opening < closing and "::" not in outline[closing:]:  # f()::x is a local static
        parameters = _split(text[opening + 1 : closing], ",")
        parameters = () if parameters in (("",), ("void",)) else parameters
        text, outline, qualifiers = text[:opening], outline[:opening], text[closing + 1 :].strip()
    start = _start_of_name(outline)
    *scope, name = _split(text[start:], "::")
    return CppName(
        scheme="msvc" if raw.startswith("?") else "itanium",
        special=special.strip(),
        declaration=text[:start].strip(),
        scope=tuple(scope),
        name=name,
        parameters=parameters,
        qualifiers=qualifiers,
        abi_tags=tags,
    )


def _start_of_name(outline: str) -> int:
    """Return where the qualified name begins, after a return type or other words."""
    head = re.sub(r"\)[ a-z&]+(?=::)", lambda match: "_" * len(match[0]), outline)
    head = re.sub(r"(?<=_) <", "_<", head)  # "operator<< <int>"
    operator = head.find("operator")
    head = head if operator < 0 else head[:operator]
    return max(head.rfind(" "), head.rfind("*"), head.rfind("&")) + 1


def _outline(text: str) -> str:
    """Blank out all that is inside brackets or is an operator's sign, keeping every position."""
    text = _OPERATOR.sub(lambda match: "operator".ljust(len(match[0]), "_"), text)
    text = _QUOTED.sub(lambda match: "_" * len(match[0]), text)
    depth = 0
    characters = []
    for character in text:
        if character in _CLOSING:
            depth = max(depth - 1, 0)
        characters.append("_" if depth else character)
        if character in _OPENING:
            depth += 1
    return "".join(characters)


def _split(text: str, separator: str) -> tuple[str, ...]:
    """Split at the separators that are outside all brackets."""
    parts, start = [], 0
    for piece in _outline(text).split(separator):
        parts.append(text[start : start + len(piece)].strip())
        start += len(piece) + len(separator)
    return tuple(parts)
