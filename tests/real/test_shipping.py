"""Real releases: their exports, the oldest Windows, Qt, installers, and the files to copy."""

import re
import shutil

import pytest

import symsim
from tests.real import installs
from tests.real.test_windows_builds import conda, find_dll, wheel
from tests.release.packing import msi
from tests.release.roots import copy_needed, run_in
from tests.support.tools import need, run

CLEAN = symsim.System(cwd="/")
SCREEN = 40  # lines
PAIRS = [
    (wheel, "win_amd64", "pyarrow==18.1.0", "pyarrow==17.0.0"),
    (wheel, "win_amd64", "h5py==3.13.0", "h5py==3.10.0"),
    (conda, "win-64", "openssl=3.0.7", "openssl=3.6.4"),
]


def exported(dll):
    """Return the ordinal of each name, by llvm-readobj."""
    text = run(need("llvm-readobj"), "--coff-exports", dll).stdout
    return {name: int(n) for n, name in re.findall(r"Ordinal: (\d+)\n +Name: (\S+)", text)}


def errors(target):
    report = symsim.check(target, system=CLEAN)
    assert report.verdict != "incomplete", str(report)
    return [(f.rule, f.message) for f in report.findings]


@pytest.mark.parametrize(("get", "platform", "new", "old"), PAIRS, ids=[p[2] for p in PAIRS])
def test_added_and_removed_exports_are_those_of_llvm_readobj(get, platform, new, old):
    new, old = get(platform, new), get(platform, old)
    report = symsim.check_exports(new, baseline=old)
    totals = [0, 0, 0]
    for each in report.to_dict()["comparisons"]:
        ours, theirs = exported(each["path"]).keys(), exported(each["baseline"]).keys()
        assert (each["added"], each["removed"]) == (sorted(ours - theirs), sorted(theirs - ours))
        totals = [totals[0] + 1, totals[1] + len(ours - theirs), totals[2] + len(theirs - ours)]
    print("libraries, added, removed:", totals, "lines:", len(str(report).splitlines()))
    assert totals[1] + totals[2] and len(str(report).splitlines()) <= SCREEN


def test_the_counts_of_many_libraries_are_summed():
    new, old = (wheel("win_amd64", f"PyQt6-Qt6=={release}") for release in ("6.8.2", "6.7.3"))
    opening = str(symsim.check_exports(new, baseline=old)).partition("\n\n")[0]
    sums = [
        sum(int(n.replace(",", "")) for n in re.findall(rf"([\d,]+) {word}", opening))
        for word in ("added", "removed")
    ]
    assert len(opening.splitlines()) == 9 and sums == [2092, 521]  # as llvm-readobj has them


@pytest.mark.parametrize("abi", ["msvc", "mingw"])
def test_the_def_file_of_arrow_relinks_its_exports_and_ordinals(win, abi):
    dll = find_dll(wheel("win_amd64", "pyarrow==18.1.0"), "arrow")
    listing, definition = symsim.list_exports(dll), win / "arrow.def"
    listing.save(definition)
    sections = {"function": ".text", "data": ".data"}
    labels = (
        f'{sections[s.kind]}\n.globl "{s.name}"\n"{s.name}": .byte 0\n' for s in listing.symbols
    )
    target = "--target=x86_64-pc-windows-msvc"
    run(need("clang"), target, "-c", win.write("a.s", "".join(labels)), "-o", win / "a.o")
    flag = f"/def:{definition}" if abi == "msvc" else definition
    relinked = win.dll("arrow.dll", "", flag, win / "a.o", abi=abi)
    assert exported(relinked) == exported(dll)
    assert not symsim.check_exports(relinked, baseline=definition, notes=True).findings


@pytest.mark.parametrize(
    ("get", "platform", "release", "stem", "supported", "too_old"),
    [
        (wheel, "win_amd64", "PyQt5-Qt5==5.15.2", "qt5core", "7", "5.1"),
        (wheel, "win_amd64", "PyQt6-Qt6==6.8.2", "qwindows", "10.0.17763", "8.1"),
        (conda, "win-64", "python=3.11", "python311", "8.1", "7"),
    ],
)
def test_a_dll_suits_the_oldest_windows_that_its_makers_support(
    get, platform, release, stem, supported, too_old
):
    dll = find_dll(get(platform, release), stem)
    for limit, is_ok in ((supported, True), (too_old, False)):
        options = {"max_version": f"WINDOWS_{limit}", "select": "version-limit"}
        assert symsim.check(dll, system=CLEAN, **options).ok == is_ok


