"""Turns the events of the audit module into recorded processes.

Each event names the one before it in its process. A child of fork goes on from its parent's last
event, so the events form a tree, and a process is the way from a root to a leaf.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence, Set

import attrs

from symsim._evidence.record import Launch, RecordedOpen, RecordedProcess

_RTLD_LAZY, _RTLD_NOLOAD, _RTLD_DEEPBIND, _RTLD_GLOBAL = 0x1, 0x4, 0x8, 0x100
_NAMESPACES = "what dlmopen loads into another namespace is not replayed"


@attrs.define(kw_only=True, eq=False)
class Event:
    """One call of the audit module.

    Attributes:
        kind: ``s`` for a program's start, ``d`` for a dlopen, ``n`` for the search for a needed
            library, ``o`` for a file that is mapped (``m`` in another namespace), ``r`` once all
            the files of a start or a dlopen are mapped, and ``c`` for a file that is unmapped.
        mode, global_scope: For a dlopen, its flags and the libraries that are global by then.
        parent: For a start, the last event of the program that started this one.
        static_tls: How much the libraries have needed so far; None once the program has started.
        is_last: True if the module was told to stop here.
    """

    kind: str
    pid: int
    launch: Launch
    previous: Event | None
    name: str
    caller: str
    cwd: str
    mode: int | None = None
    global_scope: Sequence[str] = ()
    parent: Event | None = None
    count: int = 0
    static_tls: int | None = 0
    is_last: bool = False


def read_processes(events: Sequence[Event], statuses: Mapping[int, int]) -> list[RecordedProcess]:
    """Return the processes, in the order of their last events."""
    lasts: dict[tuple[int, int], Event] = {}
    for event in events:
        lasts.pop((event.pid, id(event.launch)), None)
        lasts[event.pid, id(event.launch)] = event
    processes = {key: _read_process(last) for key, last in lasts.items()}
    for event in events:
        if event.parent:
            parent = processes[event.parent.pid, id(event.parent.launch)]
            processes[event.pid, id(event.launch)].parent = parent
            parent.went_on |= event.parent.pid == event.pid
    for process in processes.values():
        process.status = None if process.went_on else statuses.get(process.pid)
    # What ldd starts only lists its libraries.
    return [
        p for p in processes.values() if p.launch and "LD_TRACE_LOADED_OBJECTS" not in p.launch.env
    ]


def _read_process(last: Event) -> RecordedProcess:
    events = [last]
    while events[-1].previous:
        events.append(events[-1].previous)
    launch = last.launch
    process = RecordedProcess(name=launch.name, pid=last.pid, launch=launch, files=[])
    call: RecordedOpen | None = None
    global_scope: set[str] = set()
    for event in reversed(events):
        if event.previous and event.previous.pid != event.pid:  # a parent's failures stay its own
            process.opens = [each for each in process.opens if each.outcome == "opened"]
        if event.kind == "d":
            global_scope.update(call.files if call and call.is_global else ())
            process.opens += _promotions(event, global_scope if call else None)
            global_scope.update(event.global_scope)
            call = _begin_open(event)
            process.opens += [] if (event.mode or 0) & _RTLD_NOLOAD else [call]
        elif event.kind == "m":
            process.gaps.add(_NAMESPACES)
        elif call:
            _continue_open(process, call, event)
        elif event.kind == "o" and "/" in event.name and process.files is not None:
            process.files.append(_absolute(event))
        elif event.kind == "r":
            process.has_started = True
    if last.is_last and not process.has_started:
        process.files, process.has_started = None, None
    elif last.is_last:
        process.gaps.add(f"{launch.name} loads too much, and its later loads are not recorded")
    return process


def _promotions(event: Event, known: Set[str] | None) -> list[RecordedOpen]:
    """Return an open for each library that has become global without an event of its own."""
    paths = [] if known is None else [path for path in event.global_scope if path not in known]
    return [RecordedOpen(name=path, outcome="opened", is_global=True) for path in paths]


def _begin_open(event: Event) -> RecordedOpen:
    """A dlopen that maps nothing has failed, unless it was another name for a loaded file."""
    is_path = "/" in event.name and not event.name.startswith("$")
    mode = event.mode or 0
    return RecordedOpen(
        name=_absolute(event) if is_path else event.name,
        caller=event.caller or None,
        outcome="unknown",
        is_global=bool(mode & _RTLD_GLOBAL),
        deepbind=bool(mode & _RTLD_DEEPBIND),
        lazy=None if event.mode is None else bool(mode & _RTLD_LAZY),
    )


def _continue_open(process: RecordedProcess, call: RecordedOpen, event: Event) -> None:
    if event.kind == "o":
        call.files.append(_absolute(event))
        call.outcome, call.lacks = "failed", None
    elif event.kind == "n":
        call.lacks = event.name
    elif event.kind == "r" and not call.unloaded:
        call.outcome, call.lacks = "opened", None
    elif event.kind == "c":
        path = _absolute(event)
        holder = next((each for each in reversed(process.opens) if path in each.files), None)
        if holder is call and call.outcome == "opened" and path == call.files[0]:
            # A failure to bind symbols looks just like a dlclose that comes before the next open.
            call.outcome = "unknown"
        if holder:
            holder.unloaded[path] = len(process.opens)


def _absolute(event: Event) -> str:
    return os.path.join(event.cwd, event.name.removeprefix("./"))
