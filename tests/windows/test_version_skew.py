"""An old Visual C++ runtime, and one product's DLLs at two versions.

Wine judges the real runtime in tests/real/test_windows_builds.py.
"""

from pathlib import Path

import pytest

import symsim
from tests.support.cli import only, rules
from tests.support.windows import WindowsWorkshop

CLEAN = symsim.System(cwd="/")
RUNTIME = "EXPORT int _Mtx_lock(void) { return 0; } EXPORT int other(void) { return 0; }"


def version(win, numbers, product="Microsoft Visual Studio"):
    strings = f'VALUE "ProductName", "{product}"\nVALUE "ProductVersion", "{numbers}"'
    blocks = f'BLOCK "StringFileInfo" {{\nBLOCK "040904b0" {{\n{strings}\n}}\n}}'
    return win.resources(
        f"1 VERSIONINFO FILEVERSION {numbers.replace('.', ',')},0 {{\n{blocks}\n}}"
    )


def built_by(win, source, name, toolset):
    """Copy a file, with another version of the linker in its header."""
    data = bytearray(Path(source).read_bytes())
    at = int.from_bytes(data[0x3C:0x40], "little") + 26
    data[at : at + 2] = bytes(toolset)
    return win.write(name, bytes(data))


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    win = WindowsWorkshop(tmp_path_factory.mktemp("skew"))
    for release in ("14.29.0", "14.40.0", "14.44.0"):
        runtime = win.dll(f"{release[:5]}/msvcp140.dll", RUNTIME, version(win, release))
    win.exe("locks.exe", "int main() { return 0; }", "/include:_Mtx_lock", needs=[runtime])
    win.exe("calm.exe", "int main() { return 0; }", "/include:other", needs=[runtime])
    win.dll("locks.dll", "", "/include:_Mtx_lock", needs=[runtime])
    newer = win.import_library("msvcp140.dll", "added")
    win.exe("newer.exe", "int main() { return 0; }", "/include:added", needs=[newer])
    for folder, release, more in (("old", "6.6.3", ""), ("new", "6.7.2", "EXPORT void b() {}")):
        core = win.dll(
            f"{folder}/core.dll", "EXPORT void a() {}" + more, version(win, release, "Kit")
        )
    for name, wanted in (("gui", "b"), ("net", "b"), ("xml", "a")):
        win.dll(
            f"new/{name}.dll", "", f"/include:{wanted}", version(win, "6.7.2", "Kit"), needs=[core]
        )
    win.dll("third.dll", "", "/include:a", version(win, "1.0.0", "Other"), needs=[core])
    return win


def ship(win, stock, *names):
    for name in names:
        win.copy(stock / name, f"dist/{Path(name).name}")
    return win / "dist"


@pytest.mark.parametrize(
    ("program", "toolset", "runtime", "severity"),
    [
        ("locks.exe", (14, 40), "14.29", "error"),
        ("locks.exe", (14, 0), "14.29", "error"),  # lld-link: only the imports tell
        ("calm.exe", (14, 40), "14.29", "note"),
        ("locks.exe", (14, 38), "14.29", "note"),
        ("locks.exe", (14, 44), "14.40", "note"),
        ("locks.exe", (14, 40), "14.44", None),
        ("locks.exe", (2, 40), "14.29", None),  # MinGW's linker
    ],
)
def test_an_older_runtime_fails_only_across_the_break(
    win, stock, program, toolset, runtime, severity
):
    built_by(win, stock / program, "dist/app.exe", toolset)
    report = symsim.check(ship(win, stock, f"{runtime}/msvcp140.dll"), system=CLEAN, notes=True)
    found = [(finding.rule, finding.severity) for finding in report.findings]
    assert found == ([("old-runtime", severity)] if severity else [])


def test_only_a_copy_that_is_new_enough_is_a_fix(win, stock):
    built_by(win, stock / "locks.exe", "dist/app.exe", (14, 44))
    for release in ("14.40", "14.44"):
        win.copy(stock / f"{release}/msvcp140.dll", f"redist/{release}/msvcp140.dll")
    finding = only(
        symsim.check(ship(win, stock, "14.29/msvcp140.dll"), system=CLEAN), "old-runtime"
    )
    assert "14.29" in finding.message and "14.44" in finding.message
    assert [(fix.tried, "redist/14.44" in fix.text) for fix in finding.fixes] == [(True, True)]


