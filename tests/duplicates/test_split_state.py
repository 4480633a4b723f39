"""A variable that should be one, kept by each of two modules that call each other."""

import os
import shutil

import pytest

import symsim
from tests.duplicates.expectations import install, is_silent, said, the_finding
from tests.support.tools import need, run
from tests.support.windows import win, wine  # noqa: F401

LOCAL_STATIC = "namespace app { inline int &count() { static int n; return n; } }"
ADD = "namespace app { OUT void add() { ++count(); } }"
# It exits with 0 if the program sees what the library stored.
USE = "namespace app { IN void add(); } int main() { app::add(); return app::count() != 1; }"
LINUX = '#define OUT __attribute__((visibility("default")))\n#define IN\n'
WINDOWS = "#define OUT EXPORT\n#define IN IMPORT\n"


def build(shop, header, *flags, add=ADD, use=USE):
    library = shop.library("libapp.so", LINUX + header + add, *flags, cxx=True)
    return shop.program("app", LINUX + header + use, needs=[library], runpath="$ORIGIN", cxx=True)


@pytest.mark.parametrize(
    ("header", "shown"),
    [
        (LOCAL_STATIC, "app::count()::n"),
        ("namespace app { int n; int &count() { return n; } }", "app::n"),
        ("namespace app { thread_local int n; int &count() { return n; } }", "app::n"),
        ("int total; namespace app { int &count() { return total; } }", "total"),
    ],
    ids=["local static", "global", "thread-local", "global in no namespace"],
)
def test_a_hidden_second_copy_is_found(shop, header, shown):
    app = build(shop, header, "-fvisibility=hidden")
    assert run(app, check=False).returncode == 1
    finding = the_finding(app)
    assert finding.severity == ("warning" if shown == "total" else "error")
    assert finding.message.endswith(shown)
    assert finding.paths == (str(app), str(shop / "libapp.so"))
    assert "libapp.so does not export" in said(finding)


def test_a_stripped_symbolic_library_is_found(shop):
    header = "namespace app { int n; inline int &count() { return n; } }"
    app = build(shop, header, "-Wl,-Bsymbolic", "-s")
    assert run(app, check=False).returncode == 1
    assert "-Bsymbolic" in said(the_finding(app))


def test_visible_copies_merge(shop):
    app = build(shop, LOCAL_STATIC)
    run(app)
    assert is_silent(app, notes=True)


@pytest.mark.parametrize(
    "variable",
    [
        "static int n;",
        "namespace { int n; }",
        "extern const int n = 1;",
        "int make() { return 1; } extern const int kCount = make(); static int n;",
    ],
)
def test_private_and_constant_names_are_silent(shop, variable):
    header = f"namespace app {{ {variable} static const int *count() {{ return &n; }} }}"
    add = "namespace app { OUT int add() { return *count(); } }"
    use = "namespace app { int add(); } int main() { return app::add() != *app::count(); }"
    app = build(shop, header, "-fvisibility=hidden", add=add, use=use)
    run(app)
    assert is_silent(app, notes=True)


def test_copies_behind_a_c_interface_are_silent(shop):
    add = 'extern "C" OUT int add() { return ++app::count(); }'
    use = 'extern "C" int add(); int main() { return add() != ++app::count(); }'
    app = build(shop, LOCAL_STATIC, "-fvisibility=hidden", add=add, use=use)
    run(app)
    assert is_silent(app)
    assert the_finding(app, notes=True).severity == "note"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_constants_that_are_built_at_run_time_are_silent(shop, level):
    header = """namespace app {
        OUT int make();
        struct Colour { int red; Colour(int n) : red(n) {} };
        inline const Colour colour{make()};
        inline int limit() { static const int n = make(); return n; }
        inline const char *name(int i) { static const char *names[] = {"a", "b"}; return names[i]; }
        static int sum(int i) { return colour.red + limit() + *name(i); }
    }"""
    add = "int app::make() { return 3; } namespace app { OUT int f(int i) { return sum(i); } }"
    use = "namespace app { int f(int); } int main(int n, char **) { return app::f(n)-app::sum(n); }"
    app = build(shop, header, "-fvisibility=hidden", level, add=add, use=use)
    run(app)
    assert is_silent(app)


@pytest.mark.parametrize(
    "body",
    [
        "static int n = make(); return n;",
        "static int *n = new int(make()); return *n;",
        "static struct Box { int n; Box() : n(make()) {} } box; return box.n;",
    ],
    ids=["counter", "pointer", "object"],
)
def test_a_variable_that_is_built_at_run_time_is_a_warning(shop, body):
    header = f"namespace app {{ inline int make() {{ return 0; }} inline int &count() {{{body}}} }}"
    app = build(shop, header, "-fvisibility=hidden")
    assert run(app, check=False).returncode == 1
    assert the_finding(app).severity == "warning"


