"""Tells whether a loader could map an ELF file, and whether it is a program or a library.

Only the program headers and the bare dynamic entries are read, so this needs no LIEF and is cheap
enough to ask of every file in a folder.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Literal

from symsim._formats.elf import tags
from symsim._formats.elf.header import ET_CORE, ET_DYN, ET_EXEC, ET_REL
from symsim._formats.elf.image import PT_DYNAMIC, PT_INTERP, Image
from symsim._model.errors import FileError

MAX_DYNAMIC_ENTRIES = 65_536

_OTHER_TYPES = {ET_REL: "an object file", ET_CORE: "a core dump"}


def require_loadable(image: Image) -> list[tuple[int, int]]:
    """Refuse what no loader could map. Return the dynamic entries; none for a static program."""
    kind = image.header.type
    if kind not in (ET_EXEC, ET_DYN):
        what = _OTHER_TYPES.get(kind, f"of ELF type {kind}")
        cause = f"it is {what}, not a program or a shared library"
        raise FileError(image.path, cause, "wrong-elf-type")
    if not image.loads:
        raise FileError(image.path, "corrupt: it has no loadable segment", "no-loadable-segment")
    # Mapping a file that ends before its segments do would end in SIGBUS.
    end = max((load.offset + load.file_size for load in image.loads if load.file_size), default=0)
    image.require(0, end, "segments", "truncated-segments")
    entries = _read_entries(image)
    if entries is None:
        if kind == ET_DYN or image.segment(PT_DYNAMIC):
            cause = "it has no dynamic section, like a separate file of debug information"
            raise FileError(image.path, cause, "no-dynamic-section")
        return []
    if not dict(entries).keys() >= {tags.DT_STRTAB, tags.DT_SYMTAB}:
        raise image.corrupt("its dynamic section names no symbol or string table")
    return entries


def classify(image: Image, values: Mapping[int, int]) -> Literal["program", "library"]:
    """Tell a program from a library, given the values of the dynamic entries by tag.

    An interpreter proves nothing: libc.so.6, libcap and pam_cap.so have one. A PIE from an older
    linker lacks DF_1_PIE, but has DT_DEBUG, which linkers write for executables only.
    """
    if image.header.type == ET_EXEC or values.get(tags.DT_FLAGS_1, 0) & tags.DF_1_PIE:
        return "program"
    is_static = tags.DT_NEEDED not in values and tags.DT_SONAME not in values
    can_start = is_static or image.segment(PT_INTERP) is not None
    return "program" if can_start and tags.DT_DEBUG in values else "library"


def _read_entries(image: Image) -> list[tuple[int, int]] | None:
    """Return the tag and value of each dynamic entry; None if there is no dynamic section."""
    segment = image.segment(PT_DYNAMIC)
    if segment is None or not segment.file_size:
        return None
    layout = image.header.layout("WW")
    count = min(segment.file_size // layout.size, MAX_DYNAMIC_ENTRIES)
    table = image.read_mapped(segment.address, count * layout.size, "dynamic section")
    entries = list(itertools.takewhile(lambda e: e[0] != tags.DT_NULL, layout.iter_unpack(table)))
    if len(entries) == MAX_DYNAMIC_ENTRIES:
        raise image.over_limit("its dynamic section", MAX_DYNAMIC_ENTRIES, "entries")
    return entries
