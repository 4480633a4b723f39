"""What Microsoft documents of architectures, editions and manifests, and Wine cannot show."""

import os
import shutil
import struct
import zipfile

import lief
import pytest

import symsim
from tests.support.cli import only, rules
from tests.windows.test_assemblies import build_app, depending_on, identity, ship_assembly

CLEAN = symsim.System(cwd="/")
MAIN = "int main() { return 0; }"


def importing(win, dll, name="f", *, machine="x86_64", output="dist/app.exe", **options):
    library = win.import_library(dll, name, machine=machine)
    symbol = "_" * (machine == "i686") + name.split()[0]
    build, source = (win.exe, MAIN) if output.endswith(".exe") else (win.dll, "")
    return build(output, source, f"/include:{symbol}", needs=[library], machine=machine, **options)


def check(path, **options):
    return symsim.check(path, system=CLEAN, **options)


@pytest.mark.parametrize(
    ("dll", "machine", "found"),
    [
        ("bthprops.cpl", "x86_64", []),
        ("hhctrl.ocx", "x86_64", []),
        ("d3d8.dll", "i686", []),
        ("d3d8.dll", "x86_64", ["missing-library"]),
        ("msvbvm60.dll", "aarch64", ["missing-library"]),
        ("onnxruntime.dll", "x86_64", ["missing-library"]),
    ],
)
def test_the_names_of_windows_depend_on_the_architecture(win, dll, machine, found):
    assert rules(check(importing(win, dll, machine=machine))) == found


@pytest.mark.parametrize(
    ("dll", "edition"), [("mf.dll", "N editions"), ("dxva2.dll", "Server Core")]
)
def test_a_dll_that_some_editions_lack_is_a_stated_assumption(win, dll, edition):
    app = importing(win, dll)
    report = check(app)
    assert not report.findings and any(edition in line for line in report.assumptions)
    assert edition in next(n.note for n in symsim.needs(app).libraries if n.name == dll)


def test_the_old_copy_of_windows_11_beats_path(win, parts):
    app = importing(win, "onnxruntime.dll", "leaf")
    folder = win.copy(parts.leaf, "sdk/onnxruntime.dll").parent
    system = symsim.System(cwd="/", env={"PATH": folder})
    assert only(symsim.check(app, system=system), "unshipped-library").severity == "warning"
    win.copy(parts.leaf, "dist/onnxruntime.dll")
    assert rules(symsim.check(app, system=system)) == []


def test_a_shipped_copy_of_a_dll_that_is_known_only_in_some_releases_is_checked(win, parts):
    win.copy(parts.leaf, "dist/bcrypt.dll")
    assert rules(check(importing(win, "bcrypt.dll"))) == ["unresolved-symbol"]


def test_a_shipped_universal_crt_is_no_rival_of_the_systems(win, parts):
    app = importing(win, "ucrtbase.dll", "leaf")
    win.dll("dist/ucrtbase.dll", "EXPORT void leaf() {} EXPORT void newer() {}")
    win.copy(parts.leaf, "tree/Windows/System32/ucrtbase.dll")
    win.dll("tree/Windows/System32/msvcrt.dll", "EXPORT void exit(int code) {}")
    assert rules(symsim.check(app, system=symsim.System(root=win / "tree"))) == []


def managed(win, name, flags):
    """Build a 32-bit file, and point its CLR directory at a header with these flags."""
    header = f"""
        #pragma section(".clr", read)
        __declspec(allocate(".clr")) int clr[18] = {{72, 0, 0, 0, {flags}}};"""
    build = win.exe if name.endswith(".exe") else win.dll
    path = build(name, header + MAIN, machine="i686")
    parsed = lief.PE.parse(str(path))
    data = bytearray(path.read_bytes())
    at = parsed.dos_header.addressof_new_exeheader + 24 + 96 + 14 * 8
    struct.pack_into("<II", data, at, parsed.get_section(".clr").virtual_address, 72)
    return win.write(name, bytes(data))


@pytest.mark.parametrize(("flags", "bits"), [(0x1, 64), (0x3, 32), (0x20003, 32)])
def test_a_program_for_any_cpu_is_64_bit_unless_it_says_otherwise(win, parts, flags, bits):
    host = managed(win, "app.exe", flags)
    loads = {64: check(parts.leaf, host=host).ok, 32: check(parts.leaf_x86, host=host).ok}
    assert loads == {64: bits == 64, 32: bits == 32}


def test_a_32_bit_dll_beside_a_program_for_any_cpu_is_a_warning(win, parts):
    managed(win, "dist/app.exe", 0x1)
    win.copy(parts.leaf, "dist/leaf.dll")
    assert rules(check(win / "dist")) == []
    win.copy(parts.leaf_x86, "dist/leaf.dll")
    assert only(check(win / "dist"), "unloadable-library").severity == "warning"


