"""Reads signs.toml, which explains the fields."""

from __future__ import annotations

import functools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs

Weight = Literal["sure", "weak", "unsure", "none"]
WEIGHTS: tuple[Weight, ...] = ("sure", "weak", "unsure", "none")
Asking = Literal["needed", "lookup", "mapping", "link", "start", "crash"]


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


@attrs.frozen(kw_only=True, eq=False)
class Phrase:
    """Words that say what a name stands for."""

    anchor: str
    pattern: re.Pattern[str] = attrs.field(converter=_compile)
    files: Sequence[str] = ()
    spelling: Sequence[tuple[str, str]] = ()
    weight: Weight = "sure"
    asks: Asking | None = None
    was_found: bool = False
    note: str | None = None
    cause: str | None = None
    cure: str | None = None
    own_path: str | None = None
    lacking: str | None = None
    framework: str | None = None
    interface: str | None = None


@attrs.frozen(kw_only=True)
class Runtime:
    """A language's runtime, which opens native plug-ins."""

    name: str
    signs: re.Pattern[str] = attrs.field(converter=_compile, eq=False)
    programs: Sequence[str] = attrs.field(default=(), eq=False)
    home: str = ""
    tmpdir: str = "TMPDIR"

    @property
    def is_python(self) -> bool:
        return self.name == "Python"


@attrs.frozen(kw_only=True)
class Framework:
    """A library that finds and opens plug-ins of its own."""

    name: str
    variables: Sequence[str] = attrs.field(eq=False)
    folders: Sequence[str] = attrs.field(eq=False)
    core: re.Pattern[str] = attrs.field(converter=_compile, eq=False)
    cure: str


@attrs.frozen(kw_only=True)
class Interface:
    """A Python package's C interface, which changed at some release."""

    name: str
    package: str
    since: int
    old: str
    new: str
    checked_type: str


@attrs.frozen(kw_only=True)
class Bundle:
    """A kind of program that carries its libraries, and unpacks them while it runs."""

    name: str
    folder: re.Pattern[str] = attrs.field(converter=_compile, eq=False)
    cure: str


@attrs.frozen(kw_only=True)
class Signs:
    """The whole table."""

    failure_words: Sequence[str]
    loading_words: Sequence[str]
    translated_words: Sequence[str]
    phrases: Sequence[Phrase]
    runtimes: Sequence[Runtime]
    frameworks: Sequence[Framework]
    interfaces: Sequence[Interface]
    bundles: Sequence[Bundle]


@functools.cache
def known_signs() -> Signs:
    """Return the table."""
    tables = tomllib.loads(Path(__file__).with_name("signs.toml").read_text("utf-8"))
    return Signs(
        failure_words=tables["words"]["failure"],
        loading_words=tables["words"]["loading"],
        translated_words=tables["words"]["translated"],
        phrases=[Phrase(**table) for table in tables["phrase"]],
        runtimes=[Runtime(**table) for table in tables["runtime"]],
        frameworks=[Framework(**table) for table in tables["framework"]],
        interfaces=[Interface(**table) for table in tables["interface"]],
        bundles=[Bundle(**table) for table in tables["bundle"]],
    )
