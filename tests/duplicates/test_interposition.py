"""A library's references to its own definitions, taken by another file's."""

import pytest

import symsim
from tests.duplicates.expectations import RULE, install, is_silent, said, the_finding
from tests.support.cli import only
from tests.support.tools import run
from tests.support.workshop import Workshop

PRINT_BOTH = """
    #include <stdio.h>
    int a(void), b(void);
    int main(void) { int first = a(); printf("%d %d", first, b()); }
"""


def two_libraries(shop, in_a, in_b, *flags_of_b, **options):
    """Build a program that prints a() from liba.so and then b() from libb.so."""
    a = shop.library("liba.so", in_a, **options)
    b = shop.library("libb.so", in_b, *flags_of_b, **options)
    source = PRINT_BOTH.replace("int a(void), b(void);", 'extern "C" { int a(), b(); }')
    source = source if options.get("cxx") else PRINT_BOTH
    return shop.program("app", source, needs=[a, b], runpath="$ORIGIN", **options)


@pytest.mark.parametrize(
    "helper",
    [
        "int helper(void) { return N; }",
        "int helper(void) { const char *volatile text = #N; return *text - 48; }",
        "static int value = N; int helper(void) { return value; }",
        "int helper(void) { volatile int zero = 0; return (zero + N000) / 1000; }",
        "int fN() { return N; } int helper(void) { return fN(); }",
    ],
    ids=["constant", "text", "private variable", "sum", "callee"],
)
def test_a_function_of_the_same_name_and_size_is_a_warning(shop, helper):
    one, two = (helper.replace("#N", f'"{n}"').replace("N", n) for n in "12")
    app = two_libraries(
        shop, one + "int a(void) { return helper(); }", two + "int b(void) { return helper(); }"
    )
    assert run(app).stdout == "1 1"
    finding = the_finding(app)
    assert finding.severity == "warning"
    assert finding.symbols == ("helper",)
    assert finding.paths == (str(shop / "libb.so"), str(shop / "liba.so"))
    assert "libb.so defines helper" in finding.message
    assert "liba.so" in finding.message


@pytest.mark.parametrize("cure", ["-Wl,-Bsymbolic", "-fvisibility=protected"])
def test_a_library_that_keeps_its_references_is_silent(shop, cure):
    app = two_libraries(
        shop,
        "int helper(void) { return 1; } int a(void) { return helper(); }",
        "int helper(void) { return 2; } int b(void) { return helper(); }",
        cure,
    )
    assert run(app).stdout == "1 2"
    assert is_silent(app)


def test_a_shared_variable_is_a_warning(shop):
    app = two_libraries(
        shop,
        "int counter; int a(void) { return ++counter; }",
        "int counter; int b(void) { return ++counter; }",
    )
    assert run(app).stdout == "1 2"
    finding = the_finding(app)
    assert finding.severity == "warning"
    assert any("mutable counter" in hint for hint in finding.hints)


def test_the_worst_name_comes_first(shop):
    source = """
        int a_function(void) { return %d; } int mutable_too; int table[%d];
        int %s(void) { return a_function() + mutable_too + table[0]; }
    """
    app = two_libraries(shop, source % (1, 2, "a"), source % (2, 100, "b"))
    finding = the_finding(app)
    assert finding.symbols == ("table", "mutable_too", "a_function")
    assert "400 bytes in libb.so, a variable of 8 bytes in liba.so" in finding.evidence[0]
    assert any("different size" in hint for hint in finding.hints)


def test_a_program_takes_a_function_of_its_library(shop):
    library = shop.library("liba.so", "int init(void) { return 1; } int a(void) { return init(); }")
    source = "int a(void); int init(void) { return 7; } int main(void) { return a(); }"
    app = shop.program("app", source, needs=[library], runpath="$ORIGIN")
    assert run(app, check=False).returncode == 7
    assert the_finding(app).paths == (str(library), str(app))


def test_a_user_of_one_library_gets_a_stranger_s_function(shop):
    one, two = (shop.library(f"libjson{n}.so", f"int parse(void) {{ return {n}; }}") for n in "12")
    user = "int parse(void); int %s(void) { return parse(); }"
    a = shop.library("liba.so", user % "a", needs=[one], runpath="$ORIGIN")
    b = shop.library("libb.so", user % "b", needs=[two], runpath="$ORIGIN")
    app = shop.program("app", PRINT_BOTH, needs=[a, b], runpath="$ORIGIN")
    assert run(app).stdout == "1 1"
    finding = the_finding(app)
    assert finding.paths == (str(two), str(one), str(b))
    assert finding.message.startswith("libb.so was linked to get parse from libjson2.so")


