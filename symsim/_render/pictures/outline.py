"""A drawing as a tree of text, for where there is nothing to lay it out."""

from __future__ import annotations

from symsim._render.pictures.boxes import Box
from symsim._render.pictures.drawing import Drawing

_MAX_INDENT = 40


def render_outline(drawing: Drawing) -> str:
    """Return the boxes, each under the one that first asked for it."""
    parents = {arrow.target: arrow.source for arrow in reversed(drawing.arrows) if arrow.tree}
    children: dict[str | None, list[Box]] = {}
    seen: set[str] = set()
    for box in drawing.boxes:
        parent = parents.get(box.key)
        children.setdefault(parent if parent in seen else None, []).append(box)
        seen.add(box.key)
    lines = []
    pending = [(box, "", "") for box in reversed(children.get(None, []))]
    while pending:
        box, indent, branch = pending.pop()
        details = f" [{', '.join(box.details)}]" if box.details else ""
        alerts = f"  <== {'; '.join(box.alerts)}" if box.alerts else ""
        lines.append(indent + branch + box.name + details + alerts)
        deeper = (indent + {"": "", "|-- ": "|   ", "`-- ": "    "}[branch])[-4 * _MAX_INDENT :]
        below = enumerate(reversed(children.get(box.key, [])))
        pending += [(child, deeper, "|-- " if number else "`-- ") for number, child in below]
    return "\n".join(lines)
