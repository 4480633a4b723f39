"""Runs every example of the README. In shown output, [...] stands for any text."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from symsim._rules.explanations import all_rules
from tests.real.installs import venv
from tests.support.cli import symsim_cli
from tests.support.tools import need, run
from tests.support.windows import WindowsWorkshop

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
SESSIONS = [
    example
    for language, text in BLOCKS
    if language == "console"
    for example in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M)
]


def make_inputs(shop, words):
    """Build the files that an example names."""
    if "env/bin/python" in words:  # 14 MB of real packages
        python = venv("sherpa-onnx-core==1.12.26", no_deps=["sherpa-onnx==1.13.8"])
        (shop / "env").symlink_to(python.parent.parent)
    if "build/demo/app/app" in words:
        run("sh", ROOT / "examples/build-broken.sh", shop / "build/demo")
    if "/usr/bin/curl" in words:
        need("/usr/bin/curl")
    if any(word.startswith("dist/") for word in words):
        win = WindowsWorkshop(shop.folder)
        core = win.dll("dist/core.dll", "EXPORT int work(void) { return 0; }")
        win.exe("dist/app.exe", "IMPORT int work(); int main() { return work(); }", needs=[core])
        shop.write("core.def", "EXPORTS\n  work\n")
    if "main.o" in words:
        shop.compile("main.o", "int work(void); int main(void) { return work(); }", "-c")
        run("ar", "rcs", shop / "libwork.a", shop.compile("work.o", "int work(void) {}", "-c"))
    if "find" in words:
        shop.compile("build/port.o", "namespace port { void InitMain() {} }", "-c", cxx=True)


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[c.split()[1] for c, _ in SESSIONS])
def test_a_command_runs_and_prints_what_is_shown(shop, monkeypatch, command, shown):
    program, *words = shlex.split(command, comments=True)
    make_inputs(shop, words)
    monkeypatch.chdir(shop.folder)

    result = symsim_cli(*words)

    assert program == "symsim"
    assert result.code == int(shown.startswith("error")), result.out + result.err
    pattern = ".*".join(map(re.escape, shown.strip().split("[...]"))) if shown else ".*"
    assert re.fullmatch(pattern, result.out.strip(), re.S), result.out


def test_the_python_example_runs():
    need("/usr/bin/curl")
    (code,) = (text for language, text in BLOCKS if language == "python")

    assert "-> /" in run(sys.executable, "-c", code, env=dict(os.environ)).stdout


def test_the_first_command_finds_the_cause(shop, monkeypatch):
    line = next(text for language, text in BLOCKS if language == "sh")
    plugin = shop.library("plugin.so", needs=[shop.library("elsewhere/libgone.so")])
    shop.write("app.py", f"import ctypes; ctypes.CDLL({str(plugin)!r})")
    monkeypatch.chdir(shop.folder)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))

    result = symsim_cli(*shlex.split(line, comments=True)[1:])

    assert (result.code, "libgone.so, needed by plugin.so" in result.err) == (1, True)


def test_ci_runs_the_make_commands():
    set_up = "".join(text for language, text in BLOCKS if language == "sh")
    targets = re.findall(r"^make \w+", set_up, re.M)

    assert targets == ["make demo", "make test"]
    assert set(targets) <= set((ROOT / ".ci/run").read_text().splitlines())


def anchors(page):
    """Return the names that GitHub gives to the headings of a page."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        (page.name, page.parent / (to or page.name), anchor)
        for page in pages
        for to, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text())
    ]

    assert len(links) > 20
    assert [(name, to) for name, to, _ in links if not to.exists()] == []
    assert [(name, mark) for name, to, mark in links if mark and mark not in anchors(to)] == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))

    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_manual_lists_every_rule():
    text = (ROOT / "docs/commands.md").read_text().partition("## Rules")[2]

    assert set(re.findall(r"^\| `([a-z-]+)`", text, re.M)) == set(all_rules())
