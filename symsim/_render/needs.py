"""What some targets need of the machine, as three tables for each platform, or as files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from symsim._model.needs import Need, Needs
from symsim._model.paths import base_name
from symsim._model.phrases import count, listing, show_symbol
from symsim._render.terminal import Pen

_SHOWN = 3
_WIDEST_NAME = 32


def render_needs(needs: Needs, pen: Pen, *, verbose: bool = False) -> str:
    """Return the versions, the libraries and the unused ones. ``verbose`` shortens no list."""
    if needs.files:
        return "\n".join(map(pen, needs.files))
    platforms = sorted({n.platform for n in (*needs.versions, *needs.libraries, *needs.unused)})
    blocks = []
    for platform in platforms:
        blocks += [pen(f"== {platform} ==", "strong")] if platforms[1:] else []
        blocks += _tables(needs, platform, pen, verbose)
    closing = [pen(f"assumed: {line}", "faint") for line in needs.assumptions]
    shown = needs.skipped if verbose else needs.skipped[:_SHOWN]
    closing += [pen(f"skipped: {each.path}: {each.reason}", "faint") for each in shown]
    skipped = f", {len(needs.skipped):,} skipped" if needs.skipped else ""
    libraries = count(len(needs.libraries), "outside library", "outside libraries")
    closing.append(f"{libraries} ({count(len(needs.checked), 'file')} read{skipped})")
    return "\n\n".join([*blocks, "\n".join(closing)])


def _tables(needs: Needs, platform: str, pen: Pen, verbose: bool) -> Iterator[str]:
    versions, libraries, unused = (
        [need for need in part if need.platform == platform]
        for part in (needs.versions, needs.libraries, needs.unused)
    )
    usual = [] if verbose else [need for need in libraries if need.note == "part of Windows"]
    sections = {
        "lowest versions": versions,
        "libraries": [need for need in libraries if need not in usual],
        "linked, and no symbol is used": unused,
    }
    for title, rows in sections.items():
        if rows:
            yield "\n".join((pen(title, "strong"), *_rows(rows, pen, verbose)))
    if usual:
        yield pen(f"of Windows itself: {listing((need.name for need in usual), 8)}")


def _rows(needs: Sequence[Need], pen: Pen, verbose: bool) -> Iterator[str]:
    width = min(max(len(need.name) for need in needs), _WIDEST_NAME)
    for need in needs:
        users = (
            need.paths if verbose else [listing(dict.fromkeys(map(base_name, need.paths)), _SHOWN)]
        )
        symbols = [show_symbol(name, 70) for name in need.symbols[: None if verbose else _SHOWN]]
        if hidden := len(need.symbols) - len(symbols):
            symbols.append(f"{hidden:,} more")
        note = f"  {pen(f'({need.note})', 'faint')}" if need.note else ""
        yield f"  {pen(need.name.ljust(width), 'note')}  {pen(users[0])}{note}"
        more = [*users[1:], *([f"for {listing(symbols, len(symbols))}"] if symbols else [])]
        yield from (f"  {'':{width}}  {pen(line)}" for line in more)
