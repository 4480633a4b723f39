"""Drives the live graph in a real JupyterLab, and in what a saved notebook becomes.

Set SYMSIM_SCREENSHOTS to a folder to keep a picture of each state.
"""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.explore.browser import chromium  # noqa: F401
from tests.real.installs import conda, venv
from tests.real.test_explore_packages import GEO
from tests.support.tools import run

expect.set_options(timeout=60_000)
JUPYTER = (sys.executable, "-m")


@pytest.fixture
def lab(tmp_path):
    """Start JupyterLab on the loopback, with settings of its own. Yield a notebook's address."""
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(tmp_path / name) for name in names}
    token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen([*JUPYTER, "jupyterlab", *options], cwd=tmp_path, env=env) as server:
        try:
            yield f"{_address(tmp_path / 'JUPYTER_RUNTIME_DIR')}lab/tree/{{}}?token={token}".format
        finally:
            server.terminate()


def _address(runtime):
    for _ in range(600):
        time.sleep(0.2)
        with contextlib.suppress(StopIteration, ValueError):
            return json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
    raise AssertionError("JupyterLab did not start")


def photograph(page, name):
    if folder := os.environ.get("SYMSIM_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def choose(page, menu, command):
    page.locator(".lm-MenuBar-itemLabel").get_by_text(menu, exact=True).click()
    page.locator(f'.lm-Menu-item[data-command="{command}"]').click()


def search_and_select(frame, text, heading):
    frame.locator("#search").fill(text)
    frame.locator("#search").press("Enter")
    expect(frame.locator("#panel h2")).to_have_text(heading)


def test_two_graphs_work_in_jupyterlab_and_after_export(chromium, lab, tmp_path):  # noqa: F811
    assert len(list(conda(*GEO).glob("conda-meta/*.json"))) >= 200
    solvers = venv("ortools==9.15.6755", "highspy==1.15.1")
    modules = '"highspy", "ortools.sat.python.cp_model"'
    sources = [
        f"import symsim\nsymsim.scan({str(conda(*GEO))!r}).explore()",
        f"symsim.load_python({modules}, python={str(solvers)!r}).explore()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path := tmp_path / "live.ipynb")

    page = chromium.new_page(viewport={"width": 1500, "height": 1000})
    page.goto(lab(path.name))
    expect(page.locator(".jp-StatusBar-Widget")).to_contain_text("Idle")
    page.get_by_role("button", name="No", exact=True).click()  # to Jupyter's news
    choose(page, "Run", "runmenu:run-all")
    frames = page.locator(".jp-OutputArea iframe")
    expect(frames).to_have_count(2, timeout=600_000)
    healthy, broken = (frames.nth(number).content_frame for number in range(2))
    expect(page.locator(".symsim-still:visible")).to_have_count(0)

    frames.first.scroll_into_view_if_needed()
    expect(healthy.locator("#graph .group").first).to_be_visible()
    expect(healthy.locator("#graph .lost")).to_have_count(0)
    photograph(page, "healthy")
    search_and_select(healthy, "proj_create", "proj_create")
    healthy.locator("#panel").get_by_role("button", name="libproj.so").first.click()
    boxes = healthy.locator("#graph .box").count()
    healthy.get_by_role("button", name="Unfold in the graph").click()
    expect(healthy.locator("#graph .selected .name")).to_contain_text("libproj.so")
    assert healthy.locator("#graph .box").count() > boxes
    photograph(page, "unfolded")
    healthy.get_by_role("button", name="Back").click()
    expect(healthy.locator("#graph .box")).to_have_count(boxes)

    frames.last.scroll_into_view_if_needed()
    broken.locator("#graph .error", has_text="libhighs.so.1").click()
    expect(broken.locator("#panel")).to_contain_text("Copies that lost")
    expect(healthy.locator("#panel")).not_to_contain_text("libhighs")
    photograph(page, "broken")

    choose(page, "File", "docmanager:save")
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
    page.reload()
    search_and_select(frames.first.content_frame, "proj_create", "proj_create")

    # A notebook from someone else is not trusted, so JupyterLab takes the frames out.
    saved = nbformat.read(path, as_version=4)
    saved.cells = saved.cells[1:]
    nbformat.write(saved, tmp_path / "foreign.ipynb")
    page.goto(lab("foreign.ipynb"))
    expect(page.locator(".symsim-still img:visible")).to_have_count(1)
    photograph(page, "untrusted")

    run(*JUPYTER, "nbconvert", "--to", "html", path)
    for has_script in (True, False):
        context = chromium.new_context(offline=True, java_script_enabled=has_script)
        page = context.new_page()
        page.goto(path.with_suffix(".html").as_uri())
        expect(page.locator(".symsim-still img:visible")).to_have_count(0 if has_script else 2)
        if has_script:
            frame = page.locator(".symsim > iframe").last.content_frame
            search_and_select(frame, "libhighs.so.1", "libhighs.so.1")
