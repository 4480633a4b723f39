"""One library that is gone, and that many files need, is one finding with its advice."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import symsim
from tests.python.venvs import Venv
from tests.support.cli import only


def check(path):
    with ThreadPoolExecutor(1) as in_order:
        return symsim.check(path, system=symsim.System(cwd="/"), executor=in_order)


def test_the_advice_survives_if_a_larger_tree_holds_the_first_library(shop):
    gone = shop.library("dist/other/libgone.so.1")
    inner = shop.library("dist/lib/liba.so.1", needs=[gone])
    outer = shop.library("dist/lib/libb.so.1", needs=[gone, inner], runpath="$ORIGIN")
    shop.library("dist/top/top.so", needs=[outer])

    [finding] = [each for each in check(shop / "dist").findings if "libgone" in each.message]

    assert finding.fixes and str(gone) in "".join(finding.hints)


def test_a_back_end_that_lacks_a_lost_library_is_still_optional_otherwise(shop):
    venv = Venv(shop)
    core = venv.library("kit/libcore.so.1", "char large[99999] = {1};")
    driver = shop.library("far/away/libdriver.so.1")
    venv.package("kit")
    venv.library("kit/plugins/sql.so", needs=[core, driver], runpath="$ORIGIN/..")
    venv.library("kit/libother.so.1", "char large[99999] = {1};")
    venv.record("kit", "1")
    assert check(venv.prefix).ok

    core.unlink()
    assert "libdriver" not in only(check(venv.prefix), "missing-library").message


def test_in_a_conda_environment_a_host_may_still_bring_the_right_copy(shop):
    versions = "V2 { global: work; };"
    right = shop.library("env/lib/app/libw.so.1", "int work;", versions=versions)
    shop.library("env/lib/libw.so.1", "int work;", versions=versions.replace("2", "1"))
    uses = "extern int work; int *to = &work;"
    shop.library("env/lib/plugin.so", uses, needs=[right], runpath="$ORIGIN")
    opener = "#include <dlfcn.h>\nint main(int n, char **v) { return !dlopen(v[1], RTLD_NOW); }"
    shop.program("env/bin/app", opener, needs=[right], runpath="$ORIGIN/../lib/app")
    shop.write("env/conda-meta/app-1-0.json", json.dumps({"files": ["bin/app"]}))

    assert check(shop / "env").ok


@pytest.mark.parametrize("harm", ["older", "truncated"])
def test_what_one_changed_library_breaks_is_one_finding(shop, harm):
    venv = Venv(shop)
    core = venv.library("kit/libcore.so.1", "int one, two;")
    venv.package("kit")
    for name in ("one", "two"):
        source = f"extern int {name}; int *to = &{name};"
        venv.library(f"kit/{name}/lib{name}.so", source, needs=[core], runpath="$ORIGIN/..")
    venv.record("kit", "1")
    if harm == "older":
        venv.library("kit/libcore.so.1", "char other[9999] = {1};")
    else:
        core.write_bytes(core.read_bytes()[:2000])

    report = check(venv.prefix)

    assert len(report.findings) == 1 and "libcore.so.1 has changed since kit 1" in str(report)
    assert {"libone.so", "libtwo.so"} <= {Path(path).name for path in report.findings[0].paths}
