"""The dynamic section and the version tables, parsed by LIEF.

LIEF parses the real file, and its answer stands. It copies all that it is given, so a large file is
cut down to an excerpt with just these tables. So is one whose tables it would look for in other
places than the loader does.
"""

from __future__ import annotations

import functools
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence

import attrs

from symsim._formats.elf import tags
from symsim._formats.elf.excerpt import cut_excerpt
from symsim._formats.elf.image import PT_DYNAMIC, Image
from symsim._formats.elf.version_chains import Record, read_definitions, read_needs
from symsim._formats.lief_adapter import MAX_WHOLE_FILE, import_lief, text_of, whole_file
from symsim._model.elf_symbols import VERSION_HIDDEN, VERSION_INDEX, Version, VersionNeed

MAX_TEXT_BYTES = 8 << 20
_SECTIONS_OFFSET_FIELD = {32: (32, 4), 64: (40, 8)}  # the offset and size of e_shoff
_ENTRIES_PER_PARSE = 900  # LIEF stops reading each of these tables at 1,000 entries
_MAX_UNCHECKED_BYTES = 256 << 20
_VER_FLG_BASE, _VER_FLG_WEAK = 1, 2
_TEXT_ENTRIES = {  # by LIEF's class: the tag, and the attribute that holds the string
    "DynamicEntryLibrary": (tags.DT_NEEDED, "name"),
    "DynamicSharedObject": (tags.DT_SONAME, "name"),
    "DynamicEntryFilter": (tags.DT_FILTER, "name"),
    "DynamicEntryAuxiliary": (tags.DT_AUXILIARY, "name"),
    "DynamicEntryRpath": (tags.DT_RPATH, "rpath"),
    "DynamicEntryRunPath": (tags.DT_RUNPATH, "runpath"),
}
_TEXT_TAGS = frozenset(tag for tag, _ in _TEXT_ENTRIES.values())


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


def read_bare_dynamic(image: Image, entries: Sequence[tuple[int, int]]) -> Dynamic:
    """Return only the numbers of the dynamic section, and its string table."""
    values = dict(entries)
    strings = image.read_mapped(values[tags.DT_STRTAB], values.get(tags.DT_STRSZ, 0), "strings")
    return Dynamic(values=values, strings=strings)


def read_dynamic(image: Image, entries: Sequence[tuple[int, int]]) -> Dynamic:
    """Return the dynamic section, given its bare entries."""
    dynamic = read_bare_dynamic(image, entries)
    values = dynamic.values
    named = [entry for entry in entries if entry[0] in _TEXT_TAGS]
    needs = read_needs(image, values[tags.DT_VERNEED]) if tags.DT_VERNEED in values else []
    nodes = read_definitions(image, values[tags.DT_VERDEF]) if tags.DT_VERDEF in values else []
    offsets = [offset for _, offset in named]
    offsets += [offset for record in (*needs, *nodes) for offset in record.names]
    if _has_safe_strings(dynamic.strings, offsets) and _is_regular(image, entries, needs, nodes):
        files = [whole_file(image, [_SECTIONS_OFFSET_FIELD[image.header.bits]])]
    else:
        names = dict(zip(offsets, image.names_at(dynamic.strings, offsets), strict=True))
        _require_short(image, map(names.__getitem__, offsets))
        starts = range(0, max(len(named), len(needs), len(nodes)), _ENTRIES_PER_PARSE)
        batches = (slice(start, start + _ENTRIES_PER_PARSE) for start in starts)
        files = [
            io.BytesIO(cut_excerpt(image.header, names, named[each], needs[each], nodes[each]))
            for each in batches
        ]
    dynamic = functools.reduce(_extend, files, dynamic)
    _require_short(image, read := _names(dynamic))
    if len(read) != len(offsets):
        raise image.corrupt("its dynamic section or version tables cannot be read whole")
    return dynamic


def _has_safe_strings(strings: bytes, offsets: Sequence[int]) -> bool:
    """Tell whether each name ends within the table, and all together cannot be huge."""
    is_bounded = len(offsets) * len(strings) <= _MAX_UNCHECKED_BYTES
    return is_bounded and max(offsets, default=0) <= strings.rfind(0)


