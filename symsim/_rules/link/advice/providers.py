"""Finds files outside a link that define what it lacks, and then what those need in turn."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Collection, Iterable, Set

import attrs

from symsim._formats.linker_script import parse_linker_script
from symsim._formats.mentions import may_mention
from symsim._link.cover import choose_cover
from symsim._link.input_cache import InputCache, Target
from symsim._link.job import Word
from symsim._link.search import under_sysroot
from symsim._link.session import Session
from symsim._link.simulate import simulate_link
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError, SymsimError
from symsim._model.library_names import is_shared_object
from symsim._model.paths import base_name, folder_of, join, relative_path
from symsim._rules.advice.sources import is_test_double
from symsim._rules.link.advice import edits
from symsim._rules.link.advice.nearby_files import NearbyFiles
from symsim._rules.link.fault import is_system_folder

MAX_PROBED_FILES = 5000
MAX_ROUNDS = 8
_MAX_SCRIPT_SIZE = 1 << 16
# MinGW's runtime has a main of its own, which asks for WinMain.
MAIN_NAMES = frozenset(("main", "WinMain", "wWinMain", "_WinMain@16", "WinMain@16"))


class Providers:
    """Searches the build's own files first, and the system's only for what is left."""

    def __init__(self, session: Session, near: NearbyFiles) -> None:
        self._session, self._near = session, near
        paths = (session.output_path, *(lookup.path for lookup in session.lookups))
        self._excluded = set(map(session.cache.files.real_path, filter(None, paths)))
        members = (unit for unit in session.table.units if not unit.input.word.implicit)
        self._linked = {unit.symbol for unit in members if unit.member and unit.symbol}

    def find(self, names: Collection[str], *, far: Collection[str]) -> dict[str, list[str]]:
        """Return a small set of files, each with the names that it supplies.

        Only the names that are also in ``far`` are sought outside the build and the system.
        """
        chosen: dict[str, list[str]] = {}
        left = dict.fromkeys(names)
        for pool in ("in_build", "in_system", "further_off"):
            if pool == "further_off":
                left = dict.fromkeys(name for name in left if name in far)
            offers = self._probe(getattr(self._near, pool), left.keys()) if left else {}
            for path in choose_cover(offers):
                chosen[path] = [name for name in left if name in offers[path]]
                left = dict.fromkeys(name for name in left if name not in offers[path])
        return chosen

    def with_needs(self, paths: Iterable[str], names: Collection[str]) -> list[Word]:
        """Return the words for the files that define some names, and for all that those need."""
        session, paths = self._session, list(paths)
        others = {reference.name for reference in session.undefined}.difference(names)
        for _ in range(MAX_ROUNDS):
            words = [word for path in paths for word in words_for(session, path)]
            command = attrs.evolve(
                session.command, words=tuple(edits.appended(session.command, words))
            )
            try:
                undefined = simulate_link(command, session.cache).undefined
            except SymsimError:
                break
            lacking = {reference.name for reference in undefined} - others
            earlier = [
                p for p in session.archives if lacking and _defines(session.cache, p, lacking)
            ]
            if not (more := [*self.find(sorted(lacking), far=lacking), *earlier]):
                break
            paths += more
        return words

    def _probe(self, paths: Iterable[str], names: Set[str]) -> dict[str, set[str]]:
        """Libraries go before objects, and a system library counts only if ``-l`` finds it."""
        session, offers = self._session, {}
        fitting = sorted(filter(self._is_candidate, paths), key=_rank)
        fitting.sort(key=lambda path: is_test_double(relative_path(path, session.paths.cwd)))
        for path in itertools.islice(fitting, MAX_PROBED_FILES):
            with contextlib.suppress(FileError):
                found = _defines(session.cache, path, names)
                if is_system_folder(session, folder_of(path)) and "main" not in base_name(path):
                    found -= MAIN_NAMES  # unlike gtest_main's, it is not there to be linked
                if found and self._fits(path):
                    offers[path] = found
                    if found == names:
                        break
        return offers

    def _fits(self, path: str) -> bool:
        """A shared build of a library that is linked statically would bring a second copy."""
        cache = self._session.cache
        if not cache.target(path).suits(Target(self._session.job.format, self._session.machine)):
            return False
        if cache.kind(path) != "shared":
            return True
        return 2 * len(self._linked & cache.binary(path).exports.names) <= len(self._linked)

    def _is_candidate(self, path: str) -> bool:
        session, name = self._session, base_name(path)
        if session.cache.files.real_path(path) in self._excluded:
            return False
        is_static = any(item.static for item in session.job.inputs[-1:])
        if is_shared_object(name) and is_static:
            return False
        if is_system_folder(session, folder_of(path)):
            if not is_static and session.cache.files.is_file(path.removesuffix(".a") + ".so"):
                return False  # -l takes that one, which may keep the name to itself
            return name.lower().endswith((".so", ".a", ".lib"))
        return not name.lower().endswith(".dll")


def _rank(path: str) -> int:
    name = base_name(path)
    return 3 if name.endswith((".o", ".obj")) else 2 if ".so." in name else name.endswith(".a")


def _defines(cache: InputCache, path: str, names: Set[str], depth: int = 0) -> set[str]:
    kind = cache.kind(path)
    if kind == "archive":
        return set(cache.archive(path).names).intersection(names)
    if kind == "object":
        return set(cache.definitions(cache.object(path)[1])).intersection(names)
    if kind == "shared":
        plain = [name.partition("@")[0] for name in itertools.islice(names, 200)]
        binary = cache.binary(path) if may_mention(cache.files, path, plain) else None
        if not isinstance(binary, ElfBinary):
            return set()
        return set(filter(cache.shared(binary).definitions.__contains__, names))
    script = parse_linker_script(cache.files.read_bytes(path, _MAX_SCRIPT_SIZE), path)
    inner = (item.name for item in script.inputs[:8] if item.name.startswith("/") and not depth)
    return {name for file in inner for name in _defines(cache, file, names, 1)}


def words_for(session: Session, path: str) -> list[Word]:
    """Return the shortest way to put a file on the command line."""
    name, job = base_name(path), session.job
    link = join(folder_of(path), name.partition(".so.")[0] + ".so")
    name = base_name(link) if session.cache.files.is_file(link) else name
    folders = (*job.folders, *(job.linker_folders if job.linker == "bfd" else ()))
    if folder_of(path) in (under_sysroot(session, folder.path) for folder in folders):
        if job.is_msvc:
            return [Word(name)]
        if plain := re.fullmatch(r"lib(.+?)\.(?:so|dll\.a|a)", name):
            return [Word(f"-l{plain[1]}")]
    return [Word(session.paths.shorten(path))]
