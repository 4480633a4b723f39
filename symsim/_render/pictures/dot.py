"""A drawing in Graphviz's DOT language. Names from binaries appear only inside escaped labels."""

from __future__ import annotations

import html
import textwrap

from symsim._render.pictures.arrows import Arrow
from symsim._render.pictures.boxes import Box
from symsim._render.pictures.drawing import Drawing
from symsim._render.pictures.palette import ARROWS, BOXES, FAINT, INK, SEVERITY_COLOURS

_FONT = '"Helvetica,Arial,sans-serif"'
_HEADLINE_WIDTH = 130
_HEADLINE_LINES = 3
_LEGEND_COLUMNS = 8
_ROOMY_BOXES = 20
_SHAPES = {
    "program": 'shape=box, style="filled,rounded"',
    "group": "shape=box3d, style=filled",
    "assumed": 'shape=box, style="filled,rounded,dotted"',
    "failed": 'shape=box, style="filled,rounded,dashed"',
    "absent": 'shape=box, style="filled,dashed", penwidth=2',
    "involved": "shape=box, style=filled, penwidth=1.6",
    "error": "shape=box, style=filled, penwidth=3.5",
    "warning": "shape=box, style=filled, peripheries=2, penwidth=1.5",
    "missing": 'shape=box, style="filled,dashed", penwidth=3.5, margin="0.2,0.1"',
    "lost": 'shape=note, style="filled,dotted", penwidth=2',
}
_STROKES = {
    "again": "arrowhead=vee, penwidth=0.7",
    "opens": "style=dashed",
    "forwards": "arrowhead=normalnormal",
    "symbols": "arrowhead=onormal",
    "trouble": "penwidth=2.4",
    "lost": "style=dotted, arrowhead=tee, penwidth=1.8, arrowsize=1",
    "crossing": "arrowhead=diamond, arrowsize=1.1, penwidth=1.1",
}
# The legend is a table, so that it takes no part in the layout. These imitate the above in one.
_SAMPLE_BORDERS = {
    "group": 'border="1"',
    "assumed": 'border="1" style="dotted"',
    "failed": 'border="1" style="dashed"',
    "absent": 'border="2" style="dashed"',
    "involved": 'border="2"',
    "error": 'border="3"',
    "warning": 'border="1" cellborder="1" cellspacing="2"',
    "missing": 'border="3" style="dashed"',
    "lost": 'border="2" style="dotted"',
}
_SAMPLE_STROKES = {
    "again": "──>",
    "opens": "- - ►",
    "forwards": "─►►",
    "symbols": "──▷",
    "trouble": "━━►",
    "lost": "·····|",
    "crossing": "══♦",
}


def render_dot(drawing: Drawing) -> str:
    """Return the drawing as DOT: the findings above, the boxes, and the legend below."""
    ids = {box.key: f"n{number}" for number, box in enumerate(drawing.boxes)}
    heading = f"<{_heading(drawing)}>" if drawing.title else '""'
    gap = 0.24 if len(drawing.boxes) <= _ROOMY_BOXES else 0.14
    lines = [
        "digraph symsim {",
        f"graph [rankdir=LR, bgcolor=white, pad=0.25, nodesep={gap}, ranksep=0.4]",
        f"graph [fontname={_FONT}, labelloc=b, label=<{_legend(drawing)}>]",
        f'node [fontname={_FONT}, fontsize=11, height=0.28, margin="0.12,0.05"]',
        f"edge [fontname={_FONT}, fontsize=10, arrowsize=0.65]",
        "subgraph cluster_process {",
        f"graph [peripheries=0, labelloc=t, labeljust=l, label={heading}]",
        *(f"{ids[box.key]} [{_box(box)}]" for box in drawing.boxes),
        *(f"{ids[a.source]} -> {ids[a.target]} [{_arrow(a)}]" for a in drawing.arrows),
        "}",
        "}",
    ]
    return "\n".join(lines)


