import shutil

import symsim
from symsim import System
from tests.support.cli import only, rules
from tests.support.running import OPENER, causes, fixes, really

OLD = "int launch(void) { return 1; }"
NEW = "int launch(void) { return 2; } int launch_ex(void) { return 3; }"
USES_OLD = "int launch(void); int run(void) { return launch(); }"
USES_NEW = "int launch_ex(void); int run(void) { return launch_ex(); }"


def plugin_with(shop, folder, source, runtime, name="libruntime.so.1", **options):
    shipped = shop.library(f"{folder}/{name}", runtime, **options)
    plugin = shop.library(f"{folder}/{folder}.so", source, needs=[shipped], runpath="$ORIGIN")
    return plugin, shipped


def test_an_old_toolkit_on_the_path_is_named_and_dropping_it_works(shop):
    framework = shop.library("host/libframework.so")
    host = shop.program("host/host", OPENER, needs=[framework], runpath="$ORIGIN")
    shipped = shop.library("plug/libruntime.so.1", NEW)
    plugin = shop.library("plug/plug.so", USES_NEW, needs=[framework, shipped], runpath="$ORIGIN")
    old = shop.library("toolkit/libruntime.so.1", OLD)
    env = {"LD_LIBRARY_PATH": f"/no/such:{old.parent}"}
    assert "undefined symbol: launch_ex" in really(host, plugin, **env).stderr

    report = symsim.check(plugin, host=host, system=System(env=env))

    assert rules(report) == ["unresolved-symbol", "shadowed-library"]
    unresolved, shadowed = report.findings
    [symbol] = unresolved.symbols
    assert f"{shipped} defines {symbol}, but {old} is loaded instead" in causes(unresolved)
    assert shadowed.paths[:2] == (str(old), str(shipped))
    assert shadowed.symbols == ("launch_ex",)
    assert causes(shadowed) == "LD_LIBRARY_PATH is searched before the RUNPATH of plug.so"
    assert fixes(unresolved) == [
        f"remove {old.parent} from LD_LIBRARY_PATH",
        f"add {shipped.parent} to the front of LD_LIBRARY_PATH",
    ]
    assert really(host, plugin, LD_LIBRARY_PATH="/no/such").stdout == "3\n"
    assert really(host, plugin, LD_LIBRARY_PATH=f"{shipped.parent}:{old.parent}").stdout == "3\n"


def test_a_copy_that_was_never_sought_is_found(shop):
    first, old = plugin_with(shop, "first", USES_OLD, OLD)
    second, _ = plugin_with(shop, "second", USES_NEW, NEW)
    host = shop.program("host", OPENER)
    assert "undefined symbol" in really(host, first, second).stderr

    report = symsim.load(host, system=System()).open(first).open(second).check()

    shadowed = only(report, "shadowed-library")
    assert shadowed.paths[0] == str(old)
    assert "was already loaded for first.so" in causes(shadowed)
    assert "open second.so before first.so" in fixes(shadowed)
    assert really(host, second, first).returncode == 0
    assert not symsim.load(host, system=System()).open(second).open(first).check().findings


def test_no_order_is_offered_when_each_copy_lacks_something(shop):
    first, _ = plugin_with(shop, "first", USES_OLD, OLD)
    second, _ = plugin_with(shop, "second", USES_NEW, "int launch_ex(void) { return 3; }")
    host = shop.program("host", OPENER)
    assert really(host, first, second).returncode == really(host, second, first).returncode == 1

    report = symsim.load(host, system=System()).open(first).open(second).check()

    assert not fixes(only(report, "shadowed-library"))


def test_a_copy_with_the_missing_version_is_named(shop):
    plugin, shipped = plugin_with(
        shop, "plug", USES_NEW, NEW, versions="RT_1.9 { launch; }; RT_1.10 { launch_ex; };"
    )
    old = shop.library("env/libruntime.so.1", OLD, versions="RT_1.2 {}; RT_1.9 { launch; };")
    host = shop.program("env/host", OPENER, needs=[old], rpath="$ORIGIN")
    assert "version `RT_1.10' not found" in really(host, plugin).stderr

    report = symsim.check(plugin, host=host, system=System())

    version = only(report, "missing-version")
    assert (
        "needs version RT_1.10 of libruntime.so.1, which has only up to RT_1.9" in version.message
    )
    assert version.symbols == ("launch_ex",)
    assert "the RPATH of host" in causes(only(report, "shadowed-library"))
    assert f"preload it: LD_PRELOAD={shipped}" in fixes(version)
    assert really(host, plugin, LD_PRELOAD=shipped).stdout == "3\n"


def test_a_winner_that_is_itself_broken_is_joined_to_the_sound_copy(shop):
    sound = shop.library("app/libruntime.so.1", OLD)
    app = shop.program("app/app", needs=[sound], runpath="$ORIGIN")
    gone = shop.library("stale/libgone_for_good.so")
    shop.library("stale/libruntime.so.1", OLD, needs=[gone])
    gone.unlink()
    assert really(app, LD_LIBRARY_PATH=gone.parent).returncode == 127

    report = symsim.check(app, system=System(env={"LD_LIBRARY_PATH": gone.parent}))

    assert str(sound) in only(report, "shadowed-library").paths
    assert fixes(only(report, "missing-library"))[0].startswith("remove")


