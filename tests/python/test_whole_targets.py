"""An environment or a wheel is also its programs, its plain libraries and its standard library."""

import shutil

import pytest

import symsim
from tests.python.venvs import BROKEN
from tests.support.cli import only, rules, symsim_cli
from tests.support.tools import run


@pytest.fixture
def gone(shop):
    return shop.library("elsewhere/libgone.so.1")


def test_a_program_of_an_environment_is_checked(venv, gone):
    tool = venv.shop.program(venv.prefix / "bin" / "tool", needs=[gone])
    assert run(tool, check=False).returncode == 127
    assert only(symsim.check(venv.prefix), "missing-library").paths == (str(tool),)


@pytest.mark.parametrize("member", ["pkg/bin/tool", "pkg-1.0.data/scripts/tool"])
def test_a_program_in_a_wheel_is_checked(venv, gone, member):
    venv.package("pkg")
    venv.shop.program(venv.site / member, needs=[gone])
    report = symsim.check(venv.wheel("pkg", "1.0", "pkg/__init__.py", member))
    assert only(report, "missing-library").paths[0].endswith(member)


def test_a_plain_library_that_no_module_loads_is_checked(venv):
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core")
    library = venv.library(
        "pkg/libextra.so", BROKEN.replace("int gone(void);", "int gone();"), "-Wl,-z,now"
    )
    assert only(symsim.check(venv.prefix), "unresolved-symbol").paths[0] == str(library)


def test_a_wheel_counts_at_any_depth(venv):
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core", BROKEN)
    (venv.shop / "house" / "linux").mkdir(parents=True)
    shutil.move(venv.wheel("pkg", "1.0"), venv.shop / "house" / "linux")
    assert rules(symsim.check(venv.shop / "house")) == ["unresolved-symbol"]


@pytest.mark.parametrize("content", ["", "version https://git-lfs.github.com/spec/v1"])
def test_a_wheel_s_untagged_extension_that_is_no_library_is_one_finding(venv, content):
    venv.package("pkg", "from . import _core")
    venv.write("pkg/_core.so", content)
    assert rules(symsim.check(venv.wheel("pkg", "1.0"))) == ["unloadable-library"]


def test_a_wheel_that_was_built_without_its_extension_fails(venv):
    venv.package("pkg", "from . import _core")
    assert rules(symsim.check(venv.wheel("pkg", "1.0"))) == ["missing-module"]


def test_a_wheel_with_no_native_code_is_no_pass(venv):
    venv.package("pkg")
    done = symsim_cli("check", venv.wheel("pkg", "1.0", tags="py3-none-any"))
    assert (done.code, "no native code" in done.err) == (2, True)


@pytest.mark.parametrize("is_the_point", [True, False])
def test_the_module_that_is_the_point_of_its_package_is_not_optional(venv, gone, is_the_point):
    bulk = "char bulk[100000] = {1};"
    venv.package("pkg", "def later():\n    from . import imaging")
    venv.extension("pkg/imaging", bulk * is_the_point, needs=[gone])
    venv.extension("pkg/_helper", bulk * (not is_the_point))
    assert venv.really("pkg.imaging").returncode == 1

    report = symsim.check(venv.prefix)

    assert rules(report) == ["missing-library"] * is_the_point
    assert is_the_point or any("libgone.so.1" in each.reason for each in report.skipped)


def test_a_back_end_that_is_merely_the_largest_file_is_optional(venv, gone):
    venv.package("pkg", "def later():\n    from . import pool")
    venv.extension("pkg/pool", "char bulk[5000] = {1};", needs=[gone])
    for name in ("core", "other"):
        venv.extension(f"pkg/{name}")
    assert rules(symsim.check(venv.prefix)) == []


def test_a_back_end_that_loads_without_its_version_tags_is_silent(venv):
    name = venv.site / "pkg/libdb.so"
    tagged = venv.shop.library(name, "int query;", versions="DB_1 { query; };")
    venv.library(
        "pkg/libdriver.so", "extern int query; int *p = &query;", needs=[tagged], runpath="$ORIGIN"
    )
    venv.shop.library(name, "int query, puts(); int f() { return puts(0); }")
    venv.package("pkg")
    assert rules(symsim.check(venv.prefix)) == []
    assert rules(symsim.check(venv.prefix, notes=True)) == ["missing-version"]


def test_a_module_whose_library_is_installed_in_another_release_is_not_optional(venv, gone):
    venv.package("pkg")
    venv.extension("pkg/_small", needs=[gone])
    venv.extension("pkg/_large", "char bulk[100000] = {1};")
    venv.shop.library(venv.prefix / "lib" / "libgone.so.2")
    assert rules(symsim.check(venv.prefix)) == ["missing-library"]


def test_windows_launchers_in_a_linux_environment_are_set_aside(venv, win):
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core")
    launcher = win.exe(
        venv.site / "pkg" / "cli.exe", "", needs=[win.import_library("x.dll", "main")]
    )

    report = symsim.check(venv.prefix)

    assert rules(report) == []
    assert str(launcher) in [each.path for each in report.skipped]


def test_what_is_bundled_for_an_optional_plug_in_is_skipped_with_it(venv, gone):
    inner = venv.library("pkg.libs/libinner-0123abcd.so", needs=[gone])
    outer = venv.library("pkg.libs/libouter-0123abcd.so", needs=[inner])
    venv.library("pkg/plugins/libdriver.so", needs=[outer], rpath="$ORIGIN/../../pkg.libs")
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core", "char bulk[100000] = {1};")

    report = symsim.check(venv.prefix)

    assert rules(report) == []
    assert {str(inner), str(outer)} <= {each.path for each in report.skipped}
