"""The dynamic section and the version tables, parsed by LIEF."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from symsim._formats.elf import tags
from symsim._formats.elf.excerpt import cut_excerpt
from symsim._formats.elf.image import Image
from symsim._formats.elf.version_chains import read_definitions, read_needs
from symsim._formats.lief_adapter import import_lief, text_of
from symsim._model.elf_symbols import VERSION_HIDDEN, VERSION_INDEX, Version, VersionNeed
from symsim._model.errors import FileError

MAX_TEXT_BYTES = 8 << 20
_ENTRIES_PER_PARSE = 900  # LIEF stops reading each of these tables at 1,000 entries
_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2
_TEXT_ATTRIBUTES = {
    tags.DT_NEEDED: "name",
    tags.DT_SONAME: "name",
    tags.DT_FILTER: "name",
    tags.DT_AUXILIARY: "name",
    tags.DT_RPATH: "rpath",
    tags.DT_RUNPATH: "runpath",
}


@attrs.frozen(kw_only=True)
class Dynamic:
    """The dynamic section. Where a tag repeats, ``values`` has the last, as the loader does."""

    values: Mapping[int, int] = attrs.field(factory=dict)
    strings: bytes = b""
    texts: tuple[tuple[int, str], ...] = ()
    versions: Mapping[int, Version] = attrs.field(factory=dict)
    version_needs: tuple[VersionNeed, ...] = ()
    version_definitions: tuple[str, ...] = ()

    def text(self, tag: int) -> str | None:
        return next((text for found, text in reversed(self.texts) if found == tag), None)

    def has_flag(self, tag: int, flag: int) -> bool:
        return bool(self.values.get(tag, 0) & flag)


def read_dynamic(image: Image, entries: Sequence[tuple[int, int]]) -> Dynamic:
    """Return the dynamic section, given its bare entries."""
    values = dict(entries)
    strings = image.read_mapped(values[tags.DT_STRTAB], values.get(tags.DT_STRSZ, 0), "strings")
    named = [entry for entry in entries if entry[0] in _TEXT_ATTRIBUTES]
    needs = read_needs(image, values[tags.DT_VERNEED]) if tags.DT_VERNEED in values else []
    nodes = read_definitions(image, values[tags.DT_VERDEF]) if tags.DT_VERDEF in values else []
    offsets = [offset for _, offset in named]
    offsets += [offset for record in (*needs, *nodes) for offset in record.names]
    used = strings[: _end_of_strings(image, strings, offsets)]
    dynamic = Dynamic(values=values, strings=strings)
    for start in range(0, max(len(named), len(needs), len(nodes)), _ENTRIES_PER_PARSE):
        batch = slice(start, start + _ENTRIES_PER_PARSE)
        excerpt = cut_excerpt(image.header, used, named[batch], needs[batch], nodes[batch])
        dynamic = _extend(dynamic, _parse(image, excerpt))
    found = len(dynamic.texts) + len(dynamic.version_needs) + len(dynamic.version_definitions)
    if found != len(offsets) - len(needs):
        raise image.corrupt("its dynamic section or version tables cannot be read whole")
    return dynamic


def _end_of_strings(image: Image, strings: bytes, offsets: Sequence[int]) -> int:
    """Check the strings that LIEF is to read, and return where the last of them ends."""
    last, budget = 0, MAX_TEXT_BYTES
    for offset in offsets:
        end = strings.find(b"\0", min(offset, len(strings)))
        if end < 0:
            raise image.corrupt("a library name, path or version lies outside the string table")
        last, budget = max(last, end), budget - (end - offset)
        if budget < 0:
            limit = f"the limit of {MAX_TEXT_BYTES:,} bytes"
            raise FileError(
                image.path, f"its library names, paths and versions are over {limit}", "over-limit"
            )
    return last + 1


def _parse(image: Image, excerpt: bytes) -> Any:
    lief = import_lief()
    config = lief.ELF.ParserConfig()
    config.parse_dyn_symbols = config.parse_symtab_symbols = config.parse_relocations = False
    config.parse_notes = config.parse_overlay = False
    parsed = lief.ELF.parse(excerpt, config)
    if parsed is None:
        raise image.corrupt("its dynamic section cannot be parsed")
    return parsed


def _extend(dynamic: Dynamic, parsed: Any) -> Dynamic:
    """Add what LIEF has read from one excerpt."""
    texts = [
        (entry.tag.value, _text(entry, attribute))
        for entry in parsed.dynamic_entries
        if (attribute := _TEXT_ATTRIBUTES.get(entry.tag.value))
    ]
    versions = dict(dynamic.versions)
    needs, definitions = [], []
    for requirement in parsed.symbols_version_requirement:
        library = _text(requirement)
        for entry in requirement.get_auxiliary_symbols():
            name, exact = _text(entry), bool(entry.other & VERSION_HIDDEN)
            weak = bool(entry.flags & _VER_FLG_WEAK)
            needs.append(VersionNeed(library=library, name=name, weak=weak, exact=exact))
            versions[entry.other & VERSION_INDEX] = Version(name=name, library=library, exact=exact)
    for definition in parsed.symbols_version_definition:
        for entry in definition.auxiliary_symbols:
            definitions.append(_text(entry))
            if not definition.flags & _VER_FLG_BASE:
                versions[definition.ndx & VERSION_INDEX] = Version(name=definitions[-1])
    return attrs.evolve(
        dynamic,
        texts=(*dynamic.texts, *texts),
        versions=versions,
        version_needs=(*dynamic.version_needs, *needs),
        version_definitions=(*dynamic.version_definitions, *definitions),
    )


def _text(item: Any, attribute: str = "name") -> str:
    try:
        return text_of(getattr(item, attribute))
    except UnicodeDecodeError as error:  # some of LIEF's properties insist on UTF-8
        return text_of(error.object)
