"""The files of a link, each read once however many variations of the command are tried."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import attrs

from symsim._formats.binaries import read_binary
from symsim._formats.bounded import Region
from symsim._formats.objects.archive import Archive, Member, read_archive
from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._formats.objects.reader import (
    HEAD_SIZE,
    InputKind,
    read_object,
    read_typed_relocations,
    sniff_input,
)
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.debug_info import DebugInfo, Layout
from symsim._model.elf import ElfBinary
from symsim._model.elf_symbols import STB_WEAK, VERSION_HIDDEN, VERSION_INDEX
from symsim._model.objects import ABSOLUTE, Entry, ObjectFile

if TYPE_CHECKING:
    from symsim._formats.function_bodies import Body


class Target(NamedTuple):
    """The kind of link that can take a file. An empty part is unknown, and suits any."""

    format: str = ""
    machine: str = ""

    @classmethod
    def of(cls, file: Binary | ObjectFile) -> Target:
        return cls({"pe": "coff", "bitcode": ""}.get(file.format, file.format), file.machine)

    def suits(self, other: Target) -> bool:
        return all(a == b or not (a and b) for a, b in zip(self, other, strict=True))

    def __str__(self) -> str:
        return f"{self.machine} {self.format.upper()}".strip()


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Index:
    """An archive's symbols: ``names[i]`` is defined by the member at ``offsets[i]``."""

    archive: Archive
    names: Sequence[str]
    offsets: Sequence[int]

    @functools.cached_property
    def positions(self) -> Mapping[str, tuple[int, ...]]:
        """Where each name stands. A default version, ``name@@V``, also answers to ``name``."""
        positions: dict[str, tuple[int, ...]] = {}
        repeats: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            for spelling in spellings_of(name) if "@@" in name else (name,):
                if spelling in positions:
                    repeats.setdefault(spelling, []).append(position)
                else:
                    positions[spelling] = (position,)
        positions.update((name, (*positions[name], *rest)) for name, rest in repeats.items())
        return positions


@attrs.frozen(kw_only=True, eq=False)
class SharedLibrary:
    """An ELF shared library as a linker sees it. A versioned name is spelled ``name@VERSION``.

    ``references`` tells, for each undefined name, whether the reference is weak.
    """

    binary: ElfBinary
    definitions: Mapping[str, int]
    references: Mapping[str, bool]

    def kind_of(self, name: str) -> Literal["weak", "function", "data"]:
        symbol = self.binary.symbols.symbol(self.definitions[name])
        if symbol.binding == "weak":
            return "weak"
        return "function" if symbol.kind == "function" else "data"


def spellings_of(name: str) -> tuple[str, ...]:
    """Return the references that a definition answers. MSVC's names hold ``@@`` for other ends."""
    plain, default, version = name.partition("@@")
    return (plain, f"{plain}@{version}") if default and "?" not in plain and version else (name,)


