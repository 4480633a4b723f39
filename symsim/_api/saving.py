"""Writes the files that a caller asks for: whole or not at all, and never over an input."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, as_path
from symsim._model.errors import FileError

_PNG = b"\x89PNG"  # the only kind of binary file that symsim writes
_ARCHIVES_THAT_START_AS_TEXT = (b"!<arch>", b"!<thin>")
_UTF16 = (b"\xff\xfe", b"\xfe\xff")  # as PowerShell saves a redirected report
_LOCK_SECONDS = 10


def save_file(path: StrPath | IO[bytes], data: bytes, inputs: Iterable[str] = ()) -> None:
    """Write a file, or raise ``FileError``. A binary file, or one of ``inputs``, is left alone."""
    if hasattr(path, "write"):
        path.write(data)
        return
    name = as_path(path)
    with _writing(name):
        if _is_stream(name):
            with open(name, "ab") as stream:
                stream.write(data)
            return
        if os.path.exists(name):
            _refuse_input(name, inputs)
        real = os.path.realpath(name)
        with open(f"{real}.{os.urandom(4).hex()}.tmp", "xb") as draft:
            _replace(real, draft, lambda: data)


def update_file(path: str, change: Callable[[bytes], bytes]) -> None:
    """Change a file, or make it. Others who do the same take turns, as they do in git.

    The new contents are written to ``NAME.lock``, which only one process can create.
    """

    def changed() -> bytes:
        return change(FileSystem().read_bytes(path) if os.path.exists(path) else b"")

    real = os.path.realpath(path)
    with _writing(path), _create_when_free(f"{real}.lock") as draft:
        _replace(real, draft, changed)


def _create_when_free(path: str) -> IO[bytes]:
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(FileExistsError):
            return open(path, "xb")
        time.sleep(0.02)
    raise FileError(path, "is in the way; remove it if no other symsim is running")


def _replace(path: str, draft: IO[bytes], contents: Callable[[], bytes]) -> None:
    """Fill a new file, and put it in another's place with that one's mode and owner."""
    try:
        with draft:
            if os.path.exists(path):
                os.close(os.open(path, os.O_WRONLY))  # a read-only file is to stay as it is
                shutil.copymode(path, draft.name)
                with contextlib.suppress(OSError, AttributeError):  # only root may give files away
                    os.chown(draft.name, os.stat(path).st_uid, os.stat(path).st_gid)
            draft.write(contents())
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, path)
    except BaseException:
        os.remove(draft.name)
        raise


def _is_stream(name: str) -> bool:
    """Tell a pipe or a device. Standard output is one, even if it is redirected to a file."""
    is_descriptor = name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (os.path.exists(name) and not os.path.isfile(name))


def _refuse_input(name: str, inputs: Iterable[str]) -> None:
    head = FileSystem().read_head(name, 512)
    is_binary = b"\0" in head and not head.startswith((_PNG, *_UTF16))
    if is_binary or head.startswith(_ARCHIVES_THAT_START_AS_TEXT):
        raise FileError(name, "is a binary, and symsim will not write over one")
    is_source = name.endswith((".py", ".pyw", ".pth"))  # an import reads any of these
    if is_source or any(os.path.samefile(name, other) for other in inputs if os.path.exists(other)):
        raise FileError(name, "is an input, and symsim will not replace it")


@contextlib.contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = FileError.from_os_error(name, error).cause
        raise FileError(name, f"cannot be written: {cause}") from None
