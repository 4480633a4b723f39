"""What a raw name shows without being demangled, which would be too slow for whole tables."""

from __future__ import annotations

import re

CPP_PREFIXES = ("_Z", "?")

# Vtables, guards, thunks, local entities and qualifiers stand before the outermost name.
_ITANIUM_HEAD = r"_Z(?:T[VTISCHW]|G[VR]|GTt|T[hvc][hvn0-9_]+_)?Z*(?:N[rVKRO]*)?"
_STANDARD = re.compile(
    # std and its abbreviations, or a reserved namespace such as __gnu_cxx or __cxxabiv1
    _ITANIUM_HEAD + r"(?:S[tabsiod]|(?<=[NrVKRO])\d+__)"
    # operator new and delete; the type information of built-in types, and of pointers to those
    r"|_Z(?:GTt)?(?:n[wa]|d[la])|_ZT[IS](?:PK?)?(?:[a-z]|D[a-z]|DF\d+[_bx]|N?St.*)$"
    # MSVC: new and delete, array helpers and type_info; then a name in std or Concurrency
    r"|\?\?(?:[23]|_[UVLM])@|\?\?\w{1,2}type_info@@|\?(?:terminate@|\w+@type_info@)@"
    r"|\?(?:(?!@@[0-9A-Z]).)*@(?:std|Concurrency)@@[0-9A-Z]|\?\?\$?\w+@(?:\w+@)*std@@"
)
_OUTERMOST = re.compile(_ITANIUM_HEAD + r"(?<=[NrVKROZ])(?<!^_Z)(\d{1,4})")
_MSVC_RESERVED = re.compile(r"\?_[A-Z_]\w*@\?")  # a local static in the runtime's own headers
_LENGTH = re.compile(r"\d{1,4}")


def is_standard(name: str) -> bool:
    """Tell whether a C++ name belongs to the standard library or the compiler's runtime."""
    return _STANDARD.match(name) is not None


def may_be_from_runtime(name: str) -> bool:
    """Tell whether the C or C++ runtime could define a name: any in C, or a reserved one in C++."""
    return not name.startswith(CPP_PREFIXES) or name.startswith("?_") or is_standard(name)


def outer_namespace(name: str) -> str | None:
    """Return the outermost namespace or class of an Itanium name, if it is nested in one."""
    match = _OUTERMOST.match(name)
    return name[match.end() : match.end() + int(match[1])] if match else None


def is_external_variable(name: str) -> bool:
    """Tell whether the language lets other files refer to a C++ name.

    That rules out ``static`` names, unnamed namespaces, and what the compiler makes for itself.
    """
    if name.startswith("?"):
        return (
            not name.startswith(("??", "?$TSS", "?$S"))
            and not _MSVC_RESERVED.match(name)
            and "?A0x" not in name
        )
    if name.startswith(("_ZT", "_ZG")) or "_GLOBAL__N" in name or "." in name or "@" in name:
        return False
    return _letter_after_identifiers(name) != "L"


def is_inline(name: str) -> bool:
    """Tell whether an Itanium name is a template's or a local one, which every user defines.

    Such symbols are weak as a rule, but link-time optimisation can leave them global.
    """
    return name.startswith(("_ZZ", "_ZGV")) or (
        name.startswith("_Z") and _letter_after_identifiers(name) == "I"
    )


def _letter_after_identifiers(name: str) -> str:
    """Skip the namespaces, classes and identifier at the start of an Itanium name."""
    position = len(name) - len(name[2:].removeprefix("TV").lstrip("ZNrVKRO"))
    while component := _LENGTH.match(name, position):
        position = component.end() + int(component[0])
    return name[position : position + 1]


def enclosing_functions(name: str) -> list[str]:
    """Return the names that the function around an Itanium local static might have."""
    ends = re.finditer("E", name) if name.startswith("_ZZ") else ()
    return [f"_Z{name[3 : end.start()]}" for end in ends]


def is_linker_defined(name: str) -> bool:
    """Tell the marks that linkers and start-up files add, and that some toolchains export."""
    return name in ("_init", "_fini", "_edata", "_end", "_etext", "__bss_start")
