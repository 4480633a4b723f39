"""Temporary folders for what is unpacked from wheels and images.

A failure here is the fault of this machine, and of no inspected file. So it is never a
``FileError``, which a scan would take for one bad file and pass over.
"""

from __future__ import annotations

import atexit
import contextlib
import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator

from symsim._model.errors import SymsimError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_owners: dict[str, int] = {}  # a forked process must not remove its parent's folders
_assigned_stem: str | None = None


def new_stem() -> str:
    """Return a unique start for the paths of temporary folders."""
    with writing():
        return os.path.join(tempfile.gettempdir(), f"symsim-{os.urandom(8).hex()}")


def assign_stem(stem: str | None) -> None:
    """Name this process's folders as its parent says, which can then remove them if it dies."""
    global _assigned_stem
    _assigned_stem = stem


def make_folder() -> str:
    """Make a private folder. It lasts until ``remove_folder``, or until this process ends."""
    folder = f"{_assigned_stem or new_stem()}-{os.urandom(4).hex()}"
    _owners[folder] = os.getpid()  # first, as a signal may come at any point
    with writing():
        os.mkdir(folder, 0o700)
    return folder


def remove_folder(folder: str) -> None:
    """Remove a folder of this process's. If that is interrupted, it is finished at exit."""
    if _owners.get(folder) == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)
        _owners.pop(folder, None)


def remove_leftovers(stem: str) -> None:
    """Remove the folders of a process that was assigned this stem, and has ended."""
    for folder in glob.glob(glob.escape(stem) + "-*"):
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def writing() -> Iterator[None]:
    """Blame the temporary folder for any ``OSError`` in the block."""
    try:
        yield
    except OSError as error:
        raise unusable_error(error.strerror or str(error)) from None


@contextlib.contextmanager
def needing_room() -> Iterator[None]:
    """Blame the temporary folder for a lack of room, in a block that can fail in other ways too."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise unusable_error(os.strerror(error.errno)) from None


def unusable_error(cause: str) -> SymsimError:
    """Return the error that ends a request for lack of a temporary folder, or of room in it."""
    folder = os.path.dirname(_assigned_stem) if _assigned_stem else tempfile.tempdir
    where = f"the temporary folder {folder}" if folder else "a temporary folder"
    cause = cause[:1].lower() + cause[1:]
    return SymsimError(f"cannot unpack into {where}: {cause}; set TMPDIR to another")


@atexit.register
def _remove_all() -> None:
    for folder in list(_owners):
        remove_folder(folder)
