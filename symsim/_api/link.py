"""``link``: a compiler or linker command, resolved and never run."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING, Any

from symsim._api.config import make_settings
from symsim._api.machine import prepare_system
from symsim._api.streams import is_stream, stream_name
from symsim._fs.system import StrPath, System, as_iterable, as_path
from symsim._judge.run import Runner
from symsim._link.build.links import Links, simulate_links
from symsim._link.build.log import read_log
from symsim._link.trail import Trail, trace
from symsim._model.display import Displayable
from symsim._model.findings import About, Report
from symsim._model.phrases import count, listing
from symsim._plan.link import plan_links
from symsim._report.build import build_report

if TYPE_CHECKING:
    import networkx


def link(args: StrPath | Iterable[StrPath] | IO[Any], /, *, system: System | None = None) -> Link:
    """Simulate a link, or all the links of a build.

    Args:
        args: A gcc, g++, clang, ld, link.exe or lld-link command: a list of words, or one string
            as it stands in a build log. Response files are read. Or a whole build: the path of a
            CMake or Meson build folder, or a log as a path, a string or an open file.
        system: The machine, whose working directory the command's paths start from; by default
            ``System.host()``.
    """
    args = as_iterable(args, "a command, a build folder or a log")
    args = read_log(args, stream_name(args)) if is_stream(args) else args
    args = os.fspath(args) if isinstance(args, os.PathLike) else args
    words = args if isinstance(args, str) else list(map(as_path, args))
    return Link(simulate_links(words, prepare_system(system, [])))


class Link(Displayable):
    """A simulated link, from ``link``. For a whole build, it stands for all the links together."""

    def __init__(self, links: Links, /) -> None:
        self._links, self._sessions, self._session = links, links.sessions, links.sessions[0]

    @property
    def linker(self) -> str:
        """The linker: ``bfd``, ``gold``, ``lld``, ``mold``, ``lld-link`` or ``link.exe``."""
        return self._session.job.linker

    @property
    def libraries(self) -> tuple[str, ...]:
        """The paths of the archives and shared libraries that were found, in order."""
        found: list[str] = []
        for session in self._sessions:
            shared = {unit.path for unit in (*session.needed, *session.dropped)}
            paths = (lookup.path for lookup in session.lookups if lookup.path)
            found += (path for path in paths if path in shared or path in session.archives)
        return tuple(dict.fromkeys(found))

    @property
    def members(self) -> tuple[tuple[str, str], ...]:
        """The archive members that are linked, in order: each an archive's path and a name."""
        units = (unit for session in self._sessions for unit in session.table.units)
        found = tuple((unit.path, unit.member.name) for unit in units if unit.member)
        return tuple(dict.fromkeys(found)) if self._sessions[1:] else found

    @property
    def needed(self) -> tuple[str, ...]:
        """The shared libraries, or the DLLs of short import records, that the output asks for."""
        found: list[str] = []
        for session in self._sessions:
            found += (unit.soname for unit in session.needed)
            found += (unit.facts.dll for unit in session.table.units if unit.facts.dll)
        return tuple(dict.fromkeys(found))

    def why(self, name: str, /) -> Trail:
        """Return the chain of references that pulls in a symbol, a member or a library."""
        trails = [trace(session, name) for session in self._sessions]
        chains = dict.fromkeys(chain for trail in trails for chain in trail.chains)
        unused = dict.fromkeys(label for trail in trails for label in trail.unused)
        return Trail(name=name, chains=tuple(chains), unused=tuple(unused))

    def check(
        self,
        *,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        notes: bool = False,
        config: StrPath | None = None,
        fail_on: str | None = None,
    ) -> Report:
        """Judge the link. The options are those of ``symsim.check``."""
        settings = make_settings(
            select=select, ignore=ignore, notes=notes, config=config, fail_on=fail_on
        )
        outcome = Runner(settings).run(plan_links(self._links))
        return build_report(outcome, settings, About(clean="no link fault found"))

    def graph(self) -> networkx.MultiDiGraph[str]:
        """Return the objects, members and shared libraries, and the references between them.

        A node's key is its path, or ``path(member)``. It has ``name``, ``path``, ``member``,
        ``kind`` (``object``, ``member`` or ``library``), ``order``, ``system`` (the compiler added
        it) and ``findings`` (rule names, joined by commas). An edge leads from user to provider.
        Its ``kind`` is ``pulls``, with the ``symbol`` that brought the provider in, or ``symbols``,
        with their ``count``.
        """
        import networkx

        from symsim._render.graph import build_link_graph

        report = self.check()
        graphs = [build_link_graph(session, report) for session in self._sessions]
        return networkx.compose_all(graphs) if graphs[1:] else graphs[0]

    def __repr__(self) -> str:
        parts = (
            count(len(self.libraries), "library", "libraries"),
            count(len(self.members), "member"),
        )
        outputs = listing((repr(session.job.output) for session in self._sessions), 3)
        return f"<Link {outputs} by {self.linker}: {', '.join(parts)}>"
