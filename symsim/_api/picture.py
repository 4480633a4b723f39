"""What ``draw`` returns."""

from __future__ import annotations

import os
from typing import IO, cast

from symsim._api.saving import save_file
from symsim._fs.system import StrPath
from symsim._model.display import Displayable
from symsim._model.errors import SymsimError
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

    def render(self, format: str = "text", /, *, verbose: bool = False, color: bool = False) -> str:
        """Return the picture as ``text``, or in any format of ``save`` that is text."""
        if format == "text":
            return super().render(verbose=verbose, color=color)
        if format == "png":
            raise SymsimError("a PNG picture is not text: write it with save()")
        if self._report and format == "html":
            return self._report.render(format)
        return render_diagram(self._diagram, format).decode().removesuffix("\n")

    def save(
        self, path: StrPath | IO[bytes], /, *, format: str | None = None, verbose: bool = False
    ) -> None:
        """Write the picture to a file, by default in the format that its name ends in.

        That is ``.svg`` or ``.png``, which need the ``graph`` extra; ``.dot``; ``.mmd`` for
        Mermaid, or ``.md`` for the same in Markdown; ``.graphml``; or ``.json``. As a ``format``,
        those two are ``mermaid`` and ``markdown``. One from ``explore`` also takes ``.html``.
        """
        if format is None:
            name = os.fspath(path) if isinstance(path, str | os.PathLike) else "picture.dot"
            format = "html" if self._report and name.endswith(".html") else format_of(name)
        if format == "png":
            save_file(path, render_diagram(self._diagram, format))
        elif format == "html" and self._report:
            self._report.save(cast("StrPath", path), format=format)
        else:
            save_file(path, f"{self.render(format, verbose=verbose)}\n".encode())

    def __repr__(self) -> str:
        boxes = count(len(self._diagram.nodes), "box", "boxes")
        return f"<Picture of {self._diagram.title!r}: {boxes}>"
