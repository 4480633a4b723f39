"""Tells the processes in which the audit module would be noticed, and so must not stay."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from symsim._formats.elf import tags
from symsim._formats.elf.image import PT_DYNAMIC, PT_TLS, Image
from symsim._formats.elf.loadable import require_loadable
from symsim._formats.probe import dynamic_strings
from symsim._fs.cache import cache_by_contents
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from symsim._model.paths import base_name

# With an audit module, the loader sizes static TLS before it has seen the program's libraries, and
# adds 288 bytes. Libraries that need more than the module leaves of those would use up the room
# that is meant for dlopen, or fail to load at all, as jemalloc does.
SPARE_STATIC_TLS = 192

# Tools that replace the loader's allocator, and trip over the memory of an audit module.
_INSTRUMENTING_TOOLS = ("valgrind",)

_CONFINES = re.compile(rb"\0(?:chroot|pivot_root|setns|unshare|seccomp_load)\0")
_IS_GENERAL = re.compile(rb"dlopen\0|posix_spawnp?\0")
_T = TypeVar("_T")


def is_sandbox(program: str) -> bool:
    """Tell a tool such as chroot or bwrap, whose children may not reach the module or its socket.

    An interpreter, and any program in Rust, imports the same functions without using them.
    """
    return _read(_is_sandbox, program) or False


def is_instrumenting(program: str) -> bool:
    """Tell a tool under which a program behaves otherwise if it has an audit module."""
    return base_name(program).startswith(_INSTRUMENTING_TOOLS)


def is_emulator(program: str) -> bool:
    """Tell a static program that runs a loader inside itself, as qemu-user does."""
    return _read(_is_static, program) or False


def static_tls(library: str) -> int:
    """Return how many bytes of static TLS a library needs."""
    return _read(_static_tls, library) or 0


def _read(reader: Callable[[FileSystem, str], _T], path: str) -> _T | None:
    try:
        return reader(FileSystem(), path)
    except FileError:
        return None


@cache_by_contents(4096)
def _is_sandbox(files: FileSystem, path: str) -> bool:
    names = dynamic_strings(files, path)
    return bool(_CONFINES.search(names)) and not _IS_GENERAL.search(names)


@cache_by_contents(4096)
def _is_static(files: FileSystem, path: str) -> bool:
    with files.open(path) as stream:
        return Image(stream, path).segment(PT_DYNAMIC) is None


@cache_by_contents(4096)
def _static_tls(files: FileSystem, path: str) -> int:
    with files.open(path) as stream:
        image = Image(stream, path)
        segment = image.segment(PT_TLS)
        if segment and dict(require_loadable(image)).get(tags.DT_FLAGS, 0) & tags.DF_STATIC_TLS:
            return segment.memory_size
        return 0