def test_two_globals_that_share_only_a_name_are_silent(shop):
    add = "namespace app { OUT int get() { return verbose; } }"
    use = "namespace app { int get(); } int main() { verbose = 1; return app::get(); }"
    app = build(shop, "int verbose;", "-fvisibility=hidden", add=add, use=use)
    run(app)
    assert is_silent(app)


def test_modules_that_communicate_through_a_third_are_found(shop):
    last = shop.library("libapp.so", LINUX + LOCAL_STATIC + ADD, "-fvisibility=hidden", cxx=True)
    source = "namespace app { void add(); void relay() { add(); } }"
    middle = shop.library("libmid.so", source, needs=[last], runpath="$ORIGIN", cxx=True)
    source = LINUX + LOCAL_STATIC + USE.replace("add", "relay")
    app = shop.program("app", source, needs=[middle], runpath="$ORIGIN", cxx=True)
    assert run(app, check=False).returncode == 1
    finding = the_finding(app)
    assert finding.severity == "warning"
    assert "app uses libapp.so through libmid.so" in finding.message


@pytest.mark.parametrize(
    ("flag", "severity"), [("-Wl,-Bsymbolic", "warning"), ("-fvisibility=hidden", "note")]
)
def test_siblings_are_a_warning_if_both_export_the_variable(shop, flag, severity):
    source = LINUX + "namespace kit { int n; } OUT int %s() { return ++kit::n; }"
    needs = [shop.library(f"lib{name}.so", source % name, flag, cxx=True) for name in "ab"]
    source = "int a(), b(); int main() { a(); return b(); }"
    app = shop.program("app", source, needs=needs, runpath="$ORIGIN", cxx=True)
    assert run(app, check=False).returncode == 1
    assert the_finding(app, notes=True).severity == severity


@pytest.mark.parametrize("flags", [(), ("-rdynamic",)], ids=["plain", "exporting"])
def test_a_host_must_export_the_singleton_of_its_plug_in(shop, flags):
    source = LOCAL_STATIC + 'extern "C" void add() { ++app::count(); }'
    plugin = shop.library("plugin.so", source, cxx=True)
    source = f"""#include <dlfcn.h>
        {LOCAL_STATIC}
        int main() {{
            ((void (*)())dlsym(dlopen("{plugin}", RTLD_NOW), "add"))();
            return app::count() != 1;
        }}"""
    host = shop.program("host", source, *flags, cxx=True)
    assert run(host, check=False).returncode == (not flags)
    findings = symsim.load(host).open(plugin).check().findings
    assert ["-rdynamic" in said(finding) for finding in findings] == ([] if flags else [True])


@pytest.mark.parametrize("shares_code", [True, False])
def test_a_c_global_is_split_if_it_comes_with_its_code(shop, shares_code):
    common = "int total; void bump(void) { ++total; }"
    library = shop.library("libn.so", common + "void work(void) { bump(); }", "-Wl,-Bsymbolic")
    source = common if shares_code else "int total;"
    source += "void work(void); int main(void) { work(); return total; }"
    app = shop.program("app", source, needs=[library], runpath="$ORIGIN")
    run(app)  # the program's total is still 0
    assert the_finding(app).symbols == ("total",) if shares_code else is_silent(app)


def test_a_copied_variable_that_its_library_never_uses_is_silent(shop):
    source = "static int before; int n = 1; static int after; void f() { before = 1; after = 2; }"
    library = shop.library("libn.so", source)
    source = "extern int n; int main(void) { return --n; }"
    app = shop.program("app", source, needs=[library], runpath="$ORIGIN")
    run(app)
    assert is_silent(app, notes=True)


@pytest.mark.parametrize(
    "tie", ["", "-Wl,-Bsymbolic", "-Wl,--dynamic-list=", "-fvisibility=protected"]
)
def test_a_copy_relocation_splits_only_a_variable_that_its_library_is_tied_to(shop, tie):
    if tie.endswith("="):
        shop.write("list", "{ add; };")
        tie += str(shop / "list")
    code, flags = "int n; void add(void) { ++n; }", [tie] if tie else []
    library = shop.library("libn.so", code, "-s")
    source = "extern int n; void add(void); int main(void) { add(); return n != 1; }"
    app = shop.program("app", source, "-s", needs=[library], runpath="$ORIGIN")
    shop.library("libn.so", code, "-s", *flags)
    assert run(app, check=False).returncode == len(flags)
    assert the_finding(app).symbols == ("n",) if flags else is_silent(app)


def test_a_released_package_s_repeated_variable_is_a_note(shop):
    app = build(shop, LOCAL_STATIC, "-fvisibility=hidden")
    install(shop, "app", "libapp.so")
    assert the_finding(app, notes=True).severity == "note"


