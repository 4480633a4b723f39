"""Finds a library's file, in the order of _dl_map_object.

A name with a slash is opened as it is. Any other is sought in the RPATH chain, LD_LIBRARY_PATH,
the requester's RUNPATH, ld.so.cache and the default folders. The first acceptable file wins,
whatever symbols it has.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from symsim._formats.ld_cache import LdCache
from symsim._fs.system import System, files_of
from symsim._loaders.elf.base import absolute, is_path
from symsim._loaders.elf.step_log import Found, Mapped
from symsim._loaders.glibc.cache import cached_paths, read_cache
from symsim._loaders.glibc.candidates import Verdict, judge_contents, judge_header
from symsim._loaders.glibc.hwcaps import Capabilities
from symsim._loaders.glibc.profile import Profile
from symsim._loaders.glibc.tokens import Tokens
from symsim._model.errors import FileError
from symsim._model.linkmap import Attempt
from symsim._model.paths import folder_of, join, with_slashes

_NOT_OPENED = "cannot open shared object file"
_BARRED = Verdict("skipped", "the file that needs it was linked with -z nodefaultlib")


class _Stage(NamedTuple):
    """One list of folders; or, for the cache and for a path, of whole files."""

    rule: str
    places: Sequence[str]
    source: str | None = None

    def attempt(self, path: str, verdict: Verdict) -> Attempt:
        return Attempt(
            path=path,
            rule=self.rule,
            outcome=verdict.outcome,
            reason=verdict.reason,
            source=self.source,
            wrong_machine=verdict.wrong_machine,
        )


class GlibcSearch:
    """The search of one process. Like ld.so, it remembers which subfolders exist."""

    def __init__(
        self,
        system: System,
        program: Mapped,
        profile: Profile,
        cpu: Capabilities,
        tokens: Tokens,
        env: Mapping[str, str],
    ) -> None:
        self._files, self._cwd = files_of(system), system.cwd
        self._program, self._profile, self._cpu, self._tokens = program, profile, cpu, tokens
        self._library_path = tokens.split_path(env.get("LD_LIBRARY_PATH"), program, ":;")
        self._subfolders: dict[str, list[str]] = {}
        self._surveyed: dict[str, Verdict] = {}
        self._split_paths: dict[tuple[str | None, str, bool], list[str]] = {}
        self._cache = LdCache(entries={})
        self.cache_assumption: str | None = None
        try:
            self._cache = read_cache(self._files, profile.cache_path, program.binary.byte_order)
        except FileError as error:
            self.cache_assumption = (
                f"there is no usable ld.so.cache ({error}), so folders that are named only in "
                "ld.so.conf are not searched, as they would not be until ldconfig is run"
            )

    def find(self, name: str, requester: Mapped, *, set_id_only: bool = False) -> Found:
        """Search for a name whose tokens are expanded. ``set_id_only`` is for secure preloads."""
        attempts: list[Attempt] = []
        wrong_class, last_errno = None, 0
        for stage in self._stages(name, requester):
            if stage.rule == "ld.so.cache":
                stage = stage._replace(places=() if set_id_only else stage.places[:1])
            for entry, path, verdict in self._candidates(stage, name, requester, self._judge):
                if verdict.outcome == "chosen" and set_id_only and not self._is_set_uid(path):
                    verdict = Verdict("skipped", "secure mode preloads only set-uid libraries")
                if verdict.outcome in ("chosen", "refused"):
                    return self._conclude(name, stage, path, verdict, attempts)
                wrong_class = verdict.error or wrong_class
                if verdict is not _BARRED:
                    last_errno = verdict.errno or errno.ENOENT
                if entry is not None and self._ends_list(entry, verdict):
                    why = f"{verdict.reason or 'not a folder'}, which ends this list"
                    attempts.append(stage.attempt(path, Verdict("skipped", why)))
                    break
                attempts.append(stage.attempt(path, verdict))
        cause = f"{_NOT_OPENED}: {os.strerror(last_errno)}" if last_errno else _NOT_OPENED
        return Found(attempts=tuple(attempts), error=f"{name}: {wrong_class or cause}")

    def _conclude(
        self, name: str, stage: _Stage, path: str, verdict: Verdict, earlier: Sequence[Attempt]
    ) -> Found:
        """End the search at a file. A bad header is reported by path, and bad contents by name."""
        subject = path
        if verdict.outcome == "chosen":
            contents = judge_contents(self._files, path, self._profile)
            if not isinstance(contents, Verdict):
                return Found(attempts=(*earlier, stage.attempt(path, verdict)), binary=contents)
            verdict, subject = contents, name
        error = verdict.error and f"{subject}: {verdict.error}"
        attempts = (*earlier, stage.attempt(path, verdict))
        return Found(attempts=attempts, error=error, crashes=verdict.crashes)

    def survey(self, name: str, requester: Mapped) -> list[Attempt]:
        """Return every place that the search could reach, with no end at the first answer."""
        attempts = []
        for stage in self._stages(name, requester):
            for _, path, verdict in self._candidates(stage, name, requester, self._judge_once):
                passed = verdict.outcome == "chosen"
                attempts.append(stage.attempt(path, Verdict("passed-over") if passed else verdict))
        return attempts

    def depends_on_cpu(self, attempts: Sequence[Attempt]) -> bool:
        """Tell whether another CPU could have changed the answer of a search."""
        folders = {folder_of(attempt.path) for attempt in attempts}
        return any(
            "/glibc-hwcaps/" in with_slashes(folder)
            or self._files.is_folder(f"{folder}/glibc-hwcaps")
            for folder in folders
        )

    def _stages(self, name: str, requester: Mapped) -> Iterator[_Stage]:
        if is_path(name, self._cwd):
            yield _Stage("path", [name])
            return
        binary = requester.binary
        if binary.runpath is None:  # even an empty RUNPATH switches the whole chain off
            for owner in self._rpath_chain(requester):
                if owner.binary.rpath and owner.binary.runpath is None:
                    yield _Stage("rpath", self._folders(owner.binary.rpath, owner), owner.path)
        yield _Stage("LD_LIBRARY_PATH", self._library_path)
        yield _Stage("runpath", self._folders(binary.runpath, requester), requester.path)
        yield _Stage(
            "ld.so.cache", cached_paths(self._cache, name, self._program.binary, self._cpu)
        )
        if not binary.no_default_folders:
            yield _Stage("default", self._profile.default_folders)

    def _folders(self, text: str | None, owner: Mapped) -> list[str]:
        key = (text, owner.origin, owner is self._program)
        if key not in self._split_paths:
            self._split_paths[key] = self._tokens.split_path(text, owner)
        return self._split_paths[key]

    def _rpath_chain(self, requester: Mapped) -> Iterator[Mapped]:
        """Yield the requester and its ancestors. An opened object has none but the program."""
        owner: Mapped | None = requester
        while owner is not None and owner is not self._program:
            yield owner
            owner = owner.inherits_from
        yield self._program

    def _candidates(
        self, stage: _Stage, name: str, requester: Mapped, judge: Callable[[str], Verdict]
    ) -> Iterator[tuple[str | None, str, Verdict]]:
        """Yield each file and its verdict. The last file of a list's entry comes with it."""
        for place in stage.places:
            if stage.rule in ("path", "ld.so.cache"):
                path = absolute(place, self._cwd)
                barred = stage.rule == "ld.so.cache" and requester.binary.no_default_folders
                if barred and self._tokens.is_trusted(path):
                    yield None, path, _BARRED
                else:
                    yield None, path, judge(path)
                continue
            folder = absolute(place + "/", self._cwd).rstrip("/")
            for subfolder in self._existing_subfolders(folder):
                yield None, (path := join(subfolder, name)), judge(path)
            yield place, (path := join(folder or "/", name)), judge(path)

    def _judge(self, path: str) -> Verdict:
        return judge_header(self._files, path, self._program.binary, self._profile)

    def _judge_once(self, path: str) -> Verdict:
        """Most modules of a process ask for the same few names in the same few folders."""
        if path not in self._surveyed:
            self._surveyed[sys.intern(path)] = self._judge(path)
        return self._surveyed[path]

    def _existing_subfolders(self, folder: str) -> list[str]:
        if folder not in self._subfolders:
            names = self._cpu.subfolders
            tops = {name.partition("/")[0] for name in names}
            present = {top for top in tops if self._files.is_folder(f"{folder}/{top}")}
            paths = [f"{folder}/{name}" for name in names if name.partition("/")[0] in present]
            self._subfolders[folder] = list(filter(self._files.is_folder, paths))
        return self._subfolders[folder]

    def _ends_list(self, entry: str, verdict: Verdict) -> bool:
        """Apply open_path's rule: an odd error in a folder that exists abandons the whole list.

        A relative entry is always taken to exist, since the working directory may change.
        """
        if verdict.errno in (0, errno.ENOENT, errno.EACCES):
            return False
        if verdict.errno == errno.ENOTDIR and self._profile.version >= (2, 39):
            return False
        return not entry.startswith("/") or self._files.is_folder(entry)

    def _is_set_uid(self, path: str) -> bool:
        return bool(self._files.stat(path).st_mode & stat.S_ISUID)
