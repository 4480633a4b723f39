"""The table of runtimes that must be single, and the user's additions to it."""

import re
from pathlib import Path

import pytest

import symsim
from symsim._rules.process.duplicates.table import all_entries
from tests.duplicates.expectations import RULE, is_silent, said, the_finding
from tests.support.cli import only
from tests.support.tools import need, run
from tests.support.windows import win  # noqa: F401

# As the real one does, it marks the environment when it starts, and aborts at another's mark.
OPENMP = """
    #include <stdlib.h>
    void __kmpc_fork_call(void) {
        static int started;
        if (!started++ && getenv("__KMP_REGISTERED_LIB_1")) abort();
        setenv("__KMP_REGISTERED_LIB_1", "1", 1);
    }
"""
WORK = "void __kmpc_fork_call(void); void work(void) { __kmpc_fork_call(); }"
OPEN_EACH = """
    #include <dlfcn.h>
    int main(int count, char **names) {
        while (*++names) ((void (*)(void))dlsym(dlopen(*names, RTLD_NOW), "work"))();
    }
"""


@pytest.fixture
def users(shop):
    """Two plug-ins, each with an OpenMP runtime of its own."""
    return [
        shop.library(user, WORK, needs=[shop.library(runtime, OPENMP)], runpath="$ORIGIN")
        for user, runtime in (("one.so", "libiomp5.so"), ("two.so", "librenamed-1a2b.so"))
    ]


def test_two_openmp_runtimes_are_an_error_that_says_who_brought_each(shop, users):
    host = shop.program("host", OPEN_EACH)
    assert run(host, *users, check=False).returncode == -6
    finding = the_finding(host, opens=users)
    assert finding.severity == "error"
    assert set(finding.paths) == {str(shop / "libiomp5.so"), str(shop / "librenamed-1a2b.so")}
    for words in ("OpenMP", "Error #15", "needed by one.so", "needed by two.so"):
        assert words in said(finding)


def test_a_preloaded_runtime_that_serves_everyone_is_silent(shop, users):
    host = shop.program("host", OPEN_EACH)
    env = {"LD_PRELOAD": str(shop / "libiomp5.so")}
    run(host, *users, env=env)
    assert is_silent(host, opens=users, system=symsim.System(env=env))


def test_a_second_runtime_that_nothing_reaches_is_silent(shop, users):
    host = shop.program("host", OPEN_EACH, needs=users, runpath="$ORIGIN")
    run(host, *users)
    assert is_silent(host, opens=users)


def test_the_waiver_makes_it_a_warning(shop, users):
    system = symsim.System(env={"KMP_DUPLICATE_LIB_OK": "TRUE"})
    assert the_finding(shop.program("host"), opens=users, system=system).severity == "warning"


def test_a_stripped_static_copy_is_found_by_its_text(shop, users):
    static = shop.library("static.so", OPENMP + WORK, "-s", versions="{ global: work; local: *; };")
    host = shop.program("host", OPEN_EACH)
    assert run(host, users[0], static, check=False).returncode == -6
    assert str(static) in the_finding(host, opens=[users[0], static]).paths


def test_two_openmp_dlls_are_an_error_unless_one_forwards(win):  # noqa: F811
    source = "EXPORT void __kmpc_fork_call(void) {}"
    llvm, intel = win.dll("libomp.dll", source), win.dll("libiomp5md.dll", source)
    app = win.exe("app.exe")
    assert the_finding(app, opens=[llvm, intel]).severity == "error"
    win.dll("libiomp5md.dll", "", "/export:__kmpc_fork_call=libomp.__kmpc_fork_call")
    assert is_silent(app, opens=[llvm, intel])


def test_mixed_copies_of_llvm_are_an_error_in_one_order(shop):
    source = """
        #include <stdlib.h>
        namespace llvm { namespace cl { struct Option { void addArgument(); }; } }
        void llvm::cl::Option::addArgument() { static int times; if (times++) abort(); }
        static int registered = (llvm::cl::Option().addArgument(), 0);
    """
    framework, compiler = (shop.library(name, source, cxx=True) for name in ("f.so", "c.so"))
    opener = """
        #include <dlfcn.h>
        #include <string.h>
        int main(int count, char **names) {
            while (*++names) dlopen(*names, RTLD_NOW | (strstr(*names, "/f.so") ? RTLD_GLOBAL : 0));
        }
    """
    host = shop.program("host", opener)
    assert run(host, framework, compiler, check=False).returncode == -6
    finding = only(symsim.load(host).open(framework, scope="global").open(compiler).check(), RULE)
    assert finding.severity == "error"
    assert "registered more than once" in said(finding)
    run(host, compiler, framework)
    assert not symsim.load(host).open(compiler).open(framework, scope="global").check().findings


