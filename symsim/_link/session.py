"""One simulated link: its job, the files that were found for it, and what has been decided."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

import attrs

from symsim._formats.version_script import VersionScript
from symsim._link.input_cache import Index, InputCache, imports_of_dll
from symsim._link.job import Command, Folder, Input, Job, Root
from symsim._link.paths import Paths
from symsim._link.table import Table, Unit
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.objects import ABSOLUTE, COMMON, Entry, ObjectFile


@attrs.frozen(kw_only=True, eq=False)
class Lookup:
    """The search for one input. ``path`` is None if it failed; ``skipped`` holds unfit files."""

    input: Input
    path: str | None
    names: tuple[str, ...] = ()
    folders: tuple[Folder, ...] = ()
    skipped: tuple[FileError, ...] = ()


class Source(NamedTuple):
    """An object, archive or shared library that was found."""

    input: Input
    path: str
    kind: str


class Refusal(NamedTuple):
    """A file that the linker will not take. ``key`` names the kind, for the hints."""

    error: FileError
    path: str
    key: str = ""


class UndefinedReference(NamedTuple):
    """A reference that fails the link.

    For ``indirect``, ``definer`` is the dependency's dependency that defines it. For ``private``,
    it is the object that defines it and keeps it from the shared library that wants it.
    """

    name: str
    referrer: Unit | Root
    cause: Literal["undefined", "indirect", "private"] = "undefined"
    definer: Unit | None = None


class RelocationError(NamedTuple):
    """A reference that was compiled for something else. ``definer`` is set for the TLS causes."""

    cause: Literal["fixed-address", "tls-definition", "tls-use"]
    name: str
    referrer: Unit
    definer: Unit | None = None


class Disagreement(NamedTuple):
    """Two values for one key of /FAILIFMISMATCH, and who gave each; None is the command."""

    key: str
    values: tuple[str, str]
    units: tuple[Unit | None, Unit | None]


@attrs.define(kw_only=True, eq=False)
class Session:
    """The linker's rules fill it in. Checks, hints and renderers only read it.

    ``needed`` are the shared libraries that the output will ask for, and ``dropped`` those that
    ``--as-needed`` left out. ``lost`` are dependencies that GNU ld could not find. ``repeats``
    pairs an input with an earlier one for the same file. ``unsure`` are the references that would
    be undefined unless an input that cannot be read defines them.
    """

    command: Command
    job: Job
    paths: Paths
    cache: InputCache
    table: Table
    machine: str = ""
    lookups: list[Lookup] = attrs.Factory(list)
    archives: dict[str, Source] = attrs.Factory(dict)
    refusals: list[Refusal] = attrs.Factory(list)
    needed: list[Unit] = attrs.Factory(list)
    dropped: list[Unit] = attrs.Factory(list)
    lost: list[tuple[Unit, str]] = attrs.Factory(list)
    repeats: list[tuple[Source, Source]] = attrs.Factory(list)
    roots: list[Root] = attrs.Factory(list)
    undefined: list[UndefinedReference] = attrs.Factory(list)
    unsure: list[UndefinedReference] = attrs.Factory(list)
    relocation_errors: list[RelocationError] = attrs.Factory(list)
    disagreements: list[Disagreement] = attrs.Factory(list)
    exports: dict[str, None] = attrs.Factory(dict)
    version_scripts: dict[str, VersionScript] = attrs.Factory(dict)
    absent_runtime: list[str] = attrs.Factory(list)
    assumptions: list[str] = attrs.Factory(list)
    _objects: dict[tuple[int, int], Source] = attrs.Factory(dict)
    _taken: set[tuple[Input, int | None]] = attrs.Factory(set)
    _listed: dict[str, dict[int, list[str]]] = attrs.Factory(dict)

    @property
    def missing(self) -> list[Lookup]:
        return [lookup for lookup in self.lookups if lookup.path is None]

    @property
    def output_path(self) -> str:
        return self.paths.locate(self.job.output)

    def refuse(self, path: str, cause: str, key: str = "") -> None:
        self.refusals.append(Refusal(FileError(path, cause), path, key))

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Turn a bad file into a refusal, and go on after the block."""
        try:
            yield
        except FileError as error:
            self.refusals.append(Refusal(error, path))

    def want(self, root: Root) -> bool:
        self.roots.append(root)
        return self.table.want(root.name, root)

    def is_repeat(self, source: Source) -> bool:
        """Tell whether an object file came before, by this path or another."""
        first = self._objects.setdefault(self.cache.files.stamp(source.path)[:2], source)
        if first is not source:
            self.repeats.append((first, source))
        return first is not source

    def open_file(self, source: Source) -> Unit | None:
        """Return the unit for an object or a shared library; None if it is refused."""
        with self.reading(source.path):
            if source.kind == "object":
                facts = self.cache.object(source.path)[1]
                return self._accept(Unit(path=source.path, input=source.input, facts=facts))
            return self._open_shared(source)
        return None

    def open_index(self, source: Source) -> Index | None:
        """Return an archive's index; None if it is refused."""
        with self.reading(source.path):
            archive = self.cache.archive(source.path)
            needs_index = self.job.linker in ("bfd", "gold", "lld-link", "link.exe")
            if needs_index and not (archive.has_index or archive.is_empty or source.input.whole):
                self.refuse(source.path, "the archive has no index", "no-index")
                return None
            index = self.cache.index(source.path)
            self.archives.setdefault(source.path, source)
            return index
        return None

    def take_once(self, source: Source, offset: int | None) -> bool:
        """Mark a member or a lazy object as taken, and tell whether it was not before."""
        is_new = (source.input, offset) not in self._taken
        self._taken.add((source.input, offset))
        return is_new

    def take_member(self, source: Source, offset: int, symbol: str | None = None) -> Unit | None:
        """Return the unit for a member; None if this input gave it before, or it is refused."""
        if not self.take_once(source, offset):
            return None
        with self.reading(source.path):
            member, facts = self.cache.object(source.path, offset)
            unit = Unit(
                path=source.path,
                input=source.input,
                member=member,
                facts=self._with_index(facts, source.path, offset) if facts.opaque else facts,
                symbol=symbol,
                wanted_by=None if symbol is None else self.table.referrer(symbol),
            )
            return self._accept(unit)
        return None

    def take_all(self, source: Source) -> list[Unit]:
        """Return the units for all the members of an archive."""
        with self.reading(source.path):
            members = self.cache.members(source.path)
            if self.job.linker != "bfd":  # the others pass over what is no object
                members = [m for m in members if self.cache.is_object(source.path, m)]
            return list(filter(None, (self.take_member(source, m.offset) for m in members)))
        return []

    def replaces_common(self, source: Source, offset: int | None, name: str) -> bool:
        """Tell whether a member gives a common symbol a real definition as a variable."""
        with self.reading(source.path):
            return any(
                e.name == name and e.binding == "global" and e.section != COMMON
                for e in self.cache.object(source.path, offset)[1].definitions()
                if e.kind != "function" or self.job.linker != "bfd"
            )
        return False

    def _open_shared(self, source: Source) -> Unit | None:
        binary = self.cache.binary(source.path)
        if not isinstance(binary, ElfBinary):
            if self.job.is_msvc:
                self.refuse(
                    source.path, "it is a DLL, and the linker needs its import library", "dll"
                )
                return None
            return self._accept(
                Unit(path=source.path, input=source.input, facts=imports_of_dll(binary))
            )
        if binary.is_fixed_address or (binary.is_pie and self.job.linker == "bfd"):
            self.refuse(source.path, "it is a program, not a library", "program")
        elif source.input.static and self.job.linker != "mold":
            self.refuse(
                source.path, "it is a shared library, and -static or -Bstatic is in force", "static"
            )
        else:
            library = self.cache.shared(binary)
            return self._accept(Unit(path=source.path, input=source.input, library=library))
        return None

    def _accept(self, unit: Unit) -> Unit | None:
        """The first file decides the machine, if no option has."""
        machine = unit.library.binary.machine if unit.library else unit.facts.machine
        self.machine = self.machine or machine
        if unit.facts.format not in (self.job.format, "bitcode"):
            formats = f"{unit.facts.format.upper()}, and the link is {self.job.format.upper()}"
            cause = f"it is {formats}"
        elif machine and machine != self.machine and "arm64ec" not in (machine, self.machine):
            cause = f"it is for {machine}, and the link is for {self.machine}"
        else:
            return unit
        self.refusals.append(Refusal(FileError(unit.label, cause), unit.path, "machine"))
        return None

    def _with_index(self, facts: ObjectFile, path: str, offset: int) -> ObjectFile:
        """Give an opaque member the definitions that the index lists for it."""
        if path not in self._listed:
            index, self._listed[path] = self.cache.index(path), {}
            for name, at in zip(index.names, index.offsets, strict=True):
                self._listed[path].setdefault(at, []).append(name)
        names = self._listed[path].get(offset, ())
        return attrs.evolve(facts, entries=tuple(Entry(n, "weak", section=ABSOLUTE) for n in names))