def test_a_runtime_that_another_plug_in_loads_first_is_cured_by_the_order(win, stock, parts):
    opens = []
    for name, toolset, runtime in (("early", (14, 29), "14.29"), ("late", (14, 40), "14.44")):
        win.copy(stock / f"{runtime}/msvcp140.dll", f"{name}/msvcp140.dll")
        opens.append(built_by(win, stock / "locks.dll", f"{name}/{name}.dll", toolset))
    (finding,) = symsim.check(parts.probe, opens=opens, system=CLEAN).findings
    assert finding.rule == "old-runtime" and finding.paths[0] == str(win / "early/msvcp140.dll")
    assert finding.fixes[0] == symsim.Fix(text="open late.dll before early.dll", tried=True)
    assert not symsim.check(parts.probe, opens=opens[::-1], system=CLEAN).findings


def test_an_older_runtime_that_lost_is_never_offered(win, stock, parts):
    opens = []
    for name, runtime in (("early", "14.44"), ("late", "14.40")):
        win.copy(stock / f"{runtime}/msvcp140.dll", f"{name}/msvcp140.dll")
        opens.append(built_by(win, stock / "locks.dll", f"{name}/{name}.dll", (14, 40)))
    report = symsim.check(parts.probe, opens=opens, system=CLEAN, notes=True)
    assert only(report, "shadowed-library").fixes == ()


def test_imports_that_an_old_runtime_lacks_are_one_error_with_its_version(win, stock):
    for name in ("a", "b"):
        built_by(win, stock / "newer.exe", f"dist/{name}.exe", (14, 40))
    (finding,) = symsim.check(ship(win, stock, "14.29/msvcp140.dll"), system=CLEAN).findings
    assert (finding.rule, finding.symbols) == ("unresolved-symbol", ("added",))
    assert "14.29" in finding.message


@pytest.mark.parametrize("select", [(), ["unresolved-symbol"]])
def test_a_stale_dll_is_one_error_that_names_both_versions(win, stock, select):
    folder = ship(win, stock, "old/core.dll", "new/gui.dll", "new/net.dll", "new/xml.dll")
    (finding,) = symsim.check(folder, system=CLEAN, select=select).findings
    assert (finding.rule, finding.symbols) == ("unresolved-symbol", ("b",))
    assert "core.dll is from Kit 6.6.3" in finding.message and "6.7.2" in finding.message
    assert not any("rebuild" in hint for hint in finding.hints)


def test_a_stale_dll_that_has_every_import_is_a_warning(win, stock):
    report = symsim.check(ship(win, stock, "old/core.dll", "new/xml.dll"), system=CLEAN)
    assert [(f.rule, f.severity) for f in report.findings] == [("mixed-versions", "warning")]


def test_one_release_and_another_product_are_silent(win, stock):
    folder = ship(win, stock, "new/core.dll", "new/gui.dll", "third.dll")
    assert rules(symsim.check(folder, system=CLEAN, notes=True)) == []


def test_all_that_one_dll_lacks_is_one_finding_without_version_resources(win, parts):
    win.dll("dist/leaf.dll", "EXPORT void renamed(void) {}")
    for part in (parts.app, parts.top):
        win.copy(part, f"dist/{part.name}")
    (finding,) = symsim.check(win / "dist", system=CLEAN).findings
    assert {Path(path).name for path in finding.paths} == {"app.exe", "top.dll", "leaf.dll"}


def test_needs_and_the_limit_go_by_the_toolset(win, stock):
    app = built_by(win, stock / "locks.exe", "dist/app.exe", (14, 40))
    assert [need.name for need in symsim.needs(app).versions] == ["MSVC_14.40"]
    assert not symsim.check(app, system=CLEAN, max_version="MSVC_14.29").ok
    assert symsim.check(app, system=CLEAN, max_version="MSVC_14.40").ok
    ship(win, stock, "14.44/msvcp140.dll")
    assert symsim.check(app, system=CLEAN, max_version="MSVC_14.29").ok
