"""What ``draw`` returns."""

from __future__ import annotations

import os
from typing import IO, cast

from symsim._api.saving import save_file
from symsim._fs.system import StrPath
from symsim._model.display import Displayable
from symsim._model.findings import Report
from symsim._model.phrases import count
from symsim._render.diagram.values import Diagram
from symsim._render.pictures.formats import format_of, render_diagram


class Picture(Displayable):
    """A view of a process. A notebook draws it, and ``print`` shows it as a tree.

    One from ``explore`` has a report, whose explorer takes the drawing's place in a notebook.
    """

    def __init__(self, diagram: Diagram, report: Report | None = None, /) -> None:
        self._diagram, self._report = diagram, report

    def save(
        self, path: StrPath | IO[bytes], /, *, format: str | None = None, verbose: bool = False
    ) -> None:
        """Write the picture to a file, by default in the format that its name ends in.

        That is ``.svg`` or ``.png``, which need the ``graph`` extra; ``.dot``; ``.mmd`` for
        Mermaid, or ``.md`` for the same in Markdown; ``.graphml``; or ``.json``. As a ``format``,
        those two are ``mermaid`` and ``markdown``. One from ``explore`` also takes ``.html``.
        """
        is_page = isinstance(path, str | os.PathLike) and os.fspath(path).endswith(".html")
        if self._report and is_page and format is None:
            self._report.save(cast("StrPath", path))
            return
        if format is None:
            format = format_of(os.fspath(path)) if isinstance(path, str | os.PathLike) else "dot"
        save_file(path, render_diagram(self._diagram, format))

    def __repr__(self) -> str:
        boxes = count(len(self._diagram.nodes), "box", "boxes")
        return f"<Picture of {self._diagram.title!r}: {boxes}>"
