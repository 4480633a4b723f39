"""What the public values call to show or save themselves.

Every check prints a report, so the code for pictures, links and notebooks is imported late.
"""

from __future__ import annotations

import os
from typing import Any

from symsim._api.config_file import append_acceptances
from symsim._api.saving import save_file
from symsim._fs.files import FileSystem
from symsim._fs.system import StrPath, as_path
from symsim._model.display import Displayable
from symsim._model.findings import Report
from symsim._packages.owners import find_owner
from symsim._render.terminal import Pen, render_json
from symsim._render.text import render_report


def render(value: object, format: str, *, verbose: bool, color: bool) -> str:
    """Return a value in one of its formats."""
    match value, format:
        case Report(), "text":
            return render_report(value, Pen(color=color), verbose=verbose)
        case Report(), "sarif":
            from symsim._render.sarif import report_to_sarif

            return render_json(report_to_sarif(value, os.path.abspath(os.curdir)))
        case Report(), "html":
            from symsim._render.page.document import render_page

            return render_page(value, value._details.about.processes())
    from symsim._api.display_values import render_value

    return render_value(value, format, Pen(color=color), verbose=verbose)


def as_html(value: object) -> str:
    """Return a value as a notebook shows it."""
    from symsim._api import display_values

    return display_values.as_html(value)


def as_data(value: object) -> dict[str, Any]:
    """Return a value as plain data."""
    from symsim._api import display_values

    return display_values.as_data(value)


def save(value: Displayable, path: StrPath, format: str | None, *, verbose: bool) -> None:
    """Write a value to a file."""
    formats: tuple[str, ...] = ("json", "def")
    inputs: tuple[str, ...] = ()
    if isinstance(value, Report):
        formats += ("sarif", "html")
        inputs = (*value._details.about.inputs, value._details.source)
    suffix = os.path.splitext(as_path(path))[1].lower().lstrip(".")
    format = format or (suffix if suffix in formats else "text")
    text = value.render(format, verbose=verbose)
    save_file(path, f"{text}\n".encode(errors="surrogateescape"), inputs)


def save_accepted(report: Report, config: StrPath) -> int:
    """Accept a report's errors, warnings and unchecked files in a file of settings."""
    findings = [f for f in (*report.findings, *report._details.unchecked) if f.severity != "note"]
    append_acceptances(os.fspath(config), findings)
    return len({finding.key for finding in findings})


def owner_of(files: FileSystem, path: str) -> str | None:
    """Return the name and version of the package that installed a file."""
    owner = find_owner(files, path)
    return str(owner) if owner else None
