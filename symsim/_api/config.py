"""Turns the options of a check, and a file of stored ones, into settings."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from symsim._api.config_file import checked_threshold, read_config, rule_names, version_limits
from symsim._fs.system import StrPath, as_path
from symsim._model.errors import SymsimError
from symsim._model.settings import Settings
from symsim._model.steps import Open, Scope

Opens = Iterable[StrPath | tuple[StrPath, str]]


def make_settings(
    *,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] | None = None,
    notes: bool | None = None,
    config: StrPath | None = None,
    try_releases: bool | None = None,
    max_version: Iterable[str] | None = None,
    fail_on: str | None = None,
) -> Settings:
    """Check the options, and lay them over what the file says."""
    stored = Settings() if config is None else read_config(as_path(config))
    selected, limits = rule_names(select or ()), version_limits(max_version or ())
    return attrs.evolve(
        stored,
        select=selected or stored.select,
        ignore=rule_names(ignore or ()) + tuple(r for r in stored.ignore if r not in selected),
        notes=bool(notes),
        max_versions=version_limits((*stored.max_versions, *limits)),
        given_versions=limits,
        try_releases=bool(try_releases),
        fail_on=checked_threshold(fail_on or stored.fail_on),
    )


def as_steps(opens: Opens) -> tuple[Open, ...]:
    """Return the calls that the ``opens`` option stands for."""
    given = opens if isinstance(opens, Iterable) and not isinstance(opens, str) else [opens]
    pairs = [each if isinstance(each, tuple) else (each, "local") for each in given]
    return tuple(Open(name=as_path(name), scope=checked_scope(scope)) for name, scope in pairs)


def checked_scope(scope: str) -> Scope:
    """Return the scope of an open, or raise ``SymsimError``."""
    if scope not in ("local", "global"):
        raise SymsimError(f"scope must be 'local' or 'global', not {scope!r}")
    return "global" if scope == "global" else "local"
