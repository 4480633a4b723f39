"""The snapshot file: versioned JSON that every later release must still open.

A release may add keys without a new version, so a reader ignores those that it does not know.
docs/formats.md describes the layout.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import TypeVar

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn

from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.findings import Finding
from symsim._model.snapshot import Snapshot

FORMAT = "symsim-snapshot"
VERSION = 1
MAX_SNAPSHOT_SIZE = 256 << 20
MAX_LIBRARIES = 20_000

_STATUSES = ("loaded", "failed", "assumed", "missing", "refused")
_T = TypeVar("_T")


def encode_snapshot(snapshot: Snapshot) -> bytes:
    """Return a snapshot as ASCII JSON."""
    data = {
        "format": FORMAT,
        "schema_version": VERSION,
        "title": snapshot.title,
        "variables": dict(snapshot.variables),
        "libraries": [attrs.asdict(library) for library in snapshot.libraries],
        "findings": [finding.to_dict() for finding in snapshot.findings],
        "bindings": [attrs.asdict(uses) for uses in snapshot.bindings],
    }
    return (json.dumps(data, indent=1) + "\n").encode()


def read_snapshot(path: str) -> Snapshot:
    """Read a snapshot from this machine's files, or raise ``FileError``."""
    return decode_snapshot(FileSystem().read_bytes(path, MAX_SNAPSHOT_SIZE), path)


def decode_snapshot(content: bytes, path: str) -> Snapshot:
    """Return the snapshot in some bytes, or raise ``FileError`` with the place of the mistake."""
    data = _parse(decode_text(content, path), path)
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise FileError(path, "is JSON, but not a snapshot; symsim diff --save writes one")
    version = data.get("schema_version")
    if type(version) is not int or version < 1:
        raise FileError(path, "is not a valid snapshot: schema_version must be 1 or more")
    if version > VERSION:
        cause = f"is a snapshot of version {version}, and this symsim reads only up to {VERSION}"
        raise FileError(path, cause)
    try:
        snapshot = _converter().structure(data, Snapshot)
    except cattrs.BaseValidationError as error:
        mistake: str | None = cattrs.transform_error(error)[0]
    else:
        mistake = next(_find_mistakes(snapshot), None)
    if mistake:
        raise FileError(path, f"is not a valid snapshot: {mistake}")
    return snapshot


def _parse(text: str, path: str) -> object:
    if not text.strip():
        raise FileError(path, "is empty")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.lower()} (line {error.lineno}, column {error.colno})"
    except (RecursionError, ValueError):
        cause = "it is nested too deeply, or holds too long a number"
    raise FileError(path, f"is not a snapshot, since it is not valid JSON: {cause}")


@functools.cache
def _converter() -> cattrs.Converter:
    """Return one that converts no value, as it would a number to a string or a string to a list."""
    converter = cattrs.Converter()
    for kind in (str, int, bool):
        converter.register_structure_hook(kind, _exactly)
    converter.register_structure_hook_func(
        lambda kind: kind in (tuple[str, ...], list[str]),
        lambda value, kind: kind(_exactly(item, str) for item in _exactly(value, list)),
    )
    # A finding of release 0.1 has no key. Its fixes come from its hints.
    of_finding = make_dict_structure_fn(Finding, converter, _fault=cattrs.override(omit=True))
    converter.register_structure_hook(
        Finding, lambda item, kind: of_finding({"key": "", **item}, kind)
    )
    return converter


def _exactly(value: object, kind: type[_T]) -> _T:
    if type(value) is not kind:
        raise TypeError(kind)
    return value


def _find_mistakes(snapshot: Snapshot) -> Iterator[str]:
    total = len(snapshot.libraries)
    if not 0 < total <= MAX_LIBRARIES:
        yield f"libraries must have between 1 and {MAX_LIBRARIES:,} entries"
    for number, library in enumerate(snapshot.libraries):
        if library.status not in _STATUSES:
            yield f"libraries[{number}].status must be one of {', '.join(_STATUSES)}"
    for number, uses in enumerate(snapshot.bindings):
        for key, position in (("importer", uses.importer), ("provider", uses.provider or 0)):
            if not 0 <= position < total:
                yield f"bindings[{number}].{key} must be a position in libraries, below {total}"
