"""What the names of libraries say."""

from __future__ import annotations

import re

from symsim._model.paths import base_name

_LIBRARY = re.compile(
    r"(?P<stem>.+?)(?P<own>(?:[-_.]\d+)*)\.(?:so(?P<numbers>(?:\.\w+)*)|dll|dylib)", re.I
)
_SHARED_OBJECT = re.compile(r"\.so(?:\.\d[\w.+~-]*)?$", re.I)
_DLL_ENDINGS = (".dll", ".pyd", ".ocx", ".drv", ".cpl")
_NUMBERED_DLL = re.compile(r"(?<=[a-z])\d+$")
_SYSTEM_FILE = re.compile(
    r"(/usr)?/lib(32|64|x32)?(/[^/]+-linux-[^/]+)?/[^/]+"
    r"|(?i:(.*[/\\])?windows[/\\](system32|syswow64|winsxs)[/\\].+)"
)


def is_system_path(path: str) -> bool:
    """Tell whether a library lies in one of the operating system's own folders."""
    return _SYSTEM_FILE.fullmatch(path) is not None


def is_macos_system_path(path: str) -> bool:
    """Tell a path in the folders that only Apple writes to."""
    return path.startswith(("/usr/lib/", "/System/Library/", "/System/iOSSupport/"))


def is_shared_object(path: str) -> bool:
    """Tell whether a file is named as an ELF library is: libz.so or libz.so.1.3, not my.solver."""
    return _SHARED_OBJECT.search(path[-255:]) is not None


def is_library_name(path: str) -> bool:
    """Tell whether a file is named like a library or plug-in of any platform.

    A name is only a promise. What a file is comes from its contents (``probe.kind_of``).
    """
    return is_shared_object(path) or path.lower().endswith((*_DLL_ENDINGS, ".node", ".dylib"))


def is_windows_name(path: str) -> bool:
    """Tell whether a file is named like a Windows program or DLL."""
    return path.lower().endswith((*_DLL_ENDINGS, ".exe"))


def fold_name(path: str) -> str:
    """Return a file's name in a form that can be compared."""
    return base_name(path).lower() if is_windows_name(path) else base_name(path)


def is_wheel(path: str) -> bool:
    """Tell a wheel by its name, as installers do."""
    return path.lower().endswith(".whl")


def library_stem(name: str) -> str | None:
    """Return ``libfoo`` for libfoo.so.1 or libfoo-2.1.so, ``foo`` for libfoo3.dll, or else None."""
    match = _LIBRARY.fullmatch(name) if len(name) < 256 else None
    if match is None:
        return None
    is_dll = name.lower().endswith(".dll")
    if not is_dll:
        return match["stem"]
    return _NUMBERED_DLL.sub("", match["stem"].lower()).removeprefix("lib")  # MinGW adds it


def release_numbers(name: str) -> tuple[int, ...]:
    """Return (1, 2, 3) for libfoo.so.1.2.3."""
    match = _LIBRARY.fullmatch(name) if len(name) < 256 else None
    text = match["own"] + (match["numbers"] or "") if match else ""
    return tuple(map(int, re.findall(r"\d+", text)))


def version_key(name: str) -> tuple[str, tuple[int, ...]]:
    """Split a version such as GLIBC_2.34 into its family and its numbers, for sorting."""
    match = re.fullmatch(r"(.*?)(\d{1,9}(?:[._]\d{1,9}){0,8})", name[-200:])
    if match is None:
        return name, ()
    return match[1], tuple(map(int, re.split(r"[._]", match[2])))


def is_older(one: str, other: str) -> bool | None:
    """Compare two names that differ only in their numbers, as f_12_1 and f_12_4; else None."""
    texts = [re.split(r"([0-9]{1,12})", name[:1000]) for name in (one, other)]
    ours, theirs = ([int(number) for number in parts[1::2]] for parts in texts)
    words = [re.sub(r"[._]", "", "".join(parts[::2])) for parts in texts]
    return ours < theirs if words[0] == words[1] and ours and theirs and ours != theirs else None


def are_aliases(one: str, other: str) -> bool:
    """Tell two names in one library's chain of links: libz.so, libz.so.1 and libz.so.1.3."""
    shorter, longer = sorted((base_name(one), base_name(other)), key=len)
    return f"{longer}.".startswith(f"{shorter}.")
