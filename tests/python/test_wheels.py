"""Wheels, checked as if they were installed together."""

import tempfile
import zipfile

import pytest

import symsim
from symsim._fs import archive as wheel_files
from tests.python.test_failures import CALLS_RUN, framework
from tests.python.venvs import BROKEN, module_source
from tests.support.cli import only, rules
from tests.support.workshop import Workshop


def pair(venv, offered):
    library = framework(venv, f"int {offered}(void) {{ return 1; }}")
    venv.extension("addon/_ops", CALLS_RUN, needs=[library])
    venv.package("addon", "import fw\nfrom . import _ops")
    return venv.wheel("addon", "1.0", requires=["fw"]), venv.wheel("fw", "2.18.0")


def test_wheels_that_fit_together_are_silent(venv):
    assert rules(symsim.check(*pair(venv, "run"))) == []


def test_fault_between_wheels_names_wheel_and_member(venv):
    add_on, other = pair(venv, "renamed")
    report = symsim.check(add_on, other)
    assert only(report, "unresolved-symbol").paths[0].startswith(f"{add_on}/addon/_ops.")
    assert "(wheels)" not in str(report)


def test_library_of_a_dependency_that_is_not_given_is_an_assumption(venv):
    report = symsim.check(pair(venv, "run")[0])
    assert rules(report) == []
    assert "libfw.so.2 would come with a dependency" in report.assumptions[0]


def test_library_that_nothing_could_supply_is_missing(venv):
    pair(venv, "run")
    assert rules(symsim.check(venv.wheel("addon", "1.0"))) == ["missing-library"]


@pytest.mark.parametrize(
    "compiler,tag,platform",
    [
        ("gcc", "x86_64-linux-gnu", "manylinux_2_17_x86_64"),
        ("gcc", "x86_64-linux-gnu", "manylinux_2_99_x86_64"),
        ("musl-gcc", "x86_64-linux-musl", "musllinux_1_2_x86_64"),
        ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu", "manylinux2014_aarch64"),
    ],
)
def test_wheel_for_an_absent_python_or_platform_is_checked_within(venv, compiler, tag, platform):
    venv.shop = Workshop(venv.shop.folder, cc=compiler)
    venv.package("pkg", "from . import _core")
    own = venv.library("pkg/libown.so", "int puts(); int run(void) { return puts(0); }")
    reports = []
    for source in (CALLS_RUN, CALLS_RUN.replace("run", "_ZN3own4goneEv")):
        venv.extension(
            "pkg/_core", source, suffix=f".cpython-399-{tag}.so", needs=[own], rpath="$ORIGIN"
        )
        reports.append(symsim.check(venv.wheel("pkg", "1", tags=f"cp399-cp399-{platform}")))
    assert rules(reports[0]) == []
    assert any("Py* symbols are unchecked" in line for line in reports[0].assumptions)
    assert only(reports[1], "unresolved-symbol").symbols == ("_ZN3own4goneEv",)


def test_builds_of_one_project_are_checked_apart(venv):
    venv.package("pkg", "from . import _core")
    wheels = []
    for version, source in (("398", ""), ("399", BROKEN)):
        module = venv.extension(
            "pkg/_core", source, suffix=f".cpython-{version}-x86_64-linux-gnu.so"
        )
        wheels.append(venv.wheel("pkg", "1", tags=f"cp{version}-cp{version}-linux_x86_64"))
        module.unlink()
    assert only(symsim.check(*wheels), "unresolved-symbol").paths[0].startswith(str(wheels[1]))


def windows_wheel(venv, win, text, offered="run"):
    linked = win.dll("old/own.dll", "__declspec(dllexport) int run(void) { return 0; }")
    shipped = win.dll("new/own.dll", f"__declspec(dllexport) int {offered}(void) {{ return 0; }}")
    source = module_source("_core", CALLS_RUN).replace(
        "void *PyInit", "__declspec(dllexport) void *PyInit"
    )
    python = win.import_library("python311.dll", "PyModuleDef_Init")
    module = win.dll("_core.pyd", source, needs=[linked, python])
    venv.write("pkg/_core.cp311-win_amd64.pyd", module.read_bytes())
    venv.write("pkg.libs/own.dll", shipped.read_bytes())
    venv.package("pkg", text + "from . import _core")
    return venv.wheel("pkg", "1", "pkg", "pkg.libs", tags="cp311-cp311-win_amd64")


ADDS_FOLDER = """
def _patch():
    import os
    folder = os.path.abspath(os.path.join(os.path.dirname(__file__), os.pardir, 'pkg.libs'))
    if hasattr(os, 'add_dll_directory') and os.path.isdir(folder):
        os.add_dll_directory(folder)
_patch()
"""


def test_windows_wheel_finds_its_dlls_only_through_add_dll_directory(venv, win):
    assert rules(symsim.check(windows_wheel(venv, win, ADDS_FOLDER))) == []
    on_path = "import os\nos.environ['PATH'] += ';' + os.path.dirname(__file__) + '.libs'\n"
    assert rules(symsim.check(windows_wheel(venv, win, on_path))) == ["missing-library"]