def test_displacing_the_shipped_copy_is_a_warning(shop):
    plugin, _ = plugin_with(shop, "plug", USES_OLD, NEW)
    old = shop.library("toolkit/libruntime.so.1", OLD)
    assert really(shop.program("host", OPENER), plugin, LD_LIBRARY_PATH=old.parent).stdout == "1\n"

    report = symsim.check(plugin, system=System(env={"LD_LIBRARY_PATH": old.parent}))

    assert report.ok
    assert (
        "is older than the copy that was shipped with plug.so"
        in only(report, "shadowed-library").message
    )


def test_an_identical_copy_is_silent(shop):
    plugin, shipped = plugin_with(shop, "plug", USES_OLD, NEW)
    (shop / "toolkit").mkdir()
    shutil.copy(shipped, shop / "toolkit")

    assert not symsim.check(
        plugin, system=System(env={"LD_LIBRARY_PATH": shop / "toolkit"})
    ).findings


def test_a_deliberate_preload_is_silent(shop):
    plugin, _ = plugin_with(shop, "plug", USES_OLD, NEW)
    other = shop.library("debug/libruntime.so.1", OLD)

    assert not symsim.check(plugin, system=System(env={"LD_PRELOAD": other})).findings


def test_a_different_copy_further_on_the_path_is_silent_while_all_works(shop):
    new, old = shop.library("a/libruntime.so.1", NEW), shop.library("b/libruntime.so.1", OLD)
    app = shop.program("bin/app", needs=[new])
    system = System(env={"LD_LIBRARY_PATH": f"{old.parent}:{new.parent}"})

    assert not symsim.check(app, system=system).findings
    assert [c.path for c in symsim.load(app, system=system).why("libruntime.so.1").passed_over] == [
        str(new)
    ]


def two_versions(shop):
    first, _ = plugin_with(shop, "first", USES_OLD, OLD)
    second, _ = plugin_with(shop, "second", USES_OLD, NEW, name="libruntime.so.2")
    return shop.program("host", OPENER), first, second


def test_two_versions_whose_symbols_mix_are_a_warning(shop):
    host, first, second = two_versions(shop)
    assert really(host, f"+{first}", second).stdout == "1\n1\n"

    report = symsim.load(host, system=System()).open(first, scope="global").open(second).check()

    finding = only(report, "shadowed-library")
    assert finding.severity == "warning"
    assert "libruntime.so.1 and libruntime.so.2" in finding.message
    assert finding.symbols == ("launch",)


def test_two_versions_that_are_kept_apart_are_only_a_note(shop):
    host, first, second = two_versions(shop)
    assert really(host, first, second).stdout == "1\n2\n"

    process = symsim.load(host, system=System()).open(first).open(second)

    assert not process.check().findings
    assert only(process.check(notes=True), "shadowed-library").severity == "note"


def test_findings_drop_dot_dot_from_paths_but_quote_the_loader_as_it_is(shop):
    library = shop.library("lib/libdots.so", "extern int gone; int *p = &gone;")
    app = shop.program("bin/app", needs=[library], runpath="$ORIGIN/../lib")

    finding = only(symsim.check(app, system=System()), "unresolved-symbol")

    assert finding.paths == (str(library),)
    assert finding.evidence[-1].removeprefix("the loader says: ") in really(app).stderr


def test_two_stale_libraries_are_both_named_and_dropped_together(shop):
    new = [shop.library(f"new_{n}/lib{n}.so", f"int {n}(void) {{ return 0; }}") for n in "ab"]
    old = [shop.library(f"old_{n}/lib{n}.so") for n in "ab"]
    app = shop.program("bin/app", "int a(), b(); int main() { return a() + b(); }", needs=new)
    folders = [str(library.parent) for library in old + new]
    assert "undefined symbol" in really(app, LD_LIBRARY_PATH=":".join(folders)).stderr

    report = symsim.check(app, system=System(env={"LD_LIBRARY_PATH": ":".join(folders)}))

    assert rules(report) == ["unresolved-symbol", "shadowed-library", "shadowed-library"]
    assert fixes(report.findings[0]) == [
        f"remove {folders[0]} and {folders[1]} from LD_LIBRARY_PATH"
    ]
    assert really(app, LD_LIBRARY_PATH=":".join(folders[2:])).returncode == 0


def test_plug_ins_that_share_a_file_name_are_not_two_versions(shop):
    first = shop.library("p/_core.so", "int run(void) { return 1; }")
    second = shop.library("q/_core.so", "int run(void) { return 2; }")
    process = symsim.load(shop.program("host", OPENER), system=System())

    assert not process.open(first, scope="global").open(second).check(notes=True).findings
