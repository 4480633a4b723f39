"""Long work shows its progress to a person, and to nobody else."""

import sys

import pytest

import symsim
from symsim._render import progress


@pytest.mark.parametrize("place", ["terminal", "notebook", "pipe"])
def test_progress_is_shown_and_then_wiped(shop, capsys, monkeypatch, place):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", None)

    symsim.scan(shop.program("one"), shop.program("two"))

    shown = capsys.readouterr().err
    assert ("1 of 2" in shown and shown.endswith(" \r")) if place != "pipe" else not shown
