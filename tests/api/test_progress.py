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


def test_progress_never_goes_back_and_reaches_its_end(shop):
    inner = shop.library("dist/libinner.so")
    used = [shop.library(f"dist/libused{number}.so") for number in range(3)]
    shop.program("dist/app", needs=used, runpath="$ORIGIN")
    shop.library("dist/libouter.so", needs=[inner], runpath="$ORIGIN")
    shop.library("dist/libalone.so", needs=[shop.library("dist/libloop.so")], runpath="$ORIGIN")
    steps = []

    symsim.check(shop / "dist", progress=lambda done, total: steps.append(done / total))

    assert steps == sorted(steps) and steps[-1] == 1


def test_the_bar_fits_a_narrow_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "30")
    with progress.progress_bar("checking") as show:
        show(1, 4)
    assert capsys.readouterr().err.split("\r")[1] == "checking 25%"
