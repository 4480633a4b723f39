"""Opens tar files, compressed or not, so that a crafted header cannot ask for all memory."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, cast

from symsim._fs import scratch
from symsim._model.errors import FileError

MAX_READ = 16 << 20  # tarfile reads a long name or an extended header in one call
_GZIP, _ZSTD, _XZ, _BZIP2 = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0", b"BZh"
_ZSTD_SKIPPABLE = b"\x2a\x4d\x18"  # a frame that pzstd writes first; its first byte varies
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, RecursionError, OverflowError)


class _Bounded:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.last_read = b""

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= MAX_READ:
            raise tarfile.ReadError(f"a header is over the limit of {MAX_READ:,} bytes")
        self.last_read = self._stream.read(size)
        return self.last_read

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _CheckedTar(tarfile.TarFile):
    """tarfile takes a damaged header for the end of the archive, which would hide files.

    A negative size has it read the same header over and over.
    """

    def next(self) -> tarfile.TarInfo | None:
        member = super().next()
        if member is None and any(cast("_Bounded", self.fileobj).last_read):
            raise tarfile.ReadError("a header is damaged")
        if member is not None and member.size < 0:
            raise tarfile.ReadError(f"its member {member.name!r} has a negative size")
        return member


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """Return a stream's contents, undoing gzip, zstd, xz or bzip2. It seeks well only forward."""
    magic = stream.read(6)
    stream.seek(0)
    if magic.startswith(_GZIP):
        return cast("IO[bytes]", gzip.GzipFile(fileobj=stream))
    if magic.startswith(_ZSTD) or magic[1:4] == _ZSTD_SKIPPABLE:
        import zstandard

        return zstandard.ZstdDecompressor().stream_reader(
            stream, read_across_frames=True, closefd=False
        )
    if magic == _XZ:
        return lzma.LZMAFile(stream)
    return bz2.BZ2File(stream) if magic.startswith(_BZIP2) else stream


@contextlib.contextmanager
def open_tar(stream: IO[bytes], path: str, what: str) -> Iterator[tarfile.TarFile]:
    """Open an uncompressed tar stream. Damage met while it is open becomes a ``FileError``."""
    with reporting_damage(path, what):
        bounded = cast("IO[bytes]", _Bounded(stream))
        with _CheckedTar(fileobj=bounded) as archive:
            yield archive


@contextlib.contextmanager
def reporting_damage(path: str, what: str) -> Iterator[None]:
    """Turn whatever the archive and compression modules raise into a ``FileError``."""
    try:
        with scratch.needing_room():
            yield
    except Exception as error:
        is_zstd = type(error).__name__ == "ZstdError"  # its package is imported only at need
        if not is_zstd and not isinstance(error, (*_DAMAGE, OSError, ValueError)):
            raise
        raise FileError(path, f"{what} cannot be unpacked: {error}") from None
