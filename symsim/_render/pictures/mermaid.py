"""A drawing as a Mermaid flowchart, which GitHub and many wikis draw from text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from symsim._render.pictures.drawing import Drawing
from symsim._render.pictures.palette import ARROWS, BOXES

_SHAPES = {
    "program": '(["{}"])',
    "group": '[["{}"]]',
    "failed": '[/"{}"/]',
    "absent": '{{{{"{}"}}}}',
    "involved": '["{}"]',
    "error": '["{}"]',
    "warning": '>"{}"]',
    "missing": '{{{{"{}"}}}}',
    "lost": '[\\"{}"\\]',
}
_OUTLINES = {
    "assumed": ",stroke-dasharray:2 3",
    "error": ",stroke-width:4px",
    "warning": ",stroke-width:3px",
    "missing": ",stroke-width:3px,stroke-dasharray:6 4",
    "lost": ",stroke-dasharray:6 4",
}
_LINKS = {"opens": "-.->", "trouble": "==>", "lost": "-.-x", "crossing": "==o", "forwards": "--o"}


def render_mermaid(drawing: Drawing) -> str:
    """Return the drawing as a flowchart, with its findings and its legend."""
    ids = {box.key: f"n{number}" for number, box in enumerate(drawing.boxes)}
    lines = [
        '%%{init: {"flowchart": {"wrappingWidth": 900, "nodeSpacing": 20}}}%%',
        *_findings(drawing),
        'subgraph process [" "]',
        "direction LR",
        *(_box(ids[b.key], b.look, [b.name, *b.details, *b.alerts]) for b in drawing.boxes),
        *(_link(ids[a.source], ids[a.target], a.look, a.label) for a in drawing.arrows),
        "end",
        *_legend(drawing),
        "summary ~~~ process ~~~ legend",
        "style process fill:#ffffff,stroke:none",
        *_styles(drawing),
    ]
    return "\n  ".join(["flowchart TB", *lines])


def _escape(text: str) -> str:
    """Write as an entity whatever Mermaid, Markdown or HTML might act on."""
    return re.sub(r"[^A-Za-z0-9 .,/+-]", lambda match: f"#{ord(match[0])};", text)


def _box(name: str, look: str, lines: Sequence[str]) -> str:
    label = "<br>".join(map(_escape, lines)) or " "
    return name + _SHAPES.get(look, '("{}")').format(label) + f":::{look}"


def _link(source: str, target: str, look: str, label: str) -> str:
    words = f'|"{_escape(label)}"|' if label else ""
    return f"{source} {_LINKS.get(look, '-->')}{words} {target}"


def _findings(drawing: Drawing) -> Iterator[str]:
    lines = [f"{drawing.title}: {drawing.subtitle}"]
    for headline in drawing.headlines:
        lines += textwrap.wrap(f"{headline.label}: {headline.lines[0]}", 100, max_lines=3)
    yield f'summary["{"<br>".join(map(_escape, lines))}"]'
    yield "style summary fill:#ffffff,stroke:none,color:#1f2328"


def _legend(drawing: Drawing) -> Iterator[str]:
    yield "subgraph legend [Legend]"
    yield "direction LR"
    for look, words in drawing.box_legend().items():
        yield _box(f"box_{look}", look, [words])
    for number, (look, words) in enumerate(drawing.arrow_legend().items()):
        yield _link(f'dot{number}((" "))', f'dot{number + 1}((" "))', look, words)
    # Invisible links come last, since linkStyle counts them too.
    yield " ~~~ ".join(f"box_{look}" for look in drawing.box_legend())
    yield "end"
    yield "style legend fill:#ffffff,stroke:#d0d7de,color:#1f2328"


def _styles(drawing: Drawing) -> Iterator[str]:
    for look in drawing.box_legend():
        paint = BOXES[look]
        colours = f"fill:{paint.fill},stroke:{paint.line},color:{paint.text}"
        yield f"classDef {look} {colours}{_OUTLINES.get(look, '')}"
    looks = [*(arrow.look for arrow in drawing.arrows), *drawing.arrow_legend()]
    for look in drawing.arrow_legend():
        numbers = ",".join(str(number) for number, used in enumerate(looks) if used == look)
        yield f"linkStyle {numbers} stroke:{ARROWS[look]}"
