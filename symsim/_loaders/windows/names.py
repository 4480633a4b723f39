"""Tells whose DLL a name is, with no Windows at hand. The names are in ``dll_names.txt``.

``functions.txt`` has the release of Windows that brought each function.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from importlib import resources
from typing import Literal

from symsim._model.paths import base_name

Origin = Literal["debug-runtime", "redistributable", "python", "host", "windows", "api-set"]

_PATTERNED: tuple[Origin, ...] = ("debug-runtime", "redistributable", "python", "host")
_EDITIONS = {
    "not-in-n": "the N editions without the Media Feature Pack",
    "not-in-server-core": "Server Core",
}
_API_SET = re.compile(r"(api|ext)-ms-[a-z0-9-]+-l\d+-\d+-\d+")
_HASH_SUFFIX = re.compile(r"-[0-9a-f]{8,64}$")  # which delvewheel adds to the DLLs that it bundles


def with_extension(name: str) -> str:
    """Return the file that a name means: ``.dll`` is added, and a final dot says not to."""
    if name.endswith("."):
        return name.rstrip(".")
    return name if "." in base_name(name) else name + ".dll"


@functools.lru_cache(maxsize=4096)
def origin_of(name: str) -> Origin | None:
    """Return where a DLL of this name usually comes from; None if it is the program's own."""
    stem = _stem(name)
    if is_of_windows(name, 32):
        return "windows"
    if _API_SET.fullmatch(stem):
        return "api-set"
    stem = _HASH_SUFFIX.sub("", stem)
    return next((origin for origin in _PATTERNED if _pattern(origin).fullmatch(stem)), None)


def is_of_windows(name: str, bits: int) -> bool:
    """Tell whether Windows has a DLL for processes of this word size."""
    return is_listed(name, "windows") or (bits == 32 and is_listed(name, "only-for-x86"))


def editions_without(name: str) -> str | None:
    """Return the editions of Windows that lack one of its DLLs, in words."""
    return " and ".join(words for part, words in _EDITIONS.items() if is_listed(name, part)) or None


def is_generic_product(name: str) -> bool:
    """Tell whether files with this ProductName may have nothing to do with each other."""
    return _pattern("generic-product").search(name.lower()) is not None


def is_listed(name: str, section: str) -> bool:
    """Tell whether a section of plain names holds this one."""
    return _stem(name) in _sections()[section]


@functools.cache
def first_releases() -> Mapping[str, str]:
    """Return the first Windows, such as ``10.0.14393``, for the functions that XP lacks."""
    return {name: title for title, names in _sections("functions.txt").items() for name in names}


def first_release_of_dll(name: str) -> str | None:
    """Return the first Windows that has a DLL, if that is known and later than 7."""
    titles = (title for title in _sections() if title.startswith("since-"))
    return next((title.removeprefix("since-") for title in titles if is_listed(name, title)), None)


def _stem(name: str) -> str:
    return name.lower().removesuffix(".dll")


@functools.cache
def _pattern(section: str) -> re.Pattern[str]:
    return re.compile("|".join(sorted(_sections()[section])))


@functools.cache
def _sections(table: str = "dll_names.txt") -> Mapping[str, frozenset[str]]:
    text = resources.files(__package__).joinpath(table).read_text("utf-8")
    parts = re.split(r"(?m)^\[([a-z0-9.-]+)\]$", re.sub(r"(?m)^#.*", "", text))
    return {
        title: frozenset(body.split()) for title, body in zip(parts[1::2], parts[2::2], strict=True)
    }
