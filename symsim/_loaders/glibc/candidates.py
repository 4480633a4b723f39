"""Judges a file that the search meets, as open_verify and _dl_map_object_from_fd do.

A file for another class or machine is skipped, and the search goes on. Any other defect ends it,
even if a good copy comes later.
"""

from __future__ import annotations

import errno
import stat
from typing import NamedTuple

from symsim._formats.binaries import read_binary, sniff_format, wrong_format_error
from symsim._formats.elf import header as elf
from symsim._formats.elf.machines import machine_name
from symsim._fs.files import FileSystem
from symsim._loaders.elf.platforms import EF_ARM_ABI_FLOAT_HARD, EF_ARM_ABI_FLOAT_SOFT
from symsim._loaders.glibc.profile import Profile
from symsim._model.binary import SYSTEMS
from symsim._model.elf import ElfBinary
from symsim._model.errors import FileError, FileErrorKind
from symsim._model.linkmap import Outcome

_OSABI_SYSV, _OSABI_GNU, _OSABI_ARM_AEABI = 0, 3, 64
_MAX_GNU_ABI_VERSION = 3
_ARM_FLOAT_ABIS = EF_ARM_ABI_FLOAT_HARD | EF_ARM_ABI_FLOAT_SOFT
_SMALLEST_PAGE = 4096
_PAST_END = "ELF load command past end of file"
_LOADERS_WORDS: dict[FileErrorKind | None, str] = {
    "no-dynamic-section": "object file has no dynamic section",
    "no-loadable-segment": "object file has no loadable segments",
    "truncated-program-headers": "cannot read file data",
}


class Verdict(NamedTuple):
    """What becomes of a file. ``reason`` is in our words, and ``error`` in the loader's."""

    outcome: Outcome
    reason: str | None = None
    error: str | None = None
    errno: int = 0
    wrong_machine: bool = False
    crashes: bool = False


_ABSENT = {code: Verdict("absent", errno=code) for code in (errno.ENOENT, errno.ENOTDIR)}


def _refuse(reason: str, error: str) -> Verdict:
    return Verdict("refused", reason, error)


def judge_header(files: FileSystem, path: str, program: ElfBinary, profile: Profile) -> Verdict:
    """Judge a candidate by its first bytes."""
    try:
        mode = files.stat(path).st_mode
    except OSError as error:
        if error.errno in _ABSENT:
            return _ABSENT[error.errno]
        return Verdict(
            "skipped", FileError.from_os_error(path, error).cause, errno=error.errno or 0
        )
    if stat.S_ISDIR(mode):
        return _refuse("it is a folder", "cannot read file data: Error 21")
    if not files.is_readable(path):
        return Verdict("skipped", "permission denied", errno=errno.EACCES)
    try:
        head = files.read_head(path, 256)
    except FileError as error:
        return _refuse(error.cause, "cannot read file data")
    if len(head) < elf.HEADER_SIZES[program.bits]:
        cause = f"truncated: only {len(head)} bytes long"
        return _refuse(
            cause if head.startswith(elf.MAGIC) else wrong_format_error("", head).cause,
            "file too short",
        )
    if not head.startswith(elf.MAGIC):
        other_format = sniff_format(head)
        reason = wrong_format_error("", head).cause
        reason = f"it is a {SYSTEMS[other_format]} file" if other_format else reason
        return _refuse(reason, "invalid ELF header")
    if head[elf.EI_CLASS] != program.bits // 32:
        other = 96 - program.bits
        reason = f"it is {other}-bit, and the program is {program.bits}-bit"
        return Verdict("skipped", reason, f"wrong ELF class: ELFCLASS{other}", wrong_machine=True)
    try:
        return _judge_fields(elf.parse_header(head, path), program, profile)
    except FileError as error:
        return _refuse(error.cause, f"ELF file data encoding not {program.byte_order}-endian")