def test_mingw_symbols_show_a_local_static_in_each_module(win, wine):  # noqa: F811
    dll = win.dll("core.dll", WINDOWS + LOCAL_STATIC + ADD, abi="mingw", cxx=True)
    app = win.exe("app.exe", WINDOWS + LOCAL_STATIC + USE, needs=[dll], abi="mingw", cxx=True)
    assert wine.run(app).code == 1
    assert the_finding(app).symbols[0] == "_ZZN3app5countEvE1n"


def test_an_ordinary_mingw_program_is_silent(win, wine):  # noqa: F811
    compiler = need("x86_64-w64-mingw32-g++")
    common = """#include <iostream>
        #include <process.h>
        inline void greet() { try { throw 1; } catch (int n) { std::cout << n; } }
        void work() { thread_local int n; ++n; greet(); _beginthread([](void *) {}, 0, 0); }
    """
    win.write("common.cc", common)
    run(compiler, "-c", "common.cc", cwd=win.folder)
    built = []
    for name, flags, source in [
        ("a.dll", ["-shared", "-static"], "OUT int a() { work(); return 0; }"),
        ("b.dll", ["-shared", "-static"], "int a(); OUT int b() { work(); return a(); }"),
        ("app.exe", [], "int a(), b(); int main() { work(); return a() + b(); }"),
    ]:
        win.write("own.cc", "void work();" + source.replace("OUT", "__declspec(dllexport)"))
        run(compiler, "own.cc", "common.o", *built, *flags, "-o", name, cwd=win.folder)
        built.append(name)
    for name in ("libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"):
        if os.path.isfile(path := run(compiler, f"-print-file-name={name}").stdout.strip()):
            shutil.copy(path, win.folder)
    assert wine.run(win / "app.exe").code == 0
    assert is_silent(win / "app.exe")


def test_an_msvc_local_static_is_an_error_with_a_plain_name(win, wine):  # noqa: F811
    header = WINDOWS + LOCAL_STATIC.replace("inline", "EXPORT inline")
    dll = win.dll("core.dll", header + ADD, cxx=True)
    app = win.exe("app.exe", header + USE, needs=[dll], cxx=True)
    assert wine.run(app).code == 1
    finding = the_finding(app)
    assert finding.severity == "error"
    assert finding.message.endswith("the mutable app::count()::n")


def test_the_c_runtime_s_own_local_statics_are_silent(win):  # noqa: F811
    storage = "EXPORT inline int *__local_options() { static int _Storage; return &_Storage; }"
    dll = win.dll("core.dll", storage + "EXPORT void f() { *__local_options() = 1; }", cxx=True)
    source = storage + "IMPORT void f(); int main() { f(); return *__local_options(); }"
    app = win.exe("app.exe", source, needs=[dll], cxx=True)
    assert any("_Storage" in name for name in symsim.read(app).exports.names)
    assert is_silent(app, notes=True)


@pytest.mark.parametrize("in_program", ["EXPORT", "extern IMPORT"])
def test_a_variable_that_both_modules_export_is_split(win, wine, in_program):  # noqa: F811
    header = WINDOWS + "namespace app { %s int n; inline int &count() { return n; } }"
    dll = win.dll("core.dll", header % "EXPORT" + ADD, cxx=True)
    app = win.exe("app.exe", header % in_program + USE, needs=[dll], cxx=True)
    is_split = in_program == "EXPORT"
    assert wine.run(app).code == is_split
    assert the_finding(app).symbols[0] == "?n@app@@3HA" if is_split else is_silent(app)


def test_a_pdb_shows_the_private_variables_of_an_msvc_build(win, wine):  # noqa: F811
    dll = win.dll("core.dll", WINDOWS + LOCAL_STATIC + ADD, "/debug", cxx=True)
    app = win.exe("app.exe", WINDOWS + LOCAL_STATIC + USE, "/debug", needs=[dll], cxx=True)
    assert wine.run(app).code == 1
    finding = the_finding(app)
    assert (finding.severity, finding.evidence[0]) == ("error", "kept twice: app::count()::n")
    win.copy(win / "app.pdb", "core.pdb")
    dll.touch()
    assert is_silent(app)


@pytest.mark.parametrize(("library", "is_split"), [("libcmt.lib", False), ("own.lib", True)])
def test_a_pdb_tells_the_runtime_s_variables_by_their_library(win, library, is_split):  # noqa: F811
    source = win.write(
        "names.cc", "struct UnDecorator { static int flags; }; int UnDecorator::flags;"
    )
    run(need("clang"), "--target=x86_64-pc-windows-msvc", "-c", source, "-o", win / "names.obj")
    run(need("llvm-lib", "llvm-lib-14"), f"/out:{library}", "names.obj", cwd=win.folder)
    flags = ("/debug", f"/wholearchive:{library}")
    dll = win.dll("core.dll", "EXPORT void f() {}", *flags, cxx=True)
    app = win.exe("app.exe", "IMPORT void f(); int main() { f(); }", *flags, needs=[dll], cxx=True)
    assert bool(symsim.check(app).findings) == is_split
