"""The clean machine, whose DLLs are known by name, and real Windows files under a root."""

import contextlib
import re

import pytest
from filelock import FileLock

import symsim
from symsim._loaders.windows.names import origin_of
from tests.support.cli import only, rules, symsim_cli
from tests.windows.scenario import provider_of, text_of

MAIN = "int main() { return 0; }"


def needing(win, name, *dlls):
    needs = [win.import_library(dll, f"f{number}") for number, dll in enumerate(dlls)]
    flags = [f"/include:f{number}" for number in range(len(dlls))]
    is_program = name.endswith(".exe")
    return (win.exe if is_program else win.dll)(name, MAIN * is_program, *flags, needs=needs)


@pytest.mark.parametrize(
    ("origin", "names"),
    [
        ("windows", "KERNEL32 hid dsound msvcrt msvcp60 mfc42u msvcp_win d3d12 bcryptprimitives"),
        ("api-set", "api-ms-win-crt-heap-l1-1-0 ext-ms-win-ntuser-window-l1-1-4"),
        ("redistributable", "VCRUNTIME140_1 msvcp140_atomic_wait msvcr120 vcomp140 mfc140u"),
        ("redistributable", "msvcp140_codecvt_ids msvcp140-a4c2229bdc2a2a630acdc095b4d86008"),
        ("debug-runtime", "ucrtbased vcruntime140_1d msvcp140d msvcp140d_atomic_wait mfc140ud"),
        ("debug-runtime", "libomp140.x86_64 msvcr120d vcruntime140_threadsd"),
        ("python", "python3 python311 python313t"),
        ("host", "vulkan-1 OpenCL nvcuda"),
        (None, "zlib1 libomp d3dx9_43 api-client pythoncom311 libcrypto cudart64_12"),
    ],
)
def test_names_are_sorted_by_origin(origin, names):
    assert {name: origin_of(name + ".dll") for name in names.split()} == dict.fromkeys(
        names.split(), origin
    )


def test_the_dlls_of_windows_are_assumed_and_that_is_said(win):
    app = needing(win, "app.exe", "KERNEL32.dll", "dwmapi.dll", "api-ms-win-core-path-l1-1-0.dll")
    report = symsim.check(app)
    assert not report.findings and "clean Windows 10" in report.assumptions[0]
    assert [module.assumed for module in symsim.load(app).modules] == [False] + [True] * 4


def test_the_redistributable_is_one_warning_unless_it_is_shipped(win):
    app = needing(win, "app.exe", "VCRUNTIME140.dll", "MSVCP140.dll")
    (finding,) = symsim.check(app).findings
    assert (finding.rule, finding.severity) == ("unshipped-library", "warning")
    assert "vcruntime140.dll" in finding.message and "msvcp140.dll" in finding.message
    win.dll("vcruntime140.dll", "EXPORT void f0(void) {}")
    win.dll("msvcp140.dll", "EXPORT void f1(void) {}")
    assert not symsim.check(app).findings


def test_a_renamed_runtime_must_be_shipped(win):
    app = needing(win, "app.exe", "msvcp140-0123456789abcdef.dll")
    assert rules(symsim.check(app)) == ["missing-library"]


@pytest.mark.parametrize("bundled", [False, True])
def test_the_debug_runtime_is_one_error(win, bundled):
    app = needing(win, "app.exe", "vcruntime140d.dll", "ucrtbased.dll")
    if bundled:
        win.dll("vcruntime140d.dll", "EXPORT void f0(void) {}")
        win.dll("ucrtbased.dll", "EXPORT void f1(void) {}")
    (finding,) = symsim.check(app).findings
    assert (finding.rule, finding.severity) == ("debug-runtime", "error")
    assert "Release" in text_of(finding)


def test_an_extension_module_can_count_on_python_and_its_runtime(win):
    report = symsim.check(needing(win, "m.pyd", "python311.dll", "VCRUNTIME140.dll"))
    assert not report.findings and any("python311.dll" in line for line in report.assumptions)


def test_a_program_that_embeds_python_must_ship_it(win):
    assert rules(symsim.check(needing(win, "app.exe", "python311.dll"))) == ["unshipped-library"]


def test_the_user_can_name_dlls_that_a_host_supplies(win):
    app = needing(win, "app.exe", "Engine2.dll", "vcruntime140.dll")
    assert symsim_cli("check", app).code == 1
    options = ("--host-dll", "engine*", "--host-dll", "vcruntime140.dll", "--fail-on", "warning")
    assert symsim_cli("check", app, *options).code == 0


