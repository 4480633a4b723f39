"""Quick questions about a file that need no full reading of it."""

from __future__ import annotations

import re
from typing import Literal

from symsim._formats.binaries import format_of, read_binary
from symsim._formats.elf import tags
from symsim._formats.elf.dynamic import read_bare_dynamic
from symsim._formats.elf.image import Image
from symsim._formats.elf.loadable import classify, require_loadable
from symsim._formats.elf.properties import read_build_id
from symsim._formats.elf.tables import read_symbols
from symsim._fs.files import FileSystem
from symsim._model.binary import Binary
from symsim._model.errors import FileError
from symsim._model.paths import base_name

_CHUNK = 1 << 20
_MAX_NAME = 255
_NOT_LOADABLE = ("unknown-format", "wrong-elf-type", "no-dynamic-section", "mach-o", "archive")
MAX_PROBED = 64 << 20
# auditwheel and delvewheel put a hash of the original file in the name of the copy that they patch.
_CONTENT_HASH = re.compile(r"-[0-9a-f]{8,64}(?=[.-])")


def kind_of(files: FileSystem, path: str) -> Literal["program", "library"] | None:
    """Return what ``Binary.kind`` would be, from the headers alone.

    None means that it is no program or library: a script, an object or debug information, say.
    Raise ``FileError`` if it cannot be read, is truncated, or has damaged headers.
    """
    file_format = format_of(files, path)
    if file_format is None:
        return None
    with files.open(path) as stream:
        try:
            if file_format == "elf":
                image = Image(stream, path)
                return classify(image, dict(require_loadable(image)))
            if file_format == "macho":
                from symsim._formats.macho.image import Image as MachOImage

                whole = MachOImage(stream, path)
                return whole.kind if whole.segments else None
            from symsim._formats.pe.image import Image as PeImage

            pe_image = PeImage(stream, path)
            pe_image.require_loadable()
            return pe_image.kind
        except FileError as error:
            if error.kind in _NOT_LOADABLE:
                return None
            raise


def read_outline(files: FileSystem, path: str) -> Binary:
    """Return a file's kind, needs and symbols, or raise ``FileError``.

    Of a dynamic ELF file it leaves out the versions, the SONAME and the search paths. That needs no
    LIEF, whose import takes a third of a second.
    """
    if format_of(files, path) == "elf":
        with files.open(path) as stream:
            image = Image(stream, path)
            if entries := require_loadable(image):
                dynamic = read_bare_dynamic(image, entries)
                symbols = read_symbols(image, dynamic)
                needed = [offset for tag, offset in entries if tag == tags.DT_NEEDED]
                return Binary(
                    path=path,
                    format="elf",
                    machine=image.header.machine,
                    bits=image.header.bits,
                    kind=classify(image, dynamic.values),
                    soname=None,
                    needed=tuple(image.names_at(dynamic.strings, needed)),
                    exports=symbols.export_table(),
                    imports=symbols.import_table(),
                )
    return read_binary(files, path)


def is_build_folder(files: FileSystem, folder: str) -> bool:
    """Tell the top folder of a build by CMake, Meson or Ninja."""
    return any(
        files.is_file(files.join(folder, name)) for name in ("build.ninja", "CMakeCache.txt")
    )


def is_same_build(files: FileSystem, first: str, second: str) -> bool:
    """Tell whether two files are one build, even if strip or patchelf has changed one."""
    try:
        if files.stamp(first)[:2] == files.stamp(second)[:2]:
            return True
        ids = [_build_id(files, path) for path in (first, second)]
        if all(ids):
            return ids[0] == ids[1]
        names = [base_name(first), base_name(second)]
        if names[0] == names[1] and _CONTENT_HASH.search(names[0]):
            return True
        return _have_same_bytes(files, first, second)
    except (FileError, OSError):
        return False


def without_content_hash(name: str) -> str:
    """Return a library's name as it was before a wheel's repair tool renamed it."""
    return _CONTENT_HASH.sub("", name)


def dynamic_strings(files: FileSystem, path: str) -> bytes:
    """Return an ELF file's dynamic string table, or raise ``FileError``."""
    with files.open(path) as stream:
        image = Image(stream, path)
        values = dict(require_loadable(image))
        size = min(values.get(tags.DT_STRSZ, 0), MAX_PROBED)
        return image.read_mapped(values.get(tags.DT_STRTAB, 0), size, "string table")


def needed_names(files: FileSystem, path: str) -> list[str]:
    """Return the names of the libraries that an ELF or Mach-O file needs; none if it is damaged."""
    try:
        if format_of(files, path) == "macho":
            return list(map(base_name, read_binary(files, path).needed))
        with files.open(path) as stream:
            image = Image(stream, path)
            entries = require_loadable(image)
            table, size = (dict(entries).get(tag, 0) for tag in (tags.DT_STRTAB, tags.DT_STRSZ))
            texts = [
                image.read_mapped(table + start, min(size - start, _MAX_NAME), "string table")
                for tag, start in entries
                if tag == tags.DT_NEEDED and start < size
            ]
    except (FileError, OSError):
        return []
    return [text.partition(b"\0")[0].decode("utf-8", "surrogateescape") for text in texts]


def _build_id(files: FileSystem, path: str) -> bytes | None:
    if format_of(files, path) != "elf":
        return None
    with files.open(path) as stream:
        return read_build_id(Image(stream, path))


def _have_same_bytes(files: FileSystem, first: str, second: str) -> bool:
    if files.stat(first).st_size != files.stat(second).st_size:
        return False
    with files.open(first) as left, files.open(second) as right:
        while chunk := left.read(_CHUNK):
            if chunk != right.read(_CHUNK):
                return False
    return True
