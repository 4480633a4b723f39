"""Reads static libraries and import libraries: GNU, thin, BSD and Microsoft archives.

An archive is a magic string, then members, each behind a 60-byte header. The first members are an
index from symbols to members, and the names too long for a header. Opening one reads only those,
so its size does not matter. LIEF does not read archives.
"""

from __future__ import annotations

import contextlib
import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from symsim._formats.bounded import Region
from symsim._fs.files import FileSystem
from symsim._model.paths import folder_of

_MAGIC_SIZE, _HEADER_SIZE = 8, 60
MAX_MEMBER_NAME = 4096
_INDEX_WIDTHS = {b"/": 4, b"/SYM64/": 8}
_NAME_END = re.compile(rb"/?\n|\0")


class Member(NamedTuple):
    """One member. ``offset`` is that of its header, which is what the index points to."""

    name: str
    offset: int
    start: int
    size: int


@attrs.frozen(kw_only=True, eq=False)
class Archive:
    """An archive's index: ``names[i]`` is defined by the member at ``offsets[i]``.

    A thin archive holds only the paths of its members. ``member_count`` is known only for
    Microsoft's format, whose second index records it.
    """

    path: str
    size: int
    is_thin: bool
    has_index: bool
    names: Sequence[str]
    offsets: Sequence[int]
    first_member: int
    long_names: bytes
    member_count: int | None

    @property
    def is_empty(self) -> bool:
        return self.first_member >= self.size

    def member_at(self, whole: Region, offset: int) -> Member:
        """Return the member whose header is at an offset, or raise ``FileError``."""
        field, start, size = _read_header(whole, offset)
        if not self.is_thin:
            whole.require(start, size, "members")
        if match := re.fullmatch(rb"/(\d+)(?::\d+)?\s*/?", field):
            at = int(match[1])
            if at >= len(self.long_names):
                raise whole.corrupt("a member's name lies outside the table of names")
            field = _NAME_END.split(self.long_names[at : at + MAX_MEMBER_NAME], 1)[0]
        name = field.removesuffix(b"/").decode("utf-8", "surrogateescape")
        return Member(name, offset, start, size)

    def members(self, whole: Region) -> Iterator[Member]:
        """Yield every member, in the file's order."""
        offset = self.first_member
        while offset < self.size:
            member = self.member_at(whole, offset)
            yield member
            offset = _padded(member.start + (0 if self.is_thin else member.size))

    @contextlib.contextmanager
    def open_member(self, files: FileSystem, whole: Region, member: Member) -> Iterator[Region]:
        """Open a member's bytes, which for a thin archive are in a file of their own."""
        label = f"{self.path}({member.name})"
        if not self.is_thin:
            yield Region(whole.stream, label, member.start, member.size)
            return
        with files.open(files.join(folder_of(self.path), member.name)) as stream:
            yield Region(stream, label)


def read_archive(whole: Region) -> Archive:
    """Read the index of an archive, or raise ``FileError``."""
    is_thin = whole.read(0, _MAGIC_SIZE, "header") == b"!<thin>\n"
    index: tuple[Sequence[str], Sequence[int]] | None = None
    offset, long_names, member_count = _MAGIC_SIZE, b"", None
    while offset < whole.size:
        field, start, size = _read_header(whole, offset)
        if field == b"//":
            long_names = whole.read(start, size, "table of names")
        elif field == b"/" and index is not None:
            member_count = int.from_bytes(whole.read(start, 4, "index"), "little")
        elif field in _INDEX_WIDTHS:
            index = _parse_index(whole, whole.read(start, size, "index"), _INDEX_WIDTHS[field])
        elif field in (b"__.SYMDEF", b"__.SYMDEF SORTED"):
            index = _parse_bsd_index(whole, whole.read(start, size, "index"))
        elif not field.startswith(b"/<"):  # Microsoft's further tables, such as /<ECSYMBOLS>/
            break
        offset = _padded(start + size)
    names, offsets = index or ((), ())
    archive = Archive(
        path=whole.path,
        size=whole.size,
        is_thin=is_thin,
        has_index=index is not None,
        names=names,
        offsets=offsets,
        first_member=offset,
        long_names=long_names,
        member_count=member_count,
    )
    if offsets:
        if min(offsets) < offset:
            raise whole.corrupt("its index points outside its members")
        archive.member_at(whole, max(offsets))  # detects a truncated archive now
    return archive


def _padded(offset: int) -> int:
    return offset + offset % 2


def _read_header(whole: Region, offset: int) -> tuple[bytes, int, int]:
    """Return a member's name field, and the start and size of its contents."""
    header = whole.read(offset, _HEADER_SIZE, "members")
    field, digits = header[:16].rstrip(), header[48:58].strip()
    if header[58:] != b"`\n" or not digits.isdigit():
        raise whole.corrupt(f"there is no valid archive member header at offset {offset:,}")
    start, size = offset + _HEADER_SIZE, int(digits)
    if match := re.fullmatch(rb"#1/(\d+)", field):  # BSD: the name comes before the contents
        length = min(int(match[1]), size, MAX_MEMBER_NAME)
        return whole.read(start, length, "members").rstrip(b"\0"), start + length, size - length
    return field, start, size


def _parse_index(whole: Region, data: bytes, width: int) -> tuple[list[str], Sequence[int]]:
    count = int.from_bytes(data[:width], "big")
    end = width * (count + 1)
    if end > len(data):
        raise whole.corrupt(f"its index is too short for the {count:,} symbols that it claims")
    names = data[end:].decode("utf-8", "surrogateescape").split("\0", count)[:-1]
    if len(names) < count:
        raise whole.corrupt("its index has fewer names than symbols")
    return names, struct.unpack_from(f">{count}{'I' if width == 4 else 'Q'}", data, width)


def _parse_bsd_index(whole: Region, data: bytes) -> tuple[list[str], Sequence[int]]:
    size = int.from_bytes(data[:4], "little")
    if size % 8 or size + 8 > len(data):
        raise whole.corrupt("its index is shorter than it claims")
    rows, strings = list(struct.iter_unpack("<II", data[4 : 4 + size])), data[size + 8 :]
    return whole.names_at(strings, [row[0] for row in rows]), [row[1] for row in rows]
