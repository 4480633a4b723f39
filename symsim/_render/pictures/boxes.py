"""The look of each box in a picture, and the words in it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import attrs

from symsim._model.paths import normalize, with_slashes
from symsim._model.phrases import count, listing
from symsim._render.diagram.values import Diagram, Node
from symsim._render.terminal import printable

_SHOWN_CAPTIONS = 2
# Each look differs from the others in shape, line or words, and not in colour alone.
BOX_LOOKS = {
    "program": "the program",
    "library": "library",
    "system": "system library",
    "assumed": "assumed to exist",
    "group": "several files",
    "failed": "dropped when its open failed",
    "absent": "not loaded, with no finding",
    "involved": "part of a finding",
    "error": "error here",
    "warning": "warning here",
    "missing": "missing or refused",
    "lost": "losing copy",
}
_ROLE_WORDS = {
    ("unresolved-symbol", "provider"): "lacks what is needed",
    ("missing-version", "provider"): "lacks the version",
    ("shadowed-library", "loser"): "the other copy",
    ("duplicate-definition", "winner"): "has the other copy",
}


@attrs.frozen(kw_only=True)
class Box:
    """A node as it is drawn. ``alerts`` say what is wrong with it, and ``details`` what it is."""

    key: str
    look: str
    name: str
    details: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()
    tooltip: str = ""


def make_boxes(diagram: Diagram) -> Iterator[Box]:
    """Yield a box for each node."""
    names = Counter(node.name for node in diagram.nodes)
    return (_box(diagram, node, names[node.name] > 1) for node in diagram.nodes)


def _box(diagram: Diagram, node: Node, has_namesake: bool) -> Box:
    captions = [f"{_caption(diagram, node, p)} [{p + 1}]" for p in node.faults]
    if len(captions) > _SHOWN_CAPTIONS + 1:
        captions[_SHOWN_CAPTIONS:] = [f"and {len(captions) - _SHOWN_CAPTIONS} more findings"]
    state = () if captions else tuple(_state(diagram, node))
    if unfit := [position for position in node.blamed if position not in node.faults]:
        words = _ROLE_WORDS[diagram.findings[unfit[0]].rule, "provider"]
        captions, state = [f"{words} [{unfit[0] + 1}]", *captions[:_SHOWN_CAPTIONS]], ()
    details = tuple(map(short_name, _details(diagram, node, has_namesake)))
    is_folder = bool(node.members) and node.name.endswith(("/", "\\"))
    return Box(
        key=node.key,
        look=_box_look(diagram, node),
        name=short_name(short_folder(node.name) if is_folder else node.name),
        details=details if node.findings else details + state,
        alerts=(*captions, *state) if node.findings else (),
        tooltip=printable(node.path or listing((member.name for member in node.members), 12)),
    )


def _box_look(diagram: Diagram, node: Node) -> str:
    if node.status in ("missing", "refused"):
        return "missing" if node.findings else "absent"
    if node.status == "lost":
        return "lost"
    if (severity := diagram.severity(node.blamed)) in ("error", "warning"):
        return severity
    if node.status == "group":
        return "group"
    if node.findings:
        return "involved"
    if node.module is not None and node.module.index == 0:
        return "program"
    if node.status in ("assumed", "failed"):
        return node.status
    return "system" if node.system else "library"


def _details(diagram: Diagram, node: Node, has_namesake: bool) -> Iterator[str]:
    if node.members:
        if not node.leftovers:
            apart = node.owner and any(n.owner == node.owner for n in diagram.nodes if n.module)
            yield count(node.files, "other file" if apart else "file")
        else:
            yield listing((member.name.partition(".")[0] for member in node.members), 3)
        return
    matters = bool(node.findings) or has_namesake or node.key == diagram.centre
    if node.owner and (matters or not node.system):
        yield node.owner
    if has_namesake and node.path and (not node.owner or node.system):
        yield f"in {short_folder(node.path)}"


def _state(diagram: Diagram, node: Node) -> list[str]:
    if any(other.rival == node.key for other in diagram.nodes) and node.module:
        return ["this copy won"]
    words = {"missing": "not found", "refused": "refused", "lost": "this copy lost"}
    if node.status in words:
        return [words[node.status]]
    parts = ((diagram.findings[position].rule, mark.role) for position, mark in node.marks.items())
    return list(filter(None, map(_ROLE_WORDS.get, parts)))[:1]


def _caption(diagram: Diagram, node: Node, position: int) -> str:
    finding = diagram.findings[position]
    if finding.rule == "missing-library" and node.status == "missing":
        return "not found"
    if finding.rule == "unloadable-library":
        return "cannot be loaded"
    if finding.rule == "missing-version":
        return "needs a missing version"
    if finding.rule == "shadowed-library":
        if any(other.rival == node.key for other in diagram.nodes):
            return "the wrong copy won"
        return "this copy lost" if node.status == "lost" else "clashes with another copy"
    if finding.rule == "unresolved-symbol" and finding.symbols:
        return count(len(node.marks[position].symbols or finding.symbols), "undefined symbol")
    return finding.rule.replace("-", " ")


_WIDTH = 44
_LONGEST_LINE = 1000
_PYTHON_TAG = re.compile(r"\.(cpython-|cp|pypy)\d[\w-]*(?=\.(so|pyd)$)")


def short_name(text: str) -> str:
    """Return a name without a Python extension's platform tag and, if need be, its middle."""
    text, half = printable(_PYTHON_TAG.sub(".*", text)), _WIDTH // 2 - 1
    return text if len(text) <= _WIDTH else f"{text[:half]}...{text[-half:]}"


def short_folder(path: str) -> str:
    """Return the end of the folder that holds a path."""
    parts = [part for part in re.split(r"[/\\]", path)[:-1] if part != "."]
    return "/".join(parts if len(parts) <= 3 else ["...", *parts[-2:]]) + "/"


def short_paths(line: str) -> str:
    """Return a line of prose in which each long path has only its end."""
    return re.sub(r"(?<![^\s='])/[^\s']{44,}", lambda path: _end_of(path[0]), line[:_LONGEST_LINE])


def _end_of(path: str) -> str:
    path = with_slashes(normalize(path))
    _, found, inside = path.rpartition("-packages/")
    return ".../" + (inside if found else "/".join(path.split("/")[-3:]))
