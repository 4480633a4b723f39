"""``symsim check`` on a folder of Windows files."""

import symsim
from tests.support.cli import only, rules, symsim_cli
from tests.windows.scenario import text_of, under_wine


def extension(win, name, dll="leaf.dll"):
    needs = [win.import_library("python3.dll", "Py_IncRef"), win.import_library(dll, "leaf")]
    return win.dll(name, "", "/include:Py_IncRef", "/include:leaf", needs=needs)


def lay_out(win, **files):
    for name, source in files.items():
        folder = name.rpartition("_")[0].replace("_", "/")
        win.copy(source, f"dist/{folder}/{source.name}")
    return win / "dist"


def test_a_whole_build_is_clean(win, parts):
    assert not symsim.check(lay_out(win, app=parts.app, leaf=parts.leaf, top=parts.top)).findings


def test_a_programs_dll_must_be_where_the_program_looks(win, parts):
    report = symsim.check(lay_out(win, app=parts.app, lib_leaf=parts.leaf))
    assert "lib/leaf.dll" in text_of(only(report, "missing-library"))


def test_a_plug_in_may_use_the_programs_dlls(win, parts):
    report = symsim.check(lay_out(win, app=parts.probe, leaf=parts.leaf, plugins_top=parts.top))
    assert not report.findings and any("plug-in" in line for line in report.assumptions)


def test_a_plug_in_may_use_the_dlls_beside_it(win, parts):
    folder = lay_out(win, app=parts.probe, plugins_leaf=parts.leaf, plugins_top=parts.top)
    assert not symsim.check(folder).findings


def test_a_plug_in_of_a_program_is_not_served_by_a_third_folder(win, parts):
    folder = lay_out(win, app=parts.probe, other_leaf=parts.leaf, plugins_top=parts.top)
    assert "top.dll" in only(symsim.check(folder), "missing-library").message


def test_a_plug_in_gets_the_dll_that_the_program_has_loaded_and_not_its_own(win, parts):
    folder = lay_out(win, app=parts.app, leaf=parts.leaf)
    newer = win.dll("dist/plugins/leaf.dll", "EXPORT void leaf() {} EXPORT void twig() {}")
    win.dll("dist/plugins/user.dll", "", "/include:twig", needs=[newer])
    assert only(symsim.check(folder), "unresolved-symbol").symbols == ("twig",)


def test_a_plug_in_is_checked_against_the_program_that_it_imports_from(win):
    win.exe("dist/bin/aaa.exe")
    win.exe("dist/bin/host.exe", "EXPORT void hook(void) {} int main() { return 0; }")
    needs = [win.import_library("host.exe", "hook", "gone")]
    win.dll("dist/lib/plug.dll", "", "/include:hook", "/include:gone", needs=needs)
    assert only(symsim.check(win / "dist"), "unresolved-symbol").symbols == ("gone",)


def test_an_extension_module_finds_its_dlls_elsewhere_in_the_tree(win, parts):
    extension(win, "dist/pkg/core/m.pyd")
    report = symsim.check(lay_out(win, libs_leaf=parts.leaf))
    assert not report.findings


def test_an_extension_modules_symbols_are_checked_there(win):
    extension(win, "dist/pkg/m.pyd")
    win.dll("dist/pkg/bin/leaf.dll", "EXPORT void other(void) {}")
    assert only(symsim.check(win / "dist"), "unresolved-symbol").symbols == ("leaf",)


def test_an_extension_modules_absent_dll_is_an_error_and_a_back_ends_is_a_note(win, parts):
    extension(win, "dist/pkg/m.pyd", "absent.dll")
    report = symsim.check(lay_out(win, pkg_drivers_top=parts.top), notes=True)
    missing = [f for f in report.findings if f.rule == "missing-library"]
    assert [(f.severity, f.message.split(",")[0]) for f in missing] == [
        ("error", "absent.dll"),
        ("note", "leaf.dll"),
    ]
    assert any("top.dll" in line and "cannot load" in line for line in report.assumptions)


def test_a_dll_that_many_files_lack_is_reported_once(win, parts):
    report = symsim.check(lay_out(win, a_app=parts.app, b_app=parts.app, c_top=parts.top))
    assert len(only(report, "missing-library").paths) == 3


def test_a_dll_borrowed_from_our_own_path_is_a_warning(win, parts):
    folder = lay_out(win, app=parts.app)
    result = symsim_cli("check", folder, "--env", f"PATH={parts.leaf.parent}", "--format", "json")
    (finding,) = result.json["findings"]
    assert (finding["rule"], finding["severity"]) == ("unshipped-library", "warning")
    assert str(parts.leaf) in finding["paths"]


