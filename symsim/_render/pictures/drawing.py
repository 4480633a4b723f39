"""All that a picture shows, whatever its format: the findings, boxes, arrows and legend."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from symsim._model.findings import fault_of
from symsim._model.hints import HEADLINE, HINT_LABELS
from symsim._model.phrases import count
from symsim._render.diagram.values import Diagram
from symsim._render.finding_text import label_of
from symsim._render.pictures.arrows import ARROW_LOOKS, Arrow, make_arrows
from symsim._render.pictures.boxes import BOX_LOOKS, Box, make_boxes, short_paths
from symsim._render.terminal import printable
from symsim._render.text import count_findings

_SHOWN_FINDINGS = 4


@attrs.frozen(kw_only=True)
class Headline:
    """A finding above the picture: a label such as "error 1", the message, the cause and a fix."""

    severity: str
    label: str
    lines: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Drawing:
    """All that a picture shows. Its text is printable, and still to be escaped for its format."""

    title: str
    subtitle: str
    headlines: tuple[Headline, ...]
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]

    def box_legend(self) -> dict[str, str]:
        used = {box.look for box in self.boxes}
        return {look: words for look, words in BOX_LOOKS.items() if look in used}

    def arrow_legend(self) -> dict[str, str]:
        used = {arrow.look for arrow in self.arrows}
        return {look: words for look, words in ARROW_LOOKS.items() if look in used}


def compose(diagram: Diagram, *, heading: bool = True) -> Drawing:
    """Return the drawing for a diagram. Without a ``heading``, its title is empty."""
    modules = (file.module for node in diagram.nodes for file in node.members or (node,))
    files = len({module.real_path for module in modules if module})
    return Drawing(
        title=printable(diagram.title) if heading else "",
        subtitle=f"{count(files, 'module')} shown; {count_findings(diagram.findings)}",
        headlines=tuple(_headlines(diagram)),
        boxes=tuple(make_boxes(diagram)),
        arrows=tuple(make_arrows(diagram)),
    )


def _headlines(diagram: Diagram) -> Iterator[Headline]:
    shown = {position for node in diagram.nodes for position in node.findings}
    for position in sorted(shown)[:_SHOWN_FINDINGS]:
        finding = diagram.findings[position]
        given = fault_of(finding).hints
        firsts = {hint.kind: hint for hint in reversed(given) if hint.topic != HEADLINE}
        lead = next((hint.text for hint in given if hint.topic == HEADLINE), finding.message)
        hints = filter(None, (firsts.get("cause"), firsts.get("fix")))
        lines = [lead, *(HINT_LABELS[hint.kind] + hint.text for hint in hints)]
        has_room = len(shown) <= 2 or position == min(shown)
        yield Headline(
            severity=finding.severity,
            label=f"{label_of(finding)} {position + 1}",
            lines=tuple(
                printable(short_paths(line)) for line in (lines if has_room else lines[:1])
            ),
        )
