"""Remakes the manual's pictures and the notebooks' stored output.

Run ``python -m docs.refresh [pictures] [notebooks]`` from a clone, with the test extra and
Chromium. The pictures install real packages into the cache of ``make test-real``.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat
from playwright.sync_api import sync_playwright

import symsim
from tests.real.installs import venv
from tests.real.test_explore_packages import STACK, STACK_IMPORTS

IMAGES = Path(__file__).parent / "images"
NOTEBOOKS = Path(__file__).parents[1] / "notebooks"

# A screenshot should not show where this machine keeps the environment.
_HIDE_PREFIX = """prefix => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode())
        texts.currentNode.data = texts.currentNode.data.replaceAll(prefix, "/srv/env");
}"""


def draw_pictures():
    """Draw two real imports, and take a screenshot of the report on the one that fails."""
    stack = symsim.load_python(*STACK_IMPORTS, python=venv(*STACK))
    stack.draw().save(IMAGES / "scientific-stack.png")

    python = venv("ortools==9.15.6755", "highspy==1.15.1")
    clash = symsim.load_python("highspy", "ortools.sat.python.cp_model", python=python)
    clash.draw().save(IMAGES / "two-copies.png")

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        clash.save_report(report)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        page.goto(report.as_uri())
        page.locator("#graph").get_by_text("the wrong copy won").click()
        page.evaluate(_HIDE_PREFIX, str(python.parents[1]))
        page.screenshot(path=IMAGES / "report.png", full_page=True)


def run_notebooks():
    """Execute each notebook, and save it with its output."""
    # The system's python3 comes first, since the output names its files.
    env = os.environ | {"PATH": os.pathsep.join(["/usr/bin", os.environ["PATH"]])}
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        client = nbclient.NotebookClient(notebook, record_timing=False, coalesce_streams=True)
        client.execute(cwd=NOTEBOOKS, env=env)
        nbformat.write(notebook, path)


if __name__ == "__main__":
    steps = {"pictures": draw_pictures, "notebooks": run_notebooks}
    for name in sys.argv[1:] or steps:
        steps[name]()
