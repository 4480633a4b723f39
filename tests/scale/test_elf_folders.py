"""A folder's files are judged as they will be used."""

import pytest

import symsim
from symsim import System
from tests.support.cli import only
from tests.support.running import OPENER, really


def test_a_library_may_rely_on_its_program_s_rpath_and_symbols(shop):
    inner = shop.library("dist/lib/libinner.so")
    outer = shop.library(
        "dist/lib/libouter.so", "extern int datum; int *p = &datum;", needs=[inner]
    )
    source = "int datum; int main(void) { return 0; }"
    app = shop.program("dist/bin/app", source, needs=[outer], rpath="$ORIGIN/../lib")
    assert really(app).returncode == 0
    assert not symsim.check(outer, system=System()).ok

    assert not symsim.check(shop / "dist", system=System()).findings


def test_a_plug_in_is_judged_in_the_program_that_can_open_it(shop):
    shop.program("dist/another")
    host = shop.program("dist/host", OPENER + "int api;", "-rdynamic")
    good = shop.library("dist/plugins/good.so", "extern int api; int *p = &api;")
    bad = shop.library("dist/plugins/bad.so", "extern int api, gone; int *p = &api, *q = &gone;")
    assert (really(host, good).returncode, really(host, bad).returncode) == (0, 1)

    report = symsim.check(shop / "dist", system=System())

    assert only(report, "unresolved-symbol").symbols == ("gone",)
    assert f"{good} is taken to be a plug-in of {host}" in report.assumptions


def test_libraries_that_need_each_other_are_still_judged(shop):
    first = shop.library("dist/liba.so")
    second = shop.library("dist/libb.so", needs=[first], runpath="$ORIGIN")
    shop.library(
        "dist/liba.so", "extern int gone; int *p = &gone;", needs=[second], runpath="$ORIGIN"
    )

    assert only(symsim.check(shop / "dist", system=System()), "unresolved-symbol")


def test_a_plug_in_may_reuse_an_engine_that_its_host_opens_by_name(shop):
    engine = shop.library("dist/server/libengine.so")
    plugin = shop.library("dist/lib/libplugin.so", needs=[engine])
    host = shop.program("dist/launcher", OPENER)
    assert only(symsim.check(shop / "dist", system=System()), "missing-library")

    shop.program("dist/launcher", OPENER + 'const char *engine = "libengine.so";')
    assert really(host, engine, plugin).returncode == 0

    report = symsim.check(shop / "dist", system=System())
    assert not report.findings
    assert f"{host} is taken to open {engine} first" in report.assumptions


def test_the_host_is_found_among_many_nearer_programs(shop):
    tool = shop.program("tool").read_bytes()
    for number in range(20):
        shop.write(f"dist/lib/tool{number}", tool)
    host = shop.program("dist/bin/server", OPENER + "int api;", "-rdynamic")
    plugin = shop.library("dist/lib/plugin.so", "extern int api; int *p = &api;")
    assert really(host, plugin).returncode == 0

    report = symsim.check(shop / "dist", system=System())

    assert not report.findings
    assert f"{plugin} is taken to be a plug-in of {host}" in report.assumptions


@pytest.mark.parametrize(
    ("program", "plug_in"), [("app", "addon.node"), ("my.solver", "addon.so"), ("app", "addon")]
)
def test_a_program_is_told_by_its_contents_and_not_its_name(shop, program, plug_in):
    host = shop.program(f"dist/{program}", OPENER + "int api;", "-rdynamic")
    addon = shop.library(f"dist/{plug_in}", "extern int api; int *p = &api;")
    assert really(host, addon).returncode == 0

    assert not symsim.check(shop / "dist", system=System()).findings


def test_a_build_folder_says_that_its_links_went_unchecked(shop):
    shop.program("build/probe")
    shop.write("build/build.ninja", "")
    assert any("symsim link" in line for line in symsim.check(shop / "build").assumptions)


def test_a_chain_of_libraries_is_simulated_once_from_its_head(shop):
    built = []
    for name in "cba":
        built.append(shop.library(f"dist/lib{name}.so", needs=built[-1:], runpath="$ORIGIN"))
    steps = []
    report = symsim.check(shop / "dist", built[0].parent, progress=lambda *now: steps.append(now))
    assert set(map(str, built)) <= set(report.checked)
    assert all(done < 3 for done, _ in steps)