def test_an_old_string_between_two_copies_of_libstdcxx_is_a_warning(shop):
    old = "#define _GLIBCXX_USE_CXX11_ABI 0\n#include <string>\n"
    static = ("-static-libstdc++", "-Wl,--exclude-libs,ALL")
    library = shop.library(
        "libs.so", old + 'void set(std::string &s) { s = "x"; }', *static, cxx=True
    )
    source = old + "void set(std::string &); int main() { std::string s; set(s); }"
    app = shop.program("app", source, needs=[library], runpath="$ORIGIN", cxx=True)
    assert run(app, check=False).returncode == -6
    assert "libstdc++" in the_finding(app).message


def test_gflags_linked_both_ways_is_an_error(shop):
    need("/usr/include/gflags/gflags.h")
    source = """
        #include <gflags/gflags.h>
        int main(int count, char **words) { gflags::ParseCommandLineFlags(&count, &words, true); }
    """
    app = shop.program("app", source, "-l:libgflags.a", needs=["-lgflags"], cxx=True)
    assert "both statically and dynamically" in run(app, check=False).stderr
    finding = the_finding(app)
    assert finding.severity == "error"
    assert "gflags must be single" in said(finding)


def test_two_copies_of_glog_on_one_gflags_are_an_error(shop):
    need("/usr/include/glog/logging.h")
    source = """
        namespace google { void InitGoogleLogging(const char *); }
        int main() { google::InitGoogleLogging("app"); }
    """
    static = ("-l:libglog.a", "-lgflags", "-lunwind")
    app = shop.program("app", source, *static, needs=["-lglog"], cxx=True)
    assert "both statically and dynamically" in run(app, check=False).stderr
    finding = the_finding(app)
    assert finding.severity == "error"
    assert "2 copies of glog" in finding.message


@pytest.mark.parametrize(
    ("runtime", "is_other"),
    [("msvcr120.dll", True), ("ucrtbase.dll", False), ("api-ms-win-crt-stdio-l1-1-0.dll", False)],
)
def test_a_file_may_cross_only_within_one_c_runtime(win, runtime, is_other):  # noqa: F811
    ours, theirs = (win.import_library(dll, "fopen", "fclose") for dll in ("ucrtbase.dll", runtime))
    header = "struct _iobuf; C_LINKAGE _iobuf *fopen(); C_LINKAGE void fclose(_iobuf *);"
    dll = win.dll(
        "a.dll", header + "EXPORT void end(_iobuf *f) { fclose(f); }", needs=[theirs], cxx=True
    )
    source = header + "IMPORT void end(_iobuf *); int main() { end(fopen()); return 0; }"
    app = win.exe("app.exe", source, needs=[dll, ours], cxx=True)
    findings = symsim.check(app, select=[RULE]).findings
    alarms = [f.message for f in findings if f.severity != "note"]
    assert len(alarms) == is_other
    assert all("copies of the C runtime" in message for message in alarms)


@pytest.mark.parametrize(
    "sign",
    [
        'symbols = ["acme_*"]',
        'strings = ["Acme licence server"]',
        'libraries = ["libone*", "*two.so"]',
    ],
)
def test_users_can_add_a_runtime(shop, sign):
    source = 'static char *acme_start() { return "Acme licence server"; } void *p = acme_start;'
    opens = [shop.library(name, source) for name in ("libone.so", "libtwo.so")]
    entry = f'[[tool.symsim.runtime]]\nname = "Acme"\nsymptom = "it takes two seats"\n{sign}\n'
    config = shop.write("pyproject.toml", entry)
    host = shop.program("host")
    assert is_silent(host, opens=opens)
    assert is_silent(host, opens=opens[:1], config=config)
    finding = the_finding(host, opens=opens, config=config)
    assert finding.severity == "warning"
    assert "2 copies of Acme" in finding.message
    assert "it takes two seats" in said(finding)


def test_the_manual_lists_every_runtime():
    manual = (Path(__file__).parents[2] / "docs" / "duplicates.md").read_text()
    (row,) = re.findall(r"(?m)^\| two copies of a runtime \|.*", manual)
    assert [entry.name for entry in all_entries(()) if entry.name not in row] == []


def test_an_addon_that_is_linked_with_a_second_node(shop):
    """github.com/nodejs/node/issues/63740"""
    source = "int node_module_register(void) {{ return {}; }}"
    starts = "int start(void) { return node_module_register(); }"
    second = shop.library("libnode.so.108", source.format(1) + starts)
    host = shop.program("node", source.format(0) + "int main() {}", "-rdynamic")
    addon = shop.library("a.node", needs=[second], rpath="$ORIGIN")
    finding = the_finding(host, opens=[addon])
    assert finding.severity == "error"
    assert "without -lnode" in said(finding)
