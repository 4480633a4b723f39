"""What a runtime opens by itself as it starts, and the files that a program needs in all."""

import os
from pathlib import Path

import pytest

import symsim
from tests.release.roots import copy_needed, run_in
from tests.support.cli import only, rules, symsim_cli
from tests.support.images import Link, docker_entries, tar
from tests.support.tools import need
from tests.support.windows import WindowsWorkshop

CLEAN = symsim.System(cwd="/")
RULE = "missing-runtime-file"
QT = """
struct EXPORT QGuiApplication { QGuiApplication(int &, char **, int); };
QGuiApplication::QGuiApplication(int &, char **, int) {}
EXPORT int scale() { return 0; }
"""
STARTS_QT = """
struct IMPORT QGuiApplication { QGuiApplication(int &, char **, int); };
int main() { int n; QGuiApplication app(n, 0, 0); return 0; }
"""
EXITS_THREAD = """
#include <pthread.h>
void *leave(void *p) { pthread_exit(p); }
int main(void) { pthread_t t; pthread_create(&t, 0, leave, 0); return pthread_join(t, 0); }
"""


@pytest.fixture(scope="module")
def qt(tmp_path_factory):
    win = WindowsWorkshop(tmp_path_factory.mktemp("qt"))
    gui = win.dll("Qt6Gui.dll", QT, cxx=True)
    win.exe("app.exe", STARTS_QT, needs=[gui], cxx=True)
    win.exe("tool.exe", "IMPORT int scale(); int main() { return scale(); }", needs=[gui], cxx=True)
    win.dll("qwindows.dll", "EXPORT int plugin;")
    return win


@pytest.mark.parametrize(
    ("place", "conf", "is_found"),
    [
        ("dist/bin/platforms", None, True),
        ("dist/bin/Plugins/Platforms", None, True),
        ("dist/plugins/platforms", None, True),
        ("dist/share/qt/platforms", "[Paths]\r\nPrefix = ..\r\nPlugins=share/qt ; ours\r\n", True),
        ("dist/share/qt/platforms", None, False),
        ("dist/bin", None, False),
        ("other/platforms", None, False),
    ],
)
def test_a_qt_application_needs_its_platform_plug_in(win, qt, place, conf, is_found):
    for name in ("app.exe", "Qt6Gui.dll"):
        win.copy(qt / name, f"dist/bin/{name}")
    win.copy(qt / "qwindows.dll", f"{place}/qwindows.dll")
    if conf:
        win.write("dist/bin/qt.conf", conf)
    for target in ("dist", "dist/bin/app.exe"):
        report = symsim.check(win / target, system=CLEAN)
        assert (rules(report), report.ok) == ([] if is_found else [RULE], is_found)
    named = symsim.System(cwd="/", env={"QT_QPA_PLATFORM_PLUGIN_PATH": win / place})
    assert symsim.check(win / "dist", system=named).ok


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ("", False),
        ('EXPORT const char *variable() { return "QT_PLUGIN_PATH"; }', True),
        ('EXPORT const wchar_t *resource() { return L"qt.conf"; }', True),
    ],
)
def test_qt_looks_in_another_folder_only_if_the_program_may_name_it(win, qt, code, is_found):
    gui = win.dll("dist/Qt6Gui.dll", QT, cxx=True)
    win.exe("dist/app.exe", STARTS_QT + code, needs=[gui], cxx=True)
    win.copy(qt / "qwindows.dll", "dist/lib/qt/platforms/qwindows.dll")
    assert rules(symsim.check(win / "dist", system=CLEAN)) == ([] if is_found else [RULE])


def test_qts_own_message_leads_to_the_program_that_lacks_the_plug_in(win, qt):
    """github.com/yvt/terravox/issues/9"""
    for name in ("app.exe", "Qt6Gui.dll"):
        win.copy(qt / name, f"dist/{name}")
    here = symsim.System(cwd=win / "dist")
    text = 'qt.qpa.plugin: Could not find the Qt platform plugin "windows" in ""'
    assert "platforms/qwindows.dll" in only(symsim.diagnose(text, system=here), RULE).message
    other = "QSqlDatabase: QPSQL driver not loaded"
    assert RULE not in rules(symsim.diagnose(other, system=here))


def test_a_program_that_makes_no_application_needs_no_plug_in(qt):
    assert symsim.check(qt / "tool.exe", system=CLEAN).ok


def test_a_program_that_embeds_python_needs_its_standard_library(win):
    python = win.dll("dist/python312.dll", "EXPORT void Py_Initialize(void) {}")
    source = "IMPORT void Py_Initialize(void); int main(void) { Py_Initialize(); }"
    win.exe("dist/app.exe", source, needs=[python])
    assert "standard library" in only(symsim.check(win / "dist", system=CLEAN), RULE).message
    for name in ("python312.zip", "Lib/os.py"):
        part = win.write(f"dist/{name}", b"PK\x05\x06" + bytes(18))
        assert symsim.check(win / "dist", system=CLEAN).ok
        part.unlink()