def _judge_fields(header: elf.Header, program: ElfBinary, profile: Profile) -> Verdict:
    reason = f"it is for {header.machine}, and the program for {program.machine}"
    foreign = Verdict("skipped", reason, wrong_machine=True)
    if header.byte_order != program.byte_order:
        reason = f"it is {header.byte_order}-endian, and the program is {program.byte_order}-endian"
        swapped = int.from_bytes(header.machine_number.to_bytes(2, "little"), "big")
        reads_as_ours = machine_name(swapped, header.bits) == program.machine
        if profile.skips_foreign_byte_order and not reads_as_ours:
            return foreign._replace(reason=reason)
        return _refuse(reason, f"ELF file data encoding not {program.byte_order}-endian")
    if error := _ident_error(header):
        if profile.skips_foreign_byte_order and header.machine != program.machine:
            return foreign
        return _refuse(f"its header is not one for Linux ({error})", error)
    if header.version != 1:
        return _refuse("its header is corrupt", "ELF file version does not match current one")
    if header.machine != program.machine:
        return foreign
    if header.machine == "arm" and (
        (header.flags | program.machine_flags) & _ARM_FLOAT_ABIS == _ARM_FLOAT_ABIS
    ):
        return Verdict("skipped", "it passes floating-point arguments the other way")
    if header.type not in (elf.ET_DYN, elf.ET_EXEC):
        return _refuse("it is not a shared library", "only ET_DYN and ET_EXEC can be loaded")
    if header.segment_size != elf.SEGMENT_SIZES[header.bits]:
        return _refuse("its header is corrupt", "ELF file's phentsize not the expected size")
    return Verdict("chosen")


def _ident_error(header: elf.Header) -> str | None:
    ident = header.ident
    abi = ident[elf.EI_OSABI]
    if ident[elf.EI_VERSION] != 1:
        return "ELF file version ident does not match current one"
    if abi not in (_OSABI_SYSV, _OSABI_GNU) and (header.machine, abi) != ("arm", _OSABI_ARM_AEABI):
        return "ELF file OS ABI invalid"
    highest = _MAX_GNU_ABI_VERSION if abi == _OSABI_GNU else 0
    if ident[elf.EI_ABIVERSION] > highest and not header.machine.startswith("mips"):
        return "ELF file ABI version invalid"
    return "nonzero padding in e_ident" if any(ident[elf.EI_PAD :]) else None


def judge_contents(files: FileSystem, path: str, profile: Profile) -> ElfBinary | Verdict:
    """Read a candidate whose header passed. Return its facts, or why it is refused."""
    try:
        binary = read_binary(files, path)
    except FileError as error:
        if error.kind == "truncated-segments" and profile.checks_file_size:
            return _refuse(error.cause, _PAST_END)
        # Where ld.so has no message for the defect, it crashes.
        words = _LOADERS_WORDS.get(error.kind)
        return Verdict("refused", error.cause, words, crashes=error.is_damage and not words)
    assert isinstance(binary, ElfBinary)
    if error_text := _alignment_error(binary, profile):
        reason = "its segments are not aligned, as after strip is run on the output of patchelf"
        return _refuse(reason, error_text)
    if binary.loads_past_end and profile.checks_file_size:
        return _refuse("one of its segments starts beyond the end of the file", _PAST_END)
    if binary.is_fixed_address:
        return _refuse("it is a program, not a library", "cannot dynamically load executable")
    if binary.is_pie and profile.refuses_pie:
        error_text = "cannot dynamically load position-independent executable"
        return _refuse("it is a program, not a library", error_text)
    return binary


def _alignment_error(binary: ElfBinary, profile: Profile) -> str | None:
    for skew, align in binary.load_alignments:
        if not profile.checks_segment_alignment:
            if skew % _SMALLEST_PAGE:
                return "ELF load command address/offset not page-aligned"
        elif align % _SMALLEST_PAGE:
            return "ELF load command alignment not page-aligned"
        elif skew & (align - 1):
            return "ELF load command address/offset not properly aligned"
    return None
