"""Finds what programs and libraries take from one library."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import attrs

from symsim._demangle.structure import parse_name, without_template
from symsim._formats.binaries import read_static_symbols
from symsim._fs.files import FileSystem
from symsim._fs.system import System, files_of
from symsim._loaders.recipes import make_recipe
from symsim._loaders.start import simulate
from symsim._loaders.windows.binding import split_forwarder
from symsim._loaders.windows.names import with_extension
from symsim._model.binary import Binary
from symsim._model.export_list import Baseline
from symsim._model.library_names import library_stem
from symsim._model.macho import MachOBinary
from symsim._model.paths import base_name
from symsim._model.pe import PeBinary, ordinal_of
from symsim._model.phrases import count, listing, show_symbol
from symsim._model.symbols import Symbol
from symsim._rules.advice.nearest import Place, find_near_misses
from symsim._rules.exports.facts import Use

# What an interpreter offers to the extension modules that it opens.
_OF_AN_INTERPRETER = re.compile(r"_?Py[A-Z_]|napi_|node_api_")


@attrs.define(kw_only=True)
class Survey:
    """The uses of a library, and what had to be assumed."""

    uses: list[Use] = attrs.field(factory=list)
    assumptions: list[str] = attrs.field(factory=list)


def survey_users(
    system: System, library: Binary, binaries: Iterable[Binary], old: Baseline | None
) -> Survey:
    """Find what each of some files takes from a library."""
    survey = Survey()
    files = files_of(system)
    found = (binary for binary in binaries if binary.format == library.format)
    distinct = {files.real_path(binary.path): binary for binary in found}
    distinct.pop(files.real_path(library.path), None)
    users = list(distinct.values())
    own_names = (base_name(library.path), library.soname, old.soname if old else None)
    names = frozenset(filter(None, own_names))
    elf = _ElfUsers(system=system, library=library, names=names, old=old, neighbours=users)
    for user in users:
        if isinstance(user, PeBinary):
            if symbols := tuple(_taken_from_dll(user, names)):
                survey.uses.append(Use(user.path, symbols))
        elif isinstance(user, MachOBinary):
            if symbols := tuple(_taken_from_dylib(user, library)):
                needed = tuple(symbol for symbol in symbols if symbol.binding != "weak")
                survey.uses.append(Use(user.path, needed, frozenset(s.name for s in symbols)))
        elif (taken := elf.taken_by(user, survey.assumptions)) is not None:
            copied = user.exports.names if user.kind == "program" else frozenset()
            survey.uses.append(Use(user.path, tuple(taken), user.imports.names | copied))
    if not survey.uses:
        survey.assumptions.append(
            f"no user was checked: of {count(len(users), 'file')} read, none imports from "
            + base_name(library.path)
        )
    return survey


def _taken_from_dylib(user: MachOBinary, library: Binary) -> Iterator[Symbol]:
    """The names that a library re-exports from another are not its own to answer for."""
    assert isinstance(library, MachOBinary)
    names = {base_name(library.path), base_name(library.soname or "")}
    has_more = any(dylib.is_reexported for dylib in library.dylibs)
    for symbol in user.imports:
        is_named = symbol.library and base_name(symbol.library) in names
        if is_named and (not has_more or symbol.name in library.exports.names):
            yield symbol


def _taken_from_dll(user: PeBinary, names: frozenset[str]) -> Iterator[Symbol]:
    """Yield the imports that name the DLL, and the targets of forwarders that do."""
    folded = {name.lower() for name in names}
    for request in user.requests:
        if with_extension(request.library).lower() in folded:
            yield from map(request.symbol, request.hints)
    for library, name in map(split_forwarder, user.directory.forwarders.values()):
        if with_extension(library).lower() in folded:
            yield Symbol(name=name, library=library, ordinal=ordinal_of(name))


@attrs.frozen(kw_only=True)
class _ElfUsers:
    """An ELF reference names its library only if it has a version.

    The others are put down to the library if an older build had them, or if nothing else that the
    user loads defines them. A plug-in may get those from its host, so there it takes more evidence.
    """

    system: System
    library: Binary
    names: frozenset[str]
    old: Baseline | None
    neighbours: Sequence[Binary]

    def taken_by(self, user: Binary, assumptions: list[str]) -> list[Symbol] | None:
        """Return the references that the library must answer; None if the file is no user of it."""
        strong = [symbol for symbol in user.imports if symbol.binding != "weak"]
        offered = self.library.exports.names
        earlier = self.old.exports.names if self.old else frozenset()
        if self.names.isdisjoint(map(base_name, user.needed)) and not self._is_plug_in(user):
            return None
        taken = [
            s for s in strong if s.library in self.names or (not s.library and s.name in offered)
        ]
        unplaced = [s for s in strong if not s.library and s.name not in offered]
        if not unplaced:
            return taken
        elsewhere, copies, absent = self._surroundings(user)
        unplaced = [s for s in unplaced if not any(s.name in names for names in elsewhere)]
        sure = [s for s in unplaced if any(s.name in names for names in (earlier, *copies))]
        if absent and len(sure) < len(unplaced):
            assumptions.append(
                f"{count(len(unplaced) - len(sure), 'symbol')} of {base_name(user.path)} may come "
                f"from {listing(absent)}, which is not found"
            )
            return taken + sure
        if user.kind == "program":
            return taken + unplaced
        doubtful = [s for s in unplaced if s not in sure and not _OF_AN_INTERPRETER.match(s.name)]
        if doubtful and not self._is_only_source(user, taken + sure):
            related = related_names(files_of(self.system), self.library, doubtful)
            if others := [show_symbol(s.name) for s in doubtful if s.name not in related]:
                assumptions.append(
                    f"the program that loads {base_name(user.path)} is taken to supply "
                    f"{listing(others)}; to check that, add the program to --used-by, or give "
                    "--baseline"
                )
            doubtful = [s for s in doubtful if s.name in related]
        return taken + sure + doubtful

    def _is_only_source(self, user: Binary, taken: Sequence[Symbol]) -> bool:
        """Tell whether no unknown host is likely to supply what a library lacks."""
        ours = self.names | {base_name(user.path), user.soname}
        programs = (binary for binary in self.neighbours if binary.kind == "program")
        return (
            self._is_plug_in(user)  # the host is the file under test
            or not taken  # it was linked with this library for the sake of something
            or any(
                ours & set(map(base_name, p.needed)) or "dlopen" in p.imports.names
                for p in programs
            )
            or any(_OF_AN_INTERPRETER.match(symbol.name) for symbol in user.imports)
            or ".so." in (user.soname or "")  # a numbered SONAME is for linking, and not for dlopen
        )

    def _is_plug_in(self, user: Binary) -> bool:
        """A program's exports serve libraries that do not name it."""
        return self.library.kind == "program" and user.kind == "library"

    def _surroundings(
        self, user: Binary
    ) -> tuple[list[frozenset[str]], list[frozenset[str]], list[str]]:
        """Return the names in the user's other libraries, and in other builds of this one.

        The third item holds the libraries that the user needs and that are nowhere to be found.
        """
        maps = [
            simulate(make_recipe(self.system, binary.path)).link_map
            for binary in (user, self.library)
        ]
        binaries = [module.binary for link_map in maps for module in link_map.modules]
        wanted = {d.name for m in maps for d in m.dependencies if d.provider is None} - self.names
        for neighbour in self.neighbours:
            is_host = neighbour.kind == "program" and user.kind == "library"
            if is_host or wanted & {neighbour.soname, base_name(neighbour.path)}:
                binaries.append(neighbour)
        wanted -= {name for b in binaries for name in (b.soname, base_name(b.path))}
        copies = [b for b in binaries if self.names & {b.soname, base_name(b.path)}]
        others = [b for b in binaries if b not in copies and b.path != user.path]
        return [b.exports.names for b in others], [b.exports.names for b in copies], sorted(wanted)


