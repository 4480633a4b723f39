"""Receives the events of the audit module. A process waits until its event has been answered."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import socket
import struct
import threading
from collections.abc import Iterator
from pathlib import Path

import attrs

from symsim._evidence.links import temporary_objects
from symsim._evidence.processes import read_arguments, read_parent
from symsim._evidence.record import Launch
from symsim._evidence.run.endings import Endings
from symsim._evidence.run.events import Event
from symsim._evidence.run.kept_files import KeptFiles
from symsim._evidence.run.withdrawal import (
    SPARE_STATIC_TLS,
    is_emulator,
    is_instrumenting,
    is_sandbox,
    static_tls,
)
from symsim._link.line.shell import tool_of

VARIABLES = ("LD_AUDIT", "SYMSIM_SOCKET")
MAX_EVENTS = 200_000
MAX_EVENTS_OF_A_PROCESS = 20_000
MAX_BYTES = 64 << 20  # of names and variables

_WITHDRAW, _BE_SILENT = -1, -2
_HEAD = struct.Struct("=qqQq")  # the previous event, the kind, the address of the name, argc
_CREDENTIALS = struct.Struct("=iII")
_RTLD_DLOPEN = 0x8000_0000  # glibc adds this bit to the mode of every dlopen
_PATIENCE = 1  # seconds, for a process that is stopped in the middle of an event
_MAX_ANCESTORS = 50
_LOADER = re.compile(r"/ld-linux[^/]*\.so[.\d]*$")
_LOADER_OPTIONS = {"--library-path": "LD_LIBRARY_PATH", "--preload": "LD_PRELOAD"}


class Listener:
    """The socket of one run, and the events that it has had."""

    def __init__(self, module: str, folder: Path, kept: KeptFiles) -> None:
        self.events: list[Event] = []
        self.endings = Endings()
        self.is_full = False
        self._kept = kept
        self._latest: dict[int, Event] = {}  # by process ID
        self._environments: dict[bytes, dict[str, str]] = {}  # most processes share one
        self._scopes: dict[bytes, list[str]] = {}
        self._size = 0
        self._is_closing = False
        # /proc/net/unix shows everyone the name that was bound, so that is not the one in use.
        bound, self._path = (folder / os.urandom(8).hex() for _ in range(2))
        self.variables = dict(zip(VARIABLES, (module, str(self._path)), strict=True))
        self._socket = socket.create_server(str(bound), family=socket.AF_UNIX, backlog=4096)
        bound.chmod(0o666)
        bound.rename(self._path)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Take events during the block. A process that starts later drops the module."""
        thread = threading.Thread(target=self._serve, name="symsim-listener")
        thread.start()
        try:
            yield
        finally:
            self._path.unlink(missing_ok=True)
            self._is_closing = True
            self._socket.shutdown(socket.SHUT_RDWR)
            thread.join()
            self.endings.close()

    def has_heard_from(self, pid: int, program: str) -> bool:
        """Tell whether the module is recording a program."""
        latest = self._latest.get(pid)
        return bool(latest and latest.launch.program == program and not latest.is_last)

    def _serve(self) -> None:
        with self._socket:
            while not self._is_closing:
                with contextlib.suppress(OSError, ValueError, IndexError, struct.error):
                    self._answer(self._socket.accept()[0])

    def _answer(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream:
            connection.settimeout(_PATIENCE)
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            answer = self._take(_CREDENTIALS.unpack(peer)[0], stream.read(MAX_BYTES))
            connection.sendall(struct.pack("=q", answer), socket.MSG_NOSIGNAL)

    def _take(self, pid: int, message: bytes) -> int:
        """Note one event, and return its number or an order for the module."""
        self.is_full = len(self.events) >= MAX_EVENTS or self._size >= MAX_BYTES
        if self.is_full:
            return _WITHDRAW
        number, code, address, count = _HEAD.unpack_from(message)
        *texts, rest = message[_HEAD.size :].split(b"\0", 3)
        name, caller, cwd = map(os.fsdecode, texts)
        self._size += sum(map(len, texts))
        kind = chr(code)
        if kind == "s":
            previous, launch = None, self._read_launch(pid, name, cwd, rest, count)
            launch = attrs.evolve(launch, executed=caller)
        else:
            previous = self.events[number]
            launch = previous.launch
        event = Event(
            kind=kind, pid=pid, launch=launch, previous=previous, name=name, caller=caller, cwd=cwd
        )
        if previous:
            event.count, event.static_tls = previous.count + 1, previous.static_tls
        else:
            event.parent = self._find_parent(pid)
        if kind == "d":
            names, _, stack = (b"\0" + rest).partition(b"\0\0")
            event.mode = _find_mode(stack, address)
            event.global_scope = self._scopes.setdefault(names, os.fsdecode(names).split("\0")[1:])
        if previous is None or previous.pid != pid:
            self.endings.watch(pid)
        if kind in "sdoc" and "/" in name:
            path = launch.program if kind == "s" else os.path.join(cwd, name)
            self._kept.consider(path, may_have_failed=kind == "c")
        self.events.append(event)
        self._latest[pid] = event
        order = _order_for(event)
        event.is_last = order is not None
        return len(self.events) - 1 if order is None else order

    def _read_launch(self, pid: int, program: str, cwd: str, data: bytes, count: int) -> Launch:
        *words, block = data.split(b"\0", count)
        if block not in self._environments:
            entries = (entry.partition("=") for entry in os.fsdecode(block).split("\0"))
            self._environments[block] = {
                name: text for name, equals, text in entries if equals and name not in VARIABLES
            }
            self._size += len(block)
        name = os.fsdecode(words[0]) if words else program
        launch = Launch(name=name, program=program, cwd=cwd, env=self._environments[block])
        if tool := tool_of(name):
            launch = attrs.evolve(launch, words=tuple(map(os.fsdecode, words)))
            self._size += len(data) - len(block)
            for path in temporary_objects(launch) if tool == "ld" else ():
                self._kept.keep_briefly(path)
        return _through_loader(pid, launch) if _LOADER.search(program) else launch

    def _find_parent(self, pid: int) -> Event | None:
        """Return the last event of the program that started one, by exec or as its child."""
        with contextlib.suppress(OSError):
            for _ in range(_MAX_ANCESTORS):  # a fork that has loaded nothing has sent no event
                if pid in self._latest or pid == os.getpid():
                    return self._latest.get(pid)
                pid = read_parent(pid)
        return None


def _through_loader(pid: int, launch: Launch) -> Launch:
    """Return the launch that ``ld.so OPTIONS PROGRAM`` stands for. It hides those options."""
    words, env = read_arguments(pid), dict(launch.env)
    for option, value in itertools.pairwise(words[: words.index(launch.name, 1) + 1]):
        if option in _LOADER_OPTIONS:
            env[_LOADER_OPTIONS[option]] = value
    return attrs.evolve(launch, program=os.path.join(launch.cwd, launch.name), env=env)


def _order_for(event: Event) -> int | None:
    """Return what the module must do if its staying in this process would be noticed."""
    if event.kind == "s" and is_emulator(event.name):
        return _BE_SILENT
    if event.kind == "s" and (is_sandbox(event.name) or is_instrumenting(event.name)):
        return _WITHDRAW
    if event.kind == "o" and event.static_tls is not None:
        event.static_tls += static_tls(os.path.join(event.cwd, event.name))
        if event.static_tls > SPARE_STATIC_TLS:
            return _WITHDRAW
    if event.kind == "r":
        event.static_tls = None
    return _BE_SILENT if event.count >= MAX_EVENTS_OF_A_PROCESS else None


def _find_mode(stack: bytes, name: int) -> int | None:
    """Find glibc's ``struct dl_open_args``, which starts with the name and the mode.

    It is private, but has begun so since the 1990s. Tried on glibc 2.36.
    """
    words = memoryview(stack).cast("Q")
    for at in range(len(words) - 1):
        mode = words[at + 1] & 0xFFFF_FFFF
        if words[at] == name and mode & _RTLD_DLOPEN and mode & 3 and not mode & 0x00FF_E000:
            return mode
    return None
