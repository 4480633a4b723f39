"""Reads ld.so.cache, in the layouts of glibc's dl-cache.h.

The file is the new table, the old table, or the old one followed by the new, which then wins.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from typing import NamedTuple

import attrs

from symsim._model.errors import FileError

_NEW_MAGIC, _OLD_MAGIC = b"glibc-ld.so.cache1.1", b"ld.so-1.7.0"
_NEW_HEADER_SIZE, _OLD_HEADER_SIZE = 48, 16
_EXTENSION_MAGIC, _EXTENSION_HWCAPS = 0xEAA42174, 1
_NAMED_HWCAPS, _ISA_LEVEL_MASK = 1 << 62, 0x3FF
MAX_ENTRIES, MAX_STRING = 1_000_000, 4096
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


class CacheEntry(NamedTuple):
    """One library. ``subfolder`` names its glibc-hwcaps level; ``legacy_mask`` its hwcap bits."""

    flags: int
    path: str
    subfolder: str | None = None
    isa_level: int = 1
    legacy_mask: int = 0


@attrs.frozen(kw_only=True)
class LdCache:
    """The entries for each name, in the file's order."""

    entries: Mapping[str, list[CacheEntry]]

    def find(self, name: str) -> list[CacheEntry]:
        return self.entries.get(_key(name), [])


def _key(name: str) -> str:
    """Spell a name so that runs of digits compare as numbers, as in _dl_cache_libcmp."""
    return _LEADING_ZEROS.sub("", name)


def parse_ld_cache(data: bytes, byte_order: str, path: str) -> LdCache:
    """Parse a cache for a loader of this byte order, or raise ``FileError``."""
    order = "<" if byte_order == "little" else ">"
    try:
        if data.startswith(_NEW_MAGIC):
            return _parse_new(data, 0, order)
        if not data.startswith(_OLD_MAGIC):
            raise ValueError("it does not start as a cache does")
        (count,) = struct.unpack_from(order + "I", data, 12)
        end = _OLD_HEADER_SIZE + 12 * count
        for start in (end, end + -end % 8):
            if data.startswith(_NEW_MAGIC, start):
                return _parse_new(data, start, order)
        entries: dict[str, list[CacheEntry]] = {}
        for flags, name, target in _rows(data, _OLD_HEADER_SIZE, count, order + "iII"):
            entry = CacheEntry(flags, _string(data, end + target))
            entries.setdefault(_key(_string(data, end + name)), []).append(entry)
        return LdCache(entries=entries)
    except struct.error:
        raise FileError(path, "truncated", "truncated") from None
    except ValueError as error:
        raise FileError(path, f"corrupt: {error}", "corrupt") from None


def _parse_new(data: bytes, start: int, order: str) -> LdCache:
    count, _, flags, extension = struct.unpack_from(order + "IIB3xI", data, start + 20)
    if flags & 3 not in (0, 2 if order == "<" else 3):
        raise ValueError("it is for the other byte order")
    subfolders = _hwcaps_names(data, start, extension, order)
    entries: dict[str, list[CacheEntry]] = {}
    for kind, name, target, hwcap in _rows(data, start + _NEW_HEADER_SIZE, count, order + "iII4xQ"):
        path = _string(data, start + target)
        if hwcap & _NAMED_HWCAPS:
            subfolder, level = subfolders.get(hwcap & 0xFFFFFFFF, ""), hwcap >> 32 & _ISA_LEVEL_MASK
            entry = CacheEntry(kind, path, subfolder=subfolder, isa_level=level + 1)
        else:
            entry = CacheEntry(kind, path, legacy_mask=hwcap)
        entries.setdefault(_key(_string(data, start + name)), []).append(entry)
    return LdCache(entries=entries)


def _hwcaps_names(data: bytes, start: int, extension: int, order: str) -> dict[int, str]:
    if not extension or extension + 8 > len(data):
        return {}
    magic, count = struct.unpack_from(order + "II", data, extension)
    if magic == _EXTENSION_MAGIC:
        for tag, offset, size in _rows(data, extension + 8, count, order + "I4xII"):
            if tag == _EXTENSION_HWCAPS:
                names = _rows(data, offset, size // 4, order + "I")
                return {i: _string(data, start + name) for i, (name,) in enumerate(names)}
    return {}


def _rows(data: bytes, offset: int, count: int, layout: str) -> list[tuple[int, ...]]:
    end = offset + count * struct.calcsize(layout)
    if count > MAX_ENTRIES or end > len(data):
        raise ValueError("a table runs past the end of the file")
    return list(struct.iter_unpack(layout, data[offset:end]))


def _string(data: bytes, offset: int) -> str:
    end = data.find(b"\0", offset, offset + MAX_STRING)
    return data[offset:end].decode("utf-8", "surrogateescape") if end >= 0 else ""
