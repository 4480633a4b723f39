"""A user who does just what is advised loses nothing."""

import os
import re

import pytest

import symsim
from tests.support.cli import only
from tests.support.running import OPENER, causes, fixes, hints, really
from tests.support.tools import run


def refused(shop, path):
    app = shop.program("app", OPENER)
    assert really(app, path).returncode
    return symsim.load(app).open(path).check().findings[0]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("source.c", "int f(void);" * 9, "ask for a shared library"),
        ("libx.a", "!<arch>\n" + " " * 80, "ask for a shared library"),
        ("libx.so", "version https://git-lfs.github.com/spec/v1\n" + "x" * 80, "git lfs pull"),
        ("libx.so", "<html>" * 20, "replace that file with a sound copy"),
        ("/bin/sh", None, "ask for a shared library"),
    ],
)
def test_a_file_that_is_no_library_is_not_to_be_removed(shop, name, content, advice):
    finding = refused(shop, shop.write(name, content) if content else name)
    assert advice in hints(finding, "try")[0]
    assert "remove" not in "".join(finding.hints)


def test_a_link_that_has_become_text(shop):
    shop.library("lib/libx.so.1.2")
    link = shop.write("lib/libx.so.1", "libx.so.1.2")
    finding = refused(shop, link)
    assert "was a symbolic link to libx.so.1.2" in causes(finding)
    run(*finding.fixes[0].command)
    assert really(shop / "app", link).returncode == 0


def test_a_wrong_path_is_no_fault_of_the_cache(shop):
    finding = refused(shop, "/absent/folder/libm.so.6")
    assert re.search("there is no /absent/.*, but there is /.*/libm.so.6", causes(finding))
    assert "ldconfig" not in str(finding)


def test_the_system_s_c_library_is_not_to_be_replaced(shop):
    source = "int __libc_start_main() {}"
    later = shop.library("build/libc.so.6", source, "-nostdlib", versions="GLIBC_9.9 { *; };")
    app = shop.program("bin-1/app", needs=[later])
    assert "GLIBC_9.9" in really(app).stderr
    (guess,) = hints(only(symsim.check(app), "missing-version"), "try")
    assert guess.endswith("in a container; do not replace the system's libc.so.6 by hand")


def test_a_toolkit_s_stub_does_not_stand_in_for_the_driver(shop):
    stub = shop.library("cuda/stubs/libnvidia-test.so", soname="libnvidia-test.so.1")
    finding = only(symsim.check(shop.program("app", needs=[stub])), "missing-library")
    assert not fixes(finding)
    assert hints(finding, "try")[0].startswith("install the graphics driver")


def test_the_active_environment_goes_before_a_neighbour_s(shop):
    for prefix in ("projects/other/env", "far-1/active"):
        library = shop.library(f"{prefix}/lib/libx.so.1")
        (shop / prefix / "conda-meta").mkdir()
    app = shop.program("projects/mine/app", needs=[library])
    system = symsim.System(env={"CONDA_PREFIX": str(shop / "far-1/active")}, cwd=app.parent)
    finding = only(symsim.check(app, system=system), "missing-library")
    assert fixes(finding)[0].startswith(
        f"set LD_LIBRARY_PATH={library.parent}, for this command only"
    )


@pytest.mark.parametrize("line", ["#!/absent/python", "#!/bin/sh\r"])
def test_a_script_whose_interpreter_is_gone_is_not_called_absent(shop, line):
    script = shop.write("tool", f"{line}\n")
    script.chmod(0o755)
    with pytest.raises(symsim.FileError, match=re.escape(f"names {line[2:]!r} as its interpreter")):
        symsim.run([script])


def test_an_object_file_that_is_run(shop):
    path = shop.compile("app", "int main;", "-c")
    path.chmod(0o755)
    report = symsim.run([path], env={"PATH": os.environ["PATH"]}).check()
    assert "is no program for this machine" in causes(only(report, "unexplained-failure"))


def test_a_dll_that_another_program_needs_is_not_to_be_replaced(win):
    for folder, user, name in (("dist/backup", "old", "f"), ("dist", "app", "f2")):
        dll = win.dll(f"{folder}/core.dll", f"EXPORT int {name}(void) {{ return 0; }}")
        win.exe(f"dist/{user}.exe", f"int {name}(); int main() {{ return {name}(); }}", needs=[dll])
    finding = only(symsim.check(win / "dist"), "unresolved-symbol")
    assert not fixes(finding)
    assert hints(finding, "try")[0].startswith("give old.exe that copy in a folder of its own")


def test_a_stale_preload_needs_no_other_build_of_the_program(shop):
    library, app = shop.library("lib/libheap.so.2"), shop.program("app")
    system = symsim.System(env={"LD_PRELOAD": "libheap.so.1"})
    finding = only(symsim.check(app, system=system), "missing-library")
    assert hints(finding, "try") == [f"preload {library} in its place, or stop preloading it"]


def test_no_command_is_given_for_a_member_of_an_archive(shop):
    library = shop.library("dist/libx.so.1.2", soname="libx.so.1")
    shop.program("dist/app", needs=[library], rpath="$ORIGIN")
    shop.write("dist/libx.so.1", library.name)
    run("tar", "cf", "dist.tar", "dist", cwd=shop.folder)
    (fix,) = only(symsim.check(shop / "dist.tar"), "unloadable-library").fixes
    assert (fix.command, fix.text) == (None, "pack it again, with a tool that keeps symbolic links")
