"""Reads the expected exports: a .def file, version script, import library, listing or names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from symsim._formats.def_file import looks_like_def, parse_def
from symsim._formats.export_listing import looks_like_listing, parse_listing
from symsim._formats.import_library import is_static_archive, read_import_library
from symsim._formats.text import decode_text
from symsim._formats.version_script import looks_like_version_script, parse_version_script
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError, SymsimError
from symsim._model.export_list import Expectation, ExportList
from symsim._model.pe import ordinal_of

_COMMENT = re.compile(r"(?:^|\s)(?:#(?!\d+\s*$)|//|/\*)|;")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_PREPROCESSOR = re.compile(r"(?m)^[ \t]*#[ \t]*(?:include|define|ifndef|pragma)\b")
_NM_COLUMNS = re.compile(r"[0-9a-fA-F]{8,16}\s+[A-Za-z]\s+")
_CXX_SPELLING = re.compile(r"::|\(|^operator\b| for ")


def read_export_list(files: FileSystem, path: str, dll: str | None = None) -> ExportList:
    """Read a list in any of the formats, telling them apart by content, or raise ``FileError``.

    ``dll`` chooses among those that an import library may serve.
    """
    if is_static_archive(files.read_head(path, 32)):
        library = read_import_library(files, path, dll)
        imports = (
            Expectation(name=s.name, ordinal=s.ordinal, by_ordinal=s.ordinal is not None)
            for s in library.exports
        )
        return ExportList(path=path, entries=tuple(imports), dll=library.soname)
    text = decode_text(files.read_bytes(path), path)
    if _PREPROCESSOR.search(text) and path.lower().endswith((".h", ".hh", ".hpp", ".hxx")):
        cause = "a header does not say what a build exports; give its import library or .def file"
        raise FileError(path, cause, "unknown-format")
    if looks_like_listing(text):
        entries = _from_listing(text, path)
    elif looks_like_version_script(text):
        entries = _from_version_script(text, path)
    elif looks_like_def(text):
        entries = _from_def(text, path)
    else:
        entries = _from_lines(text, path)
    found = tuple(entries)
    if not found:
        raise FileError(path, "it names no export, so there is nothing to check", "empty")
    return ExportList(path=path, entries=found)


def list_of_names(names: Iterable[str]) -> ExportList:
    """Return the list for names that a caller gives, each read as in a plain list."""
    entries = []
    for name in names:
        if not (isinstance(name, str) and name.strip()):
            raise SymsimError(f"expected takes a path or names, and {name!r} is no name")
        entries.append(_plain_entry(name.strip(), None))
    if not entries:
        raise SymsimError("expected names no export, so there is nothing to check")
    return ExportList(path=None, entries=tuple(entries))


def _from_listing(text: str, path: str) -> Iterator[Expectation]:
    for symbol in parse_listing(text, path).exports:
        yield Expectation(name=symbol.name, version=symbol.version)


def _from_version_script(text: str, path: str) -> Iterator[Expectation]:
    for pattern in parse_version_script(text, path).patterns:
        if pattern.is_global:
            yield Expectation(
                name=pattern.text,
                line=pattern.line,
                is_cxx=pattern.is_cxx,
                is_for_ld=True,
                is_wildcard=pattern.is_wildcard,
                version=pattern.version,
            )


def _from_def(text: str, path: str) -> Iterator[Expectation]:
    for export in parse_def(text, path).exports:
        yield Expectation(
            name=export.name,
            line=export.line,
            ordinal=export.ordinal,
            by_ordinal=export.noname,
            is_data=export.data,
        )


def _from_lines(text: str, path: str) -> Iterator[Expectation]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            name = _name_on(line.strip().lstrip("\ufeff"))
        except ValueError as error:
            raise FileError(path, f"line {number}: {error}", "syntax") from None
        if name:
            yield _plain_entry(name, number)


def _name_on(line: str) -> str:
    """Return the one name on a line, which may be quoted, or stand in the output of nm."""
    if quoted := _QUOTED.match(line):
        name, rest = quoted[quoted.lastindex or 0].strip(), line[quoted.end() :]
        if rest := _COMMENT.split(rest, 1)[0].strip(", \t"):
            raise ValueError(f"unexpected {rest!r} after the name; give one name to a line")
        return name
    name = _COMMENT.split(line, 1)[0].strip().rstrip(",").strip()
    if columns := _NM_COLUMNS.match(name):
        name = name[columns.end() :]
    if name.count('"') % 2 or name.startswith("'"):
        raise ValueError("a quotation mark is not closed")
    if not _CXX_SPELLING.search(name) and re.search(r"[\s,={}]", name):
        raise ValueError(
            f"expected one name, not {name!r}; a .def file needs an EXPORTS line, and a version "
            "script its braces"
        )
    return name


def _plain_entry(name: str, line: int | None) -> Expectation:
    """Parse one name. * is a wildcard except in a C++ signature; ? never is, as MSVC uses it."""
    ordinal = ordinal_of(name)
    is_signature = "(" in name or "operator" in name
    return Expectation(
        name=name,
        line=line,
        is_cxx=_CXX_SPELLING.search(name) is not None,
        is_wildcard="*" in name and not is_signature,
        ordinal=ordinal,
        by_ordinal=ordinal is not None,
    )
