"""Writes a diagram in each format. SVG and PNG come from pygraphviz, whose wheels hold Graphviz."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from symsim._model.errors import FileError, SymsimError
from symsim._render.diagram.values import Diagram
from symsim._render.graph import render_graphml, render_node_link
from symsim._render.pictures.dot import render_dot
from symsim._render.pictures.drawing import Drawing, compose
from symsim._render.pictures.mermaid import render_mermaid

# Graphviz's time grows faster than the square of the size, and nobody can read more than this.
MAX_BOXES = 1000
_PNG_DOTS_PER_INCH = 120
_MAX_PNG_INCHES = 100


def can_lay_out() -> bool:
    """Tell whether pygraphviz is installed."""
    try:
        _import_pygraphviz()
    except SymsimError:
        return False
    return True


def lay_out(drawing: Drawing, format: str) -> bytes:
    """Return the drawing as ``svg`` or ``png``."""
    pygraphviz = _import_pygraphviz()
    if len(drawing.boxes) > MAX_BOXES:
        raise SymsimError(
            f"{len(drawing.boxes):,} boxes are too many to lay out (the limit is {MAX_BOXES:,}); "
            "choose a smaller view, or write DOT or GraphML"
        )
    with _quiet_stderr():
        graph = pygraphviz.AGraph(string=render_dot(drawing))
        if format == "png":
            graph.graph_attr.update(dpi=_PNG_DOTS_PER_INCH, size=_MAX_PNG_INCHES)
        drawn = bytes(graph.draw(format=format, prog="dot"))
    return _pin_labels(drawn.decode()).encode() if format == "svg" else drawn


def _pin_labels(svg: str) -> str:
    """Give each label in a box the width that Graphviz measured: the viewer's font may be wider.

    Graphviz writes a box and then its labels, and centres each by choosing where it starts.
    """
    lines, xs, ys = svg.split("\n"), [0.0], [0.0]
    for number, line in enumerate(lines):
        if line.startswith(("<polygon", "<path")):
            is_box = not re.search('fill="none"|fill="white" stroke="none"', line)
            points = re.findall(r"(-?[\d.]+),(-?[\d.]+)", line.rpartition("=")[2])
            if is_box and points:
                xs, ys = [float(x) for x, _ in points], [float(y) for _, y in points]
        elif start := re.match(r'<text [^>]*?"start" x="(-?[\d.]+)" y="(-?[\d.]+)"', line):
            x, y = map(float, start.groups())
            width = min(xs) + max(xs) - 2 * x
            if min(xs) <= x and width > 0 and min(ys) < y < max(ys):
                pin = f' textLength="{width:.2f}" lengthAdjust="spacingAndGlyphs"'
                lines[number] = start[0] + pin + line[start.end() :]
    return "\n".join(lines)


def _import_pygraphviz() -> Any:
    try:
        import pygraphviz
    except ImportError:
        raise SymsimError(
            "SVG and PNG need symsim's graph extra: pip install 'pygraphviz>=2.0'. "
            "DOT, Mermaid, GraphML and HTML need nothing more"
        ) from None
    return pygraphviz


@contextlib.contextmanager
def _quiet_stderr() -> Iterator[None]:
    """Hide the complaints that the wheel's fontconfig makes about the machine's font settings."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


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
