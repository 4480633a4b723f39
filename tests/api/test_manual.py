"""Runs every example of the README and the manual. In shown output, [...] stands for any text."""

import glob
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import symsim
from symsim._rules.explanations import all_rules
from tests.api.manual_inputs import ROOT, build_inputs
from tests.real.installs import venv
from tests.support.cli import symsim_cli
from tests.support.tools import run
from tests.support.workshop import Workshop

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The blocks that other tests use: manual_inputs.py, and tests/release/test_pipeline.py.
ELSEWHERE = {
    ("duplicates.md", "c"),
    ("before-you-ship.md", "cmake"),
    ("before-you-ship.md", "yaml"),
}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("manual"))
    build_inputs(shop)
    return shop.folder


def run_command(line, shown):
    """A command must fail just if it is shown to."""
    if "sherpa_onnx" in line:  # 14 MB of real packages
        python = venv("sherpa-onnx-core==1.12.26", no_deps=["sherpa-onnx==1.13.8"])
        Path("env").symlink_to(python.parent.parent)
    program, *words = shlex.split(line, comments=True)
    if program == "symsim" and words[0] != "run":
        result = symsim_cli(*(each for word in words for each in glob.glob(word) or [word]))
        code, output = result.code, result.out + result.err
    else:
        done = run("bash", "-o", "pipefail", "-c", line, check=False)
        code, output = done.returncode, done.stdout + done.stderr
    fails = re.search(r"^(error\[|what broke)", shown, re.M)
    assert code == int(bool(fails)), f"{line}\n{output}"
    pattern = ".*".join(map(re.escape, re.split(r"\n?\[\.\.\.\]\n?", shown.strip())))
    assert not shown or re.fullmatch(pattern, output.strip(), re.S), f"{line}\n{output}"


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_every_example_of_a_page_runs(tmp_path, monkeypatch, inputs, page):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work", symlinks=True))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, text in blocks(page):
        if language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$).*\n)*)", text, re.M):
                run_command(line, shown)
        elif language == "python":
            exec(text, names)
        elif language == "toml":
            (config := tmp_path / "example.toml").write_text(text)
            assert symsim.rules(config=config)
        elif language == "sh":
            in_ci = (ROOT / ".ci/run").read_text().splitlines()
            for line in text.splitlines():
                assert "needs a download" in line or line.partition("#")[0].strip() in in_ci
        else:
            assert (page.name, language) in ELSEWHERE


def anchors(page):
    """Return the names that GitHub gives to the headings of a page."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_of_the_manual_leads_somewhere():
    links = [
        (page.name, page.parent / (to or page.name), anchor)
        for page in PAGES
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

    assert set(re.findall(r"`([a-z-]+)`", text)) == set(all_rules())
