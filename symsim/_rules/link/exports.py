"""Limits on the size of a Windows link, and version scripts that do not fit the objects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from symsim._link.session import Session
from symsim._model.faults import Fault
from symsim._model.hints import Hint
from symsim._model.paths import base_name
from symsim._model.pe import MAX_EXPORTS
from symsim._model.phrases import listing
from symsim._model.roles import roles
from symsim._model.settings import Settings
from symsim._rules.link.fault import paths_of, some_names
from symsim._rules.rule import check

MAX_LIBRARY_MEMBERS = 65_535  # LNK1189
MAX_LIBRARY_SIZE = 1 << 32  # its index holds 32-bit offsets


@check(Session, "export-limit", "missing-version", "missing-export")
def judge_exports(session: Session, _settings: Settings) -> Iterator[Fault]:
    """Report what the output cannot export, and archives that its linker cannot read."""
    yield from (*_too_many_exports(session), *_too_large(session), *_versions(session))


def _too_many_exports(session: Session) -> Iterator[Fault]:
    if len(session.exports) <= MAX_EXPORTS:
        return
    definers = filter(None, map(session.table.defined.get, session.exports))
    shares = Counter(definer.unit.path for definer in definers).most_common(3)
    most = listing(f"{base_name(path)} ({number:,})" for path, number in shares)
    yield Fault(
        rule="export-limit",
        message=f"{base_name(session.job.output)} would have {len(session.exports):,} exports, "
        f"too many for a DLL: the limit is {MAX_EXPORTS:,}",
        kind="exports",
        files=roles(subject=session.output_path, other=(path for path, _ in shares)),
        hints=(
            *([Hint.cause(f"most come from {most}")] if shares else []),
            Hint.guess(
                "export only what is used, with __declspec(dllexport) or a shorter .def file"
            ),
        ),
    )


def _too_large(session: Session) -> Iterator[Fault]:
    if session.job.linker == "link.exe":
        for path in session.archives:
            archive = session.cache.archive(path)
            members = archive.member_count or len(set(archive.offsets))
            if archive.size >= MAX_LIBRARY_SIZE:
                excess = f"it has {archive.size:,} bytes, and the limit is 4 GiB"
            elif members > MAX_LIBRARY_MEMBERS:
                excess = f"it has {members:,} members, and the limit is {MAX_LIBRARY_MEMBERS:,}"
            else:
                continue
            yield Fault(
                rule="export-limit",
                message=f"the archive {base_name(path)} is too large for link.exe: {excess}",
                files=roles(subject=path),
                hints=(
                    Hint.guess(
                        "split it, or build it with less debug information, or use lld-link"
                    ),
                ),
            )


def _versions(session: Session) -> Iterator[Fault]:
    job, table, scripts = session.job, session.table, session.version_scripts
    if job.format != "elf" or job.kind != "library" or session.missing or session.refusals:
        return
    nodes = {version for script in scripts.values() for version in script.versions}
    strays = [n for n in table.defined if "@" in n and n.rpartition("@")[2] not in nodes]
    if strays:
        version = strays[0].rpartition("@")[2]
        yield Fault(
            rule="missing-version",
            message=f"no version script has the node {version}, for {some_names(strays)}",
            files=roles(subject=paths_of(table.defined[n].unit for n in strays), other=scripts),
            symbols=tuple(dict.fromkeys(name.partition("@")[0] for name in strays)),
            hints=(Hint.guess(f"add {version} {{ }}; to the script that --version-script names"),),
        )
    if job.strict_versions:
        for path, script in scripts.items():
            exact = (p for p in script.patterns if p.is_global and not (p.is_wildcard or p.is_cxx))
            if absent := [p.text for p in exact if p.text not in table.defined]:
                names = some_names(absent)
                yield Fault(
                    rule="missing-export",
                    message=f"{base_name(path)} exports {names}, which no object defines",
                    files=roles(subject=path),
                    symbols=tuple(absent),
                    hints=(Hint.guess("define it, or take it out of the version script"),),
                )
