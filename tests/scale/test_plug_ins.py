"""A plug-in is judged with its host and its siblings, and still fails if either is gone."""

import pytest

import symsim
from symsim import System
from tests.support.cli import only, rules
from tests.support.running import OPENER, really
from tests.support.tools import run
from tests.support.workshop import Workshop

GLOBAL_OPENER = """
#include <dlfcn.h>
int main(int count, char **words) {
    for (int n = 1; n < count; n++) if (!dlopen(words[n], RTLD_NOW | RTLD_GLOBAL)) return 1;
}
"""


def uses(*names):
    return "".join(f"extern int {name}; int *to_{name} = &{name};" for name in names)


def check(path):
    return symsim.check(path, system=System())


@pytest.mark.parametrize("symbol", ["napi_create_object", "Perl_croak", "JNI_CreateJavaVM"])
def test_a_well_known_interface_without_its_host_is_an_assumption(shop, symbol):
    shop.library("dist/addon.so", uses(symbol))
    report = symsim.check(shop / "dist", system=System(env={"PATH": "/nowhere"}))
    assert rules(report) == []
    assert any("none is at hand" in line for line in report.assumptions)


def test_that_assumption_covers_no_other_symbol(shop):
    shop.library("dist/addon.so", uses("napi_create_object", "gone"))
    assert only(check(shop / "dist"), "unresolved-symbol").symbols == ("gone",)


def test_a_host_in_the_same_prefix_is_found_and_held_to_its_exports(shop):
    host = shop.program("usr/bin/perl", OPENER + "int Perl_old;", "-rdynamic")
    good = shop.library("usr/lib/perl/good/Good.so", uses("Perl_old"))
    bad = shop.library("usr/lib/perl/bad/Bad.so", uses("Perl_old", "Perl_new"))
    assert (really(host, good).returncode, really(host, bad).returncode) == (0, 1)

    assert f"{good} is taken to be a plug-in of {host}" in check(good.parent).assumptions
    assert only(check(bad.parent), "unresolved-symbol").symbols == ("Perl_new",)


def test_a_sibling_that_supplies_a_symbol_is_taken_to_be_opened_first(shop):
    host = shop.program("dist/server", GLOBAL_OPENER + "int api;", "-rdynamic")
    base = shop.library("dist/modules/stream.so", uses("api") + "int stream;")
    extra = shop.library("dist/modules/geo.so", uses("api", "stream"))
    assert run(host, base, extra).returncode == 0

    report = check(shop / "dist")
    assert rules(report) == []
    assert f"{host} is taken to open {base} first" in report.assumptions

    base.unlink()
    assert only(check(shop / "dist"), "unresolved-symbol").symbols == ("stream",)


def test_siblings_that_link_with_each_other_are_opened_in_order(shop):
    core = shop.library("dist/core.so")
    middle = shop.library("dist/middle.so", needs=[core])
    top = shop.library("dist/top.so", needs=[middle, core])
    assert really(shop.program("host", OPENER), core, middle, top).returncode == 0

    assert rules(check(shop / "dist")) == []

    core.unlink()
    assert "core.so" in check(shop / "dist").findings[0].message


def test_a_program_that_supplies_nothing_is_not_named_as_the_host(shop):
    shop.program("dist/unrelated", OPENER)
    core = shop.library("dist/core.so")
    shop.library("dist/top.so", needs=[core])

    report = check(shop / "dist")
    assert rules(report) == []
    assert f"its host is taken to open {core} first" in report.assumptions
    assert not any("unrelated" in line for line in report.assumptions)


def test_an_ordinary_library_with_no_path_to_its_neighbour_is_still_an_error(shop):
    inner = shop.library("dist/libinner.so")
    outer = shop.library("dist/libouter.so", needs=[inner])
    assert really(shop.program("host", OPENER), outer).returncode == 1
    assert only(check(shop / "dist"), "missing-library").paths == (str(outer),)


def test_another_build_of_a_loaded_library_is_no_sibling(shop):
    old = shop.library("dist/libfoo.so.1")
    shop.library("dist/new/libfoo.so.2", "int added;")
    shop.library("dist/user.so", uses("added"), needs=[old], runpath="$ORIGIN")
    assert only(check(shop / "dist"), "unresolved-symbol").symbols == ("added",)


