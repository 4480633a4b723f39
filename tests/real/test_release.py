"""A built wheel and a git URL each install outside the checkout, on each supported Python."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.real.installs import conda
from tests.support.tools import run

CHECKOUT = Path(__file__).parents[2]
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_an_install_runs_the_main_job(win, version, source):
    folder, requirement = win.folder, f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run(
            sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, CHECKOUT, env=ENV
        )
        (requirement,) = folder.glob("*.whl")
    run(conda(f"python={version}") / "bin/python", "-m", "venv", folder / "env", env=ENV)
    run(folder / "env/bin/pip", "install", "-q", requirement, env=ENV, timeout=900)
    run("sh", CHECKOUT / "examples/build-broken.sh", folder / "demo")

    def symsim(*words):
        return run(folder / "env/bin/symsim", *words, cwd=folder, env=ENV, check=False)

    broken = ("check", "demo/app/app", "--env", "LD_LIBRARY_PATH=demo/old-toolkit")
    findings = json.loads(symsim(*broken, "--format", "json").stdout)["findings"]
    assert [finding["rule"] for finding in findings] == ["unresolved-symbol", "shadowed-library"]
    # These need the package's data files, and its worker processes.
    assert "rt_launch" in symsim(*broken, "--format", "html").stdout
    assert symsim("check", win.exe("app.exe")).returncode == 0
    scan = symsim("check", "demo")
    assert (scan.stdout.partition(" (")[0], scan.stderr) == ("no loader fault found", "")
    assert symsim("import", "ssl", "--python", "env/bin/python").returncode == 0
    assert list(folder.glob("env/lib/*/site-packages/symsim/py.typed"))
