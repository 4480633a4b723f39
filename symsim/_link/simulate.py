"""Simulates one link, from its command to the references that fail."""

from __future__ import annotations

from collections.abc import Iterable

from symsim._formats.elf.symtab import read_static_symbols
from symsim._formats.text import decode_text
from symsim._formats.version_script import parse_version_script
from symsim._fs.system import files_of
from symsim._link.exports import mingw_exports
from symsim._link.input_cache import InputCache
from symsim._link.job import Command, Root
from symsim._link.line.plan import plan_job
from symsim._link.paths import Paths
from symsim._link.relocation_errors import find_relocation_errors
from symsim._link.rules import windows_names
from symsim._link.rules.bfd import link_as_bfd
from symsim._link.rules.lld import link_as_lld
from symsim._link.rules.mold import link_as_mold
from symsim._link.rules.windows import link_as_msvc
from symsim._link.search import find_inputs, flatten
from symsim._link.session import Session
from symsim._link.table import Table
from symsim._link.undefined import find_undefined


def simulate_link(command: Command, cache: InputCache | None = None) -> Session:
    """Resolve a command. Pass the cache of an earlier session to read no file again."""
    paths = Paths(command.system, from_windows=command.from_windows)
    job = plan_job(command, paths)
    session = Session(
        command=command,
        job=job,
        paths=paths,
        cache=cache or InputCache(files_of(command.system)),
        table=Table(job.wrapped),
        machine=job.machine,
        assumptions=[*command.assumptions, *job.assumptions],
    )
    session.table.provided.update(job.defined)
    if job.is_msvc:
        link_as_msvc(session)
    else:
        _link_gnu(session)
    find_undefined(session)
    find_relocation_errors(session)
    return session


def _link_gnu(session: Session) -> None:
    job = session.job
    _read_option_files(session)
    for root in job.roots:
        session.want(root)
    entry = job.entry or ("_start" if (job.kind, job.format) == ("program", "elf") else None)
    if entry:
        session.want(Root(entry, "the entry point"))
    if job.def_file:
        listed = windows_names.def_file_roots(session, job.def_file)
        for root in windows_names.match_loosely(session, listed, ()):
            session.want(root)
    nodes = find_inputs(session)
    if job.linker in ("bfd", "gold"):
        link_as_bfd(session, nodes)
    elif job.is_mingw:  # lld's MinGW mode searches earlier archives too, as in a group
        link_as_bfd(session, [nodes])
    else:
        (link_as_lld if job.linker == "lld" else link_as_mold)(session, flatten(nodes))
    if job.is_mingw:
        session.exports.update(dict.fromkeys(mingw_exports(session)))


def _read_option_files(session: Session) -> None:
    """Read the files that options name, which are no inputs."""
    job, files = session.job, session.cache.files
    _locate_all(session, job.lists, "list of symbols")
    for path in _locate_all(session, job.version_scripts, "version script"):
        with session.reading(path):
            text = decode_text(files.read_bytes(path), path)
            session.version_scripts[path] = parse_version_script(text, path)
    for path in map(session.paths.locate, job.symbol_files):
        with session.reading(path):
            symbols = read_static_symbols(files, path)
            session.table.provided.update(s.name for s in symbols if s.binding != "local")


def _locate_all(session: Session, names: Iterable[str], what: str) -> list[str]:
    """Return the paths of the files that exist, and refuse the others."""
    found = []
    for path in map(session.paths.locate, names):
        if session.cache.files.exists(path):
            found.append(path)
        else:
            session.refuse(path, f"there is no such {what}", "absent")
    return found
