"""A Windows folder as it is shipped: the oldest Windows, its runtime, and its advice."""

import pytest

import symsim
from tests.release.packing import pack
from tests.support.cli import only, rules, symsim_cli
from tests.support.windows import WindowsWorkshop
from tests.support.workshop import MAIN

CLEAN = symsim.System(cwd="/")


def calling(win, name, dll, *functions, flags=()):
    calls = "".join(f"void {each}(void); {each}();" for each in functions)
    source = f"void __delayLoadHelper2(void) {{}} EXPORT void work(void) {{ {calls} }}"
    return win.dll(name, source, *flags, needs=[win.import_library(dll, *functions)])


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    win = WindowsWorkshop(tmp_path_factory.mktemp("release"))
    calling(win, "dist/new.dll", "KERNEL32.dll", "SetThreadDescription", "CreateFile2", "Sleep")
    calling(win, "dist/eight.dll", "api-ms-win-core-synch-l1-2-0.dll", "WaitOnAddress")
    calling(win, "dist/sockets.dll", "ws2_32.dll", "socket", "WSAStartup")
    late = ["/delayload:user32.dll"]
    calling(win, "dist/late.dll", "user32.dll", "GetSystemDpiForProcess", flags=late)
    calling(win, "dist/own.dll", "ours.dll", "CreateSyntheticPointerDevice")
    win.dll("dist/ours.dll", "EXPORT void CreateSyntheticPointerDevice(void) {}")
    return win / "dist"


def test_the_oldest_windows_is_forced_by_what_is_imported_from_it_at_load_time(dist):
    needs = symsim.needs(dist)
    (need,) = needs.versions
    assert (need.name, need.symbols) == ("WINDOWS_10.0.14393", ("SetThreadDescription",))
    assert need.paths == (str(dist / "new.dll"),)
    assert any("lower bound" in line for line in needs.assumptions)
    assert symsim.needs(dist / "sockets.dll").versions == ()


@pytest.mark.parametrize(
    ("limit", "symbols"),
    [
        ("WINDOWS_11", None),
        ("WINDOWS_10.0.14393", None),
        ("WINDOWS_10", {"SetThreadDescription"}),
        ("WINDOWS_6.2", {"SetThreadDescription"}),
        ("windows_7", {"SetThreadDescription", "CreateFile2", "WaitOnAddress"}),
    ],
)
def test_max_version_gates_on_the_release_of_windows(dist, limit, symbols):
    report = symsim.check(dist, system=CLEAN, max_version=[limit])
    assert [set(finding.symbols) for finding in report.findings] == ([symbols] if symbols else [])
    assert report.ok == (not symbols)


def test_each_platform_of_a_wheelhouse_has_its_own_needs(shop, built, dist):
    for tag, path in {"win_amd64": dist / "new.dll", "linux_x86_64": built / "libnew.so"}.items():
        name = f"house/p-1-py3-none-{tag}.whl"
        shop.write(name, pack(name, {f"p/{path.name}": path.read_bytes()}))
    needs = symsim.needs(shop / "house")
    floors = [(need.platform, need.name) for need in needs.versions]
    assert floors == [("Linux x86_64", "GLIBC_2.36"), ("Windows x86_64", "WINDOWS_10.0.14393")]
    linux, windows = str(needs).split("== Windows x86_64 ==")
    assert "libc.so.6" in linux and "kernel32" not in linux and "kernel32.dll" in windows


def test_an_accepted_runtime_stays_accepted_when_another_dll_uses_it(win):
    user, config = calling(win, "dist/a.dll", "msvcp140.dll", "f"), win / "symsim.toml"
    win.write(
        "old.toml", '[[accept]]\nkey = "unshipped-library:5d74bd7f43a7e930"'
    )  # as 0.2 wrote it
    assert rules(symsim.check(win / "dist", system=CLEAN, config=win / "old.toml")) == []

    symsim.check(win / "dist", system=CLEAN).accept_all(config)
    win.copy(user, "dist/b.dll")
    assert rules(symsim.check(win / "dist", system=CLEAN, config=config)) == []

    calling(win, "dist/c.dll", "vcomp140.dll", "f")
    assert "unshipped-library" in rules(symsim.check(win / "dist", system=CLEAN, config=config))


def test_a_folder_is_not_blamed_on_its_neighbours_nor_cured_by_path(win):
    dep = win.dll("other/dep/dep.dll", "EXPORT int f(void) { return 0; }")
    win.write("other/dep-1.0.dist-info/METADATA", "Name: dep\nVersion: 1.0\n")
    win.write("other/dep-1.0.dist-info/RECORD", "dep/dep.dll,,\n")
    win.exe("dist/app.exe", "IMPORT int f(void); int main(void) { return f(); }", needs=[dep])

    text = symsim_cli("check", win / "dist", "--clean-env").out
    assert text.startswith("error[missing-library]: dep.dll is not in dist\n")
    assert "other" not in text and "PATH" not in text

    inside = win.copy(dep, "dist/lib/dep.dll")
    finding = only(symsim.check(win / "dist", system=CLEAN), "missing-library")
    assert [fix.text for fix in finding.fixes if fix.tried] == [f"copy {inside} to {win / 'dist'}"]
    assert "PATH" not in str(finding)


def test_a_module_that_has_the_runtime_construct_its_mutexes_is_not_said_to_crash(win):
    version = win.resources("1 VERSIONINFO\nFILEVERSION 14,29,0,0\nBEGIN\nEND")
    source = "EXPORT void _Mtx_lock(void) {} EXPORT void _Mtx_init_in_situ(void) {}"
    win.dll("dist/msvcp140.dll", source, version)
    user = calling(win, "dist/a.dll", "msvcp140.dll", "_Mtx_lock", "_Mtx_init_in_situ")
    data = bytearray(user.read_bytes())
    data[int.from_bytes(data[60:64], "little") + 27] = 40  # the linker's minor version
    user.write_bytes(data)
    report = symsim.check(win / "dist", system=CLEAN)
    assert report.ok and rules(report) == ["old-runtime"] and "crash" not in str(report)


def test_check_warns_of_a_dll_that_is_near_the_limit_of_exports(win):
    definition = win.write("a.def", "EXPORTS\n" + "".join(f"f{n}=f\n" for n in range(60_000)))
    dll = win.dll("dist/a.dll", "void f(void) {}", f"/def:{definition}")
    for target in (dll, dll.parent):
        assert "60,000 exports" in only(symsim.check(target, system=CLEAN), "export-limit").message


@pytest.mark.parametrize("limit", ["WINDOWS_2012", "WINDOWS_81", "WINDOWS_10.0.1809"])
def test_a_windows_that_never_was_is_refused(dist, limit):
    with pytest.raises(symsim.SymsimError, match="no release of Windows"):
        symsim.check(dist, max_version=limit)


def test_a_newer_dll_or_subsystem_raises_the_oldest_windows(win):
    needs = [win.import_library("d3d12.dll", "D3D12CreateDevice")]
    direct = win.exe("direct.exe", MAIN, "/include:D3D12CreateDevice", needs=needs)
    marked = win.exe("marked.exe", MAIN, "/subsystem:console,10.0")
    assert symsim.check(win.exe("plain.exe"), max_version="WINDOWS_7").ok
    for app in (direct, marked):
        assert symsim.needs(app).versions[0].name == "WINDOWS_10.0.10240"
