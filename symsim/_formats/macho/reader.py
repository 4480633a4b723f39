"""Reads one architecture of a macOS program or library into a ``MachOBinary``, with LIEF."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from symsim._formats.lief_adapter import import_lief, text_of
from symsim._formats.macho.excerpt import make_excerpt
from symsim._formats.macho.image import Image
from symsim._model.macho import (
    FLAT_LOOKUP,
    MAIN_PROGRAM,
    WEAK_LOOKUP,
    Dylib,
    Imports,
    MachOBinary,
    Version,
)
from symsim._model.symbols import Symbol, SymbolKind, SymbolTable

_TWO_LEVEL, _WEAK_DEFINES = 0x80, 0x8000  # flags of the header
_THREAD_LOCAL, _WEAK, _REEXPORT = 0x1, 0x4, 0x8  # flags of an export
# The types of external symbols in a symbol table, and the flags of their description.
_N_UNDEFINED, _N_DEFINED = 0x1, (0x3, 0xF)
_N_LAZY, _N_WEAK_REFERENCE, _N_WEAK_DEFINITION = 0x1, 0x40, 0x80
_CLASSIC_ORDINALS = {0xFE: FLAT_LOOKUP, 0xFF: MAIN_PROGRAM}
_Use = tuple[Any, int, bool, bool]  # a symbol, its library's ordinal, and if it is lazy or optional
_PLATFORMS = {1: "macOS", 2: "iOS", 3: "tvOS", 4: "watchOS", 6: "Mac Catalyst", 7: "iOS-simulator"}


def read_macho(stream: BinaryIO, path: str, machine: str | None) -> MachOBinary:
    """Read a program, a dylib or a bundle, or raise ``FileError``."""
    image = Image(stream, path, machine)
    universal = _parse_with_lief(image)  # it owns what it yields
    parsed = universal.at(0)
    commands = [(each.command.name, text_of(each)) for each in parsed.libraries]
    dylibs = tuple(
        Dylib(name, is_weak=kind == "LOAD_WEAK_DYLIB", is_reexported=kind == "REEXPORT_DYLIB")
        for kind, name in commands
        if kind != "ID_DYLIB"
    )
    rpaths = tuple(text_of(each, "path") for each in parsed.rpaths)
    references = tuple(_read_imports(image, parsed, dylibs))
    exports = _Exports(image, parsed, dylibs)
    platform, minimum_os, sdk = _read_versions(parsed)
    return MachOBinary(
        path=path,
        format="macho",
        machine=image.machine,
        machines=image.machines,
        bits=64,
        kind=image.kind,
        soname=next((name for kind, name in commands if kind == "ID_DYLIB"), None),
        needed=tuple(each.name for each in dylibs if not each.is_weak),
        exports=SymbolTable(exports.names, range(len(exports.names)), exports.symbol),
        imports=_import_table(references, frozenset(exports.names)),
        rpath=":".join(rpaths) or None,
        dylibs=dylibs,
        rpaths=rpaths,
        references=references,
        reexports=exports.reexports,
        weak_definitions=exports.weak(),
        writable=exports.writable(),
        platform=platform,
        minimum_os=minimum_os,
        sdk=sdk,
        is_flat=not image.flags & _TWO_LEVEL,
        has_weak_definitions=bool(image.flags & _WEAK_DEFINES),
    )


def _parse_with_lief(image: Image) -> Any:
    lief = import_lief()
    config = lief.MachO.ParserConfig()
    config.parse_dyld_rebases = False
    universal = lief.MachO.parse(make_excerpt(image), config)
    if universal is None or universal.size != 1:
        raise image.corrupt("its load commands cannot be read")
    return universal


def _plain_name(symbol: Any) -> str:
    return text_of(symbol).removeprefix("_")


def _uses(parsed: Any) -> Iterator[_Use]:
    for binding in parsed.bindings:
        kind = getattr(binding, "binding_class", None)  # chained imports are never lazy
        how = kind.name if kind else ""
        ordinal = WEAK_LOOKUP if how == "WEAK" else binding.library_ordinal
        yield binding.symbol, ordinal, how == "LAZY", binding.weak_import


def _classic_uses(image: Image, parsed: Any) -> Iterator[_Use]:
    """An undefined symbol has its library's ordinal in the high byte of its description."""
    for symbol in parsed.symbols:
        if symbol.raw_type == _N_UNDEFINED:
            flags = symbol.description
            ordinal = _CLASSIC_ORDINALS.get(flags >> 8, flags >> 8)
            ordinal = ordinal if image.flags & _TWO_LEVEL else FLAT_LOOKUP
            yield symbol, ordinal, bool(flags & _N_LAZY), bool(flags & _N_WEAK_REFERENCE)


