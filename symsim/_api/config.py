"""Turns the options of a check, and ``[tool.symsim]`` in pyproject.toml, into settings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath
from symsim._model.errors import FileError, SymsimError
from symsim._model.settings import Acceptance, Runtime, Settings
from symsim._model.steps import Open, Scope
from symsim._rules.catalogue import all_rules, find_rule
from symsim._rules.rule import Rule

Opens = Iterable[StrPath | tuple[StrPath, str]]

_TEXT, _TEXTS, _TABLES = "a string", "a list of strings", "an array of tables"
_TOP_KEYS = {"select": _TEXTS, "ignore": _TEXTS, "accept": _TABLES, "runtime": _TABLES}
_ACCEPT_KEYS = {"rule": _TEXT, "library": _TEXT, "symbol": _TEXT, "reason": _TEXT}
_RUNTIME_KEYS = {
    "name": _TEXT,
    "symptom": _TEXT,
    "symbols": _TEXTS,
    "strings": _TEXTS,
    "libraries": _TEXTS,
}


def make_settings(
    *,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    notes: bool = False,
    config: StrPath | None = None,
    try_releases: bool = False,
) -> Settings:
    """Check the rule names, and lay the options over what the file says."""
    stored = Settings() if config is None else _read_config(os.fspath(config))
    selected = _rule_names(select)
    return Settings(
        select=selected or stored.select,
        ignore=_rule_names(ignore) + tuple(r for r in stored.ignore if r not in selected),
        notes=notes,
        accepted=stored.accepted,
        runtimes=stored.runtimes,
        try_releases=try_releases,
    )


def _rule_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(find_rule(name).name for name in ([names] if isinstance(names, str) else names))


def _read_config(path: str) -> Settings:
    import tomllib

    text = decode_text(FileSystem().read_bytes(path), path)
    try:
        tools = tomllib.loads(text).get("tool", {})
        table = tools.get("symsim", {}) if isinstance(tools, dict) else {}
        _validate(table, _TOP_KEYS, "[tool.symsim]")
        return Settings(
            select=_rule_names(table.get("select", ())),
            ignore=_rule_names(table.get("ignore", ())),
            accepted=tuple(map(_acceptance, table.get("accept", ()))),
            runtimes=tuple(map(_runtime, table.get("runtime", ()))),
        )
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not valid TOML: {error}") from None
    except SymsimError as error:
        raise FileError(path, str(error)) from None


def _acceptance(table: Mapping[str, Any]) -> Acceptance:
    _validate(table, _ACCEPT_KEYS, "[[tool.symsim.accept]]")
    if not table.keys() - {"reason"}:
        raise SymsimError("[[tool.symsim.accept]] needs a rule, a library or a symbol")
    rule = find_rule(table["rule"]).name if "rule" in table else None
    return Acceptance(rule=rule, library=table.get("library"), symbol=table.get("symbol"))


def _runtime(table: Mapping[str, Any]) -> Runtime:
    _validate(table, _RUNTIME_KEYS, "[[tool.symsim.runtime]]")
    signs = {key: tuple(table.get(key, ())) for key in ("symbols", "strings", "libraries")}
    if "name" not in table or not any(signs.values()):
        raise SymsimError("[[tool.symsim.runtime]] needs a name, and symbols, strings or libraries")
    symptom = table.get("symptom", "each copy keeps its own state")
    return Runtime(name=table["name"], symptom=symptom, **signs)


def _validate(table: object, keys: Mapping[str, str], title: str) -> None:
    if not isinstance(table, dict):
        raise SymsimError(f"{title} must be a table")
    for key, value in table.items():
        if key not in keys:
            raise SymsimError(f"{title} has no key {key!r}; its keys are {', '.join(keys)}")
        if keys[key] == _TEXT:
            valid = isinstance(value, str)
        else:
            item = str if keys[key] == _TEXTS else dict
            valid = isinstance(value, list) and all(isinstance(v, item) and v for v in value)
        if not valid:
            raise SymsimError(f"in {title}, {key} must be {keys[key]}")


def as_steps(opens: Opens) -> tuple[Open, ...]:
    """Return the calls that the ``opens`` option stands for."""
    given = [opens] if isinstance(opens, str | os.PathLike) else opens
    pairs = [each if isinstance(each, tuple) else (each, "local") for each in given]
    return tuple(Open(name=os.fspath(name), scope=checked_scope(scope)) for name, scope in pairs)


def checked_scope(scope: str) -> Scope:
    """Return the scope of an open, or raise ``SymsimError``."""
    if scope not in ("local", "global"):
        raise SymsimError(f"scope must be 'local' or 'global', not {scope!r}")
    return "global" if scope == "global" else "local"


def rules(name: str | None = None, /) -> tuple[Rule, ...]:
    """Return every rule, or only the one with this name."""
    return tuple(all_rules().values()) if name is None else (find_rule(name),)