def _text(text: str, colour: str, size: int, *, bold: bool = False) -> str:
    # Graphviz expands sequences such as \N even in an HTML-like label.
    escaped = html.escape(text or " ").replace("\\", "\\\\").replace("]", "&#93;")
    inner = f"<b>{escaped}</b>" if bold else escaped
    return f'<font color="{colour}" point-size="{size}">{inner}</font>'


def _table(rows: list[str], padding: int = 0) -> str:
    cells = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{cells}</table>'


def _heading(drawing: Drawing) -> str:
    wide = '<td colspan="2" align="left">{}</td>'.format
    rows = [
        wide(_text(drawing.title, INK, 18, bold=True)),
        wide(_text(drawing.subtitle, FAINT, 11)),
    ]
    for headline in drawing.headlines:
        rows.append(wide(_text("", INK, 3)))
        colour = SEVERITY_COLOURS[headline.severity]
        label = (
            f'<td bgcolor="{colour}">{_text(f" {headline.label} ", "white", 11, bold=True)}</td>'
        )
        for number, line in enumerate(headline.lines):
            for part in textwrap.wrap(line, _HEADLINE_WIDTH, max_lines=_HEADLINE_LINES):
                text = _text(f" {part}", INK if number else colour, 11 if number else 12)
                rows.append(f'{label}<td align="left">{text}</td>')
                label = "<td></td>"
    return _table([*rows, wide(_text("", INK, 8))], 2)


def _box(box: Box) -> str:
    paint = BOXES[box.look]
    loud = bool(box.alerts) or box.look in ("program", "group", "involved")
    lines = [
        _text(box.name, paint.text, 12 if box.alerts else 11, bold=loud),
        *(_text(line, paint.detail, 9) for line in box.details),
        *(_text(line, paint.line, 12, bold=True) for line in box.alerts),
    ]
    label = _table([f"<td>{line}</td>" for line in lines], 1 if len(lines) > 1 else 0)
    tooltip = html.escape(box.tooltip or box.name).replace("\\", "\\\\\\\\")
    return f'{_shape(box.look)}, label=<{label}>, tooltip="{tooltip}"'


def _shape(look: str) -> str:
    paint = BOXES[look]
    shape = _SHAPES.get(look, _SHAPES["program"])
    return f'{shape}, color="{paint.line}", fillcolor="{paint.fill}"'


def _arrow(arrow: Arrow) -> str:
    words = [_stroke(arrow.look), f"weight={8 if arrow.tree else 1}"]
    if arrow.label:
        colour = INK if arrow.look in ("needs", "again", "opens") else ARROWS[arrow.look]
        words.append(f"label=<{_text(f' {arrow.label} ', colour, 10)}>")
    return ", ".join(words)


def _stroke(look: str) -> str:
    colour = ARROWS[look]
    colours = f"{colour}:white:{colour}" if look == "crossing" else colour
    return ", ".join(filter(None, (f'color="{colours}"', _STROKES.get(look))))


def _legend(drawing: Drawing) -> str:
    boxes = [_box_sample(look, words) for look, words in drawing.box_legend().items()]
    arrows = [
        _text(_SAMPLE_STROKES.get(look, "──►"), ARROWS[look], 10) + _text(f" {words}  ", INK, 9)
        for look, words in drawing.arrow_legend().items()
    ]
    rows = [
        "".join(f"<td>{sample}</td>" for sample in samples[start : start + _LEGEND_COLUMNS])
        for samples in ([_text("Legend ", FAINT, 10, bold=True), *boxes], arrows)
        for start in range(0, len(samples), _LEGEND_COLUMNS)
    ]
    space = '<td height="18"></td>'
    return _table([space, *(f"<td>{_table([row], 3)}</td>" for row in rows)])


def _box_sample(look: str, words: str) -> str:
    paint = BOXES[look]
    border = _SAMPLE_BORDERS.get(look, 'border="1" style="rounded"')
    if "cellborder" not in border:
        border += ' cellborder="0" cellspacing="0"'
    colours = f'color="{paint.line}" bgcolor="{paint.fill}"'
    cell = f"<td>{_text(f' {words} ', paint.text, 9)}</td>"
    return f'<table {border} {colours} cellpadding="2"><tr>{cell}</tr></table>'
