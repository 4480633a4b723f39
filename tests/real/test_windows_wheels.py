"""Unpacked win_amd64 wheels, checked from Linux and judged by Windows CPython under Wine."""

import zipfile

import pytest

import symsim
from tests.real import installs
from tests.support.windows import windows_path

BROKEN_QT = ("PyQt6==6.6.0", "PyQt6-Qt6==6.7.3")
# An import would end at the first of Wine's stubs that is called, so the modules are only loaded.
LOAD_ALL = """
import ctypes, pathlib, PyQt6
for module in pathlib.Path(PyQt6.__file__).parent.glob('*.pyd'):
    ctypes.WinDLL(str(module))
"""


def unpacked(*specs):
    def build(folder):
        for wheel in installs.wheels(*specs):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)

    return installs.cached("unpacked-win_amd64", specs, build)


def run_python(wine, site, *words, **options):
    """Run Windows CPython with the real Universal CRT, as Wine's lacks some functions."""
    python = installs.conda("python=3.11", platform="win-64") / "python.exe"
    env = {"PYTHONPATH": ";".join(map(windows_path, site)), "PYTHONDONTWRITEBYTECODE": "1"}
    env |= options.pop("env", {})
    return wine.run(python, *words, env=env, overrides="ucrtbase=n,b", **options)


@pytest.mark.parametrize("part", [".", "PyQt6"], ids=["with-metadata", "files-alone"])
def test_mismatched_qt_wheels_lack_exactly_the_imports_that_wine_logs(wine, part):
    site = unpacked(*BROKEN_QT)
    done = run_python(wine, [site], "-c", LOAD_ALL)
    assert done.code == 0, done.log[-2000:]
    logged = {(user, name) for dll, name, user in done.missing_imports if dll.startswith("qt6")}
    findings = symsim.check(site / part).findings
    assert {finding.rule for finding in findings} == {"unresolved-symbol"}
    found = {(f.paths[0].rpartition("/")[2], name) for f in findings for name in f.symbols}
    assert found == logged and len(found) == 10
    assert any("QFont::Tag" in hint for finding in findings for hint in finding.hints)


@pytest.mark.parametrize(
    ("specs", "module"),
    [
        (("numpy",), "numpy"),
        (("ortools",), "ortools.init.python.init"),
        (("PyQt6==6.7.1", "PyQt6-Qt6==6.7.3"), None),
    ],
)
def test_healthy_wheels_get_no_more_than_the_runtime_warning(wine, specs, module):
    site = unpacked(*specs)
    if module:
        assert run_python(wine, [site], "-c", f"import {module}").code == 0
    report = symsim.check(site)
    others = [f.message for f in report.findings if f.rule != "unshipped-library"]
    crowded = ["ortools.dll has 61,725 exports, and the limit is 65,535"]  # as llvm-readobj counts
    assert report.ok and others == (crowded if specs == ("ortools",) else [])
