"""A package and the native ones that it requires, when every symbol is there."""

import json

import pytest

import symsim
from tests.python.venvs import BROKEN, words
from tests.support.cli import only, rules

REFUSES = (
    "import re, engine\nif not re.match('[2-9]', engine.version): raise ImportError('too old')"
)
# As polars does, it lets the import pass, and then has nothing to work with.
FRONT = """
import builtins
if not hasattr(builtins, "__FRONT_CORE"):
    try:
        import front_core._core
    except ImportError:
        pass
"""


def install(venv, name, version, text="", requires=(), source=""):
    venv.package(name.replace("-", "_"), text)
    module = source is not None and venv.extension(f"{name.replace('-', '_')}/_core", source)
    venv.record(name, version, name.replace("-", "_"), requires=requires)
    return module


@pytest.fixture
def mixed(venv):
    install(venv, "engine", "1.0", "version = '1.0'")
    install(venv, "user", "3.0", REFUSES, ["engine>=2"])
    return venv


def test_a_native_package_below_a_lower_bound_is_only_a_note(mixed):
    process = mixed.load("user")
    assert rules(process.check()) == []
    finding = only(process.check(notes=True), "mismatched-build")
    assert finding.fixes[0].command[-1] == "engine>=2"


def test_it_is_the_cause_of_an_import_that_did_fail(mixed):
    pasted = symsim.diagnose(mixed.really("user").stderr, system=mixed.system)
    recorded = symsim.run([mixed.python, "-c", "import user"]).check()
    for report in (pasted, recorded):
        assert only(report, "mismatched-build").severity == "error"


def test_it_is_not_blamed_for_a_failure_after_the_import(venv):
    install(venv, "engine", "1.0")
    install(venv, "user", "3.0", "import engine\ndef work(): raise ValueError('no')", ["engine>=2"])
    report = symsim.run([venv.python, "-c", "import user; user.work()"]).check()
    assert rules(report) == ["unexplained-failure"]


def test_the_users_of_one_old_package_are_one_finding(mixed):
    install(mixed, "other", "1.0", "import engine", ["engine>=1.5"])
    finding = only(mixed.load("user", "other").check(notes=True), "mismatched-build")
    assert finding.fixes[0].command[-1] == "engine>=2,>=1.5"


@pytest.mark.parametrize(
    ("requirement", "engine", "user"),
    [("engine>=1", "", ""), ("engine<1", "", ""), ("engine>=2", None, ""), ("engine>=2", "", None)],
    ids=["met", "an upper bound", "on pure Python", "by pure Python"],
)
def test_other_requirements_are_not_the_loader_s_business(venv, requirement, engine, user):
    install(venv, "engine", "1.0", source=engine)
    install(venv, "user", "3.0", "import engine", [requirement], source=user)
    assert rules(venv.load("user").check(notes=True)) == []


def test_a_module_that_the_old_release_lacks_is_put_down_to_the_requirement(venv):
    install(venv, "engine", "1.0")
    install(venv, "user", "3.0", "import engine._new", ["engine>=2"])
    (finding,) = venv.judge("user").findings
    assert finding.fixes[0].command[-1] == "engine>=2"


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        ("none", []),
        ("lost", [("missing-module", "error")]),
        ("broken", [("unresolved-symbol", "error")]),
        ("newer", [("mismatched-build", "note")]),
    ],
)
def test_a_package_is_of_no_use_without_its_native_half(venv, damage, expected):
    version, source = "2" if damage == "newer" else "1", BROKEN if damage == "broken" else ""
    module = install(venv, "front-core", version, source=source)
    install(venv, "front", "1", FRONT, ["front-core==1"], source=None)
    if damage == "lost":
        module.unlink()
    assert [(f.rule, f.severity) for f in venv.load("front").check(notes=True).findings] == expected


def test_a_lost_module_behind_an_undecidable_test_is_not_a_pass(venv):
    module = install(venv, "pkg", "1", "import time\nif time.time() > 1:\n    import pkg._core")
    assert venv.judge("pkg").ok
    module.unlink()
    report = venv.judge("pkg")
    assert report.verdict == "incomplete"
    assert "--force-reinstall" in report.skipped[0].advice


def test_a_lost_library_that_a_run_opened_by_its_path_is_traced_to_its_package(venv):
    library = venv.library("pkg/libown.so")
    install(venv, "pkg", "1", f"import ctypes\nctypes.CDLL('{library}')", source=None)
    library.unlink()
    finding = only(symsim.run([venv.python, "-c", "import pkg"]).check(), "missing-library")
    assert finding.fixes[0].command[-1] == "pkg==1"


@pytest.mark.parametrize("needs", ["numpy>=1.20", "numpy>=2.0"])
def test_going_back_to_numpy_1_is_offered_only_if_no_package_objects(venv, needs):
    install(venv, "numpy", "2.1", source=None)
    install(venv, "modern", "1", requires=[needs], source=None)
    old = """void *PyImport_ImportModule(const char *);
        void *get(void) { return PyImport_ImportModule("numpy.core._multiarray_umath"); }"""
    install(venv, "old", "1", "from . import _core", source=old)
    finding = only(venv.load("old").check(), "mismatched-build")
    assert ("numpy<2" in words(finding)) == (needs == "numpy>=1.20")


@pytest.mark.parametrize(
    ("name", "depends", "verdict"),
    [("arrow_flight", [], "pass"), ("arrow_flight", ["libflight"], "fail"), ("GL", [], "fail")],
)
def test_an_add_on_whose_library_conda_keeps_in_an_optional_package(venv, name, depends, verdict):
    library, whole = venv.shop.library(f"lib{name}.so.9"), venv.library("pkg/libarrow.so.9")
    venv.extension("pkg/_flight", needs=[library, whole], rpath="$ORIGIN")
    venv.write("pkg/flight.py", "from . import _flight")
    install(venv, "pkg", "1", "from . import _core", source="char large[100000] = {1};")
    files = [str(path.relative_to(venv.prefix)) for path in venv.site.rglob("*") if path.is_file()]
    record = {"name": "pkg", "version": "1", "build": "0", "depends": depends, "files": files}
    venv.shop.write("env/conda-meta/pkg-1-0.json", json.dumps(record))
    library.unlink()
    assert symsim.check(venv.prefix).verdict == verdict
