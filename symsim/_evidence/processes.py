"""Reads what Linux tells of a running process in /proc. Nothing here stops or signals it."""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Sequence

import attrs

from symsim._evidence.record import Launch
from symsim._model.errors import SymsimError

DELETED = " (deleted)"
_MAX_LINK_MAP = 100_000


@attrs.frozen(kw_only=True)
class MappedFile:
    """A file that has code in a process's memory, from ``start`` up to ``end``."""

    path: str
    start: int
    end: int
    is_deleted: bool


def read_launch(pid: int) -> Launch:
    """Return how a process was started, with the variables that its loader saw."""
    program = os.readlink(f"/proc/{pid}/exe")
    entries = (entry.partition("=") for entry in _read(pid, "environ").split("\0"))
    return Launch(
        name=read_arguments(pid)[0],
        program=program.removesuffix(DELETED),
        cwd=os.readlink(f"/proc/{pid}/cwd"),
        env={name: text for name, equals, text in entries if equals},
    )


def read_arguments(pid: int) -> list[str]:
    """Return the words of its command line."""
    return _read(pid, "cmdline").split("\0")


def read_parent(pid: int) -> int:
    """Return the ID of its parent."""
    return int(_read(pid, "stat").rpartition(")")[2].split()[1])


def read_children(pid: int) -> list[int]:
    """Return the IDs of its children; none if it has ended."""
    children: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            children += map(int, _read(pid, f"task/{thread}/children").split())
    return children


def read_mapped_files(pid: int) -> list[MappedFile]:
    """Return the files with executable pages, from the top of memory, where mapping starts."""
    ranges: dict[tuple[str, str], list[int]] = {}
    code = set()
    for line in _read(pid, "maps").split("\n"):
        fields = line.split(maxsplit=5)
        if len(fields) == 6 and fields[5].startswith("/"):
            file = (fields[5].replace("\\012", "\n"), fields[4])
            ranges.setdefault(file, []).extend(int(end, 16) for end in fields[0].split("-"))
            code.update([file] if "x" in fields[1] else [])
    return [
        MappedFile(
            path=name.removesuffix(DELETED),
            start=min(ends),
            end=max(ends),
            is_deleted=name.endswith(DELETED),
        )
        for (name, inode), ends in reversed(ranges.items())
        if (name, inode) in code
    ]


def in_load_order(
    pid: int, mapped: Sequence[MappedFile], debug_address: int, bits: int
) -> list[MappedFile] | None:
    """Sort files by the loader's own list (<link.h>); None if we may not read its memory."""
    words = struct.Struct("=4Q" if bits == 64 else "=4I")
    order: dict[MappedFile, None] = {}
    with contextlib.suppress(OSError, OverflowError, struct.error):
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            entry = words.unpack(os.pread(memory.fileno(), words.size, debug_address))[1]
            for _ in range(_MAX_LINK_MAP):
                _, _, dynamic, entry = words.unpack(os.pread(memory.fileno(), words.size, entry))
                holders = [file for file in mapped if file.start <= dynamic < file.end]
                if holders:
                    order[min(holders, key=lambda file: file.end - file.start)] = None
                if not entry:
                    break
        return list({**order, **dict.fromkeys(mapped)})
    return None


def read_root(pid: int) -> tuple[str | None, str]:
    """Return its root if that is not ours, and the prefix that its paths in /proc then have."""
    link = f"/proc/{pid}/root"
    shown = os.readlink(link)
    if os.readlink(f"/proc/{pid}/ns/mnt") != os.readlink("/proc/self/ns/mnt"):
        return link, shown.rstrip("/")
    return (None, "") if shown == "/" else (shown, shown)


def unreadable(pid: int, error: OSError) -> SymsimError:
    """Return the error for a process that /proc does not show us."""
    if isinstance(error, PermissionError):
        return SymsimError(f"process {pid}: permission denied; run symsim as its user, or as root")
    if os.path.isdir(f"/proc/{pid}"):
        return SymsimError(f"process {pid}: it has no program: it has ended, or is the kernel's")
    return SymsimError(f"process {pid}: there is no such process")


def _read(pid: int, name: str) -> str:
    with open(f"/proc/{pid}/{name}", "rb") as stream:
        return os.fsdecode(stream.read())
