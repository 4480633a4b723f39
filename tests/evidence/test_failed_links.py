"""A failed link is explained from its record, and from the linker's complaints alone."""

import os

import pytest

import symsim
from tests.support.cli import only, rules
from tests.support.running import causes
from tests.support.tools import need, run


def archive(shop, name, source):
    member = shop.compile(f"{name}.o", source, "-c")
    (shop / "lib").mkdir(exist_ok=True)
    run(need("ar"), "rcs", shop / f"lib/lib{name}.a", member)
    member.unlink()


def both(shop, *command, shown=False):
    """Return the reports on a recorded command, and on what it prints."""
    done = run(*command, check=False, cwd=shop.folder)
    assert done.returncode
    text = (f"{' '.join(command)}\n" if shown else "") + done.stdout + done.stderr
    system = symsim.System(env={"PATH": os.environ["PATH"]}, cwd=shop.folder)
    return symsim.run(command, cwd=shop.folder).check(), symsim.diagnose(text, system=system)


@pytest.fixture
def misordered(shop):
    """github.com/curl/curl/issues/1619"""
    archive(shop, "low", "int low(void) { return 0; }")
    archive(shop, "high", "int low(void); int high(void) { return low(); }")
    shop.write("app.c", "int high(void); int main(void) { return high(); }")
    return ["gcc", "app.c", "-Llib", "-llow", "-lhigh"]


def test_a_command_that_compiles_and_links_gets_a_fix_in_its_own_words(shop, misordered):
    for report in both(shop, *misordered, shown=True):
        (fix,) = only(report, "unresolved-symbol").fixes
        assert fix.tried
        assert fix.command == ["gcc", "app.c", "-Llib", "-lhigh", "-llow"]
    run(*fix.command, cwd=shop.folder)


def test_a_build_that_hides_its_commands_is_recorded(shop, misordered):
    shop.write("Makefile", f"all:\n\t@{' '.join(misordered)}\n")
    recorded, pasted = both(shop, need("make"))
    assert "wrong order: liblow.a" in causes(only(recorded, "unresolved-symbol"))
    guessed = only(pasted, "unresolved-symbol")
    assert "liblow.a defines it" in causes(guessed)
    assert not any(fix.tried for fix in guessed.fixes)


def test_a_link_that_only_probed_is_not_blamed(shop):
    shop.write("probe.c", "int absent(void); int main(void) { return absent(); }")
    shop.write("app.c", "int main(void) { return 0; }")
    script = "gcc probe.c 2>/dev/null; gcc app.c; exit 1"
    assert rules(symsim.run(["sh", "-c", script], cwd=shop.folder).check()) == [
        "unexplained-failure"
    ]


def test_the_last_probe_of_a_configure_script_is(shop):
    shop.write("probe.c", "int main(void) { return 0; }")
    script = "gcc probe.c -labsent 2>/dev/null || exit 1"
    report = symsim.run(["sh", "-c", script], cwd=shop.folder).check()
    assert "absent" in only(report, "missing-library").message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int work(int n) { return n; }", "C against C++ linkage"),
        ("int work(long n) { return n; }", "a changed signature"),
    ],
)
def test_a_printed_name_finds_its_near_miss(shop, source, cause):
    shop.library("libwork.so", source, cxx="long" in source)
    shop.write("app.cpp", "int work(int); int main() { return work(1); }")
    for report in both(shop, "g++", "app.cpp", "-L.", "-lwork"):
        assert cause in causes(only(report, "unresolved-symbol"))


def test_a_printed_name_finds_its_library(shop):
    shop.write("app.cpp", "#include <iostream>\nint main() { std::cout << 1; }")
    for report in both(shop, "gcc", "app.cpp"):
        assert "-lstdc++" in only(report, "unresolved-symbol").fixes[0].text


def test_an_inline_function_of_c99_has_no_definition(shop):
    """github.com/andrewmd5/libwtf/issues/8"""
    shop.write("app.c", "inline int one(void) { return 1; }\nint main(void) { return one(); }")
    for report in both(shop, "gcc", "app.c"):
        assert "one is inline and not static" in causes(only(report, "unresolved-symbol"))


def test_a_variable_in_a_header_is_no_reason_to_drop_an_object(shop):
    """github.com/hackndev/0verkill/issues/7"""
    shop.compile("a.o", "int shared; int main(void) { return shared; }", "-c")
    shop.compile("b.o", "int shared; int other(void) { return shared; }", "-c")
    for report in both(shop, "gcc", "a.o", "b.o", shown=True):
        (fix,) = only(report, "duplicate-definition").fixes
        assert "extern" in fix.text


def test_a_library_without_rtti_is_the_cause_and_not_another_that_has_the_class(shop):
    """github.com/nebulastream/nebulastream/pull/753"""
    head = "struct Machine { virtual ~Machine(); };"
    body = head + "Machine::~Machine() {}"
    shop.compile("machine.o", body, "-c", "-fno-rtti", cxx=True)
    shop.library("lib/libstranger.so", body, cxx=True)
    shop.compile("main.o", head + "struct Own : Machine {} own; int main() {}", "-c", cxx=True)
    for report in both(shop, "g++", "main.o", "machine.o", shown=True):
        finding = only(report, "unresolved-symbol")
        assert "machine.o has the class's vtable and not its typeinfo" in causes(finding)
        assert "stranger" not in causes(finding)
        assert finding.fixes[0].text.startswith("build machine.o with RTTI")


