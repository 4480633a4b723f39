"""The reasons, other than a missing name, for which ld.so gives up on a mapped object."""

from __future__ import annotations

from collections.abc import Sequence

from symsim._loaders.elf.step_log import Lookup, Mapped, StepLog
from symsim._loaders.glibc.hwcaps import Capabilities
from symsim._loaders.glibc.matching import find_row
from symsim._loaders.glibc.profile import Profile
from symsim._model.elf import ElfBinary
from symsim._model.elf_symbols import STV_PROTECTED

_RELR_MARKER = "GLIBC_ABI_DT_RELR"
# Architectures on which a file without PT_GNU_STACK gets a stack that is not executable.
_SAFE_STACK_BY_DEFAULT = ("aarch64", "ppc64", "riscv32", "riscv64", "loongarch64")


def wants_executable_stack(binary: ElfBinary) -> bool:
    """Tell whether a file asks for an executable stack, outright or by saying nothing."""
    if binary.executable_stack is None:
        return binary.machine not in _SAFE_STACK_BY_DEFAULT
    return binary.executable_stack


def check_object(mapped: Mapped, profile: Profile, cpu: Capabilities, step_log: StepLog) -> None:
    """Apply the checks that hold at start-up and for dlopen alike."""
    binary = mapped.binary
    if profile.checks_isa_level and binary.isa_level > 1:
        if cpu.assumption:
            step_log.assumptions.append(cpu.assumption)
        if cpu.isa_level is not None and binary.isa_level > cpu.isa_level:
            reason = f"it needs an x86-64-v{binary.isa_level} CPU, and this is v{cpu.isa_level}"
            error = f"{mapped.path}: CPU ISA level is lower than required"
            step_log.refuse(mapped, "isa-level", reason, error)
    if binary.has_relr and not any(need.name == _RELR_MARKER for need in binary.version_needs):
        uses_libc = any(name.startswith("libc.so.") for name in binary.needed)
        if not profile.supports_relr:
            reason = "it has packed relocations (DT_RELR), which need glibc 2.36"
            step_log.refuse(mapped, "relr", reason, "Segmentation fault")
        elif profile.requires_relr_marker and uses_libc and binary.version_needs:
            reason = f"it has packed relocations (DT_RELR), but does not ask for {_RELR_MARKER}"
            error = f"{mapped.path}: DT_RELR without {_RELR_MARKER} dependency"
            step_log.refuse(mapped, "relr", reason, error)


def check_opened(mapped: Mapped, step_log: StepLog) -> None:
    """Refuse an object that may be loaded only at start-up."""
    if mapped.binary.no_open:
        error = f"{mapped.path}: shared object cannot be dlopen()ed"
        step_log.refuse(mapped, "no-open", "it was linked with -z nodlopen", error)


def refuse_executable_stacks(objects: Sequence[Mapped], step_log: StepLog) -> None:
    """Refuse the objects that want an executable stack, where the loader will not grant one."""
    why = "dlopen no longer grants from glibc 2.41" if step_log.step else "GLIBC_TUNABLES forbids"
    for mapped in objects:
        if wants_executable_stack(mapped.binary):
            reason = f"it asks for an executable stack, which {why}"
            error = f"{mapped.path}: cannot enable executable stack as shared object requires"
            step_log.refuse(mapped, "executable-stack", reason, error)


def check_protected_symbols(lookups: Sequence[Lookup], step_log: StepLog) -> None:
    """Refuse a program's copy or canonical PLT entry for a protected symbol, if that is forbidden.

    This is _dl_check_protected_symbol. A library forbids it by -mno-direct-extern-access.
    """
    for lookup in lookups:
        provider, references = lookup.provider, lookup.references
        if provider is None or not provider.binary.needs_indirect_access:
            continue
        ours, theirs = lookup.importer.binary.symbols, provider.binary.symbols
        protected = [
            name
            for name in sorted(lookup.names)
            if references.kind == "copy"
            or (references.kind == "call" and ours.values[references.rows[name]])
            if (row := find_row(provider.binary, references, name)) is not None
            and theirs.others[row] & 3 == STV_PROTECTED
        ]
        if protected:
            reason = (
                "the program reaches its protected symbols directly, which it was built to forbid; "
                "compile the program with -fPIC"
            )
            error = f"{provider.path}: error due to GNU_PROPERTY_1_NEEDED_INDIRECT_EXTERN_ACCESS"
            step_log.refuse(provider, "protected-copy", reason, error, protected)
