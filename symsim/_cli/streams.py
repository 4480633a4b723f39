"""Standard output and error, which may be closed, full, or a pipe that nobody reads any more."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO, cast


class OutputError(Exception):
    """Standard output cannot be written. It is no OSError, as argparse would swallow that."""

    def __init__(self, error: OSError) -> None:
        super().__init__(f"standard output: {(error.strerror or str(error)).lower()}")
        self.is_broken_pipe = isinstance(error, BrokenPipeError)


class _Closed(io.StringIO):
    def write(self, _text: str) -> int:
        raise OSError(errno.EBADF, "is closed")

    @property
    def buffer(self) -> Any:
        return self


class _Guarded:
    """A stream whose failure raises ``OutputError`` if it ``is_needed``, and otherwise nothing."""

    def __init__(self, stream: TextIO | None, *, is_needed: bool) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        self.stream = stream or _Closed()
        self.is_needed = is_needed

    def write(self, text: Any) -> int:
        with self.watching():
            self.stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self.watching():
            self.stream.flush()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python flushes what is left at exit, and a second failure would change the status.
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.stream.fileno())
            if self.is_needed:
                raise OutputError(error) from None

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.stream, name)
        return _Guarded(found, is_needed=self.is_needed) if name == "buffer" else found


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    """Within the block, losing the output raises ``OutputError``, and losing a message does not."""
    with (
        contextlib.redirect_stdout(cast("TextIO", _Guarded(sys.stdout, is_needed=True))),
        contextlib.redirect_stderr(cast("TextIO", _Guarded(sys.stderr, is_needed=False))),
    ):
        yield


def reserve_standard_descriptors() -> None:
    """Fill any of descriptors 0 to 2 that is closed, or a file or a worker's pipe would get it."""
    with contextlib.suppress(OSError):
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        os.close(descriptor)