@pytest.mark.parametrize("definition", ["int getpid = 1;", "int getpid(void) { return 1; }"])
def test_a_function_of_the_c_library_may_be_wrapped_but_not_made_a_variable(shop, definition):
    library = shop.library("liba.so", "int getpid(void); int a(void) { return !getpid(); }")
    source = definition + "int a(void); int main(void) { return a(); }"
    app = shop.program("app", source, "-rdynamic", needs=[library], runpath="$ORIGIN")
    crashes = "=" in definition
    assert run(app, check=False).returncode == (-11 if crashes else 0)
    assert the_finding(app).symbols == ("getpid",) if crashes else is_silent(app)


@pytest.mark.parametrize("name", ["helper", "other"])
def test_musl_programs_are_judged_alike(tmp_path, name):
    source = "int %s(void) { return %d; } int %s(void) { return %s(); }"
    in_a, in_b = source % ("helper", 1, "a", "helper"), source % (name, 2, "b", name)
    app = two_libraries(Workshop(tmp_path, cc="musl-gcc"), in_a, in_b)
    assert run(app).stdout == ("1 1" if name == "helper" else "1 2")
    assert the_finding(app).symbols == ("helper",) if name == "helper" else is_silent(app)


def test_the_c_library_takes_an_everyday_name(shop):
    library = shop.library("liba.so", "int nice(int n) { return 9; } int a() { return nice(0); }")
    source = "int a(void); int main(void) { return a(); }"
    app = shop.program("app", source, needs=["-lc", library], runpath="$ORIGIN")
    assert run(app, check=False).returncode != 9
    assert "libc.so.6" in the_finding(app).message


@pytest.mark.parametrize("cc", ["gcc", "aarch64-linux-gnu-gcc"])
def test_one_static_library_in_two_files_is_only_a_note(tmp_path, cc):
    common = """
        #include <stdio.h>
        static int calls;
        int helper(void) { puts("helper"); return ++calls; }
    """
    padding = 'int more(void) { return printf("moves the addresses %d", 1); } int early = 5;'
    shop = Workshop(tmp_path, cc=cc)
    a = shop.library("liba.so", common + "int a(void) { return helper(); }")
    b = shop.library("libb.so", padding + common + "int b(void) { return helper(); }")
    both = shop.library("libboth.so", needs=[a, b], runpath="$ORIGIN")
    system = symsim.System(env={"LD_LIBRARY_PATH": "/usr/aarch64-linux-gnu/lib"})
    assert only(symsim.check(both, system=system, notes=True), RULE).severity == "note"


def test_strangers_that_link_one_static_library_share_its_state(shop):
    common = "int calls; int next(void) { return ++calls; } int %s(void) { return next(); }"
    app = two_libraries(shop, common % "a", common % "b")
    assert run(app).stdout == "1 2"
    assert the_finding(app).symbols == ("calls", "next")


@pytest.mark.parametrize("destructor", ["", "~State() { if (ended++) abort(); }"])
def test_a_program_and_its_library_may_share_state_that_is_not_destroyed(shop, destructor):
    common = f"""
        #include <stdlib.h>
        struct State {{ int calls, ended; {destructor} }} state;
        int next() {{ return ++state.calls; }}
    """
    static = shop.compile("common.o", common, "-c", "-fPIC", cxx=True)
    library = shop.library("liba.so", "int next(); int a() { return next(); }", static, cxx=True)
    source = "int next(), a(); int main() { a(); return next() != 2; }"
    app = shop.program("app", source, static, needs=[library], runpath="$ORIGIN", cxx=True)
    assert run(app, check=False).returncode == (-6 if destructor else 0)
    assert "destroyed once for each" in said(the_finding(app)) if destructor else is_silent(app)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("linkage", ["", "static"])
def test_a_shared_object_that_is_destroyed_twice_is_an_error(shop, level, linkage):
    source = f"""
        #include <stdlib.h>
        struct Name {{ void *p; Name() : p(malloc(9)) {{}} ~Name() {{ free(p); }} }};
        int counter = rand(); {linkage} Name name;
        extern "C" int NAME() {{ return ++counter; }}
    """
    sources = (source.replace("NAME", name) for name in "ab")
    app = two_libraries(shop, *sources, level, cxx=True)
    assert run(app, check=False).returncode == (0 if linkage else -6)
    assert the_finding(app).severity == ("warning" if linkage else "error")