def _require_short(image: Image, names: Iterable[str]) -> None:
    if sum(map(len, names)) > MAX_TEXT_BYTES:
        raise image.over_limit("the text of its names and paths", MAX_TEXT_BYTES, "bytes")


def _is_regular(
    image: Image,
    entries: Sequence[tuple[int, int]],
    needs: Sequence[Record],
    nodes: Sequence[Record],
) -> bool:
    """Tell whether LIEF can be given the whole file: it will walk these tables, and no further.

    It trusts the counts, takes the first of a repeated tag, and finds the dynamic section by its
    offset. The loader ignores the counts, takes the last, and goes by address.
    """
    values, found = dict(entries), [tag for tag, _ in entries]
    segment, *others = (s for s in image.segments if s.type == PT_DYNAMIC)
    return (
        image.size <= MAX_WHOLE_FILE
        and max(len(entries), len(needs), len(nodes)) <= _ENTRIES_PER_PARSE
        and not others
        and image.offset_of(segment.address) == segment.offset
        and (len(entries) + 1) * image.header.bits // 4 <= segment.file_size  # it has DT_NULL
        and all(a.address + a.memory_size <= b.address for a, b in itertools.pairwise(image.loads))
        and all(s.offset + s.file_size <= image.size for s in image.segments)
        and all(found.count(t) <= 1 for t in (tags.DT_STRTAB, tags.DT_VERNEED, tags.DT_VERDEF))
        and values.get(tags.DT_VERNEEDNUM, 0) == len(needs)
        and values.get(tags.DT_VERDEFNUM, 0) == len(nodes)
        and all(need.stated_count == len(need.names) // 2 for need in needs)
        # LIEF reads the names of a version's parents too, and each could be as long as the file.
        and sum(max(0, n.stated_count - 1) for n in nodes) * image.size <= _MAX_UNCHECKED_BYTES
    )


def _names(dynamic: Dynamic) -> list[str]:
    """Return every string that LIEF has read, in the order of the tables."""
    needs = (name for need in dynamic.version_needs for name in (need.library, need.name))
    return [*(text for _, text in dynamic.texts), *needs, *dynamic.version_definitions]


def _extend(dynamic: Dynamic, file: io.BytesIO) -> Dynamic:
    """Add what LIEF reads from a file or an excerpt."""
    lief = import_lief()
    config = lief.ELF.ParserConfig()
    config.parse_dyn_symbols = config.parse_symtab_symbols = config.parse_relocations = False
    config.parse_notes = config.parse_overlay = False
    parsed = lief.ELF.parse(file, config)
    if parsed is None:
        return dynamic
    # An entry's class gives its tag, as LIEF's ``tag`` raises for a number that it does not know.
    texts = [
        (found[0], text_of(entry, found[1]))
        for entry in parsed.dynamic_entries
        if (found := _TEXT_ENTRIES.get(type(entry).__name__))
    ]
    versions = dict(dynamic.versions)
    needs, definitions = [], []
    for requirement in parsed.symbols_version_requirement:
        library = text_of(requirement)
        for entry in requirement.get_auxiliary_symbols():
            name, exact = text_of(entry), bool(entry.other & VERSION_HIDDEN)
            weak = bool(entry.flags & _VER_FLG_WEAK)
            needs.append(VersionNeed(library=library, name=name, weak=weak, exact=exact))
            versions[entry.other & VERSION_INDEX] = Version(name=name, library=library, exact=exact)
    for definition in parsed.symbols_version_definition:
        for entry in list(definition.auxiliary_symbols)[:1]:  # the others name its parents
            definitions.append(text_of(entry))
            if not definition.flags & _VER_FLG_BASE:
                versions[definition.ndx & VERSION_INDEX] = Version(name=definitions[-1])
    return attrs.evolve(
        dynamic,
        texts=(*dynamic.texts, *texts),
        versions=versions,
        version_needs=(*dynamic.version_needs, *needs),
        version_definitions=(*dynamic.version_definitions, *definitions),
    )
