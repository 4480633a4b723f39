"""Reads what glibc's loader prints under ``LD_DEBUG=files,libs,scopes,reloc``.

Each line starts with a process ID. The loader has no line for an open that fails: it is one that
never gets its "opening file". The wording is that of elf/dl-load.c, dl-open.c and dl-close.c.
"""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable

import attrs

from symsim._evidence.record import RecordedOpen, RecordedProcess
from symsim._model.paths import base_name

MAX_EVENTS = 500_000  # processes, opens and files: it bounds the memory that a log can take

_LINE = re.compile(r" *(\d{1,9}):\t(.*)")
_FILE = re.compile(r"file=(.*?) \[(\d+)\];  (needed by|dynamically loaded by|\w+ link map) ?(.*)")
_NAMESPACE = re.compile(r" \[\d+\]$")
_ERROR = re.compile(r"(.*?): error: \w+ lookup error: (.*) \((?:fatal|continued)\)")
_UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)")
# The subfolders that the loader tries in each folder of a search path.
_LEGACY = "tls|x86_64|haswell|xeon_phi|avx512_1|i[56]86|sse2|cmov|aarch64|atomics"
_VARIANT = re.compile(rf"glibc-hwcaps/[^/]+|(?:{_LEGACY})(?:/(?:{_LEGACY}))*")
_NO_CALLERS = "the log lacks LD_DEBUG=files, so it does not show who asked for each library"
_NO_SCOPES = "the log lacks LD_DEBUG=scopes, so it does not show which opens were RTLD_GLOBAL"
_NAMESPACES = "what dlmopen or LD_AUDIT loads into another namespace is not replayed"


class TraceReader:
    """Takes a log line by line. Lines that are not the loader's are passed over."""

    def __init__(self, is_same_file: Callable[[str, str], bool] = lambda _one, _other: False):
        self._is_same_file = is_same_file
        self._states: dict[int, _State] = {}
        self._last: _State | None = None
        self._processes: list[RecordedProcess] = []
        self._events = 0
        self._has_scopes = False

    @property
    def gaps(self) -> tuple[str, ...]:
        return ("the trace is too long, and its end is not replayed",) * (self._events > MAX_EVENTS)

    def feed(self, line: str) -> bool:
        """Take one line, and tell whether it is the loader's."""
        match = _LINE.match(line)
        if match is None or self._events > MAX_EVENTS:
            return match is not None
        pid, text = int(match[1]), match[2].rstrip(" \r\n")
        state = self._states.get(pid)
        if file := _FILE.match(text):
            self._events += 1
            if file[2] == "0":
                self._on_file(pid, state, file[1], file[3], _NAMESPACE.sub("", file[4]))
            elif state:
                state.process.gaps.add(_NAMESPACES)
        elif text.startswith("initialize program: ") and not (state and state.has_files):
            self._begin_without_files(pid, text.partition(": ")[2])
        elif state:
            self._has_scopes |= text.startswith(" scope ")
            self._events += state.take(text, self._is_same_file)
        return True

    def finish(self) -> list[RecordedProcess]:
        """Return the processes, in the order in which they began."""
        if not self._has_scopes:
            for process in self._processes:
                process.gaps.update([_NO_SCOPES] if process.opens else [])
        return self._processes

    def _on_file(self, pid: int, state: _State | None, name: str, event: str, by: str) -> None:
        if event == "needed by" and (state is None or not state.is_mapping):
            state = self._begin(pid, RecordedProcess(name=by, pid=pid, files=[]))
        elif state is None and self._last and event == "dynamically loaded by":
            # A child of fork goes on with its parent's libraries, and in its parent's file.
            self._events += len(self._last.process.opens)
            child = attrs.evolve(copy.deepcopy(self._last.process), pid=pid, went_on=False)
            child.opens = [call for call in child.opens if call.outcome == "opened"]
            state = self._begin(pid, child)
        if state is not None:
            self._last = state
            state.on_file(name, event, by)

    def _begin(self, pid: int, process: RecordedProcess) -> _State:
        if pid in self._states:
            self._states[pid].process.went_on = True
        self._processes.append(process)
        state = self._states[pid] = _State(process=process, has_files=process.files is not None)
        return state

    def _begin_without_files(self, pid: int, name: str) -> None:
        self._events += 1
        self._begin(pid, RecordedProcess(name=name, pid=pid, has_started=True, gaps={_NO_CALLERS}))