# The first word of core_open, coreOpen, CoreOpen or XOpen.
_PREFIX = re.compile(
    r"_*([A-Za-z][A-Za-z0-9]*?(?=_)|[A-Z]?[a-z0-9]+(?=[A-Z])|[A-Z]+(?=[A-Z][a-z]))"
)
_OF_ANYBODY = frozenset(("", "std", "get", "set", "is", "do", "on", "init", "create", "make"))


def related_names(files: FileSystem, library: Binary, wanted: Sequence[Symbol]) -> set[str]:
    """Return the names that the library hides, nearly has, or has the namespace or prefix of."""
    name = base_name(library.path)
    families = {_family(raw) for raw in library.exports.names}
    families.add((library_stem(name) or "").removeprefix("lib").lower())
    families -= _OF_ANYBODY
    hidden = read_static_symbols(files, library.path).names
    near = find_near_misses(wanted, [Place(name=name, symbols=library.exports)])
    return {
        symbol.name
        for symbol in wanted
        if symbol.name in hidden or symbol.name in near or _family(symbol.name) in families
    }


def _family(raw: str) -> str:
    """Return the outermost namespace or class of a name, or else its prefix."""
    name = parse_name(raw)
    if name and (name.scope or name.special):
        return without_template((*name.scope, name.name)[0]).lower()
    prefix = _PREFIX.match(name.name if name else raw)
    return prefix[1].lower() if prefix else ""
