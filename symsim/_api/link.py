"""``link``: a compiler or linker command, resolved and never run."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING, Any

from symsim._api.config import make_settings
from symsim._api.streams import is_stream, read_stream
from symsim._diagnose.driver import diagnose
from symsim._diagnose.link import LinkSubject
from symsim._fs.system import StrPath, System
from symsim._link.line.command import read_command
from symsim._link.session import Session
from symsim._link.simulate import simulate_link
from symsim._link.trail import Trail, trace
from symsim._model.display import Displayable
from symsim._model.errors import SymsimError
from symsim._model.findings import About, Report, conclude
from symsim._model.phrases import count, listing

if TYPE_CHECKING:
    import networkx


def link(args: str | Iterable[StrPath] | IO[Any], /, *, system: System | None = None) -> Link:
    """Simulate a link.

    Args:
        args: A gcc, g++, clang, ld, link.exe or lld-link command: a list of words, or one string
            as it stands in a build log, or an open file that holds one. Response files are read.
        system: The machine, whose working directory the command's paths start from; by default
            ``System.host()``.
    """
    args = read_stream(args) if is_stream(args) else args
    words = args if isinstance(args, str) else [os.fspath(word) for word in args]
    session = simulate_link(read_command(words, system or System.host()))
    # A library that is not found is worth a report even so; nothing else could be trusted.
    if (sources := session.job.sources) and not (session.missing or session.refusals):
        what = "are source files" if sources[1:] else "is a source file"
        raise SymsimError(
            f"{listing(sources, 3)} {what}, and symsim compiles nothing. All the libraries are "
            "found; to check the symbols, compile with -c and put the object file in its place"
        )
    return Link(session)


class Link(Displayable):
    """A simulated link, from ``link``."""

    def __init__(self, session: Session, /) -> None:
        self._session = session

    @property
    def linker(self) -> str:
        """The linker: ``bfd``, ``gold``, ``lld``, ``mold``, ``lld-link`` or ``link.exe``."""
        return self._session.job.linker

    @property
    def libraries(self) -> tuple[str, ...]:
        """The paths of the archives and shared libraries that were found, in order."""
        session = self._session
        shared = {unit.path for unit in (*session.needed, *session.dropped)}
        found = (lookup.path for lookup in session.lookups if lookup.path)
        return tuple(dict.fromkeys(p for p in found if p in shared or p in session.archives))

    @property
    def members(self) -> tuple[tuple[str, str], ...]:
        """The archive members that are linked, in order: each an archive's path and a name."""
        return tuple((u.path, u.member.name) for u in self._session.table.units if u.member)

    @property
    def needed(self) -> tuple[str, ...]:
        """The shared libraries, or the DLLs of short import records, that the output asks for."""
        dlls = (unit.facts.dll for unit in self._session.table.units if unit.facts.dll)
        return tuple(dict.fromkeys((*(unit.soname for unit in self._session.needed), *dlls)))

    def why(self, name: str, /) -> Trail:
        """Return the chain of references that pulls in a symbol, a member or a library."""
        return trace(self._session, name)

    def check(
        self,
        *,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        notes: bool = False,
        config: StrPath | None = None,
    ) -> Report:
        """Judge the link. The options are those of ``symsim.check``."""
        settings = make_settings(select=select, ignore=ignore, notes=notes, config=config)
        report = diagnose([LinkSubject(self._session)], settings)
        return conclude(report, About(clean="no link fault found", filters=settings.filters))

    def graph(self) -> networkx.MultiDiGraph[str]:
        """Return the objects, members and shared libraries, and the references between them.

        A node's key is its path, or ``path(member)``. It has ``name``, ``path``, ``member``,
        ``kind`` (``object``, ``member`` or ``library``), ``order``, ``system`` (the compiler added
        it) and ``findings`` (rule names, joined by commas). An edge leads from user to provider.
        Its ``kind`` is ``pulls``, with the ``symbol`` that brought the provider in, or ``symbols``,
        with their ``count``.
        """
        from symsim._render.graph import build_link_graph

        return build_link_graph(self._session, self.check())

    def __repr__(self) -> str:
        parts = (
            count(len(self.libraries), "library", "libraries"),
            count(len(self.members), "member"),
        )
        return f"<Link {self._session.job.output!r} by {self.linker}: {', '.join(parts)}>"
