"""Reads the stored settings, and adds accepted findings to them.

They are the table ``[tool.symsim]`` of a pyproject.toml, or the whole of a symsim.toml.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symsim._api.saving import update_file
from symsim._formats.text import decode_text
from symsim._fs.files import FileSystem
from symsim._model.acceptance import Acceptance
from symsim._model.errors import FileError, SymsimError
from symsim._model.export_list import PublicApi
from symsim._model.faults import SEVERITIES, Severity
from symsim._model.findings import Finding
from symsim._model.library_names import version_key
from symsim._model.paths import has_folder
from symsim._model.settings import Runtime, Settings
from symsim._render.terminal import printable
from symsim._rules.explanations import find_rule

_TEXT, _TEXTS, _TABLES = "a string", "a list of strings", "an array of tables"
_ONE_OR_MORE, _FLAG, _TABLE = "a string or a list of strings", "true or false", "a table"
_SINGLE_TYPES = {_TEXT: str, _ONE_OR_MORE: str, _FLAG: bool, _TABLE: dict}
_ITEM_TYPES = {_TEXTS: str, _ONE_OR_MORE: str, _TABLES: dict}
_TOP_KEYS = {
    "select": _TEXTS,
    "ignore": _TEXTS,
    "fail-on": _TEXT,
    "host": _TEXT,
    "host-dll": _ONE_OR_MORE,
    "max-version": _ONE_OR_MORE,
    "public": _ONE_OR_MORE,
    "private": _ONE_OR_MORE,
    "unused": _FLAG,
    "severity": _TABLE,
    "accept": _TABLES,
    "runtime": _TABLES,
}
# Windows' names and kernel versions, as Microsoft's table of functions numbers those releases.
_ALIASES = {
    "WINDOWS_7": "WINDOWS_6.1",
    "WINDOWS_8": "WINDOWS_8.0",
    "WINDOWS_6.2": "WINDOWS_8.0",
    "WINDOWS_6.3": "WINDOWS_8.1",
    "WINDOWS_10": "WINDOWS_10.0.10240",
    "WINDOWS_10.0": "WINDOWS_10.0.10240",
    "WINDOWS_11": "WINDOWS_10.0.22000",
}
_WINDOWS_RELEASE = re.compile(r"WINDOWS_(?:5\.[12]|[68]\.[01]|10\.0\.[1-9]\d{4})")
_OF_PYPROJECT = ("tool", "project", "build-system")
_ACCEPT_KEYS = dict.fromkeys(("rule", "library", "symbol", "key", "reason"), _TEXT)
_RUNTIME_KEYS = {
    "name": _TEXT,
    "symptom": _TEXT,
    "symbols": _TEXTS,
    "strings": _TEXTS,
    "libraries": _TEXTS,
}


def read_config(path: str) -> Settings:
    """Return the settings in a file, or raise ``FileError``."""
    return _parse(decode_text(FileSystem().read_bytes(path), path), path)[0]


def append_acceptances(path: str, findings: Sequence[Finding]) -> None:
    """Add an entry for each finding at the end of a file, which is made if need be."""
    if findings:
        update_file(path, lambda old: _with_acceptances(old, path, findings))


def _with_acceptances(old: bytes, path: str, findings: Sequence[Finding]) -> bytes:
    text = decode_text(old, path)
    settings, prefix = _parse(text, path)
    known = {entry.key for entry in settings.accepted}
    reasons = {f.key: printable(f.message) for f in findings if f.key not in known}
    if not reasons:
        return old
    added = "\n" * bool(text and not text.endswith("\n")) + "".join(
        f'\n[[{prefix}accept]]\nkey = "{key}"\nreason = {json.dumps(reason, ensure_ascii=False)}\n'
        for key, reason in reasons.items()
    )
    try:
        _parse(text + added, path)
    except FileError:
        cause = f"cannot be added to: write its accept list as [[{prefix}accept]] tables"
        raise FileError(path, cause) from None
    kept = text.encode() if b"\0" in old else old  # UTF-16 becomes the UTF-8 that TOML calls for
    added = (added if text else added.lstrip()).replace("\n", "\r\n" if b"\r\n" in kept else "\n")
    return kept + added.encode()


def rule_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return some names of rules, or raise ``SymsimError`` for one that does not exist."""
    return tuple(find_rule(name).name for name in _each(names))


def checked_threshold(fail_on: str) -> str:
    """Return a value of ``fail-on``, or raise ``SymsimError``."""
    if fail_on not in ("error", "warning"):
        raise SymsimError(f'fail-on must be "error" or "warning", not {fail_on!r}')
    return fail_on


def version_limits(versions: Iterable[str]) -> tuple[str, ...]:
    """Return the last of the given versions in each family, or raise ``SymsimError``."""
    limits = {}
    for version in map(str.strip, _each(versions)):
        if not re.fullmatch(r"[A-Za-z]\w*_[0-9]{1,9}(\.[0-9]{1,9}){0,5}", version, re.ASCII):
            examples = "GLIBC_2.28, MSVC_14.29, WINDOWS_10.0.17763 or MACOS_11.0"
            raise SymsimError(f"a max-version looks like {examples}, not {version!r}")
        limit = _ALIASES.get(version.upper(), version.upper())
        if limit.startswith("WINDOWS_") and not _WINDOWS_RELEASE.fullmatch(limit):
            raise SymsimError(
                f"{version} is no release of Windows; give WINDOWS_7, _8, _8.1, _10, _11, or a "
                "build, as WINDOWS_10.0.17763 for version 1809 and Server 2019"
            )
        limits[version_key(limit)[0]] = limit
    return tuple(limits.values())