def test_a_stand_in_for_a_function_of_python_is_silent(shop):
    library = shop.library("liba.so", "int PyNew(void) { return 1; } int a() { return PyNew(); }")
    source = "void Py_Initialize() {} int a(); int PyNew() { return 0; } int main() { return a(); }"
    app = shop.program("app", source, "-rdynamic", needs=[library], runpath="$ORIGIN")
    run(app)
    assert is_silent(app)


def test_the_files_of_one_package_take_from_a_stranger_in_one_finding(shop):
    takers = [shop.library(f"lib{n}.so", f"int {n}(void) {{ return 1; }}") for n in "fg"]
    source = "int f(void) { return 2; } int g(void) { return 2; } int b() { return f() + g(); }"
    victim = shop.library("libb.so", source)
    app = shop.program("app", needs=[*takers, victim], runpath="$ORIGIN")
    install(shop, "kit", "libf.so", "libg.so")
    finding = the_finding(app)
    assert finding.paths == tuple(map(str, (victim, *takers)))
    assert finding.symbols == ("f", "g")


@pytest.mark.parametrize("installed", [True, False])
def test_an_installed_package_may_bundle_a_whole_c_library(shop, installed):
    source = "int z_init(void) { return %d; } int z_run(void) { return z_init(); }"
    bundle, plain = shop.library("libbig.so", source % 1), shop.library("libz9.so", source % 2)
    for name, library in {"big": bundle, "z9": plain}.items() if installed else ():
        install(shop, name, library.name)
    app = shop.program("app", needs=[bundle, plain], runpath="$ORIGIN")
    assert the_finding(app, notes=True).severity == ("note" if installed else "warning")


def test_a_whole_second_copy_is_grouped_by_namespace(shop):
    def source(name, version):
        functions = "".join(f"int f{i}() {{ return {version}; }}" for i in range(300))
        calls = "&".join(f"kit::f{i}()" for i in range(300))
        return f'namespace kit {{ {functions} }} extern "C" int {name}() {{ return {calls}; }}'

    app = two_libraries(shop, source("a", 1), source("b", 2), cxx=True)
    assert run(app).stdout == "1 1"
    finding = the_finding(app)
    assert len(finding.symbols) == 300
    assert "300 of them in kit" in finding.message


def test_the_files_of_one_package_are_only_a_note(shop):
    app = two_libraries(
        shop,
        "int helper(void) { return 1; } int a(void) { return helper(); }",
        "int helper(void) { return 2; } int b(void) { return helper(); }",
    )
    install(shop, "kit", "liba.so", "libb.so")
    assert is_silent(app)
    assert "both files come from kit 1.0" in said(the_finding(app, notes=True))


def test_inline_functions_and_templates_are_silent(shop):
    header = """
        inline int &count() { static int n; return n; }
        template <class T> struct Box { virtual T get() { return ++count(); } };
        extern "C" int NAME() { Box<int> box, *volatile pointer = &box; return pointer->get(); }
    """
    sources = (header.replace("NAME", name) for name in "ab")
    app = two_libraries(shop, *sources, "-O2", "-fno-inline", cxx=True)
    assert run(app).stdout == "1 2"
    assert is_silent(app, notes=True)


def test_a_template_that_is_left_global_is_silent(shop):
    source = """
        int twice(int n) asm("_Z5twiceIiET_S0_"); int twice(int n) { return %s; }
        int %s(void) { return twice(1); }
    """
    assert is_silent(two_libraries(shop, source % ("n + n", "a"), source % ("n * 4 / 2 | 0", "b")))


def test_two_classes_of_one_name_with_different_vtables_are_a_warning(shop):
    source = """
        struct Impl { %s virtual int id() { return 1; } };
        extern "C" int %s() { Impl impl, *volatile pointer = &impl; return pointer->id(); }
    """
    extra = "virtual int other() { return 5; }"
    app = two_libraries(shop, source % (extra, "a"), source % ("", "b"), cxx=True)
    assert run(app).stdout == "1 5"
    assert the_finding(app).symbols == ("_ZTV4Impl",)


def test_a_weak_default_may_be_replaced(shop):
    app = two_libraries(
        shop,
        "int hook(void) { return 1; } int a(void) { return 0; }",
        "__attribute__((weak)) int hook(void) { return 2; } int b(void) { return hook(); }",
    )
    assert run(app).stdout == "0 1"
    assert is_silent(app)


