"""The very symbol exists, and the reference cannot reach it."""

import symsim
from symsim import System
from tests.support.cli import only
from tests.support.running import OPENER, causes, fixes, hints, really

PLUGIN = "int helper_fn(void); int run(void) { return helper_fn(); }"
HELPER = "int helper_fn(void) { return 5; }"


def unresolved(process):
    return only(process.check(), "unresolved-symbol")


def test_a_hidden_definition_is_named(shop):
    library = shop.library("libhelp.so", HELPER, "-fvisibility=hidden")
    plugin = shop.library("plugin.so", PLUGIN, needs=[library], runpath="$ORIGIN")
    assert "undefined symbol" in really(shop.program("host", OPENER), plugin).stderr

    finding = unresolved(symsim.load(plugin, system=System()))

    assert "libhelp.so defines it, but it is hidden" in causes(finding)


def test_a_host_that_does_not_export_is_told_to(shop):
    plugin, host = shop.library("plugin.so", PLUGIN), shop.program("host", OPENER + HELPER)
    assert "undefined symbol" in really(host, plugin).stderr

    finding = unresolved(symsim.load(plugin, host=host, system=System()))

    assert hints(finding, "try") == ["link host with -rdynamic"]
    assert really(shop.program("host", OPENER + HELPER, "-rdynamic"), plugin).stdout == "5\n"


def test_a_library_opened_local_is_to_be_opened_global(shop):
    library, plugin = shop.library("libhelp.so", HELPER), shop.library("plugin.so", PLUGIN)
    host = shop.program("host", OPENER)
    assert "undefined symbol" in really(host, library, plugin).stderr

    finding = unresolved(symsim.load(host, system=System()).open(library).open(plugin))

    assert "it was opened local" in causes(finding)
    assert fixes(finding)[0] == "open libhelp.so with RTLD_GLOBAL"
    assert really(host, f"+{library}", plugin).stdout == "5\n"


def test_a_library_opened_too_late_is_to_be_opened_first(shop):
    library, plugin = shop.library("libhelp.so", HELPER), shop.library("plugin.so", PLUGIN)
    host = shop.program("host", OPENER)

    process = symsim.load(host, system=System()).open(plugin).open(library, scope="global")

    assert fixes(unresolved(process))[0] == "open libhelp.so before plugin.so"
    assert really(host, plugin, f"+{library}").returncode == 1
    assert really(host, f"+{library}", plugin).stdout == "5\n"


def test_a_library_that_nobody_loads_is_found(shop):
    library, plugin = shop.library("libhelp.so", HELPER), shop.library("plugin.so", PLUGIN)
    host = shop.program("host", OPENER)

    finding = unresolved(symsim.load(plugin, host=host, system=System()))

    assert f"{library} defines it, but " in causes(finding)
    assert "does not ask for that library" in causes(finding)
    assert "link plugin.so with -lhelp" in hints(finding, "try")[0]
    assert f"preload it: LD_PRELOAD={library}" in fixes(finding)
    assert really(host, plugin, LD_PRELOAD=library).stdout == "5\n"


def test_a_forgotten_system_library_is_found(shop):
    plugin = shop.library("plugin.so", "double cbrt(double); int run(double x) { return cbrt(x); }")

    finding = unresolved(symsim.load(plugin, system=System()))

    assert "link plugin.so with -lm" in hints(finding, "try")[0]


def test_a_change_that_adds_a_fault_is_not_offered(shop):
    shop.library(
        "libhelp.so", "extern int absent_datum; int helper_fn(void) { return absent_datum; }"
    )
    plugin = shop.library("plugin.so", PLUGIN)

    finding = unresolved(symsim.load(plugin, system=System()))

    assert "libhelp.so defines it" in causes(finding)
    assert not fixes(finding)
