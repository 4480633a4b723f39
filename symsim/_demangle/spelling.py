"""Brings the ways in which people and demanglers write one C++ name to a single form."""

from __future__ import annotations

import re

_NOISE = re.compile(
    r"__declspec\(dll(?:im|ex)port\)|\[abi:\w+\]|\b(?:class|struct|union|enum|__ptr64)\b"
    r"|__cxx11::|__1::"
)
_STRING = "std::basic_string<char,std::char_traits<char>,std::allocator<char>>"
_INTEGER_WORD = r"(?:unsigned|signed|short|long|int|char|__int64)\b"
_INTEGER = re.compile(rf"\b{_INTEGER_WORD}(?: {_INTEGER_WORD})+|\b(?:unsigned|signed|__int64)\b")
_LEADING_QUALIFIERS = re.compile(
    r"(?:\A|(?<=[(,<])|(?<=static )|(?<=virtual )|(?<=extern )|(?<=operator ))"
    r"((?:(?:const|volatile) ){1,2})"
)
_TYPE_PART = re.compile(rf"long double\b|{_INTEGER_WORD}(?: {_INTEGER_WORD})*|\w+")
_PARAMETER_NAME = re.compile(
    rf"(?: |(?<=[*&>]))(?!{_INTEGER_WORD}|(?:const|volatile|double|namespace|noexcept)\b|_[_C])"
    r"[A-Za-z_]\w*(?=[,)])"
)
_SPECIFIERS = re.compile(
    r"\b(?:public|protected|private): |\b(?:static|virtual|extern|inline|explicit|constexpr)\b"
)
_CONVENTION = re.compile(r"\b__(?:cdecl|\w+call)\b")
_MAX_MOVED = 200  # qualifiers in one name
_LONG_SPELLINGS = (
    (
        "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
        "std::__cxx11::string",
    ),
    (
        "std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >",
        "std::__1::string",
    ),
    ("std::basic_string_view<char, std::char_traits<char> >", "std::string_view"),
    (
        "class std::basic_string<char, struct std::char_traits<char>, class std::allocator<char>>",
        "std::string",
    ),
)


def squeeze(text: str) -> str:
    """Spell a name in one way: no optional word, const after its type, and few spaces."""
    text = re.sub(r"\s+", " ", _NOISE.sub("", text)).strip()
    text = re.sub(r"(?<!\w) | (?![\w~])", "", text).replace("(void)", "()")
    text = re.sub(r"\b(public|protected|private):", r"\1: ", text)
    text = _put_qualifiers_last(_INTEGER.sub(_spell_integer, text))
    return text.replace(_STRING + "const", "std::string const").replace(_STRING, "std::string")


def as_declared(text: str) -> str:
    """Squeeze a name that may be copied from a header, with the names of its parameters."""
    head, opening, rest = squeeze(text.rstrip("; ")).partition("(")
    return head + opening + _PARAMETER_NAME.sub("", rest).removesuffix("noexcept").rstrip()


def split_declaration(text: str) -> tuple[str, str]:
    """Cut a squeezed name into what stands before it, such as a return type, and the rest."""
    head = re.split(r"\(|\boperator\b", text, maxsplit=1)[0]
    if re.search(r" (?:for|to) ", head):  # "vtable for", "thunk to"
        return "", text
    start = depth = 0
    for end, character in enumerate(head, 1):
        depth += (character == "<") - (character == ">")
        if not depth and character in " *&>" and re.match(r"[\w~]", text[end : end + 1]):
            start = end
    return text[:start].strip(), text[start:]


def declarations_agree(typed: str, real: str) -> bool:
    """Compare what stands before two names, as far as both of them say it."""
    if not real:  # the Itanium scheme has the return types of templates only
        return True
    ours, theirs = (squeeze(_CONVENTION.sub("", _SPECIFIERS.sub("", d))) for d in (typed, real))
    return ours in ("", theirs) and all(word in real for word in _CONVENTION.findall(typed))


def _spell_integer(match: re.Match[str]) -> str:
    words = match[0].replace("__int64", "long long").split()
    size = [word for word in words if word in ("char", "short", "long")] or ["int"]
    signs = ("unsigned", "signed") if "char" in words else ("unsigned",)
    return " ".join([*(word for word in words if word in signs), *size])


def _put_qualifiers_last(text: str) -> str:
    """Turn ``const T*`` into ``T const*``, innermost first."""
    if "const " not in text and "volatile " not in text:
        return text
    for match in reversed(list(_LEADING_QUALIFIERS.finditer(text))[:_MAX_MOVED]):
        end = _end_of_type(text, match.end())
        if end is not None:
            kind, qualifiers = text[match.end() : end], " ".join(sorted(match[1].split()))
            before = "" if kind.endswith(">") else " "
            after = " " if re.match(r"\w", text[end : end + 1]) else ""
            text = f"{text[: match.start()]}{kind}{before}{qualifiers}{after}{text[end:]}"
    return text


def _end_of_type(text: str, start: int) -> int | None:
    """Return where a type's name ends, with its scopes and template arguments."""
    while part := _TYPE_PART.match(text, start):
        end, depth = part.end(), 0
        while end < len(text) and (depth or text[end] == "<"):
            depth += (text[end] == "<") - (text[end] == ">")
            end += 1
        if not text.startswith("::", end):
            return end
        start = end + 2
    return None


def shorten_types(text: str) -> str:
    """Spell the standard string types in a demangled name as people write them."""
    for long, short in _LONG_SPELLINGS:
        text = text.replace(long, short)
    return text
