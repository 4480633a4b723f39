"""Finds the definitions of a name in objects, archives and libraries.

Both mangling schemes keep identifiers as they are. So an object is parsed only if its bytes hold
a word that the name must contain, which makes the search of a build tree about as fast as grep.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

import attrs

from symsim._demangle import is_mangled
from symsim._demangle.lookup import is_pattern, match_pattern, raw_names, required_word
from symsim._formats.binaries import format_of, read_static_symbols
from symsim._formats.bounded import Region
from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._formats.objects.reader import HEAD_SIZE, read_object, sniff_input
from symsim._link.input_cache import InputCache, Target
from symsim._model.objects import UNDEFINED, Entry, ObjectFile
from symsim._model.records import SCHEMA_VERSION
from symsim._model.symbols import Symbol

Status = Literal["exported", "hidden", "local"]
_MAX_WORDS = 64  # beyond this many, parsing costs less than searching
_MAX_WORD_LENGTH = 200
_DECORATED = re.compile(r"[_@](\w+?)(?:@\d+)?|(\w+)@@?\d+")


@attrs.frozen(kw_only=True, repr=False)
class Definition:
    """One definition of a symbol, as ``find_symbol`` returns it.

    Attributes:
        path: The object, archive, library, program or wheel that holds it.
        member: The member of the archive or wheel; None for any other file.
        symbol: The symbol's entry there.
        status: ``exported``: any link can use it. ``hidden``: only a link of this very object or
            archive can, and a linked library keeps it to itself. ``local``: it is static.
        dll: For an entry of an import library, the DLL that it stands for.
    """

    path: str
    member: str | None = None
    symbol: Symbol
    status: Status
    dll: str | None = None
    _asked: str = attrs.field(default="", eq=False)
    _is_linked: bool = attrs.field(default=False, eq=False)
    _target: Target = attrs.field(factory=Target, eq=False)

    @property
    def file(self) -> str:
        """The same as ``path``."""
        return self.path

    def to_dict(self) -> dict[str, Any]:
        """Return the definition as plain data, as ``symsim find --format json`` prints it."""
        symbol = self.symbol
        return {
            "path": self.path,
            "member": self.member,
            "symbol": symbol.name,
            "demangled": symbol.demangled,
            "version": symbol.version,
            "kind": symbol.kind,
            "binding": symbol.binding,
            "status": self.status,
            "dll": self.dll,
        }

    def __repr__(self) -> str:
        member = f"({self.member})" if self.member else ""
        return f"<Definition {self.symbol.name!r} in {self.path + member!r}: {self.status}>"


@attrs.frozen(kw_only=True)
class DefinitionSearch:
    """The outcome of a search for some names, in ``searched`` files."""

    names: tuple[str, ...]
    definitions: tuple[Definition, ...]
    searched: int
    assumptions: tuple[str, ...]

    @property
    def unanswered(self) -> list[str]:
        answered = set(map(asked_for, self.definitions))
        return [n for n in self.names if n.removeprefix(IMPORT_PREFIX) not in answered]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "definitions": [definition.to_dict() for definition in self.definitions],
            "missing": self.unanswered,
            "assumptions": list(self.assumptions),
        }


def asked_for(definition: Definition) -> str:
    """Return the text of the query that a definition answers."""
    return definition._asked


def target_of(definition: Definition) -> Target:
    """Return the kind of link that could take a definition."""
    return definition._target


def is_linkable(definition: Definition) -> bool:
    """Tell whether a link could take a definition from its file."""
    return definition.status == "exported" or not (
        definition.status == "local" or definition._is_linked
    )


@attrs.frozen(kw_only=True, slots=False)
class Query:
    """Names to look for. ``raw`` must match exactly, and ``spelled`` are C++ names or patterns."""

    raw: frozenset[str]
    spelled: tuple[str, ...] = ()
    prefilter: re.Pattern[bytes] | None = None

    @classmethod
    def exact(cls, names: Collection[str]) -> Query:
        return cls(raw=frozenset(names), prefilter=_make_prefilter(names))

    @classmethod
    def as_typed(cls, texts: Collection[str]) -> Query:
        """A text can be a raw name, a C++ name as a message prints it, or a pattern."""
        raw = frozenset(text.removeprefix(IMPORT_PREFIX) for text in texts)
        spelled = tuple(text for text in raw if not is_mangled(text) or "*" in text)
        return cls(
            raw=raw, spelled=spelled, prefilter=_make_prefilter(list(map(required_word, raw)))
        )

    def select(self, names: Collection[str]) -> dict[str, str]:
        """Return the raw names that are meant, each with the text that means it."""
        found = {name: name for name in self.raw if name in names}
        every = "\n".join(names) if self.spelled else ""
        for word in filter(every.__contains__, self._by_word):
            near = [name for name in names if word in name]
            for text in self._by_word[word]:
                meant = match_pattern(text, near) if is_pattern(text) else []
                meant = meant or raw_names(text, [near])
                found.update((name, text) for name in meant if name not in found)
        return found

    @functools.cached_property
    def _by_word(self) -> dict[str, list[str]]:
        """The spelled names, by a word that their raw names must hold."""
        texts: dict[str, list[str]] = {}
        for text in self.spelled:
            texts.setdefault(required_word(text), []).append(text)
        return texts


def _make_prefilter(words: Collection[str]) -> re.Pattern[bytes] | None:
    if not all(words) or len(words) > _MAX_WORDS:
        return None
    encoded = (word.encode("utf-8", "surrogateescape")[:_MAX_WORD_LENGTH] for word in words)
    return re.compile(b"|".join(map(re.escape, encoded)))


def is_searchable(cache: InputCache, path: str) -> bool:
    """Tell an input of a link, or a Mach-O file, from any other file."""
    return cache.kind(path) != "other" or format_of(cache.files, path) == "macho"


def search_file(
    cache: InputCache, path: str, query: Query, opaque: list[str] | None = None
) -> Iterator[Definition]:
    """Yield the definitions in one file, or raise ``FileError``. LTO code goes in ``opaque``."""
    opaque = [] if opaque is None else opaque
    kind = cache.kind(path)
    if kind == "shared":
        yield from _search_binary(cache, path, query)
    elif kind == "other" and format_of(cache.files, path) == "macho":
        # Its names are in a trie, and so not there as text. nm and dyld put "_" before each.
        asked = {name.removeprefix("_"): name for name in query.raw} | {n: n for n in query.raw}
        wider = attrs.evolve(query, raw=frozenset(asked), prefilter=None)
        for each in _search_binary(cache, path, wider):
            yield attrs.evolve(each, asked=asked.get(each._asked, each._asked))
    elif kind == "archive":
        yield from _search_archive(cache, path, query, opaque)
    elif kind == "object":
        with cache.open(path) as region:
            facts = _read_if_likely(region, query)
        opaque += [path] if facts and facts.opaque else []
        yield from _search_object(facts, query, path, None) if facts else ()


def _read_if_likely(region: Region, query: Query) -> ObjectFile | None:
    head = region.head(HEAD_SIZE)
    if sniff_input(head) != "object":
        return None
    is_plain = not head.startswith((b"BC", b"\xde"))
    if query.prefilter and is_plain and not region.holds(query.prefilter, _MAX_WORD_LENGTH):
        return None
    return read_object(region)


def _search_archive(
    cache: InputCache, path: str, query: Query, opaque: list[str]
) -> Iterator[Definition]:
    """The index lacks local symbols, so the members are read. It does serve for LTO members."""
    with cache.open(path) as whole:
        archive, unread = cache.archive(path), {}
        for member in archive.members(whole):
            with archive.open_member(cache.files, whole, member) as region:
                facts = _read_if_likely(region, query)
            if facts and facts.opaque:
                unread[member.offset] = member.name, Target.of(facts)
            elif facts:
                yield from _search_object(facts, query, path, member.name)
    meant = query.select(set(archive.names)) if unread else {}
    opaque += [path] if unread and not archive.names else []
    if meant:
        for name, offset in zip(archive.names, archive.offsets, strict=True):
            if name in meant and offset in unread:
                symbol = Symbol(name=name)
                yield Definition(
                    path=path,
                    member=unread[offset][0],
                    target=unread[offset][1],
                    symbol=symbol,
                    status="exported",
                    asked=meant[name],
                )


def _search_object(
    facts: ObjectFile, query: Query, path: str, member: str | None
) -> Iterator[Definition]:
    entries = [e for e in facts.entries if _is_definition(e)]
    if facts.dll:  # one definition, under its plain name
        entries = [entries[0]._replace(name=entries[0].name.removeprefix(IMPORT_PREFIX))]
    spellings = [(entry, _spellings(facts, entry)) for entry in entries]
    meant = query.select({name for _, names in spellings for name in names})
    if meant:
        for entry, names in spellings:
            if asked := next(filter(None, map(meant.get, names)), None):
                status = _status(entry.binding == "local", entry.visibility == "hidden")
                yield Definition(
                    path=path,
                    member=member,
                    symbol=entry.as_symbol(),
                    status=status,
                    dll=facts.dll,
                    target=Target.of(facts),
                    asked=asked,
                )


def _is_definition(entry: Entry) -> bool:
    if entry.fallback is not None:
        return entry.fallback.startswith(".weak.")
    is_label = entry.binding == "local" and entry.kind == "unknown"
    return entry.section != UNDEFINED and not is_label and not entry.name.startswith(".")


def _spellings(facts: ObjectFile, entry: Entry) -> Sequence[str]:
    if facts.format == "elf":
        return entry.name, entry.name.partition("@")[0]
    return entry.name, _undecorated(entry.name) if facts.machine == "x86" else entry.name


def _undecorated(name: str) -> str:
    """Return a C name of 32-bit Windows without the marks of its calling convention."""
    match = _DECORATED.fullmatch(name)
    return match[1] or match[2] if match else name


def _status(is_local: bool, is_hidden: bool) -> Status:
    return "local" if is_local else "hidden" if is_hidden else "exported"


def _search_binary(cache: InputCache, path: str, query: Query) -> Iterator[Definition]:
    """Look among the exports, and in the static symbol table for what the file keeps inside."""
    with cache.open(path) as region:
        if query.prefilter and not region.holds(query.prefilter, _MAX_WORD_LENGTH):
            return
    binary = cache.binary(path)
    exports, meant, target = binary.exports, query.select(binary.exports.names), Target.of(binary)
    if (binary.format, binary.machine) == ("pe", "x86"):
        meant |= {
            name: plain for name in exports.names if (plain := _undecorated(name)) in query.raw
        }
    for name, asked in sorted(meant.items()):
        for symbol in exports._named(name):
            yield Definition(
                path=path, symbol=symbol, status="exported", asked=asked, target=target
            )
    inner = read_static_symbols(cache.files, path)
    for name, asked in sorted(query.select(inner.names).items()):
        is_exported = not exports.names.isdisjoint((name, name.partition("@")[0]))
        if not is_exported:
            for symbol in inner._named(name):
                status = _status(symbol.binding == "local" and symbol.visibility != "hidden", True)
                yield Definition(
                    path=path, symbol=symbol, status=status, asked=asked, is_linked=True
                )
