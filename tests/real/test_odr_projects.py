"""Real C++ projects built with -g: silent as they are, and not with a macro on one file."""

import json
import shlex
import shutil

import pytest

import symsim
from tests.odr.builds import alarms
from tests.real.installs import cached
from tests.real.sources import debian_source
from tests.support.tools import need, run

_CMAKE = "cmake -S {source} -B {out} -DCMAKE_EXPORT_COMPILE_COMMANDS=1 -DCMAKE_BUILD_TYPE="
# How to configure it; then a source file, a macro for that file alone, and a type that changes.
PROJECTS = {
    "googletest": (
        _CMAKE + "Debug -GNinja -DBUILD_GMOCK=0 -Dgtest_build_samples=1 -DBUILD_SHARED_LIBS=1",
        ("sample9_unittest.cc", "-D_GLIBCXX_DEBUG", "testing::"),
    ),
    "leveldb": (
        _CMAKE + "RelWithDebInfo -DLEVELDB_BUILD_TESTS=0 -DLEVELDB_BUILD_BENCHMARKS=0",
        ("db/dumpfile.cc", "-D_GLIBCXX_DEBUG", "leveldb::VersionEdit"),
    ),
    "yaml-cpp": (
        _CMAKE + "Debug -GNinja -DYAML_CPP_BUILD_TESTS=0 -DCMAKE_CXX_COMPILER=clang++",
        ("scantoken.cpp", "-D_GLIBCXX_DEBUG", "YAML::Token"),
    ),
    "libjsoncpp": (
        "meson setup {out} {source} --buildtype debug",
        ("jsontestrunner/main.cpp", "-DJSON_NO_INT64", "Json::Value::ValueHolder"),
    ),
}


def built(name):
    def build(out):
        words = PROJECTS[name][0].split()
        run(need(words[0]), *(w.format(source=debian_source(name), out=out) for w in words[1:]))
        run(*_builder(out), cwd=out, timeout=1800)

    return cached("odr", [name, PROJECTS[name][0]], build)


def _builder(out):
    return ["ninja"] if (out / "build.ninja").exists() else ["make", "-j2"]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_sound_project_is_silent(name):
    for report in (symsim.link(built(name)).check(), symsim.check(built(name))):
        assert not report.findings, str(report)
        assert not [line for line in report.assumptions if "cannot be read" in line]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_macro_on_one_file_is_found(name, tmp_path):
    original, (source, macro, changed) = built(name), PROJECTS[name][1]
    out = shutil.copytree(original, tmp_path / "out", symlinks=True)
    entries = json.loads((out / "compile_commands.json").read_text())
    entry = next(each for each in entries if each["file"].endswith(source))
    words = shlex.split(entry["command"])
    at = words.index("-o") + 1
    words[at] = out / entry["directory"].removeprefix(str(original)).lstrip("/") / words[at]
    run(
        *(w for w in words if w not in ("-MD", "-Werror")),
        macro,
        "-MD",
        "-MF/dev/null",
        cwd=entry["directory"],
    )
    for archive in out.glob("*.a"):  # the build itself would compile the file again
        run("ar", "r", archive, words[at])
    found = alarms(symsim.link(out).check())
    assert any(finding.message.startswith(changed) for finding in found), found
