"""Messages that do not name the program that failed."""

import pytest

import symsim
from tests.support.cli import only
from tests.support.running import OPENER, causes
from tests.support.windows import windows_path


def test_the_program_that_hides_a_plug_in_s_interface_is_its_host(shop, system, fails):
    """github.com/z00m128/sjasmplus/issues/248"""
    plug_in = shop.library("modules/plugin.so", "int run(void) { return host_api(); }")
    shop.program("other", OPENER)
    app = shop.program("app", OPENER + "int host_api(void) { return 0; }")
    finding = only(symsim.diagnose(fails(app, plug_in), system=system), "unresolved-symbol")
    assert finding.fixes[0].text == "link app with -rdynamic"


def test_a_product_s_plug_in_is_opened_by_the_part_that_holds_its_name(shop, system, venv):
    """github.com/alumae/kaldi-gstreamer-server/issues/208"""
    kernel = venv.library("pkg/libmath_avx.so", "int fast(void) { return core(); }")
    opener = 'int core(void) { return !dlopen("libmath_avx.so", 2); }'
    core = venv.library("pkg/libmath_core.so", opener, rpath="$ORIGIN")
    venv.extension("pkg/_speech", needs=[core], rpath="$ORIGIN")
    text = f"ImportError: {kernel}: undefined symbol: core"
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert "libmath_core.so defines it, but it was opened local" in causes(finding)


def test_a_bundle_s_folder_that_is_gone_was_inherited(shop, system):
    """github.com/jayool/LumaDeck/issues/15"""
    app = shop.program("curl")
    text = f"{app}: /tmp/_MEIgone12/libssl.so.3: version `V_2' not found (required by {app})"
    finding = only(symsim.diagnose(text, system=system), "shadowed-library")
    assert "inherited LD_LIBRARY_PATH from a PyInstaller program" in causes(finding)


def test_an_absent_path_is_sought_nearby_with_no_program_at_hand(shop, system):
    """github.com/Gargron/blurhash/issues/22"""
    built = shop.library("gem/lib/encode.so")
    (shop / "gem/ext").mkdir()
    text = f"LoadError: {shop / 'gem/ext/encode.so'}: cannot open shared object file"
    assert f"there is {built}" in causes(
        only(symsim.diagnose(text, system=system), "missing-library")
    )


def test_an_entry_point_under_another_name(shop, system, venv):
    """github.com/cython/cython/issues/2038"""
    module = venv.extension("pkg/state")
    module.rename(module.with_name(module.name.replace("state", "_state")))
    text = "ImportError: dynamic module does not define module export function (PyInit__state)"
    report = symsim.diagnose(text, system=system)
    assert "PyInit_state" in causes(report.findings[0])


@pytest.mark.parametrize(
    "text",
    [
        "unable to start correctly (0xc000007b)",
        "exit code -1073741701",
        "app.exe - Application Error: The application was unable to start correctly (0xc000007b).",
    ],
)
def test_a_status_code_is_traced_to_the_program_at_hand(win, system, text):
    """github.com/schismtracker/schismtracker/issues/79"""
    win.exe("sound.exe")
    win.exe(
        "app.exe", "int main(void) { f(); }", needs=[win.dll("sdl.dll", "EXPORT void f(void) {}")]
    )
    win.dll("sdl.dll", "EXPORT void f(void) {}", machine="i686")
    assert "sdl.dll" in only(symsim.diagnose(text, system=system), "unloadable-library").message


def test_wine_s_prefix_and_path_are_the_machine(win, wine, shop):
    """github.com/opencv/opencv/issues/19843"""
    good = win.dll("new/z.dll", "EXPORT int added(void) { return 0; }")
    old = win.dll("old/z.dll", "EXPORT int kept(void) { return 0; }")
    app = win.exe(
        "app/app.exe", "int added(void); int main(void) { return added(); }", needs=[good]
    )
    path = ";".join(windows_path(dll.parent) for dll in (old, good))
    env = {**wine._env, "WINEPATH": path}
    wine._wake()
    text = "The procedure entry point added could not be located in the dynamic link library z.dll"
    pasted = symsim.diagnose(text, system=symsim.System(env=env, cwd=shop.folder))
    for report in (pasted, symsim.run(["wine", app], env=env).check()):
        assert f"{good} defines added, but {old} is loaded" in causes(report.findings[0])


def test_a_program_at_hand_may_have_opened_a_dll_without_flags(win, system):
    """github.com/PlotJuggler/plotjuggler_sdk/pull/67"""
    beside = win.dll("plugins/one/engine.dll", "EXPORT void f(void) {}")
    plug_in = win.dll("plugins/one/one.dll", "EXPORT void run(void) { f(); }", needs=[beside])
    win.exe("app.exe")
    text = f"LoadLibraryA failed: {windows_path(plug_in)} (error 126)"
    finding = only(symsim.diagnose(text, system=system), "missing-library")
    assert f"{beside} is beside one.dll" in causes(finding)


def test_a_symbol_that_binds_here_points_to_another_copy_of_its_library(shop, system, fails):
    """github.com/toniantunovi/lucidshark/pull/132"""
    line = shop.library("lib/libline.so", "int added(void) { return 0; }")
    app = shop.program(
        "sh", "int main(void) { return added(); }", needs=[line], runpath=line.parent
    )
    old = shop.library("gone/libline.so")
    text = fails(app, LD_LIBRARY_PATH=str(old.parent))
    old.unlink()
    finding = only(symsim.diagnose(text, system=system), "unexplained-failure")
    assert f"from {line}, so that process probably got another libline.so" in causes(finding)


def test_a_program_that_starts_under_wine_and_then_fails_is_judged_so_far(win, wine):
    app = win.exe("app.exe", "int main(void) { return 5; }")
    wine._wake()
    report = symsim.run(["wine", app], env=wine._env).check()
    assert report.verdict == "incomplete" and any(p.endswith("app.exe") for p in report.checked)
    assert "under Wine is not recorded" in str(report)