def _read_imports(image: Image, parsed: Any, dylibs: Sequence[Dylib]) -> Iterator[Imports]:
    """A name is bound at load if any of its uses is, and is optional only if all of them are."""
    uses = collections.defaultdict[int, dict[str, tuple[bool, bool]]](dict)
    listed = _classic_uses(image, parsed) if image.is_classic else _uses(parsed)
    for symbol, ordinal, is_lazy, is_optional in listed:
        if symbol is None or not WEAK_LOOKUP <= ordinal <= len(dylibs):
            raise image.corrupt("an import has no name, or names a library that it does not list")
        name = _plain_name(symbol)
        lazy, optional = uses[ordinal].get(name, (True, True))
        uses[ordinal][name] = lazy and is_lazy, optional and is_optional
    for ordinal, found in uses.items():
        for lazy in (False, True):
            if names := frozenset(name for name, use in found.items() if use[0] == lazy):
                yield Imports(
                    ordinal=ordinal,
                    library=dylibs[ordinal - 1].name if ordinal > 0 else None,
                    lazy=lazy,
                    names=names,
                    optional=frozenset(name for name in names if found[name][1]),
                )


def _import_table(references: Sequence[Imports], own: frozenset[str]) -> SymbolTable:
    """Leave out what the file defines. Of two ways to seek a name, one with a library counts."""
    ranked = sorted(references, key=lambda each: each.ordinal)
    sources = {name: each for each in ranked for name in sorted(each.names - own)}
    names = list(sources)
    return SymbolTable(names, range(len(names)), lambda i: sources[names[i]].symbol(names[i]))


class _Exports:
    """The export trie, as columns."""

    def __init__(self, image: Image, parsed: Any, dylibs: Sequence[Dylib]) -> None:
        self._segments = image.segments
        base = next((s.address for s in image.segments if s.offset == 0 and s.file_size), 0)
        trie = parsed.dyld_exports_trie or parsed.dyld_info
        entries = [each for each in trie.exports if each.symbol] if trie else []
        self.names = [_plain_name(each.symbol) for each in entries]
        self._flags = [each.flags for each in entries]
        self._addresses = [base + each.address for each in entries]
        ordinals = {each.name: number for number, each in enumerate(dylibs, 1)}
        self.reexports = {
            name: (
                ordinals.get(text_of(each.alias_library), 0) if each.alias_library else 0,
                (each.alias and _plain_name(each.alias)) or name,
            )
            for name, flags, each in zip(self.names, self._flags, entries, strict=True)
            if flags & _REEXPORT
        }
        for each in parsed.symbols if image.is_classic else ():
            if each.raw_type in _N_DEFINED:
                self.names.append(_plain_name(each))
                self._flags.append(_WEAK if each.description & _N_WEAK_DEFINITION else 0)
                self._addresses.append(each.value)

    def symbol(self, row: int) -> Symbol:
        flags, address = self._flags[row], self._addresses[row]
        kind: SymbolKind = "data"
        if flags & _REEXPORT:
            kind = "unknown"
        elif flags & _THREAD_LOCAL:
            kind = "tls"
        elif any(address in code for segment in self._segments for code in segment.code):
            kind = "function"
        return Symbol(
            name=self.names[row], kind=kind, binding="weak" if flags & _WEAK else "global"
        )

    def weak(self) -> frozenset[str]:
        return frozenset(
            n for n, flags in zip(self.names, self._flags, strict=True) if flags & _WEAK
        )

    def writable(self) -> frozenset[str]:
        spans = [range(s.address, s.address + s.size) for s in self._segments if s.writable]
        rows = list(zip(self.names, self._addresses, strict=True))
        return frozenset(name for span in spans for name, address in rows if address in span)


def _read_versions(parsed: Any) -> tuple[str, Version, Version]:
    """Return the platform, its oldest release that will do, and the SDK's release."""
    lief = import_lief()
    builds = [each for each in parsed.commands if isinstance(each, lief.MachO.BuildVersion)]
    found = {_platform_of(each): (each.minos, each.sdk) for each in builds}
    if old := parsed.version_min:
        found["macOS" if old.command.name == "VERSION_MIN_MACOSX" else "iOS"] = old.version, old.sdk
    platform = "macOS" if "macOS" in found or not found else next(iter(found))
    minimum, sdk = found.get(platform, ((0, 0), (0, 0)))
    return platform, (minimum[0], minimum[1]), (sdk[0], sdk[1])


def _platform_of(build: Any) -> str:
    return _PLATFORMS.get(int.from_bytes(build.data[8:12], "little"), "another platform")
