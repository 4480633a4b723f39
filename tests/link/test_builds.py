"""Whole builds: CMake's and Meson's folders, and their logs. The real build judges each fix."""

import io
import os
import random
import shlex
import shutil

import pytest

import symsim
from symsim._formats.ninja import read_ninja
from symsim._fs.files import FileSystem
from tests.link.bench import Bench, fix_of
from tests.support.cli import only, symsim_cli
from tests.support.mutation import mutate

INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 100))
SOURCES = {
    "geo.c": "int area(int x) { return x * x; }",
    "core.c": "int area(int); int run(void) { return area(0); }",
    "tools/main.c": "int area(int); int main(void) { return area(0); }",
    "user.c": "int run(void); int main(void) { return run(); }",
    "wave.c": "double sin(double); int main(int n, char **v) { return sin(n) > 1; }",
    "tools/CMakeLists.txt": "add_executable(app main.c)\n",
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
        set(CMAKE_C_COMPILER_WORKS 1)
        project(p C)
        add_library(geo STATIC geo.c)
        set_target_properties(geo PROPERTIES OUTPUT_NAME geometry)
        add_library(core STATIC core.c)
        add_subdirectory(tools)
        add_executable(user user.c)
        target_link_libraries(user PRIVATE core)
        add_executable(wave wave.c)
    """,
    "meson.build": "project('p', 'c')\ngeo = static_library('geo', 'geo.c')\n"
    "executable('app', 'tools/main.c')\n",
}
CMAKE_FIXES = {
    "target_link_libraries(app PRIVATE geo)",
    "target_link_libraries(core PRIVATE geo)",
    "target_link_libraries(wave PRIVATE m)",
}
GENERATORS = {"Unix Makefiles": ("make", "-k", "VERBOSE=1"), "Ninja": ("ninja", "-k0")}


def project(folder):
    bench = Bench(folder)
    for name, text in SOURCES.items():
        bench.write(name, text)
    return bench


@pytest.fixture(scope="module", params=GENERATORS)
def failed(request, tmp_path_factory):
    """A CMake build in ``out``, whose three programs do not link, and its log."""
    bench = project(tmp_path_factory.mktemp("cmake") / "a project")
    bench.run("cmake", "-S", ".", "-B", "out", "-G", request.param)
    done = bench.run(*GENERATORS[request.param], "-C", "out", check=False)
    assert done.returncode
    return bench, done.stdout + done.stderr


def fixes(report):
    return {fix.text for finding in report.findings for fix in finding.fixes if fix.tried}


def test_a_folder_gives_each_link_s_fix_in_cmake_s_words(failed):
    report = failed[0].check("out")
    assert fixes(report) == CMAKE_FIXES
    assert any(
        "in the link of app" in f.evidence or "in the link of tools/app" in f.evidence
        for f in report.findings
    )


def test_a_log_gives_the_same(failed):
    bench, log = failed
    assert fixes(bench.check(io.StringIO(log))) == CMAKE_FIXES
    from_ci = "".join(
        f"2025-01-02T03:04:05.678Z \x1b[1m{line}\x1b[0m\r\n" for line in log.split("\n")
    )
    assert fixes(bench.check(bench.write("ci.log", from_ci.encode("utf-16")))) == CMAKE_FIXES


def test_options_may_follow_the_folder(failed):
    result = symsim_cli("link", failed[0] / "out", "--format", "json")
    assert (result.code, len(result.json["findings"])) == (1, 3)


def test_a_link_stands_for_the_whole_build(failed):
    link = failed[0].link("out")
    assert link.members == ((str(failed[0] / "out/libcore.a"), "core.c.o"),)
    assert [chain[-1].symbol for chain in link.why("core.c.o").chains] == ["run"]
    assert {"main.c.o", "wave.c.o"} <= {name for _, name in link.graph().nodes(data="name")}


def test_a_link_whose_objects_are_not_built_is_not_checked(failed, tmp_path):
    bench = Bench(shutil.copytree(failed[0].folder, tmp_path / "copy"))
    (bench / "out/CMakeFiles/wave.dir/wave.c.o").unlink()
    report = bench.check("out")
    assert [(s.path, s.incomplete) for s in report.skipped] == [(str(bench / "out/wave"), True)]
    assert "/wave: it needs wave.c.o, which the build has not made" in str(report)
    for path in bench.folder.rglob("*.o"):
        path.unlink()
    with pytest.raises(symsim.SymsimError, match="no link can be checked"):
        bench.link("out")


def test_cmake_accepts_the_fixes_with_response_files_too(tmp_path):
    bench = project(tmp_path)
    bench.write("CMakeLists.txt", SOURCES["CMakeLists.txt"] + "\n".join(CMAKE_FIXES))
    bench.run("cmake", "-S", ".", "-B", "out", "-GNinja", "-DCMAKE_NINJA_FORCE_RESPONSE_FILE=1")
    bench.run("ninja", "-C", "out")
    report = bench.check("out")
    assert not (report.findings or report.skipped)
    assert str(bench / "out/libgeometry.a") in report.checked


def test_a_meson_fix_is_in_meson_s_words(tmp_path):
    bench = project(tmp_path)
    bench.run("meson", "setup", "out")
    assert bench.run("ninja", "-k0", "-C", "out", check=False).returncode
    fix = fix_of(only(bench.check("out"), "unresolved-symbol"))
    assert fix.startswith("give the target 'app' link_with: [geo]\n")


def test_a_plain_makefile_s_log_is_read(bench):
    bench.object("sub/main.o", SOURCES["tools/main.c"])
    bench.archive("sub/libgeo.a", geo=SOURCES["geo.c"])
    log = f"""make[1]: Entering directory '{bench / "sub"}'
gcc -c main.c -o main.o
ar rcs libgeo.a geo.o
gcc -o app -L. -lgeo \\
    main.o
/usr/bin/ld: main.o: in function `main':
main.c:(.text+0xa): undefined reference to `area'
collect2: error: ld returned 1 exit status
"""
    assert fix_of(only(bench.check(log), "unresolved-symbol")) == "move -lgeo to the end"


def test_a_wrapper_s_link_that_seems_to_fail_is_not_checked(bench):
    bench.object("main.o", SOURCES["tools/main.c"])
    bench.object("geo.o", SOURCES["geo.c"])
    report = bench.check("[1/2] gcc main.o geo.o -o one\n[2/2] mpicxx main.o -o two\n")
    assert not report.findings
    assert [each.path for each in report.skipped] == [str(bench / "two")]


def test_a_windows_log_is_read(bench):
    bench.coff("main.obj", "int area(int); int start(void) { return area(0); }")
    bench.lib("geo.lib", geo=SOURCES["geo.c"])
    log = """[2/2] Linking C executable app.exe
FAILED: app.exe
cmd.exe /C "cd . && cmake.exe -E vs_link_exe --intdir=CMakeFiles\\app.dir -- link.exe /nologo \
main.obj /out:app.exe /entry:start /subsystem:console && cd ."
LINK : fatal error LNK1120: 1 unresolved externals in main.obj
"""
    assert fix_of(only(bench.check(log), "unresolved-symbol")) == "add geo.lib"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x/CMakeLists.txt", "", "it holds the sources"),
        ("x/other", "", "neither build.ninja nor"),
        ("x/build.ninja", "include build.ninja\n", "it includes itself"),
        ("x/build.ninja", "build a: cc b\n", "no known rule"),
        ("x/build.ninja", "rule r\n command = $command\nbuild a: r\n", "defined by itself"),
        pytest.param("x/build.ninja", "a = x\n" + "a = $a$a\n" * 40, "bytes long", id="doubling"),
        ("x/build.ninja", "", "no link can be checked: it has none"),
        ("x", "[1/2] Building C object a.o\n[2/2] Linking C executable a\n", "no link command"),
    ],
)
def test_what_is_no_build_is_an_error(bench, name, text, cause):
    bench.write(name, text)
    with pytest.raises(symsim.SymsimError, match=cause):
        bench.link("x")


NINJA = """# a comment, which a dollar does not continue $
flags = -O2
rule link
  command = cc $flags $in -o $out $
      ${libs} -Wl,-rpath,'$$ORIGIN'
build my$ app | app.map: link a$:b.o c.o | dep || order
  libs = -lm $flags
"""


def test_ninja_s_commands_are_those_that_ninja_prints(bench):
    path = bench.write("build.ninja", NINJA)
    (edge,) = read_ninja(FileSystem(), str(path))
    real = bench.run("ninja", "-t", "commands").stdout
    assert shlex.split(edge.get("command")) == shlex.split(real)


def test_fuzzed_ninja_files_and_logs_give_a_link_or_an_error(bench):
    bench.object("c.o", "int main(void) { return 0; }")
    ninja, dice, outcomes = NINJA.replace("a$:b.o", "").encode(), random.Random(1), set()
    log = (
        b"make: Entering directory '.'\n[1/2] cc -c c.c\nFAILED: app\n: && ld -r c.o -o app && :\n"
    )
    for name, whole in [
        ("build.ninja", ninja.replace(b"cc $flags", b"ld -r")),
        ("log", log),
    ] * INPUTS:
        try:
            outcomes.add(bench.link(bench.write(name, mutate(whole, dice))).linker)
        except symsim.SymsimError:
            outcomes.add("error")
    assert outcomes >= {"bfd", "error"}