def arm64x(win, name, *, hides_exports=False):
    """Build an ARM64 DLL with hybrid metadata, and the relocations that make it an x64 one."""
    source = """
        #pragma section(".dvrt", read)
        __declspec(allocate(".dvrt")) char table[64] = {1};
        const unsigned long long _load_config_used[40] = {[0] = 320, [25] = 1};
        EXPORT int leaf(void) { return table[0]; }"""
    path = win.dll(name, source, machine="aarch64")
    parsed, data = lief.PE.parse(str(path)), bytearray(path.read_bytes())
    header = parsed.dos_header.addressof_new_exeheader
    records = struct.pack("<HH", header + 4 | 1 << 12 | 1 << 14, 0x8664)
    records += struct.pack("<HH", (header + 24 + 112 | 3 << 14) if hides_exports else 0, 0)
    block = struct.pack("<II", 0, 8 + len(records)) + records
    table = struct.pack("<IIQI", 1, 12 + len(block), 6, len(block)) + block
    at = parsed.get_section(".dvrt").offset
    data[at : at + len(table)] = table
    config = parsed.rva_to_offset(parsed.data_directories[10].rva)
    number = [section.name for section in parsed.sections].index(".dvrt") + 1
    struct.pack_into("<IH", data, config + 0xE0, 0, number)
    return win.write(name, bytes(data))


def test_an_arm64x_dll_serves_both_kinds_of_process(win, parts):
    arm64x(win, "dist/leaf.dll")
    report = check(win.copy(parts.app, "dist/app.exe"))
    assert not report.findings and any("on Arm" in line for line in report.assumptions)
    assert check(importing(win, "leaf.dll", "leaf", machine="aarch64", output="dist/arm.exe")).ok


def test_an_x64_process_gets_the_x64_exports_of_an_arm64x_dll(win, parts):
    arm64x(win, "dist/leaf.dll", hides_exports=True)
    assert rules(check(win.copy(parts.app, "dist/app.exe"))) == ["unresolved-symbol"]


@pytest.mark.parametrize(("section", "loads"), [("windows", True), ("runtime", False)])
def test_a_private_path_is_probed_for_assemblies(win, parts, section, loads):
    app = build_app(win, depending_on(identity()))
    ship_assembly(win, parts, "lib/Parts")
    binding = '<assemblyBinding><probing privatePath="none;lib"/></assemblyBinding>'
    win.write("app.exe.config", f"<configuration><{section}>{binding}</{section}></configuration>")
    assert check(app).ok == loads


def controls(architecture="*"):
    named = identity("Microsoft.Windows.Common-Controls", "6.0.0.0")
    return depending_on(named.replace("amd64", architecture))


@pytest.mark.parametrize(
    ("function", "manifest", "code"),
    [
        ("InitCommonControls", None, None),
        ("TaskDialogIndirect", controls(), None),
        ("TaskDialogIndirect", controls("amd64"), None),
        ("TaskDialogIndirect", None, 127),
        ("TaskDialogIndirect @345 NONAME", None, 182),
        ("InitCommonControls", controls("X86"), 193),
    ],
)
def test_the_common_controls_need_the_right_manifest(win, function, manifest, code):
    report = check(importing(win, "comctl32.dll", function, manifest=manifest))
    found = [(f.rule, f"error {code}" in f.message) for f in report.findings]
    assert found == ([("unloadable-library", True)] if code else [])


def test_a_dll_may_rely_on_the_manifest_of_its_host(win, parts):
    dll = importing(win, "comctl32.dll", "TaskDialog", output="ask.dll")
    assert check(dll).ok and check(dll, host=win.exe("v6.exe", manifest=controls())).ok
    assert not check(dll, host=parts.probe).ok


def test_a_pure_wheel_s_launchers_for_other_machines_are_set_aside(win, wine):
    wheel = wine.prefix / f"drive_c/tool-1.{os.getpid()}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tool-1.0.dist-info/METADATA", "Name: tool\nVersion: 1.0\n")
        archive.writestr("tool/__init__.py", "")
        for machine in ("x86_64", "aarch64"):
            options = {"machine": machine, "output": f"{machine}.exe"}
            launcher = importing(win, "kernel32.dll", "ExitProcess", **options)
            archive.write(launcher, f"tool/{launcher.name}")

    report = symsim.check(wheel, system=symsim.System(root=wine.prefix))
    wheel.unlink()

    assert rules(report) == []
    assert [each.reason for each in report.skipped] == ["it is for aarch64"]


def test_the_stable_abi_dll_is_not_another_release_of_python(win):
    app = importing(win, "python312.dll", output="dist/python.exe")
    win.dll("dist/python3.dll")
    win.write("root/Windows/System32/keep", "")
    shutil.copytree(app.parent, win / "root/dist")
    report = symsim.check("/dist/python.exe", system=symsim.System(root=win / "root"))
    assert "python312.dll" in str(report)
    assert "python3.dll" not in str(report)
