"""The snapshot file: versioned JSON that every later release must still open.

A release may add keys without a new version, so a reader ignores those that it does not know.
docs/formats.md describes the layout.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.faults import SEVERITIES
from symsim._model.findings import Finding, Fix
from symsim._model.snapshot import Library, Snapshot, Uses

FORMAT = "symsim-snapshot"
VERSION = 1
MAX_SNAPSHOT_SIZE = 256 << 20
MAX_LIBRARIES = 20_000

_STATUSES = ("loaded", "failed", "assumed", "missing", "refused")
_TYPE_WORDS = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}
_T = TypeVar("_T")


class _Invalid(Exception):
    pass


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
    try:
        version = _get(data, "schema_version", int, "")
        if version > VERSION:
            raise FileError(
                path,
                f"is a snapshot of version {version}, and this symsim reads only up to {VERSION}",
            )
        if version < 1:
            raise _Invalid("schema_version must be 1 or more")
        return _snapshot(data)
    except _Invalid as mistake:
        raise FileError(path, f"is not a valid snapshot: {mistake}") from None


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


def _snapshot(data: dict[str, Any]) -> Snapshot:
    libraries = _records(data, "libraries", _library)
    if not 0 < len(libraries) <= MAX_LIBRARIES:
        raise _Invalid(f"libraries must have between 1 and {MAX_LIBRARIES:,} entries")
    variables = _get(data, "variables", dict, "")
    return Snapshot(
        title=_get(data, "title", str, ""),
        variables={name: _get(variables, name, str, "variables.") for name in variables},
        libraries=libraries,
        bindings=_records(data, "bindings", lambda item, at: _uses(item, at, len(libraries))),
        findings=_records(data, "findings", _finding),
    )


def _library(item: dict[str, Any], at: str) -> Library:
    return Library(
        path=_get(item, "path", str, at),
        status=_choice(item, "status", _STATUSES, at),
        owner=_get(item, "owner", str, at),
        found_by=_get(item, "found_by", str, at),
        system=_get(item, "system", bool, at),
        sha256=_get(item, "sha256", str, at),
    )


def _uses(item: dict[str, Any], at: str, libraries: int) -> Uses:
    def position(key: str) -> int:
        if not 0 <= (number := _get(item, key, int, at)) < libraries:
            raise _Invalid(f"{at}{key} must be a position in libraries, below {libraries}")
        return number

    return Uses(
        importer=position("importer"),
        provider=None if item.get("provider", 0) is None else position("provider"),
        symbols=_texts(item, "symbols", at),
    )


def _finding(item: dict[str, Any], at: str) -> Finding:
    """A finding that was saved with no key gets an empty one, and its fixes come from its hints."""
    finding = Finding(
        rule=_get(item, "rule", str, at),
        severity=_choice(item, "severity", SEVERITIES, at),
        message=_get(item, "message", str, at),
        paths=_texts(item, "paths", at),
        symbols=_texts(item, "symbols", at),
        evidence=_texts(item, "evidence", at),
        hints=_texts(item, "hints", at),
        key=_get(item, "key", str, at) if "key" in item else "",
    )
    return (
        attrs.evolve(finding, fixes=_records(item, "fixes", _fix, at))
        if "fixes" in item
        else finding
    )


def _fix(item: dict[str, Any], at: str) -> Fix:
    return Fix(
        text=_get(item, "text", str, at),
        tried=_get(item, "tried", bool, at),
        command=None if item.get("command") is None else list(_texts(item, "command", at)),
    )


def _get(item: dict[str, Any], key: str, kind: type[_T], at: str) -> _T:
    if key not in item:
        raise _Invalid(f"{at}{key} is missing")
    value: _T = item[key]
    if type(value) is not kind:
        raise _Invalid(f"{at}{key} must be {_TYPE_WORDS[kind]}")
    return value


def _choice(item: dict[str, Any], key: str, choices: tuple[str, ...], at: str) -> Any:
    if (value := _get(item, key, str, at)) not in choices:
        raise _Invalid(f"{at}{key} must be one of {', '.join(choices)}")
    return value


def _texts(item: dict[str, Any], key: str, at: str) -> tuple[str, ...]:
    values = _get(item, key, list, at)
    if not all(type(value) is str for value in values):
        raise _Invalid(f"{at}{key} must be a list of strings")
    return tuple(values)


def _records(
    data: dict[str, Any], key: str, read: Callable[[dict[str, Any], str], _T], at: str = ""
) -> tuple[_T, ...]:
    items = _get(data, key, list, at)
    if not all(type(item) is dict for item in items):
        raise _Invalid(f"{at}{key} must be a list of objects")
    return tuple(read(item, f"{at}{key}[{number}].") for number, item in enumerate(items))
