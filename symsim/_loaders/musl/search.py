"""Finds a library's file as musl's load_library does.

The order is LD_LIBRARY_PATH, the paths of the requester and of all its ancestors, then the system
path. RUNPATH is inherited like RPATH. There is no cache, and the first file that opens is final.
"""

from __future__ import annotations

import errno
import functools
import re
from collections.abc import Iterator

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import System, files_of
from symsim._loaders.elf.base import absolute, is_path
from symsim._loaders.elf.platforms import describe_platform, musl_architecture
from symsim._loaders.elf.step_log import Found, Mapped
from symsim._model.binary import SYSTEMS
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError
from symsim._model.linkmap import Attempt, Outcome

_DEFAULT_PATH = "/lib:/usr/local/lib:/usr/lib"
_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")
_PASSABLE_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENAMETOOLONG)


class MuslSearch:
    """The search of one process."""

    def __init__(self, system: System, program: Mapped, *, secure: bool) -> None:
        self._files, self._cwd = files_of(system), system.cwd
        self._program, self._secure = program, secure
        self._library_path = "" if secure else system.env.get("LD_LIBRARY_PATH", "")
        self._system_path = self._read_system_path(program.binary)

    def find(self, name: str, requester: Mapped | None, *, needed: bool = False) -> Found:
        """Search for a name. A preload has no requester; ``needed`` is for DT_NEEDED."""
        attempts = []
        problem = "No such file or directory"
        for attempt, binary in self._try_each(name, requester, "chosen"):
            attempts.append(attempt)
            if binary is not None:
                return Found(attempts=tuple(attempts), binary=binary)
            if attempt.outcome == "refused":
                if self._is_cut_off(attempt.path):
                    return Found(attempts=tuple(attempts), crashes=True)
                problem = self._refusal_words(attempt.path)
                break
        needed_by = f" (needed by {requester.path})" if needed and requester else ""
        error = f"Error loading shared library {name}: {problem}{needed_by}"
        return Found(attempts=tuple(attempts), error=error)

    def _is_cut_off(self, path: str) -> bool:
        """map_library does not compare the segments with the file's size, and so meets SIGBUS."""
        try:
            read_binary(self._files, path)
        except FileError as error:
            return error.kind == "truncated-segments"
        return False

    def _refusal_words(self, path: str) -> str:
        if self._files.is_folder(path):
            return "Is a directory"
        return "Exec format error" if self._files.exists(path) else "Symbolic link loop"

    def survey(self, name: str, requester: Mapped | None) -> list[Attempt]:
        """Return every place that the search could reach, with no end at the first answer."""
        return [attempt for attempt, _ in self._try_each(name, requester, "passed-over")]

    def _try_each(
        self, name: str, requester: Mapped | None, success: Outcome
    ) -> Iterator[tuple[Attempt, ElfBinary | None]]:
        for rule, source, place in self._places(name, requester):
            path = absolute(place, self._cwd)
            yield self._judge(Attempt(path=path, rule=rule, outcome=success, source=source))

    def _places(self, name: str, owner: Mapped | None) -> Iterator[tuple[str, str | None, str]]:
        if is_path(name, self._cwd):
            yield "path", None, name
            return
        lists: list[tuple[str, str | None, str]] = [("LD_LIBRARY_PATH", None, self._library_path)]
        while owner is not None:
            rule = "rpath" if owner.binary.runpath is None else "runpath"
            lists.append((rule, owner.path, self._own_path(owner)))
            owner = owner.inherits_from
        lists.append(("default", None, self._system_path))
        for rule, source, text in lists:
            for folder in re.findall(r"[^:\n]+", text):
                yield rule, source, f"{folder}/{name}"

    def _own_path(self, owner: Mapped) -> str:
        """Expand $ORIGIN. Any other ``$`` discards the whole string (fixup_rpath)."""
        binary = owner.binary
        text = (binary.rpath if binary.runpath is None else binary.runpath) or ""
        if "$" in _ORIGIN.sub("", text):
            return ""
        if "$" in text and self._secure and owner is self._program:
            return ""
        return _ORIGIN.sub(lambda _: owner.origin, text)

    def _judge(self, candidate: Attempt) -> tuple[Attempt, ElfBinary | None]:
        """Return a candidate with its file, or else with the reason why it is not taken."""
        path, refused = (
            candidate.path,
            functools.partial(attrs.evolve, candidate, outcome="refused"),
        )
        try:
            self._files.stat(path)
        except OSError as error:
            if error.errno in _PASSABLE_ERRORS:
                return attrs.evolve(candidate, outcome="absent"), None
            return refused(reason=FileError.from_os_error(path, error).cause), None
        if not self._files.is_readable(path):
            return attrs.evolve(candidate, outcome="skipped", reason="permission denied"), None
        try:
            binary = read_binary(self._files, path)
        except FileError as error:
            return refused(reason=error.cause), None
        if not isinstance(binary, ElfBinary):
            return refused(reason=f"it is a {SYSTEMS[binary.format]} file"), None
        # musl does not check the machine: it maps such a file, and the process crashes.
        theirs, ours = describe_platform(binary), describe_platform(self._program.binary)
        if theirs != ours:
            reason = f"it is for {theirs}, and the program for {ours}"
            return refused(reason=reason, wrong_machine=True), None
        if not binary.is_dynamic:
            return refused(reason="it is a static program, not a library"), None
        return candidate, binary

    def _read_system_path(self, program: ElfBinary) -> str:
        """Read etc/ld-musl-ARCH.path, which lies one level above the loader's folder."""
        loader = program.interpreter or ""
        prefix = "/".join(loader.split("/")[:-2]) if loader.startswith("/") else ""
        path = f"{prefix}/etc/ld-musl-{musl_architecture(program)}.path"
        if not self._files.exists(path):
            return _DEFAULT_PATH
        try:
            return (
                self._files.read_bytes(path).partition(b"\0")[0].decode("utf-8", "surrogateescape")
            )
        except FileError:
            return ""
