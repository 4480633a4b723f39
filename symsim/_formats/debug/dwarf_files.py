"""The source files of a DWARF unit, from the header of its line table (section 6.2.4)."""

from __future__ import annotations

from symsim._formats.debug.dwarf_entries import Abbreviation, Entry, Unit, read_number
from symsim._model.paths import is_absolute, join, normalize

_AT_STMT_LIST, _AT_COMP_DIR = 0x10, 0x1B
_LNCT_PATH, _LNCT_DIRECTORY_INDEX = 1, 2


def read_source_files(root: Entry) -> list[str]:
    """Return the paths that DW_AT_decl_file numbers, in the unit with this first entry."""
    if _AT_STMT_LIST not in root.places:
        return []
    sections = root.unit.sections
    size, at, end = sections.length("line", root.number(_AT_STMT_LIST))
    version = sections.number("line", at, 2)
    at += 2 + 2 * (version >= 5) + size
    data = sections.contents["line"][at : min(end, at + sections.number("line", at - size, size))]
    at = 4 + (version >= 4)
    at += data[at]  # opcode_base, which a length for each opcode follows
    if version >= 5:
        listed, at = _read_table(root.unit, size, data, at)
        folders, names = [name for name, _ in listed], _read_table(root.unit, size, data, at)[0]
    else:
        folders, names = _read_old_tables(data, at)
    top = root.text(_AT_COMP_DIR)
    return [name and normalize(_below(top, _below(folders[n], name))) for name, n in names]


def _below(folder: str, name: str) -> str:
    return name if is_absolute(name) else join(folder, name)


def _read_table(
    unit: Unit, offset_size: int, data: bytes, at: int
) -> tuple[list[tuple[str, int]], int]:
    """A table says the forms of its columns, as an abbreviation does."""
    columns, width, at = [], data[at], at + 1
    for _ in range(width):
        content, at = read_number(data, at)
        form, at = read_number(data, at)
        columns.append((content, form, 0))
    shape = Abbreviation(0, False, columns, unit.encoding._replace(offset_size=offset_size))
    count, at = read_number(data, at)
    if count > len(data):
        raise ValueError("a table of source files is too long")
    rows = []
    for _ in range(count):
        row = Entry(unit, 0, shape, *shape.read(data, at))
        rows.append((row.text(_LNCT_PATH), row.number(_LNCT_DIRECTORY_INDEX)))
        at = row.end
    return rows, at


def _read_old_tables(data: bytes, at: int) -> tuple[list[str], list[tuple[str, int]]]:
    """Before version 5 both tables count from 1, and end with an empty name."""
    folders, names = [""], [("", 0)]
    while (end := data.index(0, at)) > at:
        folders.append(data[at:end].decode("utf-8", "surrogateescape"))
        at = end + 1
    at += 1
    while (end := data.index(0, at)) > at:
        folder, after = read_number(data, end + 1)
        names.append((data[at:end].decode("utf-8", "surrogateescape"), folder))
        at = read_number(data, read_number(data, after)[1])[1]  # its time and its size
    return folders, names
