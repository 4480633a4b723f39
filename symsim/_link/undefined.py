"""Decides, once every input is in, which references fail the link."""

from __future__ import annotations

import re
from collections.abc import Iterator

from symsim._demangle.predicates import may_be_from_runtime
from symsim._formats.objects.coff import IMPORT_PREFIX
from symsim._link.exports import is_private
from symsim._link.liveness import used_names
from symsim._link.rules.dependencies import checks_shared_libraries
from symsim._link.session import Session, UndefinedReference
from symsim._link.table import Unit

# What linkers and their default scripts define.
_ELF_SYMBOLS = re.compile(
    r"_GLOBAL_OFFSET_TABLE_|_DYNAMIC|_PROCEDURE_LINKAGE_TABLE_|_TLS_MODULE_BASE_|_{0,2}etext|_?edata"
    r"|_?end|__end__|_{1,2}bss_(?:start|end)_{0,2}|__(?:ehdr|executable|tdata)_start|__GNU_EH_FRAME_HDR"
    r"|__(?:(?:preinit|init|fini)_array|rela?_iplt|exidx)_(?:start|end)|\.TOC\.|__global_pointer\$"
    r"|_gp(?:_disp)?|__gnu_local_gp|_SDA2?_BASE_|_(?:save|rest)(?:gpr[01]?|fpr|vr)_\d+"
)
_MSVC_SYMBOLS = re.compile(
    r"_{2,3}(?:ImageBase|AbsoluteZero|guard_\w+|safe_se_handler_\w+|enclave_config|volatile_metadata"
    r"|dynamic_value_reloc_table|hybrid_\w+|arm64x_\w+|x64_code_ranges_\w+|buildid)"
)
_MINGW_SYMBOLS = re.compile(
    r"_*(?:ImageBase|image_base__|[CD]TOR_LIST__|RUNTIME_PSEUDO_RELOC_LIST\w+|rt_psrelocs_\w+|etext"
    r"|(?:data|bss|IAT|tls|crt_x\w)_(?:start|end)__|end(?:__)?|(?:size_of|m..or)_\w+__|dll__"
    r"|(?:section|file)_alignment__|subsystem__|loader_flags__|dll_characteristics__)"
)


def find_undefined(session: Session) -> None:
    """Put each unanswered reference in ``undefined``, or in ``unsure`` if inputs are opaque."""
    job = session.job
    if job.kind == "object":
        return
    found = [
        *_undefined_in_objects(session),
        *_undefined_roots(session),
        *_undefined_in_libraries(session),
    ]
    is_blind = bool(job.sources) or any(
        u.facts.opaque and not u.facts.entries for u in session.table.units
    )
    lacks_runtime = job.lacks_runtime or bool(session.absent_runtime)
    for reference in found:
        is_unsure = is_blind or (
            lacks_runtime and may_be_from_runtime(reference.name.removeprefix(IMPORT_PREFIX))
        )
        (session.unsure if is_unsure else session.undefined).append(reference)


def resolve_name(session: Session, name: str) -> str | None:
    """Return the defined name that answers a reference. On Windows it can be another."""
    table, job, seen = session.table, session.job, set()
    while name not in seen:
        seen.add(name)
        spellings = [name]
        if job.format == "coff" and name.startswith(IMPORT_PREFIX) and job.linker != "bfd":
            spellings.append(name.removeprefix(IMPORT_PREFIX))  # with a warning, LNK4217
        elif job.is_mingw and not job.no_auto_import:
            spellings.append(IMPORT_PREFIX + name)
        if found := next(filter(table.is_defined, spellings), None):
            return found
        name = table.fallbacks.get(name, name)
    return None


