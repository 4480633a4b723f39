"""No excuse or guess may hide a fault."""

from pathlib import Path

import pytest

import symsim
from tests.python.test_failures import CALLS_RUN
from tests.release.packing import pack
from tests.support.cli import only, rules
from tests.support.images import Link
from tests.support.running import OPENER
from tests.support.tools import need, run
from tests.verdicts.conftest import CALLS_WORK, WORK

CLEAN = symsim.System(cwd="/")


def check(*paths):
    return symsim.check(*paths, system=CLEAN)


@pytest.mark.parametrize(
    ("ending", "dependency", "verdict"),
    [
        ("deb", "libwork1", "pass"),
        ("deb", "acme-runtime", "pass"),  # the same project's
        ("deb", "libother2", "incomplete"),
        ("deb", "fonts-acme", "fail"),
        ("deb", "xdg-utils", "fail"),
        ("conda", "work", "pass"),
        ("conda", "other", "incomplete"),
        ("conda", "numpy", "fail"),
    ],
)
def test_a_package_s_dependency_excuses_only_its_own_libraries(
    shop, bad, ending, dependency, verdict
):
    name, files = f"acme.{ending}", {"bin/app": (bad / "app").read_bytes()}
    package = shop.write(name, pack(name, files, name="acme", depends=[dependency]))

    assert check(package).verdict == verdict


@pytest.mark.parametrize(
    ("library", "requirement", "verdict"),
    [
        ("libarrow_python.so", "pyarrow", "pass"),
        ("libc10.so", "torch", "pass"),
        ("libcublasLt.so.12", "nvidia-cublas-cu12", "pass"),
        ("libgone.so.1", "unheard-of", "incomplete"),
        ("libgone.so.1", "torch", "fail"),
        ("libgone.so.1", "numpy", "fail"),
    ],
)
def test_a_wheel_s_requirement_excuses_only_its_own_libraries(venv, library, requirement, verdict):
    needs = [venv.shop.library(f"build/{library}", "int run(void) { return 1; }")]
    venv.extension("addon/_ops", CALLS_RUN, needs=needs)
    venv.package("addon", "from . import _ops")

    assert check(venv.wheel("addon", "1", requires=[requirement])).verdict == verdict


def test_a_link_from_an_archive_to_the_build_tree_is_an_error(shop, good):
    members = {"app": (good / "app").read_bytes(), "libwork.so.1": Link(f"{good}/libwork.so.1")}

    report = check(shop.write("a.tar", pack("a.tar", members)))

    assert "which is not in the archive" in only(report, "unreadable-file").message


@pytest.mark.parametrize(
    ("name", "program"), [("libtrig.so.1", OPENER), ("trig.so", "int main() {}")]
)
def test_an_underlinked_library_is_no_plug_in_of_an_unrelated_program(shop, name, program):
    shop.library(f"dist/{name}", "double cos(double); void *p = cos;")
    shop.program("dist/tool", program, "-Wl,--no-as-needed", "-lm")

    assert only(check(shop / "dist"), "unresolved-symbol").symbols == ("cos",)


def test_a_library_with_a_release_may_use_what_its_program_exports(shop):
    plug_in = shop.library("dist/libplug.so.1", "int work(void); void *p = work;")
    host = shop.program("dist/host", OPENER + WORK, "-rdynamic")

    assert run(host, plug_in).returncode == 0
    assert rules(check(shop / "dist")) == []


def test_a_lost_extension_is_the_cause_though_a_fallback_fails_after_it(venv):
    venv.extension("pkg/_other")
    lost = venv.extension("pkg/_core")
    venv.package("pkg", "try:\n    from . import _core\nexcept ImportError:\n    import fallback")
    venv.record("pkg", "1")
    lost.unlink()

    for report in (venv.judge("pkg"), check(venv.prefix)):
        finding = only(report, "missing-module")
        assert (finding.severity, "pkg._core" in finding.message) == ("error", True)


@pytest.mark.parametrize(("source", "severity"), [("import compiler", "error"), ("", "warning")])
def test_the_source_of_a_lost_extension_does_not_hide_the_loss(venv, source, severity):
    lost = venv.extension("pkg/_core")
    venv.write("pkg/_core.py", source)
    venv.package("pkg", "from . import _core")
    venv.record("pkg", "1")
    lost.unlink()

    finding = only(venv.judge("pkg"), "missing-module")
    assert (finding.severity, lost.name in finding.causes[0].text) == (severity, True)


def test_the_installed_release_does_not_stand_in_for_a_debian_package_s_lost_file(shop):
    installed = Path(need("/usr/lib/x86_64-linux-gnu/libz.so.1")).resolve()
    link = {"lib/x86_64-linux-gnu/libz.so.1": Link(installed.name)}

    report = check(shop.write("z.deb", pack("z.deb", link, name="zlib1g")))

    assert "which does not exist" in only(report, "unreadable-file").message


def test_programs_that_open_nothing_do_not_crowd_out_the_host(shop):
    tool = shop.program("tool").read_bytes()
    for number in range(20):
        shop.write(f"dist/lib/tool{number}", tool)
    shop.library("dist/lib/trig.so", "double cos(double); void *p = cos;")
    shop.program("dist/bin/shell", OPENER, "-Wl,--no-as-needed", "-lm")

    assert rules(check(shop / "dist")) == []


@pytest.mark.parametrize(
    ("suggested", "verdict"),
    [("docs, libwork-v2-1 (>= 1) | libother", "pass"), ("libacme-extras, work", "fail")],
)
def test_a_suggested_package_excuses_only_a_plug_in_s_library_of_its_name(
    shop, good, suggested, verdict
):
    plug_in = shop.library("extra.so", needs=[good / "libwork.so.1"])
    files = {"lib/acme/extra.so": plug_in.read_bytes()}
    package = shop.write("a.deb", pack("a.deb", files, name="acme", suggests=suggested))
    assert check(package).verdict == verdict

    files["bin/app"] = (good / "app").read_bytes()
    package = shop.write("b.deb", pack("b.deb", files, name="acme", suggests=suggested))
    assert check(package).verdict == "fail"


def test_a_package_of_programs_alone_finds_the_machine_s_libraries(shop, bad):
    needs = [bad.parent / "good/libwork.so.1"]
    app = shop.program("app", CALLS_WORK, "-Wl,--no-as-needed", "-l:libz.so.1", needs=needs)
    depends = ["libwork1", "libother2"]
    package = pack("a.deb", {"usr/bin/app": app.read_bytes()}, name="acme", depends=depends)

    assert check(shop.write("a.deb", package)).ok


def test_an_npm_tarball_s_builds_for_other_platforms_do_not_count(shop):
    program = shop.program("tool").read_bytes()
    for_arm = program[:18] + b"\xb7\0" + program[20:].replace(b"x86-64.so.2", b"armv8a.so.1")
    files = {"package/bin/x64/tool": program, "package/bin/arm64/tool": for_arm}

    report = check(shop.write("add-1.0.0.tgz", pack("add.tar.gz", files)))

    assert report.ok, str(report)
