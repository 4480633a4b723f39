"""The formats that a diagram can be written in."""

from __future__ import annotations

import os

from symsim._model.errors import FileError, SymsimError
from symsim._render.diagram.values import Diagram
from symsim._render.graph import render_graphml, render_node_link
from symsim._render.pictures.dot import render_dot
from symsim._render.pictures.layout import lay_out
from symsim._render.pictures.mermaid import render_mermaid
from symsim._render.pictures.scene import compose

FORMAT_OF_SUFFIX = {
    ".svg": "svg",
    ".png": "png",
    ".dot": "dot",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".mermaid": "mermaid",
    ".md": "markdown",
    ".graphml": "graphml",
    ".json": "json",
}


def format_of(path: str) -> str:
    """Return the format that a file's name calls for."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in FORMAT_OF_SUFFIX:
        raise FileError(path, f"the name must end in one of {', '.join(FORMAT_OF_SUFFIX)}")
    return FORMAT_OF_SUFFIX[suffix]


def render_diagram(diagram: Diagram, format: str) -> bytes:
    """Return a diagram in one of the formats."""
    if format not in FORMAT_OF_SUFFIX.values():
        raise SymsimError(f"a picture has no {format} format")
    if format in ("svg", "png"):
        return lay_out(compose(diagram), format)
    if format in ("graphml", "json"):
        text = render_graphml(diagram) if format == "graphml" else render_node_link(diagram)
    elif format == "dot":
        text = render_dot(compose(diagram))
    else:
        text = render_mermaid(compose(diagram))
    return (f"```mermaid\n{text}\n```\n" if format == "markdown" else text + "\n").encode()
