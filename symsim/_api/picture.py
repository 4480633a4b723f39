"""Views of a process, for ``Process.graph`` and ``Process.draw``."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING

import attrs

from symsim._api.saving import save_file
from symsim._fs.system import StrPath
from symsim._model.display import Displayable
from symsim._model.phrases import count
from symsim._render.diagram.values import Diagram
from symsim._render.pictures.formats import format_of, render_diagram

if TYPE_CHECKING:
    from symsim._api.explorer import Explorer
from symsim._api.queries import ModuleRef, no_such_module
from symsim._model.findings import Finding, Report
from symsim._model.linkmap import Module
from symsim._render.diagram.views import choose_view


class Picture(Displayable):
    """A view of a process. A notebook draws it, and ``print`` shows it as a tree."""

    def __init__(self, diagram: Diagram, /) -> None:
        self._diagram = diagram

    def save(
        self, path: StrPath | IO[bytes], /, *, format: str | None = None, verbose: bool = False
    ) -> None:
        """Write the picture to a file, by default in the format that its name ends in.

        That is ``.svg`` or ``.png``, which need the ``graph`` extra; ``.dot``; ``.mmd`` for
        Mermaid, or ``.md`` for the same in Markdown; ``.graphml``; or ``.json``. As a ``format``,
        those two are ``mermaid`` and ``markdown``.
        """
        if format is None:
            format = format_of(os.fspath(path)) if isinstance(path, str | os.PathLike) else "dot"
        save_file(path, render_diagram(self._diagram, format))

    def __repr__(self) -> str:
        boxes = count(len(self._diagram.nodes), "box", "boxes")
        return f"<Picture of {self._diagram.title!r}: {boxes}>"


def view_process(
    process: Explorer,
    report: Report,
    view: str | Finding,
    around: ModuleRef | None,
    *,
    fold_system: bool,
) -> Diagram:
    """Return a view of a process, marked with a report's findings."""
    if isinstance(view, Finding) and view not in report.findings:  # a note, perhaps
        report = attrs.evolve(report, findings=(*report.findings, view))
    diagram = process._survey(report)
    centres = [] if around is None else _find_nodes(process, diagram, around)
    return choose_view(diagram, view, around=centres, fold_system=fold_system)


def _find_nodes(process: Explorer, diagram: Diagram, reference: ModuleRef) -> list[str]:
    """Return the keys of the nodes that a library's name means, as ``why`` reads it."""
    name = reference.path if isinstance(reference, Module) else os.fspath(reference)
    requests = process.why(name).dependencies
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
        raise no_such_module(process._simulations(), name)
    return keys