def test_a_paste_blames_the_missing_archive_and_nothing_that_it_makes_up(shop):
    """The paste is cut short, and says nothing of the thread-local variable."""
    user = "extern __thread int state; namespace a { void print(); }"
    user += "int use() { a::print(); return state; }"
    sources = {
        "user": user,
        "support": "namespace a { void print() {} }",
        "stranger": "namespace b { void print() {} }",
    }
    for name, source in sources.items():
        member = shop.compile(f"{name}.o", source, "-c", cxx=True)
        run("ar", "rcs", shop / f"lib{name}.a", member)
        member.unlink()
    text = f"/usr/bin/ld: {shop.folder}/libuser.a(user.o): undefined reference to `a::print()'"

    report = symsim.diagnose(text, system=symsim.System(cwd=shop.folder))

    assert [each.rule for each in report.findings] == ["unresolved-symbol"]
    assert "libsupport.a" in report.findings[0].hints[0] and "stranger" not in str(report)


def test_a_long_paste_says_how_many_names_it_leaves_aside(shop):
    text = "".join(f"main.c:(.text+0x5): undefined reference to `gone{n}'\n" for n in range(45))

    report = symsim.diagnose(text, system=symsim.System(cwd=shop.folder))

    assert "the other 5 undefined names" in str(report)


CALLS = "int {0}(); int main() {{ return {0}(); }}"
EVERYDAY = {
    "no main": ({"m.c": "int helper;"}, "no file of the link defines main"),
    "file left out": (
        {"m.c": CALLS.format("insert"), "-util.c": "int insert() { return 0; }"},
        "util.c defines it, and is not part of this link",
    ),
    "its name is also in a library of the system": (
        {"m.c": CALLS.format("ns_initparse"), "-util.c": "int ns_initparse() { return 0; }"},
        "util.c defines it",
    ),
    "method left out": (
        {
            "m.cc": "struct A { void f() const; }; int main() { A().f(); }",
            "-a.cc": "void A::f() const {}",
        },
        "a.cc defines it",
    ),
    "template": (
        {"m.cc": "template <class T> struct S { void f(); }; int main() { S<int>().f(); }"},
        "nothing has instantiated",
    ),
    "static member": (
        {"m.cc": "struct A { static int n; }; int main() { return A::n; }"},
        "static member",
    ),
    "vtable": ({"m.cc": "struct A { virtual void f(); }; int main() { A a; }"}, "first virtual"),
}


@pytest.mark.parametrize(("sources", "cause"), EVERYDAY.values(), ids=EVERYDAY)
def test_a_beginner_s_link_error(shop, sources, cause):
    """A name that starts with a dash is of a file that is not given to the compiler."""
    for name, text in sources.items():
        shop.write(name.lstrip("-"), text)
    given = next(iter(sources))
    for report in both(shop, "gcc" if given.endswith(".c") else "g++", given):
        (finding,) = report.findings
        assert cause in finding.causes[0].text
        assert not any(fix.tried for fix in finding.fixes)


def test_an_everyday_word_is_not_traced_to_an_installed_header(shop):
    shop.write("m.c", CALLS.format("swap"))
    for report in both(shop, "gcc", "m.c"):
        assert "/usr/include" not in str(report)


def test_a_c_file_is_not_offered_for_a_cpp_name(shop):
    shop.write("m.cc", CALLS.format("helper"))
    shop.write("util.c", "int helper() { return 0; }")
    for report in both(shop, "g++", "m.cc"):
        assert "not part of this link" not in str(report)


def test_mingw_asks_for_winmain_and_gets_no_umbrella_library(shop):
    compiler = need("x86_64-w64-mingw32-gcc")
    shop.write("none.c", "int helper;")
    assert "defines main" in causes(both(shop, compiler, "none.c")[0].findings[0])
    shop.write("net.c", CALLS.format("WSAStartup"))
    assert both(shop, compiler, "net.c")[0].findings[0].fixes[0].command[-1] == "-lws2_32"


def test_a_library_with_the_old_string_abi(shop):
    old = "#include <string>\nvoid greet(std::string) {}"
    shop.library("libold.so", old, "-D_GLIBCXX_USE_CXX11_ABI=0", cxx=True)
    shop.write("m.cc", '#include <string>\nvoid greet(std::string); int main() { greet(""); }')
    for report in both(shop, "g++", "m.cc", "-L.", "-lold"):
        assert "_GLIBCXX_USE_CXX11_ABI" in str(report)


def test_a_static_member_among_functions_is_of_a_library_that_is_left_out(shop):
    source = "struct A { static int n; static int z(); }; int main() { return A::n + A::z(); }"
    shop.write("m.cc", source)
    for report in both(shop, "g++", "m.cc"):
        assert "static member" not in str(report)


def test_a_macro_of_the_c_library_is_traced_to_its_header(shop):
    shop.write("m.c", CALLS.format("assert"))
    for report in both(shop, "gcc", "m.c"):
        assert "assert.h, assert is a macro" in causes(only(report, "unresolved-symbol"))