@pytest.mark.parametrize(
    ("said", "status", "severities"),
    [
        ("", 0, []),
        ("no such table: users", 1, []),
        ("", 1, ["warning"]),
        ("ModuleNotFoundError: No module named 'encodings'", 1, ["error"]),
    ],
)
def test_a_recorded_runtime_lacks_its_file_only_if_it_may_have_said_so(
    shop, said, status, severities
):
    """github.com/astral-sh/python-build-standalone/issues/744"""
    python = shop.library("py/lib/libpython3.11.so.1.0", "void Py_Initialize(void) {}")
    source = f'''#include <stdio.h>
        int main(void) {{ Py_Initialize(); fputs("{said}", stderr); return {status}; }}'''
    app = shop.program("bin/app", source, needs=[python], runpath=python.parent)
    findings = symsim.run([app]).check().findings
    assert [each.severity for each in findings if each.rule == RULE] == severities


def test_the_needed_files_of_python_for_windows_have_its_extension_modules(win):
    python = win.dll("py/python312.dll", "EXPORT void Py_Main(void) {}")
    source = "IMPORT void Py_Main(void); int main(void) { Py_Main(); }"
    app = win.exe("py/python.exe", source, needs=[python])
    parts = win.write("py/Lib/os.py", ""), win.dll("py/DLLs/_socket.pyd", "EXPORT int a;")
    assert set(map(str, parts)) < set(symsim.needs(app, files=True, system=CLEAN).files)


def test_a_thread_cannot_exit_without_libgcc(shop):
    app, root = shop.program("app", EXITS_THREAD), shop / "root"
    copy_needed(root, app)
    assert run_in(root, app).returncode == 0
    assert symsim.check(app, system=symsim.System(root=root)).ok

    next(root.rglob("libgcc_s.so.1")).unlink()
    said = run_in(root, app).stderr
    assert "libgcc_s.so.1 must be installed" in said
    told = symsim.diagnose(said, system=symsim.System(root=root, cwd=app.parent))
    assert str(app) in only(told, RULE).paths
    assert "libgcc_s.so.1" in only(symsim.check(app, system=symsim.System(root=root)), RULE).message
    result = symsim_cli("needs", "--files", "--root", root, app)
    assert result.code == 1 and "libgcc_s.so.1" in result.err and str(app) in result.out


def test_the_needed_files_are_each_link_and_file_and_no_more(shop):
    deep = shop.library("store/libdeep.so.1.2", soname="libdeep.so.1")
    (shop / "store/libdeep.so.1").symlink_to(deep.name)
    (shop / "lib").symlink_to("store")
    (shop / "empty").mkdir()
    near = shop.library("store/libnear.so", needs=[deep], runpath=shop / "empty/../lib")
    shop.library("store/libidle.so")
    app = shop.program("bin/app", needs=[near], runpath=shop / "lib")

    listed = copy_needed(shop / "root", app)

    own = [os.path.relpath(p, shop.folder) for p in listed if p.startswith(str(shop.folder))]
    libraries = ["store/libdeep.so.1", "store/libdeep.so.1.2", "store/libnear.so"]
    assert own == ["bin/app", "empty", "lib", *libraries]
    assert run_in(shop / "root", app).returncode == 0
    assert list(symsim.needs(app, files=True, system=CLEAN).files) == listed


def test_a_windows_folder_needs_all_of_itself_and_nothing_of_windows(qt):
    files = symsim.needs(qt.folder, files=True, system=CLEAN).files
    assert list(files) == sorted(str(path) for path in qt.folder.rglob("*") if path.is_file())


@pytest.fixture
def image(shop, built):
    def build(**config):
        entries = {
            "lib64/ld-linux-x86-64.so.2": Path(need("/lib64/ld-linux-x86-64.so.2")).read_bytes(),
            "lib/libc.so.6": Path(need("/usr/lib/x86_64-linux-gnu/libc.so.6")).read_bytes(),
            "opt/bin/app": (built / "bin/app").read_bytes(),
            "opt/bin/broken": (built / "bin/plain").read_bytes(),
            "opt/lib/libwork.so.1.0": (built / "lib/libwork.so.1.0").read_bytes(),
            "opt/lib/libwork.so.1": Link("libwork.so.1.0"),
            "start.sh": b"#!/opt/bin/app -e\n",
        }
        layers = [tar(entries)]
        return shop.write("image.tar", tar(docker_entries(layers, Env=["PATH=/opt/bin"], **config)))

    return build


def test_an_image_starts_from_its_entry_point(image):
    path = image(Entrypoint=["/start.sh"], Cmd=["--quiet"])
    own = ["/opt/bin/app", "/opt/lib/libwork.so.1", "/opt/lib/libwork.so.1.0", "/start.sh"]
    for words in ([path], ["--root", path]):
        listed = symsim_cli("needs", "--files", *words).out.splitlines()
        assert listed == ["/lib/libc.so.6", "/lib64/ld-linux-x86-64.so.2", *own]
    assert symsim_cli("check", "--root", path).code == 0
    assert "libwork.so.1, needed by broken" in symsim_cli("check", "--root", path, "broken").out


@pytest.mark.parametrize(
    ("command", "status", "text"),
    [
        (["app", "-c", "exec broken --now"], 1, "needed by broken"),
        (["gone"], 2, "its entry point gone is not in it"),
        ([], 2, "nothing to check"),
    ],
)
def test_an_image_whose_command_cannot_start_is_no_pass(image, command, status, text):
    result = symsim_cli("check", "--root", image(Cmd=command))
    assert result.code == status and text in result.out + result.err
