"""The questions that one process and a scan of many answer alike."""

from __future__ import annotations

import abc
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import attrs

from symsim._api.config import make_settings
from symsim._api.queries import ModuleRef, explain, no_such_module, select_bindings
from symsim._api.targets import Targets
from symsim._fs.system import StrPath, as_path
from symsim._loaders.simulation import Simulation
from symsim._model.display import Displayable
from symsim._model.explanation import Explanation
from symsim._model.findings import Finding, Report
from symsim._model.linkmap import Binding, Module
from symsim._model.settings import Settings

if TYPE_CHECKING:
    import networkx

    from symsim._api.picture import Picture
    from symsim._render.diagram.values import Diagram


class Explorer(Displayable, abc.ABC):
    """Some simulations, with a title and a report."""

    _plain_report: Report | None = None
    _options: Mapping[str, Any] = MappingProxyType({})

    @abc.abstractmethod
    def _simulations(self) -> Sequence[Simulation]: ...

    @abc.abstractmethod
    def _title(self) -> str: ...

    @abc.abstractmethod
    def _targets(self, settings: Settings) -> Targets: ...

    def check(
        self,
        *,
        select: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        notes: bool | None = None,
        config: StrPath | None = None,
        try_releases: bool | None = None,
        max_version: Iterable[str] | None = None,
        fail_on: str | None = None,
    ) -> Report:
        """Report what is wrong. The options are those of ``symsim.check``.

        For a scan, one that is not given here is as it was given to ``scan``.
        """
        given = {
            "select": select,
            "ignore": ignore,
            "notes": notes,
            "config": config,
            "try_releases": try_releases,
            "max_version": max_version,
            "fail_on": fail_on,
        }
        options = {**self._options, **{k: v for k, v in given.items() if v is not None}}
        settings = make_settings(**options)
        return self._targets(settings).check(settings)

    def bindings(
        self,
        *,
        name: str | None = None,
        importer: ModuleRef | None = None,
        provider: ModuleRef | None = None,
    ) -> Iterator[Binding]:
        """Iterate over the references, by importer in load order, then by name.

        ``name`` is a raw name, a C++ name or a pattern. A module is given as itself, by its path,
        by its file name or SONAME, or by a pattern; one that is not there raises ``SymsimError``.
        """
        return select_bindings(self._simulations(), name, importer, provider)

    def why(self, name: ModuleRef, /) -> Explanation:
        """Explain a symbol or library, named as for ``bindings``: who wants it, who won or lost."""
        if isinstance(name, Module | os.PathLike):
            name = name.path if isinstance(name, Module) else as_path(name)
        return explain(self._simulations(), name)

    def table(self, kind: str, /) -> list[dict[str, Any]]:
        """Return ``modules``, ``dependencies``, ``bindings`` or ``exports`` as flat rows.

        ``pandas.DataFrame`` and ``polars.DataFrame`` take them as they are. A file has the same
        normalised path in every table, and its package beside it. What is absent is None.
        """
        from symsim._api.tables import make_table

        return make_table(self._simulations(), kind)

    def explore(self) -> Picture:
        """Return the overview, which a notebook shows with the HTML report's graph and search."""
        from symsim._api.picture import Picture

        return Picture(self.draw()._diagram, self._report())

    def graph(
        self,
        *,
        view: str | Finding = "all",
        around: ModuleRef | None = None,
        fold_system: bool = False,
        config: StrPath | None = None,
    ) -> networkx.MultiDiGraph[str]:
        """Return a graph whose attributes are all strings, numbers or booleans.

        A node is keyed by its path, or by its name if it is missing; " (2)" tells a repeat apart.
        It has ``name``, ``path``, ``owner``, ``found_by``, ``order`` (its place in ``modules``,
        or -1), ``system``, ``files``, ``findings`` (rule names, joined by commas), ``severity``
        and ``status``: loaded, failed, assumed, missing, refused, lost or group.

        An edge has ``rule``, ``count``, ``crossing``, ``findings`` and ``kind``: that of a
        ``Dependency``, ``passed-over`` to a losing copy, or ``symbols`` to a provider.

        Args:
            view: ``all``; ``findings``, or one ``Finding``, for only the paths that lead there;
                ``packages`` for a node per package; ``overview`` to fold it to fit a screen.
            around: Keep only this library and its neighbours.
            fold_system: Gather the system's libraries into one node.
            config: As for ``check``, whose findings are marked.
        """
        from symsim._render.graph import build_graph

        return build_graph(self._view(view, around, fold_system, config, every_copy=view == "all"))

    def draw(
        self,
        *,
        view: str | Finding = "overview",
        around: ModuleRef | None = None,
        fold_system: bool = False,
        config: StrPath | None = None,
    ) -> Picture:
        """Return a picture, to show in a notebook or to save. The options are as for ``graph``."""
        from symsim._api.picture import Picture

        return Picture(self._view(view, around, fold_system, config))

    def _view(
        self,
        view: str | Finding,
        around: ModuleRef | None,
        fold_system: bool,
        config: StrPath | None,
        every_copy: bool = False,
    ) -> Diagram:
        from symsim._render.diagram.views import choose_view, without_idle_copies

        report = self._report() if config is None else self.check(config=config)
        if isinstance(view, Finding) and view not in report.findings:  # a note, perhaps
            report = attrs.evolve(report, findings=(*report.findings, view))
        diagram = self._survey(report)
        centres = [] if around is None else self._find_nodes(diagram, around)
        diagram = diagram if every_copy or centres else without_idle_copies(diagram)
        return choose_view(diagram, view, around=centres, fold_system=fold_system)

    def _find_nodes(self, diagram: Diagram, reference: ModuleRef) -> list[str]:
        """Return the keys of the nodes that a library's name means, as ``why`` reads it."""
        explanation = self.why(reference)
        name, requests = explanation.name, explanation.dependencies
        paths = {request.provider.real_path for request in requests if request.provider}
        names = {name, *(request.name for request in requests if not request.provider)}
        keys = [
            node.key
            for node in diagram.nodes
            if (node.module and node.module.real_path in paths)
            or name in (node.key, node.path)
            or (node.name in names and node.status != "lost")
        ]
        if not keys:
            raise no_such_module(self._simulations(), name)
        return keys

    def _report(self) -> Report:
        """Return the report under the default settings. Trying fixes is slow, so it is kept."""
        if self._plain_report is None:
            self._plain_report = self.check()
        return self._plain_report

    @abc.abstractmethod
    def _survey(self, report: Report) -> Diagram: ...
