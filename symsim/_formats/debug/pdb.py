"""Reads a PDB, a small file system of numbered streams, by LLVM's "The PDB File Format".

Damage raises ``FileError``, or as in ``codeview_types``.
"""

from __future__ import annotations

import bisect
import functools
import re
import struct
from collections.abc import Iterator

from symsim._demangle.predicates import is_standard
from symsim._formats.bounded import Region
from symsim._formats.debug.codeview import PROCEDURE_TYPE, S_GDATA32, find_cpp_compiler
from symsim._formats.debug.codeview_types import Types, split_records, unpack
from symsim._formats.debug.pdb_link import PdbLink
from symsim._model.debug_info import CompileUnit, DebugInfo, Definition
from symsim._model.errors import FileError

_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
_INFO, _TPI, _DBI, _IPI = 1, 2, 3, 4
_ABSENT, _NO_STREAM = 0xFFFFFFFF, 0xFFFF
_DBI_HEADER = struct.Struct("<8xI8xH2xII24xH6x")
_IS_INCREMENTAL = 1
_LONGER_PIECES = (0xEFFE0000 + 20140516).to_bytes(4, "little")  # a version of the contributions
# Every module has its own share of these, by design.
_RUNTIME_LIBRARY = re.compile(
    r"(?i)(?:^|[\\/])(?:libcp?mt|msvcp?rt|(?:lib)?(?:ucrt|vcruntime|concrt)|atls|[nu]afxcw|mfcs\d+u?)"
    r"d?\d?\.lib$"
)
_S_PUB32, _S_PROCREF = 0x110E, 0x1125