@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"], ids=["Android", "ARM"])
def test_builds_for_other_platforms_are_set_aside_in_one_line(shop, compiler):
    source = "int puts(); int f(void) { return puts(0); }"
    shop.library("prebuilds/here/addon.node", source)
    other = Workshop(shop.folder, cc=compiler)
    needs = [other.library("liblog.so")] if compiler == "gcc" else []
    foreign = other.library("prebuilds/there/addon.node", source, needs=needs)

    report = check(shop / "prebuilds")

    assert rules(report) == []
    assert [each.path for each in report.skipped] == [str(foreign)]
    assert sum("other platforms" in line for line in report.assumptions) == 1


def test_a_library_for_preloading_is_not_judged_as_a_dlopen(shop):
    source = """
        __thread char arena[1 << 20] __attribute__((tls_model("initial-exec")));
        int getpid(void) { return arena[0]; }
    """
    library = shop.library("dist/libhook.so", source)
    assert really(shop.program("host", OPENER), library).returncode == 1
    assert run(shop.program("app"), env={"LD_PRELOAD": str(library)}).stderr == ""

    report = check(shop / "dist")

    assert rules(report) == []
    assert any("preloaded" in line for line in report.assumptions)


def test_a_plug_in_with_too_much_static_tls_is_still_an_error(shop):
    source = """
        __thread char arena[1 << 20] __attribute__((tls_model("initial-exec")));
        int entry(void) { return arena[0]; }
    """
    shop.library("dist/plugin.so", source)
    assert not check(shop / "dist").ok


def test_plug_ins_that_share_only_the_linker_s_names_are_no_two_versions(shop):
    stubs = "void _init(void) {} void _fini(void) {}"
    both = [
        shop.library(f"libpart-{number}.so", f"{stubs} int own{number};", "-nostartfiles")
        for number in (1, 2)
    ]
    assert rules(check(shop.program("app", needs=both, runpath="$ORIGIN"))) == []


def test_an_add_on_s_windows_build_is_set_aside_unless_its_folder_is_named(shop, win):
    shop.library("pkg/linux/addon.node")
    needs = [win.import_library("gone.dll", "f")]
    other = win.dll(shop / "pkg/win32/addon.node", "", "/include:f", needs=needs)
    assert [each.path for each in check(shop / "pkg").skipped] == [str(other)]
    assert rules(check(shop / "pkg")) == []
    assert rules(check(other.parent)) == ["missing-library"]


def test_a_chain_of_siblings_is_opened_in_the_order_of_their_symbols(shop):
    host = shop.program("dist/shell", GLOBAL_OPENER)
    last = shop.library("dist/modules/a.so", uses("middle"))
    middle = shop.library("dist/modules/b.so", uses("core") + "int middle;")
    core = shop.library("dist/modules/c.so", "int core;")
    assert run(host, core, middle, last).returncode == 0
    assert rules(check(shop / "dist")) == []


def test_a_plug_in_for_another_release_of_its_host_is_not_held_to_this_one(shop):
    shop.program("usr/bin/lua5.4", OPENER + "int lua_new;", "-rdynamic")
    shop.library("usr/lib/lua/5.1/old.so", uses("lua_old"))
    assert rules(check(shop / "usr")) == []
    shop.library("usr/lib/lua/5.4/stale.so", uses("lua_old"))
    assert "stale.so" in only(check(shop / "usr"), "unresolved-symbol").message


@pytest.mark.parametrize("mark", ["Pg_magic_func", "other"])
def test_a_plug_in_is_told_by_its_mark_if_its_host_s_names_have_no_prefix(shop, mark):
    shop.library("dist/lib/conv.so", uses("palloc", "errstart") + f"int {mark};")
    assert check(shop / "dist").ok == (mark == "Pg_magic_func")

    shop.program("dist/bin/postgres", OPENER + "int palloc;", "-rdynamic")
    assert only(check(shop / "dist"), "unresolved-symbol").symbols == ("errstart",)


def test_such_a_host_does_not_supply_what_a_library_was_to_have(shop):
    ssl = shop.library("dist/libssl.so.3", "int a, b;", versions="V1 { global: a; b; };")
    source = uses("palloc", "b") + "int Pg_magic_func;"
    shop.library("dist/conv.so", source, needs=[ssl], runpath="$ORIGIN")
    shop.library("dist/libssl.so.3", "int a;", versions="V1 { global: a; };")

    assert only(check(shop / "dist"), "unresolved-symbol").symbols == ("b",)
