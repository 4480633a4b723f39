"""Turns the public values into plain data, as JSON has it."""

from __future__ import annotations

from typing import Any

import attrs

SCHEMA_VERSION = 1


class Record:
    """An attrs class whose public fields are its plain data."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Return it as plain data, as it stands in the JSON."""
        names = (name for name in attrs.fields_dict(type(self)) if not name.startswith("_"))  # type: ignore[arg-type]
        return {name: _plain(getattr(self, name)) for name in names}

    def _as_field(self) -> object:
        """Return what stands for it inside another record."""
        return self.to_dict()


class Document(Record):
    """A record that is a command's whole output, and so says which version of the format it has."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Return it as plain data, as ``--format json`` prints it."""
        return {"schema_version": SCHEMA_VERSION} | super().to_dict()


def _plain(value: object) -> object:
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    return value._as_field() if isinstance(value, Record) else value
