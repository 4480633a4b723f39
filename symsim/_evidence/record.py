"""What a real process asked of its loader, whichever way that was learnt."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import attrs

from symsim._fs.files import FileSystem

Ending = Literal["success", "failure", "interrupt", "unknown"]
LOADER_GAVE_UP = 127  # the exit status


@attrs.define(kw_only=True, eq=False)
class RecordedOpen:
    """One call of dlopen or LoadLibrary. Paths are spelled as the loader had them.

    Attributes:
        files: What it newly mapped, the library itself first.
        outcome: ``unknown`` if the record does not show it, so that the simulation decides.
        lacks: The library that it was looking for when it failed.
        error: The loader's words, if it failed for a symbol or a version.
        lazy: None if it is not known whether RTLD_LAZY was given.
        unloaded: For each of ``files`` that was later unmapped, the number of opens by then.
        dll_folders: Those that AddDllDirectory had added by then.
    """

    name: str
    caller: str | None = None
    files: list[str] = attrs.Factory(list)
    outcome: Literal["opened", "failed", "unknown"] = "failed"
    lacks: str | None = None
    error: str | None = None
    is_global: bool = False
    deepbind: bool = False
    lazy: bool | None = None
    unloaded: dict[str, int] = attrs.Factory(dict)
    flags: int = 0
    dll_folders: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Launch:
    """How a process was started, as the kernel or the process itself told it."""

    name: str  # its argv[0]
    program: str
    cwd: str
    env: Mapping[str, str]
    executed: str = ""  # the file that was given to exec, which may be a script
    words: Sequence[str] = ()  # its arguments, if it is a compiler or a linker

    def as_given(self, files: FileSystem) -> str:
        """Return the program by the link that was run, which may show a virtual environment."""
        # For a script, the kernel has put the interpreter of its first line into argv[0].
        given = (files.tidy(files.join(self.cwd, path)) for path in (self.executed, self.name))
        real_path = files.real_path(self.program)
        return next((path for path in given if files.real_path(path) == real_path), self.program)


@attrs.define(kw_only=True, eq=False)
class RecordedProcess:
    """One program, from its exec to its end.

    Attributes:
        name: Its argv[0], which is all that glibc's trace tells of the program.
        needed: The names that were loaded for the program itself: preloads, then DT_NEEDED.
        files: The libraries that were mapped at its start; None if they were not recorded.
        has_started: Whether the loader got as far as running it; None if that was not seen.
        parent: The program that started it, by exec or as a child.
        status: Its exit status, if that is known; negative for a signal.
        unbound: The symbols that were sought in vain outside any open: by a call, or by dlsym.
        library_path: The folders of LD_LIBRARY_PATH; None if no search showed whether it is set.
        folders: Other folders that it is known to have searched or worked in.
        went_on: True if it ended by starting another program in its place.
        gaps: What the record is known to lack.
    """

    name: str
    pid: int = 0
    launch: Launch | None = None
    needed: list[str] = attrs.Factory(list)
    files: list[str] | None = None
    has_started: bool | None = False
    parent: RecordedProcess | None = None
    status: int | None = None
    went_on: bool = False
    opens: list[RecordedOpen] = attrs.Factory(list)
    unbound: list[str] = attrs.Factory(list)
    library_path: list[str] | None = None
    folders: list[str] = attrs.Factory(list)
    gaps: set[str] = attrs.Factory(set)

    def died_calling(self, symbols: Iterable[str]) -> bool:
        """Tell whether it called one of some missing functions. Its status alone may show that."""
        if self.unbound:
            return not set(symbols).isdisjoint(self.unbound)
        return self.status == LOADER_GAVE_UP

    def setter_of(self, variable: str) -> str | None:
        """Return the program that gave a variable its value; None if the command came with it."""
        child = self
        while (parent := child.parent) and parent.launch and child.launch:
            if parent.launch.env.get(variable) != child.launch.env.get(variable):
                return parent.launch.executed or parent.name
            child = parent
        return None


@attrs.frozen(kw_only=True)
class Recording:
    """The processes of one command, in the order in which they last loaded anything.

    Attributes:
        ending: ``unknown`` for a saved log.
        status: The command's exit status; negative for a signal.
        gaps: What the record is known to lack.
        error_output: The end of what the command wrote to standard error, if that was read.
        files: The machine's files, with those that have vanished since they were loaded.
    """

    processes: tuple[RecordedProcess, ...]
    ending: Ending = "unknown"
    status: int | None = None
    gaps: tuple[str, ...] = ()
    error_output: str = ""
    files: FileSystem | None = None
