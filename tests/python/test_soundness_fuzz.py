"""The follower is sound on generated packages, as judged by their real import.

It never errs on a package that imports. It never passes one that fails, unless an assumption names
a line of that package.
"""

import collections
import glob
import json
import os
import random
import re
import shutil
import sys
from pathlib import Path

import pytest

import symsim
from tests.python import programs
from tests.python.venvs import BROKEN, module_source
from tests.support.tools import run

INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 120))

# One interpreter forks for each package, which is much quicker than starting one.
IMPORT_EACH = """
import contextlib, ctypes, functools, importlib, json, os, sys
def outcome(folder):
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] >> 8
    sys.path.insert(0, folder)
    try:
        import pkg
    except BaseException as error:
        while error.__cause__ or getattr(error, "exceptions", None):
            error = error.__cause__ or error.exceptions[0]
        os._exit(1 if "undefined symbol" in str(error) else 2)
    os._exit(0)
print(json.dumps([outcome(folder) for folder in sys.stdin.read().split("\\n")]))
"""
WORKS, FAILS_TO_LOAD = 0, 1


def newest_python():
    """Return the newest CPython at hand that has ctypes, with its version."""
    found = [sys.executable, *filter(None, (shutil.which(f"python3.{n}") for n in range(12, 16)))]
    found += glob.glob(str(Path.home() / ".pyenv/versions/3.1[2-9]*/bin/python"))
    found += filter(None, [os.environ.get("SYMSIM_NEWEST_PYTHON")])
    ask = "import ctypes, json, sys; print(json.dumps([sys.version_info[:2], sys.executable]))"
    answers = (run(python, "-c", ask, check=False).stdout for python in found)
    version, python = max(map(json.loads, filter(None, answers)))
    return python, tuple(version)


@pytest.mark.parametrize("seed", [1, 2], ids=["this Python", "newest Python"])
def test_generated_packages_are_judged_soundly(shop, seed):
    python, version = (sys.executable, sys.version_info[:2]) if seed == 1 else newest_python()
    natives = [
        shop.library("_bad.so", module_source("_bad", BROKEN), soname=False),
        shop.library("_good.so", module_source("_good"), soname=False),
        shop.library("libbad.so", BROKEN),
        shop.library("libgood.so"),
    ]
    chance, folders = random.Random(seed + INPUTS), [shop / str(n) for n in range(INPUTS // 2)]
    for folder in folders:
        for name, text in programs.generate(chance, version).items():
            shop.write(folder / "pkg" / name, text)
        for native in natives:
            os.link(native, folder / "pkg" / native.name)
    listed = "\n".join(map(str, folders))
    outcomes = json.loads(run(python, "-B", "-c", IMPORT_EACH, input=listed, env={}).stdout)

    tally, wrong = collections.Counter(), []
    for folder, outcome in zip(folders, outcomes, strict=True):
        report = symsim.load_python("pkg", python=python, system=symsim.System(cwd=folder)).check()
        is_named = any(re.search(r"pkg/\w+\.py:\d", line) for line in report.assumptions)
        is_named |= report.verdict == "incomplete"
        verdict = "error" if report.verdict == "fail" else "named" if is_named else "silent"
        tally[outcome, verdict] += 1
        if (outcome, verdict) in ((WORKS, "error"), (FAILS_TO_LOAD, "silent")):
            source = (folder / "pkg/__init__.py").read_text().removeprefix(programs.HEAD)
            wrong.append(f"{folder}: {verdict}\n{source}")
    print(sorted(tally.items()))
    assert not wrong, f"{len(wrong)} wrong\n" + "\n".join(sorted(wrong, key=len)[:12])
    # Naming every place would be sound too, and of no use. Many of the tests in these packages
    # cannot be decided, so about 40% of the failures are only named.
    assert tally[FAILS_TO_LOAD, "error"] > tally[FAILS_TO_LOAD, "named"] / 3
    assert tally[WORKS, "silent"] > tally[WORKS, "named"] / 2
