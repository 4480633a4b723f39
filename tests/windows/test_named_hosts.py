"""A host that the user names for a folder is used, or the check does not pass."""

import symsim
from tests.support.cli import only, rules
from tests.support.workshop import Workshop

PLUG_IN = "EXPORT int work(void) { return 0; }"


def test_a_plug_in_for_another_machine_is_a_prebuild_only_beside_one_that_fits(win):
    host = win.exe("host/host.exe")
    narrow = win.dll("addon/x86/addon.node", PLUG_IN, machine="i686")
    win.dll("addon/helper.dll", PLUG_IN)
    finding = only(symsim.check(win / "addon", host=host), "unloadable-library")
    assert finding.paths[0] == str(narrow)

    win.dll("addon/x64/addon.node", PLUG_IN)
    assert symsim.check(win / "addon", host=host).ok


def test_the_same_holds_on_linux(shop):
    Workshop(shop.folder, cc="aarch64-linux-gnu-gcc").library("addon/arm/addon.so")
    host = shop.program("host")
    assert symsim.check(shop / "addon", host=host).verdict == "fail"

    shop.library("addon/intel/addon.so")
    assert symsim.check(shop / "addon", host=host).ok


def test_a_windows_host_gets_the_windows_build_though_there_is_one_for_linux(win, shop):
    shop.library("addon/linux/addon.node")
    source = "IMPORT int gone(void); EXPORT int start(void) { return gone(); }"
    win.dll("addon/windows/addon.node", source, needs=[win.import_library("gone.dll", "gone")])
    assert symsim.check(win / "addon").ok
    assert rules(symsim.check(win / "addon", host=win.exe("host/host.exe"))) == ["missing-library"]


def test_a_build_for_another_machine_with_its_own_program_needs_no_host(win):
    dll = win.dll("dist/own.dll", PLUG_IN, machine="i686")
    source = "IMPORT int work(void); int main(void) { return work(); }"
    win.exe("dist/app.exe", source, needs=[dll], machine="i686")
    assert symsim.check(win / "dist", host=win.exe("host/host.exe")).ok