class InputCache:
    """Reads files on first use. Every method raises ``FileError`` for a bad one."""

    def __init__(self, files: FileSystem) -> None:
        self.files = files
        self._kinds: dict[str, InputKind] = {}
        self._archives: dict[str, Archive] = {}
        self._indexes: dict[str, Index] = {}
        self._objects: dict[tuple[str, int | None], tuple[Member | None, ObjectFile]] = {}
        self._shared: dict[str, SharedLibrary] = {}
        self._definitions: dict[ObjectFile, Mapping[str, Entry]] = {}
        self._uses: dict[tuple[ObjectFile, frozenset[int]], Sequence[tuple[int, int, int]]] = {}
        self._debug: dict[ObjectFile, DebugInfo] = {}
        self._layouts: dict[Layout, Layout] = {}
        self._bodies: dict[ObjectFile, dict[str, Body]] = {}

    def stand_in(self, path: str, facts: ObjectFile) -> None:
        """Take a file for an object of which only some symbols are known, and no sections."""
        self._kinds[path], self._objects[path, None] = "object", (None, facts)

    def kind(self, path: str) -> InputKind:
        if path not in self._kinds:
            self._kinds[path] = sniff_input(self.files.read_head(path, HEAD_SIZE))
        return self._kinds[path]

    def archive(self, path: str) -> Archive:
        if path not in self._archives:
            with self.open(path) as whole:
                self._archives[path] = read_archive(whole)
        return self._archives[path]

    def members(self, path: str) -> list[Member]:
        with self.open(path) as whole:
            return list(self.archive(path).members(whole))

    def index(self, path: str) -> Index:
        """Return an archive's index, made from the members if it has none."""
        if path not in self._indexes:
            archive = self.archive(path)
            names, offsets = archive.names, archive.offsets
            if not archive.has_index:
                rows = [
                    (entry.name, member.offset)
                    for member in self.members(path)
                    if self.is_object(path, member)
                    for entry in self.object(path, member.offset)[1].definitions()
                ]
                names, offsets = [row[0] for row in rows], [row[1] for row in rows]
            self._indexes[path] = Index(archive=archive, names=names, offsets=offsets)
        return self._indexes[path]

    def is_object(self, path: str, member: Member) -> bool:
        with self.open(path, member) as region:
            return sniff_input(region.head(HEAD_SIZE)) == "object"

    def object(self, path: str, offset: int | None = None) -> tuple[Member | None, ObjectFile]:
        """Return an object file, or the archive member whose header is at an offset."""
        if (path, offset) not in self._objects:
            with self.open(path) as whole:
                self._objects[path, offset] = self._read_object(whole, offset)
        return self._objects[path, offset]

    def definitions(self, facts: ObjectFile) -> Mapping[str, Entry]:
        """Return an object's global definitions by name."""
        if facts not in self._definitions:
            self._definitions[facts] = {entry.name: entry for entry in facts.definitions()}
        return self._definitions[facts]

    def uses(
        self, path: str, member: Member | None, facts: ObjectFile, types: frozenset[int]
    ) -> Sequence[tuple[int, int, int]]:
        """Return the distinct relocations of some types, as a section's number, type and symbol."""
        loaded = [(n, s) for n, s in enumerate(facts.sections) if s.loaded and s.relocations]
        if loaded and (facts, types) not in self._uses:
            with self.open(path, member) as region:
                rows = (
                    (number, kind, symbol)
                    for number, section in loaded
                    for _, kind, symbol in read_typed_relocations(region, facts, section)
                    if kind in types
                )
                self._uses[facts, types] = tuple(dict.fromkeys(rows))
        return self._uses.get((facts, types), ())

    def debug_info(self, path: str, member: Member | None, facts: ObjectFile) -> DebugInfo:
        """Return an object's debug information. Equal layouts are kept only once in memory."""
        if not facts.has_debug_info:
            return DebugInfo(is_absent=True)
        if facts not in self._debug:
            from symsim._formats.debug.reader import read_object_debug_info

            with self.open(path, member) as region:
                info = read_object_debug_info(region, facts)
            layouts = {self._layouts.setdefault(x, x): unit for x, unit in info.layouts.items()}
            self._debug[facts] = attrs.evolve(info, layouts=layouts)
        return self._debug[facts]

    def bodies(
        self, path: str, member: Member | None, facts: ObjectFile, names: Collection[str]
    ) -> Mapping[str, Body]:
        """Return the code of some functions of an object, and of any that were read before."""
        from symsim._formats.function_bodies import read_object_bodies

        known, entries = self._bodies.setdefault(facts, {}), self.definitions(facts)
        if new := [entries[n] for n in names if n not in known and entries[n].section > 0]:
            with self.open(path, member) as region:
                known.update(read_object_bodies(region, facts, new))
        return known

    def binary(self, path: str) -> Binary:
        return read_binary(self.files, path)

    def shared(self, binary: ElfBinary) -> SharedLibrary:
        if binary.path not in self._shared:
            self._shared[binary.path] = _describe_shared(binary)
        return self._shared[binary.path]

    def machine(self, path: str) -> str:
        return self.target(path).machine

    def target(self, path: str) -> Target:
        """Return what an input was built for; for an archive, what its first member was."""
        kind = self.kind(path)
        if kind == "shared":
            return Target.of(self.binary(path))
        if kind == "archive" and (offsets := self.archive(path).offsets):
            return Target.of(self.object(path, offsets[0])[1])
        return Target.of(self.object(path)[1]) if kind == "object" else Target()

    @contextlib.contextmanager
    def open(self, path: str, member: Member | None = None) -> Iterator[Region]:
        """Give the bytes of a file, or of one of its members."""
        with self.files.open(path) as stream:
            whole = Region(stream, path)
            if member is None:
                yield whole
            else:
                with self.archive(path).open_member(self.files, whole, member) as region:
                    yield region

    def _read_object(self, whole: Region, offset: int | None) -> tuple[Member | None, ObjectFile]:
        if offset is None:
            return None, read_object(whole)
        archive = self.archive(whole.path)
        member = archive.member_at(whole, offset)
        with archive.open_member(self.files, whole, member) as region:
            return member, read_object(region)


def _describe_shared(binary: ElfBinary) -> SharedLibrary:
    symbols = binary.symbols
    indexes = symbols.version_indexes or bytes(len(symbols.names))
    definitions: dict[str, int] = {}
    for row in symbols.definition_rows:
        if not indexes[row] & VERSION_HIDDEN:
            definitions[symbols.names[row]] = row
        if version := symbols.versions.get(indexes[row] & VERSION_INDEX):
            definitions[f"{symbols.names[row]}@{version.name}"] = row
    references = {}
    for row, section in enumerate(symbols.sections):
        if not section and symbols.infos[row] >> 4:
            version = symbols.versions.get(indexes[row] & VERSION_INDEX)
            name = symbols.names[row] + (f"@{version.name}" if version else "")
            references[name] = symbols.infos[row] >> 4 == STB_WEAK
    return SharedLibrary(binary=binary, definitions=definitions, references=references)


def imports_of_dll(binary: Binary) -> ObjectFile:
    """Return what an import library would define. MinGW's linkers take the DLL in its place."""
    prefix = "_" if binary.machine == "x86" else ""
    entries = tuple(
        Entry(start + prefix + symbol.name, "weak", symbol.kind, section=ABSOLUTE)
        for symbol in binary.exports
        for start in (IMPORT_PREFIX, "")
    )
    dll = binary.soname or binary.path
    return ObjectFile(format="coff", machine=binary.machine, entries=entries, dll=dll)