def test_standing_in_the_folder_does_not_hide_a_misplaced_dll(win, parts):
    folder = lay_out(win, bin_app=parts.app, leaf=parts.leaf)
    report = symsim.check(folder, system=symsim.System(cwd=folder))
    assert "only in this working directory" in only(report, "unshipped-library").message


def test_a_truncated_dll_is_reported_once_whether_or_not_it_is_imported(win, parts):
    folder = lay_out(win, app=parts.app)
    for name in ("leaf.dll", "unused.dll"):
        win.write(f"dist/{name}", parts.leaf.read_bytes()[:900])
    win.write("dist/notes.txt", "MZ is how this text starts")
    report = symsim.check(folder)
    assert rules(report) == ["unloadable-library", "unreadable-file"]
    assert all("truncated" in finding.message for finding in report.findings)


def test_paths_that_differ_only_in_case_are_reported_once(win, parts):
    folder = lay_out(win, app=parts.app, leaf=parts.leaf)
    win.copy(parts.leaf, "dist/Leaf.DLL")
    assert rules(symsim.check(folder)) == ["case-collision"]


def test_builds_for_several_machines_may_share_a_tree(win, parts):
    folder = lay_out(
        win, app=parts.app, leaf=parts.leaf, x86_a=parts.leaf_x86, arm_a=parts.leaf_arm64
    )
    assert not symsim.check(folder).findings


def test_a_plug_in_for_a_machine_that_no_program_has_is_a_warning(win, wine, parts):
    folder = lay_out(win, app=parts.probe, plugins_leaf=parts.leaf_x86)
    calls = [("open", folder / "plugins/leaf.dll")]
    assert under_wine(wine, folder / "probe.exe", calls, cwd=folder).codes == [193]
    finding = only(symsim.check(folder), "unloadable-library")
    assert finding.severity == "warning" and "leaf.dll is for x86" in finding.message


def test_a_folder_named_for_its_machine_makes_that_a_note(win, parts):
    folder = lay_out(win, app=parts.probe, win32_leaf=parts.leaf_x86)
    assert only(symsim.check(folder, notes=True), "unloadable-library").severity == "note"


def test_a_refused_dll_is_not_called_a_plug_in(win, parts):
    report = symsim.check(lay_out(win, app=parts.app, leaf=parts.leaf_x86))
    assert only(report, "unloadable-library").severity == "error"
    assert not any("plug-in" in line for line in report.assumptions)


def test_a_stale_dll_beside_a_plug_in_is_a_warning_if_the_programs_copy_would_do(win, parts):
    folder = lay_out(win, app=parts.probe, leaf=parts.leaf, plugins_top=parts.top)
    win.dll("dist/plugins/leaf.dll", "EXPORT void other(void) {}")
    (finding,) = symsim.check(folder).findings
    assert finding.severity == "warning" and "try: replace" in text_of(finding)


def test_a_plug_in_gets_the_flags_that_find_a_dll_beside_its_host(win, wine, parts):
    folder = lay_out(win, app=parts.probe, leaf=parts.leaf, plugins_top=parts.top)
    host, top = folder / "probe.exe", folder / "plugins/top.dll"
    assert under_wine(wine, host, [("open", top, 0x1100)], cwd=win.folder).codes == [0]
    for report in (
        symsim.check(top, host=host),
        symsim.check(host, opens=[top]),
        symsim.load(top, host=host).check(),
    ):
        assert not report.findings and any("0x1100" in line for line in report.assumptions)


def test_flags_that_make_no_difference_are_not_mentioned(win, parts):
    folder = lay_out(win, app=parts.probe, leaf=parts.leaf, top=parts.top)
    report = symsim.check(folder / "top.dll", host=folder / "probe.exe")
    assert not report.findings and not any("flag" in line for line in report.assumptions)


def test_a_subject_under_a_root_may_be_named_as_on_windows(win, parts):
    system = symsim.System(root=lay_out(win, bin_app=parts.app))
    assert rules(symsim.check("C:\\Bin\\APP.exe", system=system)) == ["missing-library"]


def jni_library(win):
    needs = [win.import_library("jvm.dll", "JVM_Halt")]
    return win.dll("dist/bin/net.dll", "", "/include:JVM_Halt", needs=needs)