STARTS_QT = """
void construct(void *, int *, char **, int);
int main(void) { static void *app[16]; int count = 0; construct(app, &count, 0, 0); }
"""


def qt_application(win, major):
    spec = {5: "PyQt5-Qt5==5.15.2", 6: "PyQt6-Qt6==6.8.2"}[major]
    qt, runtime = wheel("win_amd64", spec), conda("win-64", "vc14_runtime=14.44.35208")
    for stem in (f"Qt{major}Core", f"Qt{major}Gui"):
        win.copy(find_dll(qt, stem), f"dist/{stem}.dll")
    for stem in ("msvcp140", "msvcp140_1", "msvcp140_2", "vcruntime140", "vcruntime140_1"):
        win.copy(runtime / f"{stem}.dll", f"dist/{stem}.dll")
    win.copy(find_dll(qt, "qwindows"), "dist/platforms/qwindows.dll")
    constructor = "??0QGuiApplication@@QEAA@AEAHPEAPEADH@Z"
    imports = win.import_library(f"Qt{major}Gui.dll", constructor)
    win.exe(
        "dist/app.exe",
        STARTS_QT,
        f"/alternatename:construct={constructor}",
        f"/include:{constructor}",
        needs=[imports],
    )
    return win / "dist"


@pytest.mark.parametrize("major", [5, 6])
def test_a_qt_application_and_its_installer_fail_once_for_a_removed_file(win, major):
    dist = qt_application(win, major)
    assert errors(dist) == errors(msi(win / "whole.msi", dist)) == []
    for name, rule in (
        ("platforms/qwindows.dll", "missing-runtime-file"),
        (f"Qt{major}Core.dll", "missing-library"),
    ):
        (dist / name).rename(win / "spare")
        for target in (dist, msi(win / "part.msi", dist)):
            ((found, message),) = errors(target)
            assert found == rule and name in message
        (win / "spare").rename(dist / name)


def test_pyqt_needs_the_platform_plug_in_too(tmp_path):
    folder = shutil.copytree(wheel("win_amd64", "PyQt6-Qt6==6.8.2", "PyQt6==6.8.1"), tmp_path / "a")
    find_dll(folder, "qwindows").unlink()
    assert [rule for rule, _ in errors(folder)] == ["missing-runtime-file"]


SPEC = """
a = Analysis(["app.py"])
kept = [each for each in a.binaries + a.datas if not each[0].startswith({removed!r})]
EXE(PYZ(a.pure), a.scripts, kept, name="app")
"""


@pytest.mark.parametrize(
    ("removed", "rule"),
    [("nothing", None), ("libtiff-", "missing-library"), ("base_library", "missing-runtime-file")],
)
def test_a_one_file_program_fails_just_when_it_does_not_run(shop, removed, rule):
    python = installs.venv("pyinstaller", "pillow==11.0.0")
    shop.write("app.py", "import PIL._imaging")
    shop.write("app.spec", SPEC.format(removed=(removed, f"pillow.libs/{removed}")))
    run(python, "-m", "PyInstaller", "app.spec", cwd=shop.folder)
    assert (run(shop / "dist/app", check=False).returncode == 0) == (rule is None)
    found = errors(shop / "dist/app")
    assert [(each, removed in text) for each, text in found] == ([(rule, True)] if rule else [])


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (["/usr/bin/curl", "--version"], "libcurl"),
        (["/usr/bin/clang", "--version"], "clang version"),
        (["/usr/bin/gdb", "-batch", "-ex", "python import json; print(json.dumps(6 * 7))"], "42"),
        (["/usr/bin/python3", "-c", "import ssl, sqlite3; print(ssl.OPENSSL_VERSION)"], "OpenSSL"),
    ],
)
def test_a_program_runs_in_a_root_with_only_its_needed_files(tmp_path, command, output):
    print(len(copy_needed(tmp_path / "root", need(command[0]))), "paths")
    done = run_in(tmp_path / "root", *command)
    assert done.returncode == 0 and output in done.stdout, done.stderr
