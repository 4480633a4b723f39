"""Where the user's installer looks for packages: pip's settings, and uv's for its environments.

The files and their order are those of "Configuration" in pip's manual.
"""

from __future__ import annotations

import configparser
import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._packages.distributions import read_text

_TRUE = ("1", "y", "yes", "t", "true", "on")
_ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}


@attrs.frozen(kw_only=True)
class IndexSettings:
    """``index`` is None for the default one. ``constraints`` are lines of requirements."""

    index: str | None = None
    extra_indexes: tuple[str, ...] = ()
    uses_indexes: bool = True
    find_links: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    certificates: str | None = None
    client_certificate: str | None = None
    proxy: str | None = None
    timeout: float | None = None
    constraints: tuple[str, ...] = ()


def read_index_settings(env: Mapping[str, str], prefix: str | None, *, uv: bool) -> IndexSettings:
    """Return the settings for an environment of this machine, or raise ``FileError``."""
    options: dict[str, str] = {}
    files = [_read_pip_file(path) for path in _pip_files(env, prefix)]
    for section in ("global", "install"):
        for parser in (each for each in files if each.has_section(section)):
            options |= {_option(name): value for name, value in parser.items(section)}
    options |= {_option(n[4:]): value for n, value in env.items() if n[:4] == "PIP_" and value}
    options |= _uv_options(env, prefix) if uv else {}

    def words(name: str) -> tuple[str, ...]:
        return tuple(map(os.path.expanduser, options.get(name, "").split()))

    timeout = options.get("timeout", "")
    constraints = (read_text(FileSystem(), os.path.abspath(path)) for path in words("constraint"))
    bundle = options.get("cert") or env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE")
    return IndexSettings(
        index=options.get("index-url") or None,
        extra_indexes=words("extra-index-url"),
        uses_indexes=options.get("no-index", "").lower() not in _TRUE,
        find_links=words("find-links"),
        trusted_hosts=words("trusted-host"),
        certificates=bundle and os.path.expanduser(bundle),
        client_certificate=os.path.expanduser(options.get("client-cert", "")) or None,
        proxy=options.get("proxy") or None,
        timeout=float(timeout) if re.fullmatch(r"\d+(\.\d*)?", timeout) else None,
        constraints=tuple(re.sub(r"(?m)(^|\s)#.*", "", "\n".join(constraints)).splitlines()),
    )


def _option(name: str) -> str:
    plain = name.lower().replace("_", "-").removeprefix("--")
    return _ALIASES.get(plain, plain)


def _pip_files(env: Mapping[str, str], prefix: str | None) -> Iterator[str]:
    """Yield the machine's, the user's and the environment's file; a later one wins."""
    chosen, home = env.get("PIP_CONFIG_FILE"), _home(env)
    if chosen == os.devnull:
        return
    if os.name == "nt":
        name, shared = "pip.ini", [os.path.join(env.get("ALLUSERSPROFILE", ""), "pip")]
        own = [os.path.join(home, "pip"), os.path.join(_config_folder(env), "pip")]
    else:
        folders = (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
        name, shared = "pip.conf", [*(f"{folder}/pip" for folder in folders), "/etc"]
        own = [f"{home}/.pip", f"{_config_folder(env)}/pip"]
    own = [] if chosen and os.path.exists(chosen) else own
    yield from (os.path.join(folder, name) for folder in (*shared, *own, prefix) if folder)
    yield from [chosen] if chosen else ()


def _read_pip_file(path: str) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(FileSystem(), os.path.abspath(path)))
    except configparser.Error as error:  # its message would quote a line, perhaps with a password
        raise FileError(path, f"is not a valid file of pip's ({type(error).__name__})") from None
    return parser


def _uv_options(env: Mapping[str, str], prefix: str | None) -> dict[str, str]:
    """Return, in pip's terms, the indexes of the user's uv.toml, the project and the variables."""
    project = os.path.dirname(prefix or "")
    tables = [_read_toml(os.path.join(_config_folder(env), "uv", "uv.toml"))]
    tables += [_read_toml(os.path.join(project, "pyproject.toml"), "tool", "uv")]
    tables += [_read_toml(os.path.join(project, "uv.toml"))]
    options, extra = {}, env.get("UV_INDEX", "").split() + env.get("UV_EXTRA_INDEX_URL", "").split()
    for table in tables:
        indexes = table.get("index")
        for entry in indexes if isinstance(indexes, list) else ():
            if isinstance(entry, dict) and "url" in entry and entry.get("default"):
                options["index-url"] = str(entry["url"])
            elif isinstance(entry, dict) and "url" in entry and not entry.get("explicit"):
                extra.append(str(entry["url"]))
        options |= {"index-url": str(table["index-url"])} if "index-url" in table else {}
    if default := env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL"):
        options["index-url"] = default
    options["extra-index-url"] = " ".join(re.sub(r"^[\w-]+=", "", each) for each in extra)
    options["find-links"] = env.get("UV_FIND_LINKS", "").replace(",", " ")
    return {name: value for name, value in options.items() if value}


def _read_toml(path: str, *keys: str) -> Mapping[str, Any]:
    try:
        table = tomllib.loads(read_text(FileSystem(), os.path.abspath(path)))
    except (tomllib.TOMLDecodeError, RecursionError):  # going on would ask the public index
        raise FileError(path, "is not valid TOML, so uv's index is not known") from None
    with contextlib.suppress(KeyError, TypeError):
        for key in keys:
            table = table[key]
        return table if isinstance(table, dict) else {}
    return {}


def _home(env: Mapping[str, str]) -> str:
    return env.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")


def _config_folder(env: Mapping[str, str]) -> str:
    named = env.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME")
    return named or os.path.join(_home(env), ".config")
