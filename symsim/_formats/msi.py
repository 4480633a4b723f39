"""Reads the files of a Windows Installer package, under the paths that it installs them to.

The package is a database in an OLE compound file. Its cabinets name each file by a key of the File
table, which leads through the Component table to a row of the Directory table.
"""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from symsim._formats.archive_kinds import OLE_MAGIC
from symsim._formats.bounded import Region
from symsim._formats.cabinet import read_cabinet
from symsim._fs.archive import MAX_MEMBER_DEPTH, Archive, Entry
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError, SymsimError
from symsim._model.paths import folder_of, has_folder

_HEADER = struct.Struct("<8s22xH12xI16xI")  # a sector's bits, and the sectors of the two FATs
# Windows Installer replaces these with the machine's own folders. A merge module adds its GUID.
_STANDARD_FOLDER = re.compile(
    r"((?:ProgramFiles|CommonFiles|System|Windows|(?:Local|Common)?AppData)(?:64|6432)?Folder)"
    r"(?:\..*)?"
)


def read_msi(files: FileSystem, path: str, limits: Archive) -> Iterator[Entry]:
    """Yield the files, or raise ``FileError``."""
    try:
        with files.open(path) as stream:
            yield from _read_files(files, _open_database(stream, path), limits)
    except SymsimError:
        raise
    except Exception as error:  # the libraries raise whatever they meet
        cause = f"is not a readable installer ({type(error).__name__}: {error})"
        raise FileError(path, cause, "corrupt") from None


def _open_database(stream: BinaryIO, path: str) -> Any:
    """olefile follows a looping chain of sectors for as long as the sizes say, so check those."""
    import olefile
    from pymsi.package import Package

    whole = Region(stream, path)
    if whole.head(len(OLE_MAGIC)) != OLE_MAGIC:
        raise FileError(path, "is not a Windows Installer package", "unknown-format")
    _, bits, fat, small_fat = whole.unpack(_HEADER, 0, "header")
    if bits not in (9, 12) or max(64 * (fat - 2), 8 * (small_fat - 2)) << bits > whole.size:
        raise FileError(path, "truncated: it is too short for its tables of sectors", "truncated")
    entries = olefile.OleFileIO(stream).direntries
    sizes = [entry.size for entry in entries if entry]
    whole.require(0, max(sizes[0], sum(sizes[1:])), "streams")  # the root holds the small ones
    return Package(stream, strict=False)  # type: ignore[arg-type]


def _read_files(files: FileSystem, database: Any, limits: Archive) -> Iterator[Entry]:
    from pymsi.streamname import encode_unicode

    def rows(table: str) -> list[Any]:
        return list(database.get(table) or ())

    folders = {row["Directory"]: row for row in rows("Directory")}
    homes = {row["Component"]: row["Directory_"] for row in rows("Component")}
    pending = {
        row["File"]: _place(folders, homes[row["Component_"]]) + _long_name(row["FileName"])
        for row in rows("File")
    }
    path = limits.path
    for name in dict.fromkeys(filter(None, (row["Cabinet"] for row in rows("Media")))):
        if name.startswith("#"):
            stream: BinaryIO = io.BytesIO(database.ole.openstream(encode_unicode(name[1:])).read())
        elif has_folder(name) or not files.is_file(beside := files.join(folder_of(path), name)):
            raise FileError(path, f"its cabinet {name!r} is not beside it")
        else:
            stream = files.open(beside)
        with stream:
            cabinet = Region(stream, path)
            limits.packed_size += 0 if name.startswith("#") else cabinet.size
            for entry in read_cabinet(cabinet, limits):
                if entry.name in pending:
                    yield Entry(pending.pop(entry.name), entry.data)
    if pending:
        raise FileError(path, f"it installs {min(pending.values())!r}, which is in no cabinet")


def _place(folders: Mapping[str, Any], key: str) -> str:
    """Return a folder's path below the root, ready for a name to be added."""
    path = ""
    for _ in range(2 * MAX_MEMBER_DEPTH):
        if standard := _STANDARD_FOLDER.fullmatch(key):
            return f"{standard[1]}/{path}"
        row = folders[key]
        if row["Directory_Parent"] in (None, key):
            return path
        path = f"{_long_name(row['DefaultDir'].partition(':')[0])}/{path}"  # TARGET:SOURCE
        key = row["Directory_Parent"]
    raise ValueError("its folders lie in each other")


def _long_name(names: str) -> str:
    """Take the second of SHORT|LONG."""
    return names.rpartition("|")[2]