def test_windows_wheel_is_judged_the_same_unpacked(venv, win):
    wheel = windows_wheel(venv, win, ADDS_FOLDER, offered="renamed")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(venv.shop / "unpacked")
    packed, unpacked = (
        only(symsim.check(t), "unresolved-symbol") for t in (wheel, venv.shop / "unpacked")
    )
    assert (packed.message, packed.symbols) == (unpacked.message, ("run",))


def archive_of(shop, members):
    path = shop / "bad-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["../out.so", "/out.so", "a/../../out.so", "C:/out.so", "..\\out"])
def test_member_outside_the_archive_is_refused(shop, name):
    with pytest.raises(symsim.SymsimError, match="outside the archive"):
        symsim.check(archive_of(shop, {name: "x"}))


def test_wheel_that_unpacks_to_too_much_is_refused(shop, monkeypatch):
    monkeypatch.setattr(wheel_files, "MAX_UNPACKED_SIZE", 1000)
    with pytest.raises(symsim.SymsimError, match="over the limit"):
        symsim.check(archive_of(shop, {"x.so": bytes(2000)}))


def test_file_that_is_no_archive_is_refused(shop):
    with pytest.raises(symsim.SymsimError, match="not a readable zip"):
        symsim.check(shop.write("x-1-py3-none-any.whl", "text"))


def test_corrupt_extension_in_a_wheel_is_never_clean(shop):
    assert not symsim.check(archive_of(shop, {"pkg/_core.abi3.so": "\x7fELF"})).ok


def test_nothing_is_left_in_the_temporary_folder(venv, monkeypatch):
    wheels = pair(venv, "renamed")
    monkeypatch.setattr(tempfile, "tempdir", str(venv.cwd))
    assert not symsim.check(*wheels).ok
    assert list(venv.cwd.iterdir()) == []


def test_a_broken_wheel_replaces_the_installed_copy_and_does_not_hide_it(venv):
    venv.package("pkg", "from . import _core")
    venv.extension("pkg/_core", BROKEN)
    wheel = venv.wheel("pkg", "2.0")
    venv.extension("pkg/_core")
    assert rules(symsim.check(wheel, python=venv.python)) == ["unresolved-symbol"]


def test_a_runtime_that_a_wheel_s_module_and_program_both_lack_is_one_warning(venv, win):
    runtime = win.import_library("msvcp140.dll", "work")
    python = win.import_library("python311.dll", "PyModuleDef_Init")
    source = module_source("_core").replace("void *PyInit", "EXPORT void *PyInit")
    win.dll(venv.site / "pkg/_core.pyd", source, "/include:work", needs=[runtime, python])
    win.exe(
        venv.site / "pkg/tool.exe", "int main() { return 0; }", "/include:work", needs=[runtime]
    )
    venv.package("pkg", "from . import _core")
    report = symsim.check(venv.wheel("pkg", "1", tags="cp311-cp311-win_amd64"))
    assert [path.rpartition("/")[2] for path in only(report, "unshipped-library").paths] == [
        "_core.pyd",
        "tool.exe",
    ]


def test_two_wheels_that_each_lost_a_library_of_one_name_are_two_findings(venv):
    wheels = []
    for name in ("left", "right"):
        library = venv.library(f"{name}/libshared.so.1")
        venv.extension(f"{name}/_core", needs=[library], runpath="$ORIGIN")
        venv.package(name, "from . import _core")
        whole = venv.wheel(name, "1.0")
        with zipfile.ZipFile(whole) as archive:
            kept = {n: archive.read(n) for n in archive.namelist() if "libshared" not in n}
        with zipfile.ZipFile(whole, "w") as archive:
            for member, content in kept.items():
                archive.writestr(member, content)
        wheels.append(whole)
    text = str(symsim.check(*wheels))
    assert "left 1.0 has lost its libshared.so.1" in text
    assert "right 1.0 has lost its libshared.so.1" in text
    assert text.count("build the wheel again") == 2


@pytest.mark.parametrize(("sibling", "severity"), [(True, "warning"), (False, "error")])
def test_a_windows_module_whose_dll_only_a_sibling_finds(venv, win, sibling, severity):
    own = win.dll(venv.site / "pkg/own.dll", "EXPORT int run(void) { return 0; }")
    python = win.import_library("python311.dll", "PyModuleDef_Init")
    for path in ["pkg/inner/_deep.pyd", *(["pkg/_near.pyd"] if sibling else [])]:
        source = module_source(path[-9:-4], CALLS_RUN).replace(
            "void *PyInit", "EXPORT void *PyInit"
        )
        win.dll(venv.site / path, source, needs=[own, python])
    venv.package("pkg")
    venv.package("pkg/inner", "from . import _deep")
    report = symsim.check(venv.wheel("pkg", "1", tags="cp311-cp311-win_amd64"))
    assert only(report, "missing-library").severity == severity
