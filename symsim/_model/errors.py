"""What symsim raises. A fault in the inspected program is a finding, never an exception."""

from __future__ import annotations

from typing import Literal

FileErrorKind = Literal[
    # The file could not be opened or read.
    "missing",
    "unreadable",
    # It is not of the format that was wanted.
    "empty",
    "script",
    "archive",
    "lfs-pointer",
    "linker-script",
    "mach-o",  # but of no use here: an object, say, or for another CPU
    "zip",
    "unknown-format",
    # It is a sound ELF file, but of no use here.
    "wrong-elf-type",  # such as an object file or a core dump, where a library was wanted
    "no-dynamic-section",  # such as a separate file of debug information
    # It is of the right format, and damaged.
    "truncated",
    "truncated-program-headers",
    "truncated-segments",
    "no-loadable-segment",
    "corrupt",
    # It is text that does not parse.
    "syntax",
    # It is more than symsim is prepared to read.
    "over-limit",
]
_DAMAGE = (
    "truncated",
    "truncated-program-headers",
    "truncated-segments",
    "no-loadable-segment",
    "corrupt",
)


class SymsimError(Exception):
    """A request that cannot be carried out. The message names the file and the cause."""


class FileError(SymsimError):
    """A file that is missing, unreadable or malformed.

    ``cause`` is for people to read, and ``kind``, where it is known, is for code to test.
    """

    def __init__(self, path: str, cause: str, kind: FileErrorKind | None = None) -> None:
        super().__init__(path, cause, kind)
        self.path = path
        self.cause = cause
        self.kind = kind

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"

    @property
    def is_damage(self) -> bool:
        """Whether the file is of the format that was wanted, but truncated or corrupt."""
        return self.kind in _DAMAGE

    @classmethod
    def from_os_error(cls, path: str, error: OSError) -> FileError:
        """Convert an error of the operating system's."""
        text = error.strerror or str(error)
        is_missing = isinstance(error, (FileNotFoundError, NotADirectoryError))
        return cls(path, text[:1].lower() + text[1:], "missing" if is_missing else "unreadable")