def test_copy_relocations_and_function_addresses_are_silent(shop):
    library = shop.library("liba.so", "int n = 1; int f() { return n; } void *g() { return f; }")
    source = "extern int n; int f(); void *g(); int main() { n = 0; return f() || g() != f; }"
    app = shop.program("app", source, "-fno-pie", "-no-pie", needs=[library], runpath="$ORIGIN")
    run(app)
    assert is_silent(app, notes=True)


def test_a_preload_is_deliberate(shop):
    library = shop.library("liba.so", "int now(void) { return 1; } int a(void) { return now(); }")
    fake = shop.library("libfake.so", "int now(void) { return 0; }")
    source = "int a(void); int main(void) { return a(); }"
    app = shop.program("app", source, needs=[library], runpath="$ORIGIN")
    env = {"LD_PRELOAD": str(fake)}
    run(app, env=env)
    assert is_silent(app, system=symsim.System(env=env))


def test_a_replaced_allocator_is_silent(shop):
    source = """
        #include <stddef.h>
        static char heap[1 << 20], *next = heap;
        extern "C" void *malloc(size_t n) { next += (n | 15) + 1; return next - (n | 15) - 1; }
        extern "C" void free(void *) {}
        void *operator new(size_t n) { return malloc(n); }
        int main() { return !new int; }
    """
    app = shop.program("app", source, needs=["-lstdc++"], cxx=True)
    run(app)
    assert is_silent(app, notes=True)


def test_a_sanitizer_is_silent(shop):
    app = shop.program("app", "int main() { delete new int; }", "-fsanitize=address", cxx=True)
    assert is_silent(app)


def test_only_a_global_open_takes_a_later_library_s_names(shop):
    a = shop.library("liba.so", "int helper(void) { return 1; } int a(void) { return helper(); }")
    b = shop.library("libb.so", "int helper(void) { return 2; } int b(void) { return helper(); }")
    host = symsim.load(shop.program("app"))
    assert not host.open(a).open(b).check().findings
    assert not host.open(b).open(a, scope="global").check().findings
    finding = only(host.open(a, scope="global").open(b).check(), RULE)
    assert any("RTLD_GLOBAL" in hint for hint in finding.hints)


STATIC_LIBRARY = """
    const char *names[][2] = {{"a", "b"}, {"c", "d"}};
    const char *name_of(unsigned n) { return n > 1 ? "" : names[n][0]; }
    int width(const unsigned char *s) { return *s < 128 ? 1 : *s < 224 ? 2 : *s < 240 ? 3 : 4; }
    int is_ascii(const unsigned char *s) { while (*s && *s < 128) s++; return !*s; }
"""
USES_ALL = 'int a(void) { return *name_of(0) + width("x") + is_ascii("y"); }'


def test_one_static_library_in_a_program_and_its_library_is_silent(shop):
    hidden = shop.write("map", "{ global: a; name_of; width; is_ascii; names; local: *; };")
    library = shop.library(
        "liba.so", STATIC_LIBRARY + USES_ALL, "-O2", f"-Wl,--version-script={hidden}"
    )
    source = "static " + STATIC_LIBRARY + "int a(void); int main(void) { return !a(); }"
    app = shop.program("app", source, "-O2", needs=[library], runpath="$ORIGIN")
    tables = (run("nm", "-DS", path).stdout.splitlines() for path in (app, library))
    sizes = {line.split()[1] for table in tables for line in table if "name_of" in line}
    assert len(sizes) == 2 and run(app).returncode == 0
    assert is_silent(app)


def test_programs_that_interpose_the_same_names_are_one_finding(shop):
    library = shop.library("dist/liba.so", "int f(void) { return 1; } int a(void) { return f(); }")
    for name in "xyz":
        source = "int f(void) { return 2; } int main(void) { return 0; }"
        shop.program(f"dist/{name}", source, needs=[library], runpath="$ORIGIN")
    assert len(only(symsim.check(shop / "dist"), RULE).paths) == 4


@pytest.mark.parametrize(
    "renamed,is_harmless", [("libx-0a1b2c3d.so.6", True), ("liby.so.6", False)]
)
def test_a_wheel_s_renamed_copy_beside_the_original_is_silent(shop, renamed, is_harmless):
    source = "int f(void) { return %d; } int entry(void) { return f(); }"
    both = [shop.library("libx.so.6", source % 1), shop.library(renamed, source % 2)]
    report = symsim.check(shop.program("app", needs=both, runpath="$ORIGIN"))
    assert (not report.findings) == is_harmless
