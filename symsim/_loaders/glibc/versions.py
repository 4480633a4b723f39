"""Checks needed symbol versions against the files that they name (_dl_check_map_versions)."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from symsim._loaders.elf.step_log import Lookup, Mapped, StepLog
from symsim._loaders.glibc.profile import Profile

Names = Callable[[str], Mapped | None]

_INCONSISTENT = "Inconsistency detected by ld.so: "


def check_versions(importer: Mapped, called: Names, step_log: StepLog) -> None:
    """Record each version that is missing. It is fatal even if another file has the symbols.

    ``called`` finds an object by a name that it was requested by.
    """
    defined: dict[Mapped, frozenset[str]] = {}
    for need in importer.binary.version_needs:
        if need.library in step_log.unanswered:
            continue
        provider = called(need.library)
        if provider is not None and provider not in defined:
            defined[provider] = frozenset(provider.binary.version_definitions)
        required_by = f"(required by {importer.path})"
        if provider is None:
            error, fatal = _INCONSISTENT + "Assertion `needed != NULL' failed!", True
        elif not defined[provider]:
            error, fatal = f"{provider.path}: no version information available {required_by}", False
        elif need.name not in defined[provider]:
            what = "weak version" if need.weak else "version"
            error, fatal = (
                f"{provider.path}: {what} `{need.name}' not found {required_by}",
                not need.weak,
            )
        else:
            continue
        step_log.lack_version(importer, need.library, provider, need.name, error, fatal=fatal)


def check_version_tables(
    lookups: Sequence[Lookup], called: Names, profile: Profile, step_log: StepLog
) -> None:
    """Record check_match's assertion: the named file has the symbol, but no version table."""
    if not profile.asserts_on_missing_version_table:
        return
    for lookup in lookups:
        version, provider = lookup.references.version, lookup.provider
        if provider is None or provider.binary.symbols.version_indexes is not None:
            continue
        if version and version.library and called(version.library) is provider:
            error = _INCONSISTENT + "check_match: Assertion `version->filename == NULL ...' failed!"
            step_log.lack_version(
                lookup.importer,
                version.library,
                provider,
                version.name,
                error,
                fatal=True,
                lazy=lookup.lazy,
            )