def test_a_wine_prefix_as_root_gives_the_system_dlls_that_wine_loads(win, wine):
    needs = [win.import_library("version.dll", "VerQueryValueA", "NoSuchFunction")]
    app = win.exe(
        "app.exe", MAIN, "/include:VerQueryValueA", "/include:NoSuchFunction", needs=needs
    )
    done, process = wine.run(app), symsim.load(app, system=symsim.System(root=wine.prefix))
    logged = {name.lower() for name in re.findall(r'Loaded L"C:.*\\(\S+\.dll)"', done.log)}
    assert {module.name for module in process.modules[1:]} == logged | {"ntdll.dll"}
    assert done.missing_imports == {("version.dll", "NoSuchFunction", "app.exe")}
    assert only(process.check(), "unresolved-symbol").symbols == ("NoSuchFunction",)


@pytest.mark.parametrize(
    ("name", "winner"),
    [
        ("api-ms-win-crt-stdio-l1-1-0.dll", "ucrtbase.dll"),
        ("API-MS-WIN-CRT-STDIO-L1-1-77.dll", "ucrtbase.dll"),
        ("api-ms-win-crt-unheard-l1-1-0.dll", "api-ms-win-crt-unheard-l1-1-0.dll"),
    ],
)
def test_an_api_set_beats_a_file_only_if_the_schema_maps_it(win, wine, name, winner):
    beside = win.dll(name, "EXPORT void puts(void) {}")
    app = win.exe("app.exe", MAIN, "/include:puts", needs=[beside])
    process = symsim.load(app, system=symsim.System(root=wine.prefix))
    assert provider_of(process, name).name == winner and process.check().ok
    assert (beside in wine.run(app).loaded) == (winner == name)
    assert not process.why(name).passed_over
    assert "shadowed-library" not in rules(process.check(notes=True))


@pytest.mark.parametrize(
    ("safe", "order"),
    [
        (True, ["bin", "system32", "system", "windows", "cwd"]),
        (False, ["bin", "cwd", "system32", "system", "windows"]),
    ],
)
def test_the_system_folders_come_before_or_after_the_working_directory(win, wine, safe, order):
    windows = wine.prefix / "drive_c/windows"
    app = needing(win, "bin/app.exe", "ordered.dll")
    folders = [app.parent, windows / "system32", windows / "system", windows, windows / "temp/cwd"]
    dll = win.dll("ordered.dll", "EXPORT void f0(void) {}")
    with search_mode(wine, safe):
        copies = {folder.name: win.copy(dll, folder / dll.name) for folder in folders}
        system = symsim.System(root=wine.prefix, cwd=folders[-1], safe_dll_search=safe)
        for folder in order:
            ending = f"/{folder}/{dll.name}"
            assert provider_of(symsim.load(app, system=system), dll.name).path.endswith(ending)
            assert ending.replace("/", "\\\\") + '" at' in wine.run(app, cwd=folders[-1]).log
            copies[folder].unlink()


@contextlib.contextmanager
def search_mode(wine, safe):
    """Set SafeDllSearchMode in the shared prefix. No other test's outcome depends on it."""
    value = (r"HKLM\System\CurrentControlSet\Control\Session Manager", "/v", "SafeDllSearchMode")
    with FileLock(wine.prefix.parent / "search-mode.lock"):
        wine.run("reg", "add", *value, "/t", "REG_DWORD", "/d", int(safe), "/f")
        try:
            yield
        finally:
            wine.run("reg", "delete", *value, "/f")


@pytest.mark.parametrize(
    ("mode", "winner"), [(1, "/drive_c/windows/system32"), (0, "/drive_c/cwd")]
)
def test_the_search_mode_is_read_from_a_prefixs_registry(win, parts, mode, winner):
    for folder in ("windows/system32", "cwd"):
        win.copy(parts.leaf, f"root/drive_c/{folder}/leaf.dll")
    key = r"[System\\CurrentControlSet\\Control\\Session Manager] 1"
    win.write("root/system.reg", f'{key}\n"SafeDllSearchMode"=dword:0000000{mode}\n')
    app = win.copy(parts.app, "root/drive_c/app.exe")

    def found(**options):
        system = symsim.System(root=win / "root", cwd="/drive_c/cwd", **options)
        return provider_of(symsim.load(app, system=system), "leaf.dll").path

    assert found() == f"{winner}/leaf.dll" != found(safe_dll_search=not mode)


def test_path_under_a_root_may_have_drive_letters(win, parts):
    (win / "root/WINDOWS/system32").mkdir(parents=True)
    win.copy(parts.leaf, "root/Program Files/Tool/leaf.dll")
    system = symsim.System(root=win / "root", env={"PATH": "D:\\none;c:\\program files\\tool\\"})
    process = symsim.load(win.copy(parts.app, "root/app/app.exe"), system=system)
    assert provider_of(process, "leaf.dll").path == "/Program Files/Tool/leaf.dll"


def test_a_root_with_no_windows_in_it_is_the_clean_machine(win, parts):
    win.copy(parts.leaf, "leaf.dll")
    report = symsim.check(win.copy(parts.app, "app.exe"), system=symsim.System(root=win.folder))
    assert report.ok and "clean Windows 10" in report.assumptions[0]
