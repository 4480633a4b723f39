"""Starts an ELF process: finds the program's interpreter, and picks glibc or musl by it."""

from __future__ import annotations

import attrs

from symsim._formats.binaries import read_binary
from symsim._fs.system import System, files_of
from symsim._loaders.elf.base import ElfLoader, absolute
from symsim._loaders.elf.platforms import describe_platform, glibc_interpreters, musl_interpreter
from symsim._loaders.elf.step_log import Found
from symsim._loaders.glibc.loader import GlibcLoader
from symsim._loaders.musl.loader import MuslLoader
from symsim._loaders.simulation import BARE_PROGRAM, Loader
from symsim._model.binary import Binary
from symsim._model.elf import ElfBinary
from symsim._model.elf_symbols import DynamicSymbols
from symsim._model.errors import FileError
from symsim._model.linkmap import Attempt, LinkMap
from symsim._model.paths import base_name


def start(system: System, binary: Binary) -> tuple[Loader, LinkMap]:
    """Start a program, or for a library a bare program that could open it."""
    assert isinstance(binary, ElfBinary)
    assumptions = []
    name = binary.interpreter if binary.kind == "program" else None
    found = _find_interpreter(system, name, binary) if name is not None else None
    is_musl = "musl" in base_name(name or "")
    program = binary
    if name is None:
        is_musl, found = _usual_interpreter(system, binary)
    if found is not None and found.binary is not None:  # Alpine links glibc's name to musl
        is_musl = "__libc_start_main" in found.binary.exports.names
    if binary.kind == "library":
        program = _bare_program(binary, found, is_musl=is_musl)
        if found is None:
            assumptions.append(
                f"the usual search rules and folders apply, as the system has no "
                f"{'musl' if is_musl else 'glibc'} loader for {describe_platform(binary)}"
            )
    elif name is None:
        assumptions.append(f"{binary.path} is statically linked, so no loader starts it")
        program = _without_requests(binary)
    if binary.machine.startswith("machine-"):
        assumptions.append(f"the relocation types of {binary.machine} are not known")
    kind: type[ElfLoader] = MuslLoader if is_musl else GlibcLoader
    loader = kind(system, program, found)
    return loader, LinkMap(assumptions=tuple(assumptions)) + loader.start()


def _find_interpreter(system: System, name: str, program: ElfBinary) -> Found:
    """Open the interpreter as the kernel does: by its path alone."""
    files, path = files_of(system), absolute(name, system.cwd)
    if not files.exists(path):
        attempt = Attempt(path=path, rule="interpreter", outcome="absent")
        return Found(attempts=(attempt,), error=f"{program.path}: No such file or directory")
    # Another machine's files, and a program without the bit, may be a copy that has lost modes.
    is_started = not system.root and program.kind == "program" and files.is_executable(program.path)
    if is_started and not files.is_executable(path):
        reason = "it lacks the permission to execute"
        attempt = Attempt(path=path, rule="interpreter", outcome="refused", reason=reason)
        return Found(attempts=(attempt,), error=f"{program.path}: Permission denied")
    try:
        binary = read_binary(files, path)
    except FileError as error:
        reason, wrong_machine = error.cause, False
    else:
        if isinstance(binary, ElfBinary) and binary.machine == program.machine:
            attempt = Attempt(path=path, rule="interpreter", outcome="chosen")
            return Found(attempts=(attempt,), binary=binary)
        reason = f"it is for {binary.machine}, and the program for {program.machine}"
        wrong_machine = binary.machine != program.machine
    attempt = Attempt(
        path=path, rule="interpreter", outcome="refused", reason=reason, wrong_machine=wrong_machine
    )
    return Found(attempts=(attempt,), error=f"{program.path}: Accessing a corrupted shared library")


def _usual_interpreter(system: System, binary: ElfBinary) -> tuple[bool, Found | None]:
    """Return whether a file that names no interpreter is for musl, and that loader if it exists."""
    names = (*binary.needed, binary.soname or "", base_name(binary.path))
    wants_musl = any(n == "libc.so" or n.startswith(("libc.musl-", "ld-musl-")) for n in names)
    wants_glibc = "libc.so.6" in binary.needed or any(
        need.name.startswith("GLIBC_") for need in binary.version_needs
    )
    choices = [] if wants_musl else [(False, name) for name in glibc_interpreters(binary)]
    if wants_musl or not wants_glibc:
        choices.append((True, musl_interpreter(binary)))
    for is_musl, name in choices:
        found = _find_interpreter(system, name, binary)
        if found.binary is not None:
            return is_musl, found
    return wants_musl, None


def _bare_program(library: ElfBinary, interpreter: Found | None, *, is_musl: bool) -> ElfBinary:
    """Return a program that needs only the C library, and defines nothing."""
    symbols = DynamicSymbols()
    needed = ("libc.so" if is_musl else "libc.so.6",) if interpreter else ()
    return ElfBinary(
        path=BARE_PROGRAM,
        format="elf",
        machine=library.machine,
        bits=library.bits,
        byte_order=library.byte_order,
        machine_flags=library.machine_flags,
        kind="program",
        soname=None,
        needed=needed,
        requests=tuple(("needed", name) for name in needed),
        interpreter=interpreter.attempts[0].path if interpreter else None,
        exports=symbols.export_table(),
        imports=symbols.import_table(),
        symbols=symbols,
    )


def _without_requests(program: ElfBinary) -> ElfBinary:
    """Return a static program as it runs: no loader reads what its dynamic section may hold."""
    return attrs.evolve(program, requests=(), version_needs=(), symbols=DynamicSymbols())
