"""A link command as the user wrote it, and the job that the linker gets from it."""

from __future__ import annotations

from typing import Literal

import attrs

from symsim._fs.system import System
from symsim._model.errors import FileError

Tool = Literal["gcc", "clang", "cl", "ld", "link"]
Linker = Literal["bfd", "gold", "lld", "mold", "lld-link", "link.exe"]


@attrs.frozen(eq=False)
class Word:
    """One argument. Equal texts are different words, so that a fix can move just one.

    ``source`` is the response file that held it. ``for_linker`` marks what a compiler driver
    passes on unread, and ``implicit`` what the user never wrote.
    """

    text: str
    source: str | None = None
    for_linker: bool = False
    implicit: bool = False


@attrs.frozen(kw_only=True)
class Command:
    """A command with its response files read. To ask "what if", change the words.

    ``system`` has the command's own ``cd`` and variables applied. ``from_windows`` means that it
    was written for a Windows machine, where letter case is free and ``\\`` parts a path.
    ``unreadable`` holds the response files that symsim can read and the real tool cannot.
    If it ``is_compiled``, its source files are read as the objects that they became. It
    ``is_guessed`` if only the linker's complaints are known.
    """

    program: str
    tool: Tool
    words: tuple[Word, ...]
    system: System
    from_windows: bool = False
    unreadable: tuple[FileError, ...] = ()
    assumptions: tuple[str, ...] = ()
    is_compiled: bool = False
    is_guessed: bool = False


@attrs.frozen(kw_only=True, eq=False)
class Input:
    """A file or library that the linker is given, with the options in force at that place.

    With ``is_library``, ``name`` is what follows ``-l``. ``lazy`` is for an object after
    ``--start-lib``. ``named_by`` is the linker script or the object that asked for it.
    """

    name: str
    word: Word
    is_library: bool = False
    static: bool = False
    whole: bool = False
    as_needed: bool = False
    copy_needed: bool = False
    lazy: bool = False
    group: int | None = None
    named_by: str | None = None

    @property
    def spelling(self) -> str:
        return f"-l{self.name}" if self.is_library else self.name


@attrs.frozen
class Folder:
    """A folder to search for libraries. ``rule`` says who named it, such as ``-L``.

    It ``is_system`` if it belongs to the toolchain: the compiler's, the linker's, or one in LIB.
    """

    path: str
    rule: str
    is_system: bool = False


@attrs.frozen
class Root:
    """A symbol that an option asks for. If ``required``, the link fails without it.

    A ``loose`` name is as the source spells it, and matches a Windows name with decoration.
    """

    name: str
    reason: str
    required: bool = False
    loose: bool = False


@attrs.define(kw_only=True, eq=False)
class Job:
    """What the linker is asked to do. The option readers fill it in; later stages only read it.

    ``allow_undefined`` and ``allow_shared_undefined`` are None for the default of the output's
    kind. ``assumed_prefixes`` start the names that some runtime, which is not modelled, supplies.
    ``lacks_runtime`` means that the compiler's own libraries are not at hand. ``binds_inside``
    means that a library may keep its references to its own exported variables.
    """

    linker: Linker = "bfd"
    format: Literal["elf", "coff"] = "elf"
    machine: str = ""
    output: str = ""
    kind: Literal["program", "library", "object"] = "program"
    inputs: list[Input] = attrs.Factory(list)
    sources: list[str] = attrs.Factory(list)
    folders: list[Folder] = attrs.Factory(list)
    linker_folders: list[Folder] = attrs.Factory(list)
    roots: list[Root] = attrs.Factory(list)
    defined: list[str] = attrs.Factory(list)
    allow_undefined: bool | None = None
    allow_shared_undefined: bool | None = None
    allow_duplicates: bool = False
    entry: str | None = None
    assumed_prefixes: list[str] = attrs.Factory(list)
    lacks_runtime: bool = False
    assumptions: list[str] = attrs.Factory(list)

    # For the GNU family.
    sysroot: str = ""
    scripts: list[Input] = attrs.Factory(list)
    version_scripts: list[str] = attrs.Factory(list)
    lists: list[str] = attrs.Factory(list)  # files of names, which only have to be there
    symbol_files: list[str] = attrs.Factory(list)  # those of --just-symbols
    strict_versions: bool = False
    private_archives: set[str] = attrs.Factory(set)
    wrapped: set[str] = attrs.Factory(set)
    rpath: list[str] = attrs.Factory(list)
    rpath_link: list[str] = attrs.Factory(list)
    old_rpath_tag: bool = False
    interpreter: str | None = None
    is_pie: bool = False
    binds_inside: bool = False
    checks_overflow: bool = True
    export_all: bool = False
    collect_garbage: bool = False
    no_default_folders: bool = False
    no_auto_import: bool = False

    # For Windows.
    exports: list[str] = attrs.Factory(list)
    def_file: str | None = None
    default_libraries: list[Input] = attrs.Factory(list)
    barred_libraries: set[str] = attrs.Factory(set)
    no_default_libraries: bool = False
    whole_archives: set[str] = attrs.Factory(set)
    alternates: dict[str, str] = attrs.Factory(dict)
    agreements: list[str] = attrs.Factory(list)
    subsystem: str = ""
    no_entry: bool = False

    @property
    def is_msvc(self) -> bool:
        return self.linker in ("lld-link", "link.exe")

    @property
    def is_mingw(self) -> bool:
        return self.format == "coff" and not self.is_msvc

    def note_unknown_option(self, option: str) -> None:
        """Record an option that may matter, and that is not understood."""
        self.assumptions.append(
            f"the option {option} does not affect the result (it is not known to symsim)"
        )
