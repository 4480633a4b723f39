"""Failures that no simulated load shows: of a registry, a mount or a link."""

import os
import sys

import pytest

import symsim
from tests.support.cli import only, rules
from tests.support.running import OPENER
from tests.support.tools import need, run
from tests.support.workshop import Workshop

REGISTRY = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void enter(const char *name) {
    static const char *known = "";
    if (!strcmp(known, name)) fprintf(stderr, "%s", ""), fprintf(stderr, WORDS "\n", name), abort();
    known = name;
}
"""
ENTERS = 'void enter(); __attribute__((constructor)) static void start() { enter("net.Packet"); }'


@pytest.mark.parametrize(
    "words",
    [
        "File already exists in database: %s",  # github.com/protocolbuffers/protobuf/issues/3469
        ": CommandLine Error: Option '%s' registered more than once!",
        "ERROR: flag '%s' was defined more than once",
    ],
)
def test_the_two_libraries_that_register_one_name_are_named(shop, system, fails, words):
    registry = shop.library("libregistry.so", f'#define WORDS "{words}"\n{REGISTRY}')
    pair = [shop.library(f"lib{n}.so", ENTERS, needs=[registry], runpath="$ORIGIN") for n in "ab"]
    app = shop.program("app", needs=pair, runpath="$ORIGIN")

    for report in (symsim.diagnose(fails(app), system=system), symsim.run([app]).check()):
        finding = only(report, "duplicate-definition")
        assert set(finding.paths) == set(finding.causes[0].paths) == set(map(str, pair))


def test_a_folder_that_is_mounted_noexec_is_the_cause(shop):
    """github.com/xerial/sqlite-jdbc/issues/571"""
    if run(need("unshare"), "-rm", "true", check=False).returncode:
        pytest.skip("needs a mount namespace")
    library, app = shop.library("libx.so"), shop.program("app", OPENER)
    (shop / "tmp").mkdir()
    said = "echo $PWD/tmp/libx.so: failed to map segment from shared object"
    script = f"""
        mount -t tmpfs -o noexec none tmp; cp {library} tmp; {app} tmp/libx.so && exit 9
        rm tmp/libx.so; {said} | {sys.executable} -m symsim check -
    """
    inside = run("unshare", "-rm", "sh", "-c", script, check=False, cwd=shop.folder)
    outside = run(
        "sh", "-c", f"{said} | {sys.executable} -m symsim check -", check=False, cwd=shop.folder
    )

    assert "error[unloadable-library]" in inside.stdout and "mounted noexec" in inside.stdout
    assert "error[unexplained-failure]" in outside.stdout


def test_a_log_with_no_whole_command_names_the_library_that_the_linker_lacks(shop, system):
    """github.com/foniod/redbpf/issues/37"""
    shop.library("lib/libwork.so.1")
    log = f'''error: linking with `cc` failed: exit status: 1
  = note:  "cc" "-m64" "<9 object files omitted>" "-L" "{shop / "lib"}" "-lwork"
  = note: rust-lld: error: unable to find library -lwork
'''
    finding = only(symsim.diagnose(log, system=system), "missing-library")

    assert "libwork.so.1 is named with a version" in finding.causes[0].text


@pytest.mark.parametrize(
    "prefix", ["", "    ", "> ", "0.412 ", "12:00:00  ", "May 01 12:00:00 h sh[1]: "]
)
def test_check_takes_a_build_s_output_as_link_does(shop, system, fails, prefix):
    shop.compile("main.o", "int gone(void); int main(void) { return gone(); }", "-c")
    shop.write("Makefile", "app:\n\tgcc -o app main.o\n")
    log = "".join(prefix + line for line in fails(need("make")).splitlines(keepends=True))

    for report in (symsim.diagnose(log, system=system), symsim.link(log, system=system).check()):
        assert only(report, "unresolved-symbol").symbols == ("gone",)


def test_a_copy_that_the_linker_takes_through_rpath_is_the_cause(shop, system):
    """github.com/robotology/robotology-superbuild/issues/272"""
    user = shop.library(
        "libuser.so", "int crc32(); int f(void) { return crc32(); }", "-l:libz.so.1"
    )
    other = shop.library("conda/libz.so.1")
    shop.compile("main.o", "int f(void); int main(void) { return f(); }", "-c")
    line = f"gcc main.o {user} -Wl,-rpath,{other.parent}"

    finding = only(symsim.link(line, system=system).check(), "unresolved-symbol")

    assert f"the linker takes {other} through -rpath" in finding.causes[0].text
    assert finding.fixes[0].text.startswith(f"remove -Wl,-rpath,{other.parent}")


def test_the_copy_that_the_linker_passes_over_may_be_the_project_s_own(shop, system):
    """github.com/BVLC/caffe/issues/1559"""
    own = shop.library("own/libtiff.so.5", "int tiled(void) { return 0; }")
    user = shop.library("own/libuser.so", "int f(void) { return tiled(); }", needs=[own])
    other = shop.library("conda/libtiff.so.5")
    shop.compile("main.o", "int f(void); int main(void) { return f(); }", "-c")
    line = f"gcc main.o {user} -Wl,-rpath={other.parent} -Wl,-rpath,{own.parent}"

    finding = only(symsim.link(line, system=system).check(), "unresolved-symbol")

    assert f"{own} defines it, but the linker takes {other}" in finding.causes[0].text
    command = finding.fixes[0].command
    assert " ".join(command).count("-rpath") == 1
    run(*command, cwd=shop.folder)
    run(shop / "a.out")


def test_the_library_with_the_message_s_symbol_leads(shop, system):
    """github.com/stackery/php-lambda-layer/issues/65"""
    shop.library("ext/base.so", "int one, two, three;")
    driver = shop.library("ext/driver.so", "int zone;")
    source = "extern int one, two, three, zone; int *all[] = {&one, &two, &three, &zone};"
    text = f"{shop.library('ext/plug.so', source)}: undefined symbol: zone"
    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")
    assert finding.causes[0].paths == (str(driver),)


def test_a_glibc_build_on_musl_is_called_that(shop, system, fails):
    """github.com/googleapis/google-cloud-node/issues/1754"""
    add_on = shop.library("addon.so", "int __strftime_l(); void *p = __strftime_l;")
    host = Workshop(shop.folder, cc="musl-gcc").program("host", OPENER, "-DRTLD_DEEPBIND=0")
    fails(host, add_on)

    finding = only(symsim.check(add_on, host=host, system=system), "unresolved-symbol")

    assert "built for glibc, and the C library here is musl" in finding.causes[0].text


def test_a_file_that_only_a_search_finds_gets_no_tried_fix(shop, system):
    dependency = shop.library("off/libdep.so.3")
    shop.library("libuse.so", needs=[dependency])

    report = symsim.diagnose("libdep.so.3: cannot open shared object file", system=system)

    finding = only(report, "missing-library")
    assert finding.causes[0].text.startswith("probably ")
    assert finding.fixes and not any(fix.tried for fix in finding.fixes)


def test_an_exception_s_frames_name_the_file_that_was_opened(shop):
    for folder in ("data", "tools"):
        shop.library(f"{folder}/libuse.so", needs=[shop.library(f"{folder}/off/libdep.so.3")])
    answer = "print(symsim.diagnose(error).findings[0].paths[0])"
    code = f"try: ctypes.CDLL(input())\nexcept OSError as error: {answer}"
    script = shop.write("tools/main.py", f"import ctypes, symsim\n{code}\n")

    done = run(sys.executable, script, input=str(shop / "data/libuse.so"), cwd=script.parent)

    assert done.stdout.strip() == str(shop / "data/libuse.so")


def test_a_run_never_advises_a_run(shop):
    said = "echo 'x.so: undefined symbol: nowhere' >&2; exit 1"

    report = symsim.run(["sh", "-c", said], cwd=shop.folder).check()

    assert rules(report) == ["unexplained-failure"] and "symsim run" not in str(report)


def test_a_package_that_was_compiled_for_a_python_which_it_does_not_support(venv):
    """github.com/MagicStack/uvloop/issues/419"""
    venv.extension("pkg/_loop", "int _PyGen_Gone(void); void *p = _PyGen_Gone;")
    venv.package("pkg", "from . import _loop")
    venv.record("pkg", "0.14")
    recorded = symsim.run([venv.python, "-B", "-c", "import pkg"], cwd=venv.cwd)

    for report in (venv.judge("pkg"), recorded.check()):
        finding = only(report, "unresolved-symbol")
        assert finding.causes[0].text.startswith("pkg 0.14 does not support Python 3.")
        assert "--upgrade" in finding.fixes[0].text


def test_a_library_in_the_other_site_folder_is_found(venv):
    """github.com/python-poetry/poetry/issues/9635"""
    (venv.prefix / "lib64").unlink()
    other = venv.prefix / "lib64" / venv.site.relative_to(venv.prefix / "lib")
    library = venv.library("dnn/libdnn.so.9", root=other)
    venv.extension("pkg/_core", needs=[library], runpath="$ORIGIN/../dnn")
    venv.package("pkg", "from . import _core")

    assert str(library) in only(venv.judge("pkg"), "missing-library").causes[0].paths


def test_a_package_s_own_search_names_a_system_package(venv):
    """github.com/dnhkng/GLaDOS/issues/14"""
    if not os.path.exists("/etc/debian_version") or os.path.exists("/usr/share/doc/libportaudio2"):
        pytest.skip("needs Debian without PortAudio")
    venv.package(
        "pkg",
        "import ctypes.util\nif not ctypes.util.find_library('portaudio'): raise OSError('no')",
    )

    assert "libportaudio2" in only(venv.judge("pkg"), "missing-library").fixes[0].text


def test_a_run_of_a_link_or_of_a_build_tool_is_judged_as_a_link(shop):
    """github.com/microsoft/VSLinux/issues/56 and github.com/andrewmd5/libwtf/issues/8"""
    shop.write("main.c", "int gone(void); int main(void) { return gone(); }")
    shop.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(app main.c)",
    )
    run(need("cmake"), "-B", "out", cwd=shop.folder)
    run("gcc", "-c", "main.c", cwd=shop.folder)

    for command in (["gcc", "main.o"], ["cmake", "--build", "out"]):
        report = symsim.run(command, cwd=shop.folder).check()
        assert only(report, "unresolved-symbol").symbols == ("gone",)


def test_a_lookup_in_the_interpreter_is_put_down_to_a_library_that_was_not_found(
    venv, system, fails
):
    """github.com/leonnnn/pyxtrlock/pull/10"""
    text = fails(venv.python, "-c", "import ctypes; ctypes.CDLL(None).xcb_ewmh_init")

    finding = only(symsim.diagnose(text, system=system), "unresolved-symbol")

    assert "find_library finds none" in finding.causes[0].text


def test_a_definition_in_a_sibling_module_s_folder_is_found(shop, system):
    """github.com/Perl/perl5/issues/6452"""
    sibling = shop.library("auto/Glib/Glib.so", "int gperl_register;")
    module = shop.library(
        "auto/Gtk2/Gtk2.so", "extern int gperl_register; int *p = &gperl_register;"
    )

    fix = only(symsim.check(module, system=system), "unresolved-symbol").fixes[0]

    assert fix.tried and f"open {sibling} with RTLD_GLOBAL" in fix.text


@pytest.mark.parametrize("built", ["pkg/core.cpython-311-x86_64-linux-gnu.so", "pkg/lib/core.so"])
def test_a_path_that_is_opened_in_vain_leads_to_the_file_near_it(shop, system, built):
    """github.com/dolgov/TT-IRT/issues/1 and github.com/Gargron/blurhash/issues/22"""
    library, host = shop.library(built), shop.program("bin/host", OPENER)

    report = symsim.load(host, system=system).open(shop / "pkg/core.so").check()

    assert only(report, "missing-library").causes[0].paths == (str(library),)
    assert "LD_LIBRARY_PATH" not in str(report)


def test_a_part_of_another_glibc_is_blamed_and_the_system_s_is_left_alone(shop):
    """github.com/ros2/ros2/issues/1406"""
    libc = shop.library("snap/lib/libc.so.6", "int private_init;", "-nostdlib")
    source = "extern int private_init; int *p = &private_init;"
    part = shop.library(
        "snap/lib/libpthread.so.0", source, "-nostdlib", needs=[libc], rpath="$ORIGIN"
    )
    module = shop.library(
        "snap/gtk/module.so", "", "-nostdlib", needs=[part], rpath="$ORIGIN/../lib"
    )
    system = symsim.System(env={"GTK_PATH": str(module.parent)})

    report = symsim.load(shop.program("app", OPENER), system=system).open(module).check()

    assert "is a part of another glibc" in report.findings[0].causes[0].text
    assert "unsetting GTK_PATH" in report.findings[0].fixes[0].text
    assert not any("remove /" in fix.text for each in report.findings for fix in each.fixes)


def test_a_toolchain_that_lacks_a_target_is_one_finding(shop, system, fails):
    shop.write("main.c", "int main(void) { return 0; }")
    command = ["gcc", "-mx32", "main.c", "-o", "app"]
    if run(*command, check=False, cwd=shop.folder).returncode == 0:
        pytest.skip("needs a gcc without its libraries for x32")
    text = fails(*command)
    simulated = symsim.link(command, system=system).check()
    recorded = symsim.run(command, cwd=shop.folder).check()
    assert rules(simulated) == rules(recorded) == ["missing-library"]
    for report in (simulated, recorded, symsim.diagnose(text, system=system)):
        [finding] = report.findings
        assert "start files" in finding.causes[0].text and "multilib" in finding.fixes[0].text