class Pdb:
    """An open PDB."""

    def __init__(self, region: Region) -> None:
        self._region = region
        if region.head(len(_MAGIC)) != _MAGIC:
            raise FileError(region.path, "not a PDB of native code", "unknown-format")
        self._block, size, place = struct.unpack("<I8xI4xI", region.read(32, 24, "header"))
        if self._block < 512 or size > region.size:
            raise region.corrupt("its header is malformed")
        listed = region.read(place * self._block, 4 * -(-size // self._block), "directory")
        words = _words(self._join(_words(listed), 0, size))
        self._streams, at = [], 1 + words[0]
        for size in words[1:at]:
            count = 0 if size == _ABSENT else -(-size // self._block)
            self._streams.append((size if count else 0, words[at : at + count]))
            at += count
        if at > len(words) or (at - words[0] - 1) * self._block > region.size:
            raise region.corrupt("its directory lists more than it holds")
        header = _DBI_HEADER.unpack(self._read(_DBI, 0, _DBI_HEADER.size))
        self._age, self._symbols, self._modules_size, self._pieces_size, self._flags = header

    def matches(self, link: PdbLink) -> bool:
        """Tools that index sources raise the first stream's age, so the DBI stream's counts."""
        return (self._read(_INFO, 12, 16), self._age) == link[:2]

    def publics(self) -> Iterator[tuple[str, int]]:
        """Yield each external definition and its section's number, but for those of the runtime."""
        pieces = self._runtime_pieces()
        for kind, _, fields in split_records(self._read(self._symbols)):
            if kind == _S_PUB32:
                offset, section, name = unpack("4xIH$", fields)[0]
                at = bisect.bisect_left(pieces, (section, offset + 1)) - 1
                if at < 0 or pieces[at][0] != section or offset >= pieces[at][2]:
                    yield name, section

    def debug_info(self, word: int) -> DebugInfo:
        """Return the C++ definitions. ``word`` is the size of a pointer."""
        if b"MINI" in self._read(_INFO)[-16:]:
            return DebugInfo(gap="has a PDB that leaves the types in the objects (/DEBUG:FASTLINK)")
        if not (records := self._records(_TPI)):
            return DebugInfo(gap="has a PDB without types")
        if not (cpp_modules := self._cpp_modules()):
            return DebugInfo(path=self._region.path)
        types, unit = Types(records, word), CompileUnit()
        found = {name: frozenset[str]() for name, _ in self.publics() if name.startswith("?")}
        # A decorated name shows its types. Those of an extern "C" one are in its record.
        for kind, _, fields in split_records(self._read(self._symbols)):
            if kind == _S_PROCREF:
                offset, module, name = unpack("4xIH$", fields)[0]
                if module in cpp_modules and name.isidentifier():
                    record = self._read(cpp_modules[module], offset + 4, 28)
                    found[name] = types.uses(unpack(PROCEDURE_TYPE, record)[0][0])
            elif kind == S_GDATA32:
                index, name = unpack("I6x$", fields)[0]
                found.setdefault(name, types.uses(index))
        layouts = list(types.layouts(Types(self._records(_IPI), word).locations(self._names())))
        if self._flags & _IS_INCREMENTAL:  # the types of earlier builds stay in it
            layouts = list({(each.name, each.variety): each for each in layouts}.values())
        return DebugInfo(
            path=self._region.path,
            layouts=dict.fromkeys(layouts, unit),
            definitions={n: (Definition(unit, u),) for n, u in found.items() if not is_standard(n)},
        )

    def _read(self, stream: int, start: int = 0, size: int = _ABSENT) -> bytes:
        whole, blocks = (0, ()) if stream == _NO_STREAM else self._streams[stream]
        return self._join(blocks, start, min(start + size, whole))

    def _join(self, blocks: tuple[int, ...], start: int, end: int) -> bytes:
        size, first = self._block, start // self._block
        pieces = (
            self._region.read(n * size, size, "streams") for n in blocks[first : -(-end // size)]
        )
        return b"".join(pieces)[start - first * size : max(end - first * size, 0)]

    def _records(self, stream: int) -> bytes:
        header = self._read(stream, 0, 20)
        return self._read(stream, *struct.unpack("<4xI8xI", header)) if header else b""

    @functools.cached_property
    def _modules(self) -> list[tuple[int, bool]]:
        """Each object's stream of symbols, and whether it is from a library of the runtime."""
        data, at, modules = self._read(_DBI, _DBI_HEADER.size, self._modules_size), 0, []
        while at < len(data):
            (stream, _, library), at = unpack("34xH28x$$", data, at)
            modules.append((stream, _RUNTIME_LIBRARY.search(library) is not None))
            at += -at % 4
        return modules

    def _runtime_pieces(self) -> list[tuple[int, int, int]]:
        """Return the section, start and end of each piece that the runtime's objects contribute."""
        data = self._read(_DBI, _DBI_HEADER.size + self._modules_size, self._pieces_size)
        layout = "<H2xII4xH14x" if data.startswith(_LONGER_PIECES) else "<H2xII4xH10x"
        runtime = {number for number, (_, is_runtime) in enumerate(self._modules) if is_runtime}
        rows = struct.iter_unpack(layout, data[4:])
        return sorted((section, at, at + size) for section, at, size, n in rows if n in runtime)

    def _cpp_modules(self) -> dict[int, int]:
        """Return the stream of each of the user's objects that is C++, by its number from 1."""
        own = (
            (n, stream) for n, (stream, is_runtime) in enumerate(self._modules, 1) if not is_runtime
        )
        return {number: stream for number, stream in own if self._is_cpp(stream)}

    def _is_cpp(self, stream: int) -> bool:
        """A module starts with a signature, the object's name and the compiler's."""
        end = 4
        for _ in range(2):
            size = self._read(stream, end, 2)
            end += 2 + int.from_bytes(size, "little") if size.strip(b"\0") else 0
        return find_cpp_compiler(self._read(stream, 4, end - 4)) is not None

    def _names(self) -> bytes:
        """Return the strings of the stream "/names", which a hash table in the first one finds."""
        info = self._read(_INFO)
        (size,), start = unpack("I", info, 28)
        (count, _), at = unpack("II", info, start + size)
        for _ in ("present", "deleted"):
            at += 4 + 4 * unpack("I", info, at)[0][0]
        for key, stream in struct.iter_unpack("<II", info[at : at + 8 * count]):
            if info.startswith(b"/names\0", start + key):
                return self._read(stream, 12)
        return b""


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)