def test_a_plug_in_gets_the_engine_that_its_host_opens(win):
    jni_library(win)
    win.exe("dist/bin/java.exe")
    engine = win.dll("dist/bin/server/jvm.dll", "EXPORT void JVM_Halt(void) {}")
    assert rules(symsim.check(win / "dist")) == []

    engine.unlink()
    assert "jvm.dll" in only(symsim.check(win / "dist"), "missing-library").message


def test_the_engine_of_a_host_that_is_not_at_hand_is_an_assumption(win):
    jni_library(win)
    report = symsim.check(win / "dist")
    assert rules(report) == []
    assert any("the JVM" in line for line in report.assumptions)


def test_a_conda_prefix_without_its_python_dll_fails(win, wine):
    needs = [win.import_library("python312.dll", "Py_Main")]
    python = win.exe(
        "env/python.exe", "int Py_Main(); int main() { return Py_Main(); }", needs=needs
    )
    win.write("env/conda-meta/history", "")
    win.write("env/Lib/os.py", "")
    win.write("env/Lib/encodings/__init__.py", "")
    assert wine.run(python).missing_dlls == {"python312.dll"}
    assert "python312.dll" in only(symsim.check(win / "env"), "missing-library").message


def test_a_conda_prefix_s_programs_are_checked_as_activation_would_run_them(win, parts):
    win.write("env/conda-meta/history", "")
    win.copy(parts.app, "env/Scripts/app.exe")
    leaf = win.copy(parts.leaf, "env/Library/bin/leaf.dll")
    assert rules(symsim.check(win / "env")) == []

    leaf.unlink()
    assert rules(symsim.check(win / "env")) == ["missing-library"]


def test_a_package_s_program_has_its_python_and_its_packages_dlls(win):
    win.write("site/pkg-1.dist-info/METADATA", "Name: pkg\nVersion: 1\n")
    leaf = win.dll("site/pkg_libs/leaf.dll", "EXPORT void leaf() {}")
    needs = [leaf, win.import_library("python312.dll", "Py_IncRef")]
    win.exe(
        "site/pkg/service.exe",
        "int main() { return 0; }",
        "/include:leaf",
        "/include:Py_IncRef",
        needs=needs,
    )
    win.dll("site/pkg/counters.dll")
    assert rules(symsim.check(win / "site")) == []

    leaf.unlink()
    assert "leaf.dll" in only(symsim.check(win / "site"), "missing-library").message


def test_a_plug_in_that_lacks_one_dll_is_not_blamed_for_those_beside_it(win, parts):
    for name in ("one", "two"):
        extension(win, f"dist/{name}.dll", "gone.dll")
    needs = [win.import_library(f"{name}.dll", name) for name in ("one", "two")]
    user = win.dll("dist/user.dll", "", "/include:one", "/include:two", needs=needs)
    report = symsim.check(user, system=symsim.System(cwd="/"))
    assert "gone.dll" in only(report, "missing-library").message


def test_a_package_that_finds_its_dlls_by_a_lost_one_gets_one_finding(win):
    extension(win, "dist/pkg/bin/gui.dll", "core.dll")
    for name in ("core", "gui"):
        needs = [win.import_library(f"{name}.dll", "leaf")]
        source = f"EXPORT void PyInit__{name}(void) {{}}"
        win.dll(f"dist/pkg/_{name}.pyd", source, "/include:leaf", needs=needs)
    win.write("dist/pkg-1.dist-info/RECORD", "pkg/bin/core.dll,,\npkg/bin/gui.dll,,\n")
    win.write("dist/pkg-1.dist-info/METADATA", "Name: pkg\nVersion: 1\n")
    win.write("dist/pkg/__init__.py", "")
    report = symsim.check(win / "dist", system=symsim.System(cwd="/"))
    assert "core.dll" in only(report, "missing-library").message


def test_a_dll_that_many_lack_does_not_hide_the_folder_of_the_others(win):
    gone = win.import_library("gone.dll", "base")
    source = "__declspec(dllimport) void base(void); EXPORT void %s(void) { base(); }"
    for name, needs in (("twig", []), ("leaf", [win.import_library("twig.dll", "twig")])):
        flags = ["/include:twig"] if needs else []
        win.dll(f"dist/libs/{name}.dll", source % name, *flags, needs=[gone, *needs])
    extension(win, "dist/pkg/m.pyd")

    assert only(symsim.check(win / "dist"), "missing-library").message.startswith("gone.dll")