@attrs.define(kw_only=True)
class _State:
    """A process in the middle of its trace.

    An open is ``mapping`` until it fails or its constructors start, and then ``running`` until it
    returns. Constructors can open further libraries, so several can be running.
    """

    process: RecordedProcess
    has_files: bool
    mapping: RecordedOpen | None = None
    running: list[RecordedOpen] = attrs.Factory(list)
    tried: str | None = None
    has_passed_cache: bool = False

    @property
    def is_mapping(self) -> bool:
        """Whether a "needed by" line belongs to this process, and not to its next exec."""
        return not self.process.has_started or bool(self.mapping and self.mapping.files)

    def on_file(self, name: str, event: str, by: str) -> None:
        process = self.process
        if event == "dynamically loaded by":
            process.has_started = True
            self.mapping = RecordedOpen(name=name, caller=None if by == process.name else by)
            process.opens.append(self.mapping)
        elif event == "needed by" and by == process.name and not process.has_started:
            process.needed.append(name)
        elif event == "needed by" and self.mapping:
            self.mapping.lacks = name
        elif event == "generating link map":
            if self.mapping:
                self.mapping.lacks = None
            files = self.mapping.files if self.mapping else process.files
            if files is not None:
                files.append(name if "/" in name else self.tried or name)
        elif event == "destroying link map":
            self._on_unload(name)
        self.tried, self.has_passed_cache = None, False

    def take(self, text: str, is_same_file: Callable[[str, str], bool]) -> int:
        """Take any line but those that start with "file=". Return the number of new events."""
        word, _, rest = text.lstrip().partition("=")
        if word == "trying file":
            self.tried = rest
        elif word == "search path":
            self._on_search_path(*rest.partition("\t\t")[::2])
        elif word == "search cache":
            self.has_passed_cache = True
            self.process.library_path = self.process.library_path or []
        elif word == "find library" and not self.has_files:
            self.process.opens.append(RecordedOpen(name=rest.rpartition(" [")[0]))
            return 1
        elif word == "opening file":
            self._on_return(rest.rpartition(" [")[0], is_same_file)
            return 1
        elif text.startswith("calling init: "):
            return self._on_init(text.partition(": ")[2])
        elif text.startswith(("initialize program: ", "transferring control: ")):
            self.process.has_started = True
        elif text.startswith("add ") and text.endswith(" to global scope"):
            self._on_global(text[4:].rpartition(" [")[0])
        elif error := _ERROR.fullmatch(text):
            return self._on_error(error[1], error[2])
        elif self.mapping and self.mapping.files:
            self._on_detail(self.mapping, text)
        return 0

    def _on_error(self, path: str, error: str) -> int:
        if self.mapping and self.mapping.files:
            self.mapping.error = f"{path}: {error}"
            _locate_among(self.mapping.files, path)
        elif missing := _UNDEFINED.match(error):
            self.process.unbound.append(missing[1])
        _locate_among(self.process.files or [], path)
        return 1

    def _on_detail(self, call: RecordedOpen, text: str) -> None:
        if text.startswith("relocation processing: "):
            call.lazy = bool(call.lazy) or text.endswith(" (lazy)")
        elif text.startswith(" scope 0: ") and f"{text[10:]} ".startswith(f"{call.files[0]} "):
            call.deepbind = True  # its own scope comes before the program's

    def _on_search_path(self, listed: str, source: str) -> None:
        process, folders = self.process, _without_variants(listed.split(":")[:4096])
        # A default folder keeps its label even when the variable names it.
        is_early = source == "(system search path)" and not self.has_passed_cache
        if source in ("(LD_LIBRARY_PATH)", "(--library-path)") or is_early:
            process.library_path = list(dict.fromkeys((*(process.library_path or ()), *folders)))
        elif source.endswith(f" from file {process.name})"):
            process.folders = list(dict.fromkeys((*process.folders, *folders)))

    def _on_init(self, path: str) -> int:
        if not self.has_files:
            self.process.opens.append(RecordedOpen(name=path, files=[path], outcome="opened"))
            return 1
        self._start_running()
        _locate_among(self.running[-1].files if self.running else self.process.files or [], path)
        return 0

    def _start_running(self) -> None:
        self.process.has_started = True
        if self.mapping and self.mapping.files:
            self.mapping.outcome = "opened"  # even if a constructor then crashes
            self.running.append(self.mapping)
            self.mapping = None

    def _on_return(self, path: str, is_same_file: Callable[[str, str], bool]) -> None:
        self._start_running()
        call, self.mapping = self.mapping, None
        sought = call and (self.tried or call.name)
        if call and sought and (sought == path or is_same_file(sought, path)):
            call.outcome = "opened"  # it was loaded already, under another name
            call.name = path
        elif self.running and _is_target(self.running[-1], path):
            self.running.pop().files[0] = path
        else:
            self.process.opens.append(RecordedOpen(name=path, outcome="opened"))

    def _on_global(self, path: str) -> None:
        self._start_running()
        for call in (*self.running[-1:], *self.process.opens[-1:]):
            if _is_target(call, path) or (call.outcome == "opened" and call.name == path):
                call.is_global = True
                return

    def _on_unload(self, path: str) -> None:
        if self.mapping and self.mapping.files:
            self.mapping = None  # it failed, and the loader is undoing it
            return
        opens = self.process.opens
        holder = next((call for call in reversed(opens[-4096:]) if path in call.files), None)
        if holder is not None:
            holder.unloaded[path] = len(opens)


def _locate_among(files: list[str], path: str) -> None:
    """Without LD_DEBUG=libs, only a later mention of a file tells where a search ended."""
    files[:] = [path if name == base_name(path) else name for name in files]


def _is_target(call: RecordedOpen, path: str) -> bool:
    """A name with $ORIGIN in it is traced before it is expanded."""
    is_expanded = "$" in call.name and base_name(call.name) == base_name(path)
    return bool(call.files) and (call.files[0] == path or is_expanded)


def _without_variants(entries: list[str]) -> list[str]:
    """Return the folders of a search path. Each is listed after its variants."""
    folders: list[str] = []
    for entry in reversed(entries):
        stem = folders[-1] and f"{folders[-1]}/" if folders else None
        if stem is None or not (entry.startswith(stem) and _VARIANT.fullmatch(entry, len(stem))):
            folders.append(entry)
    return folders[::-1]


def is_same_file_here(one: str, other: str) -> bool:
    """Tell whether two paths of a trace that was made on this machine lead to one file."""
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False