def public_api(public: Iterable[str], private: Iterable[str]) -> PublicApi:
    """Return the API that some patterns describe."""
    return PublicApi(public=tuple(_each(public)), private=tuple(_each(private)))


def _each(names: Iterable[str]) -> Iterable[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise SymsimError(f"{names!r:.80} is neither a string nor a list of strings")
    return listed


def _parse(text: str, path: str) -> tuple[Settings, str]:
    """Return the settings, and what the names of their tables start with in this file."""
    import tomllib

    try:
        table = tomllib.loads(text)
        prefix = ""
        name = os.path.basename(path)
        is_shared = name == "pyproject.toml" or not table.keys().isdisjoint(_OF_PYPROJECT)
        if is_shared:
            if name != "pyproject.toml" and (strays := [key for key in _TOP_KEYS if key in table]):
                raise SymsimError(f"{strays[0]} must stand in [tool.symsim] here")
            tools, prefix = table.get("tool", {}), "tool.symsim."
            table = tools.get("symsim", {}) if isinstance(tools, dict) else {}
        return _settings(table, prefix, os.path.abspath(path)), prefix
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not valid TOML: {error}") from None
    except SymsimError as error:
        raise FileError(path, str(error)) from None


def _settings(table: Any, prefix: str, path: str) -> Settings:
    _validate(table, _TOP_KEYS, "[tool.symsim]" if prefix else "the top level")
    host = table.get("host")
    if host is not None:  # a path starts at this file, and a bare name may be sought on PATH
        beside = os.path.join(os.path.dirname(path), host)
        host = beside if has_folder(host) or os.path.isfile(beside) else host
    return Settings(
        source=path,
        select=rule_names(table.get("select", ())),
        ignore=rule_names(table.get("ignore", ())),
        fail_on=checked_threshold(table.get("fail-on", "error")),
        host=host,
        host_dlls=tuple(_each(table.get("host-dll", ()))),
        max_versions=version_limits(table.get("max-version", ())),
        severities=tuple(_severity(*pair) for pair in table.get("severity", {}).items()),
        listed=(find_rule("unused-export").name,) if table.get("unused") else (),
        api=public_api(table.get("public", ()), table.get("private", ())),
        accepted=tuple(_acceptance(t, f"[[{prefix}accept]]") for t in table.get("accept", ())),
        runtimes=tuple(_runtime(t, f"[[{prefix}runtime]]") for t in table.get("runtime", ())),
    )


def _severity(rule: str, level: Any) -> tuple[str, Severity]:
    if level not in SEVERITIES:
        raise SymsimError(f'the severity of {rule} must be "error", "warning" or "note"')
    return find_rule(rule).name, level


def _acceptance(table: Mapping[str, Any], title: str) -> Acceptance:
    _validate(table, _ACCEPT_KEYS, title)
    if not table.keys() - {"reason"}:
        raise SymsimError(f"{title} needs a rule, a library, a symbol or a key")
    rule = find_rule(table["rule"]).name if "rule" in table else None
    if "key" in table:
        key = re.fullmatch(r"([a-z0-9-]+):[0-9a-f]{16}", table["key"])
        if key is None:
            raise SymsimError(f"in {title}, {table['key']!r} is not the key of a finding")
        if "library" in table or "symbol" in table or rule not in (None, key[1]):
            raise SymsimError(f"in {title}, a key names one finding, and takes only a reason")
        rule = find_rule(key[1]).name
    return Acceptance(**{**table, "rule": rule})


def _runtime(table: Mapping[str, Any], title: str) -> Runtime:
    _validate(table, _RUNTIME_KEYS, title)
    signs = {key: tuple(table.get(key, ())) for key in ("symbols", "strings", "libraries")}
    if "name" not in table or not any(signs.values()):
        raise SymsimError(f"{title} needs a name, and symbols, strings or libraries")
    symptom = table.get("symptom", "each copy keeps its own state")
    return Runtime(name=table["name"], symptom=symptom, **signs)


def _validate(table: object, keys: Mapping[str, str], title: str) -> None:
    if not isinstance(table, dict):
        raise SymsimError(f"{title} must be a table")
    for key, value in table.items():
        if key not in keys:
            raise SymsimError(f"{title} has no key {key!r}; its keys are {', '.join(keys)}")
        if isinstance(value, list) and keys[key] in _ITEM_TYPES:
            valid = all(isinstance(each, _ITEM_TYPES[keys[key]]) and each for each in value)
        else:
            valid = type(value) is _SINGLE_TYPES.get(keys[key])
        if not valid:
            raise SymsimError(f"in {title}, {key} must be {keys[key]}")
