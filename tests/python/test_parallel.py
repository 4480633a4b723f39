"""Source is followed in a child process. The reports must be those of one process."""

import json
import os
import sys
from unittest import mock

import pytest

from symsim._python import child, imports
from tests.python.venvs import BROKEN
from tests.support.cli import symsim_cli
from tests.support.tools import run

# Each mode fixes what would otherwise depend on which of the two processes is faster.
CHILD = """
import os, sys
sys.path[:] = {path!r}
from symsim._python import parallel

mode, log = {mode!r}, {log!r}
heed, follow = parallel._ParentSide._heed, parallel._follow

def note(text):
    with open(log, "a") as stream:
        print(text, file=stream)

def keep_guessing(self, notice):
    if notice is parallel._Notice.WRONG_GUESS:
        note("wrong")
        heed(self, notice)

def noted(parent, script, guesses):
    note(os.getpid())
    follow(parent, script, guesses=guesses and mode != "waits")

parallel._ParentSide._heed, parallel._follow = keep_guessing, noted
if mode == "dies":
    parallel.Follower.trace = lambda self: os._exit(1)
parallel.serve()
"""
DRIVER = """
import sys
from symsim import _children
from symsim.__main__ import _start
from symsim._python import child as starter, imports

mode, child = sys.argv.pop(1), sys.argv.pop(1)
_children.count_cores = lambda: 2
starter.start_service = lambda _, **more: _children.start_helper("-c", child, site=True, **more)
if mode != "dies":
    imports.Session = None  # it must not fall back
sys.exit(_start())
"""
MODES = ("guesses", "waits", "dies")


def compare(venv, mode, *modules):
    """Return the report, the child's pids with one for each script, and its wrong guesses."""
    words, log = ("import", *modules, "--python", venv.python, "--format", "json"), venv.cwd / "log"
    code = CHILD.format(path=sys.path, mode=mode, log=str(log))
    both = run(sys.executable, "-c", DRIVER, mode, code, *words, check=False)
    with mock.patch.object(child, "has_spare_core", return_value=False):
        alone = symsim_cli(*words)
    assert (both.returncode, both.stderr) == (alone.code, "")
    assert json.loads(both.stdout) == alone.json
    lines = log.read_text().split()
    return alone.json, [int(line) for line in lines if line != "wrong"], lines.count("wrong")


@pytest.mark.parametrize("mode", MODES)
def test_healthy_import_is_silent_and_leaves_no_process(venv, mode):
    venv.extension("pkg/_core")
    probe = "try:\n    ctypes.CDLL('libabsent.so')\nexcept OSError:\n    from . import _core\n"
    venv.package("pkg", f"import ctypes.util\nctypes.CDLL(ctypes.util.find_library('m'))\n{probe}")
    report, [pid], wrong = compare(venv, mode, "pkg")
    assert report["findings"] == []
    assert any("_core" in path for path in report["checked"])
    assert wrong == 0
    assert not os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize("mode", MODES)
def test_wrong_guess_leaves_no_trace(venv, mode):
    for name in ("_first", "_after_fast", "_slow"):
        venv.extension(f"pkg/{name}")
    venv.extension("pkg/_fast", BROKEN)
    choice = "try:\n    from . import _fast, _after_fast\nexcept ImportError:\n    import pkg._slow"
    venv.package("pkg", f"from . import _first\n{choice}")
    report, _, wrong = compare(venv, mode, "json", "pkg")
    assert venv.really("pkg").returncode == 0
    assert any("_slow" in path for path in report["checked"])
    assert not any("_after_fast" in path for path in report["checked"])
    assert wrong == (mode == "guesses")


def clash(venv, *names):
    """Install packages that each need a function which only their own libsame.so.1 has."""
    for name in names:
        library = venv.library(f"{name}/libsame.so.1", f"int {name}(void) {{ return 0; }}")
        user = f"int {name}(void); int use(void) {{ return {name}(); }}"
        venv.extension(f"{name}/_core", user, needs=[library], runpath="$ORIGIN")
        venv.package(name, "from . import _core")
        venv.record(name, "1.0")


def test_one_child_follows_each_order_once(venv):
    clash(venv, "one", "two")
    venv.package("hollow")  # importing this first cannot help
    venv.record("two", "1.0", "two", "hollow")
    report, pids, _ = compare(venv, "guesses", "one", "two")
    assert not report["ok"]
    assert "import two in a process of its own" in json.dumps(report)
    assert pids == [pids[0]] * 2  # "two" alone is the start of "two, one"


def test_a_script_has_the_child_too_and_is_never_forked(venv, monkeypatch):
    monkeypatch.setattr(child, "has_spare_core", lambda: True)
    monkeypatch.setattr(imports, "Session", None)
    monkeypatch.setattr(os, "fork", pytest.fail)
    venv.extension("pkg/_core")
    venv.package("pkg", "from . import _core")
    assert venv.loaded("pkg") == ["_core"]

    child.waiting[0].process.kill()  # as it ends when it has been idle
    child.waiting[0].process.wait()
    assert venv.loaded("pkg") == ["_core"]