def _is_missing(session: Session, name: str) -> bool:
    job = session.job
    if resolve_name(session, name) or name.startswith(tuple(job.assumed_prefixes)):
        return False
    own = _MSVC_SYMBOLS if job.is_msvc else _MINGW_SYMBOLS if job.is_mingw else _ELF_SYMBOLS
    if own.fullmatch(name) or (name == "__dso_handle" and job.linker != "bfd"):
        return False
    if match := re.fullmatch(r"__(?:start|stop)_(\w+)", name):
        sections = (section for unit in session.table.units for section in unit.facts.sections)
        return all(section.name != match[1] for section in sections)
    # In a program, the calls that find thread-local variables are rewritten away.
    return not (job.kind == "program" and name in ("__tls_get_addr", "___tls_get_addr"))


def _undefined_in_objects(session: Session) -> list[UndefinedReference]:
    job, table = session.job, session.table
    is_allowed = job.allow_undefined
    if is_allowed is None:
        is_allowed = job.kind == "library" and job.format == "elf"
    # For GNU ld, a shared library's strong reference makes an object's weak one strong.
    hardened = table.weakly_used & table.shared_referrers.keys() if job.linker == "bfd" else ()
    names = {
        name
        for name in (*table.regular_referrers, *hardened)
        if not is_allowed or name in table.hidden or ("@" in name and job.format == "elf")
        if not table.is_defined(name) and _is_missing(session, name)
    }
    if job.linker == "mold" and job.kind == "library":
        names -= {
            name for name in names & table.weakly_used if _is_first_used_weakly(session, name)
        }
    undefined = [
        UndefinedReference(name, unit)
        for unit in (table.units if names else ())
        for name, weak in table.references(unit)
        if name in names and unit.library is None
        if not weak
        or (job.linker != "mold" and not isinstance(table.regular_referrers.get(name), Unit))
    ]
    if job.is_msvc or not undefined:
        return undefined
    used = used_names(
        session,
        {reference.referrer for reference in undefined if isinstance(reference.referrer, Unit)},
    )
    return [reference for reference in undefined if (reference.referrer, reference.name) in used]


def _is_first_used_weakly(session: Session, name: str) -> bool:
    """When it links a library, mold treats a name as weak if its first reference is."""
    table = session.table
    uses = (use for unit in table.units if unit.library is None for use in table.references(unit))
    return next(weak for used, weak in uses if used == name)


def _undefined_roots(session: Session) -> Iterator[UndefinedReference]:
    if not (session.job.is_msvc and session.job.allow_undefined):
        required = (root for root in session.roots if root.required)
        yield from (
            UndefinedReference(root.name, root)
            for root in required
            if _is_missing(session, root.name)
        )


def _undefined_in_libraries(session: Session) -> Iterator[UndefinedReference]:
    """GNU ld checks all libraries; lld and gold, those whose needs are on the line; mold, none."""
    table, linker = session.table, session.job.linker
    if linker == "mold" or not checks_shared_libraries(session):
        return
    libraries = [unit for unit in table.units if unit.library is not None]
    sonames = {unit.soname for unit in libraries}
    for unit in libraries:
        assert unit.library is not None
        if linker != "bfd" and not sonames.issuperset(unit.library.binary.needed):
            continue
        for name in (name for name, weak in table.references(unit) if not weak):
            # GNU ld leaves a name that an object uses to that object; lld lets it make it weak.
            is_used = name in table.regular_referrers or name in table.weakly_used
            is_used = is_used and not session.job.collect_garbage
            is_excused = is_used if linker == "bfd" else table.is_optional(name)
            if name in table.shared or (is_excused and name not in table.defined):
                continue
            if name not in table.defined:
                if _is_missing(session, name) and not _has_old_version(libraries, name):
                    yield UndefinedReference(name, unit)
            elif linker == "bfd" and is_private(session, name):
                yield UndefinedReference(name, unit, "private", table.defined[name].unit)


def _has_old_version(libraries: list[Unit], name: str) -> bool:
    """A library's plain reference can take a version that is no longer the default."""
    return any(name in unit.library.binary.exports.names for unit in libraries if unit.library)
