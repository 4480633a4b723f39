"""Wheels whose build left something out, or packed a file for another machine."""

import pytest

import symsim
from tests.python.test_wheels import ADDS_FOLDER, windows_wheel
from tests.support.cli import only, rules
from tests.support.workshop import Workshop

RUN = "EXPORT int run(void) { return 0; }"
OPENS_EACH = """
import ctypes, os
for name in ("runtime.dll", "own.dll"):
    try:
        library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), name))
    except OSError:
        library = None
"""


def for_windows(venv):
    return venv.wheel("pkg", "1", tags="py3-none-win_amd64")


@pytest.mark.parametrize(("machine", "expected"), [("x86_64", []), ("i686", ["wheel-tag"])])
def test_a_windows_wheel_is_held_to_the_machine_of_its_tag(venv, win, machine, expected):
    venv.package("pkg")
    venv.write("pkg/own.dll", win.dll("own.dll", RUN, machine=machine).read_bytes())
    assert rules(symsim.check(for_windows(venv))) == expected


def test_a_linux_wheel_is_held_to_the_machine_of_its_tag(venv):
    venv.package("pkg")
    Workshop(venv.site, cc="aarch64-linux-gnu-gcc").library("pkg/libown.so")
    finding = only(symsim.check(venv.wheel("pkg", "1", tags="py3-none-linux_x86_64")), "wheel-tag")
    assert "promises x86_64" in finding.message and "for aarch64" in finding.message


def test_a_32_bit_program_with_its_dll_and_a_build_for_linux_suit_a_windows_wheel(venv, win):
    venv.package("pkg")
    dll = win.dll("own.dll", RUN, machine="i686")
    for path in (dll, win.exe("tool.exe", needs=[dll], machine="i686")):
        venv.write(f"pkg/{path.name}", path.read_bytes())
    venv.library("pkg/libown.so")
    assert rules(symsim.check(for_windows(venv))) == []


def test_the_module_for_another_machine_is_blamed_and_not_its_sound_dll(venv, win):
    windows_wheel(venv, win, ADDS_FOLDER)
    narrow = win.dll("_core.pyd", "EXPORT int PyInit__core(void) { return 0; }", machine="i686")
    venv.write("pkg/_core.cp311-win_amd64.pyd", narrow.read_bytes())
    report = symsim.check(venv.wheel("pkg", "1", "pkg", "pkg.libs", tags="cp311-cp311-win_amd64"))
    assert only(report, "unloadable-library").paths[0].endswith("_core.cp311-win_amd64.pyd")


@pytest.mark.parametrize("damage", ["none", "cut", "narrow"])
def test_a_member_that_cannot_be_loaded_fails_its_wheel_though_that_is_caught(venv, win, damage):
    venv.package("pkg", OPENS_EACH)
    venv.write("pkg/runtime.dll", win.dll("runtime.dll", RUN).read_bytes())
    data = win.dll("own.dll", RUN, machine="i686" if damage == "narrow" else "x86_64").read_bytes()
    venv.write("pkg/own.dll", data[:-100] if damage == "cut" else data)
    assert symsim.check(for_windows(venv)).verdict == ("pass" if damage == "none" else "fail")


@pytest.mark.parametrize("other", ["pkg/libown.so", "pkg.libs/libown.so"])
def test_a_wheel_fails_without_a_module_that_its_package_imports(venv, other):
    venv.package("pkg", "from . import _core")
    venv.library(other)
    folders = {"pkg", other.partition("/")[0]}
    finding = only(symsim.check(venv.wheel("pkg", "1", *folders)), "missing-module")
    assert "pkg._core" in finding.message and venv.really("pkg").returncode

    venv.extension("pkg/_core")
    assert symsim.check(venv.wheel("pkg", "1", *folders)).ok


def test_a_part_that_a_required_package_may_bring_is_not_missing(venv):
    venv.package("pkg", "from . import sip, _core")
    venv.extension("pkg/_core")
    assert symsim.check(venv.wheel("pkg", "1", requires=["pkg-sip"])).ok
    assert not symsim.check(venv.wheel("pkg", "1", requires=["other"])).ok


def test_a_lone_module_is_imported_though_its_library_lies_in_another_package(venv):
    venv.write("pkg.py", "import ctypes, _data\nctypes.CDLL(_data.__path__[0] + '/libown.so')")
    venv.package("_data")
    venv.library("_data/libother.so")
    assert rules(symsim.check(venv.wheel("pkg", "1", "pkg.py", "_data"))) == ["missing-library"]

    venv.library("_data/libown.so")
    assert symsim.check(venv.wheel("pkg", "1", "pkg.py", "_data")).ok


def test_no_fix_for_an_extension_module_rests_on_path(win):
    own = win.dll("pkg.libs/own.dll", RUN)
    source = "IMPORT int run(void); EXPORT int PyInit__core(void) { return run(); }"
    report = symsim.load(win.dll("pkg/_core.pyd", source, needs=[own])).check()
    fixes = [fix.text for fix in only(report, "missing-library").fixes]
    assert any("AddDllDirectory" in fix for fix in fixes)
    assert not any("PATH" in fix for fix in fixes)
