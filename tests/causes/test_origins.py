"""Where a symbol was meant to come from, when nothing has it or a near miss of it."""

import shutil

import pytest

import symsim
from tests.support.cli import only
from tests.support.running import OPENER, causes, really


def unresolved(shop, source, name="plugin.so", **options):
    plug_in, app = shop.library(name, source, **options), shop.program("app", OPENER)
    assert "undefined symbol" in really(app, plug_in).stderr
    return only(symsim.check(plug_in, host=app), "unresolved-symbol")


def test_a_macro_that_was_compiled_as_a_call(shop):
    """github.com/pypa/manylinux/issues/177"""
    finding = unresolved(shop, "int run(void) { return CPU_ALLOC_SIZE(8); }")
    assert "sched.h, CPU_ALLOC_SIZE is a macro" in causes(finding)


ENGINE = "void eng_open(void) {} void eng_close(void) {} void eng_read(void) {}"


def test_the_library_with_its_relatives_is_another_release(shop):
    """github.com/sraoss/pg_ivm/issues/38"""
    engine = shop.library("libengine.so", ENGINE)
    finding = unresolved(shop, "void run(void) { eng_seek(); }", needs=[engine], rpath="$ORIGIN")
    assert "libengine.so has other names of the form eng_*" in causes(finding)


def test_a_class_of_its_own_lacks_a_source_file(shop):
    source = "namespace n { struct S { void a(); void b(); }; void S::a() { b(); } }"
    assert "never compiled in" in causes(unresolved(shop, source, cxx=True))


def test_a_name_that_is_imported_from_a_dll_is_not_the_importer_s_own(win):
    ball = "namespace n { struct Ball { EXPORT static void roll(); }; void Ball::roll() {} }"
    linked = win.dll("new/core.dll", ball, cxx=True)
    win.dll("core.dll", "namespace n { EXPORT void fill() {} EXPORT void shut() {} }", cxx=True)
    source = (
        "namespace n { struct Ball { IMPORT static void roll(); EXPORT static void spin(); };"
        "void Ball::spin() { roll(); } }"
    )
    user = win.dll("user.dll", source, needs=[linked], cxx=True)
    shutil.rmtree(linked.parent)
    text = causes(only(symsim.check(user), "unresolved-symbol"))
    assert "another release" in text and "never compiled in" not in text


def test_the_cpp_runtime_is_preferred_to_those_that_have_a_part_of_it(shop):
    """github.com/kcleal/superintervals/issues/4"""
    source = "#include <string>\nstd::string *make() { return new std::string(40, 'x'); }"
    shop.compile("part.o", source, "-c", "-fPIC", cxx=True)
    plug_in = shop.library("plugin.so", "", shop / "part.o")
    finding = only(symsim.check(plug_in, host=shop.program("app", OPENER)), "unresolved-symbol")
    (cause,) = finding.causes
    assert cause.paths[0].endswith("libstdc++.so.6")


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("node_modules/@acme/fast/build/Release/fast.node", "npm rebuild @acme/fast"),
        ("node_modules/@acme/fast-linux-x64/lib/fast.node", "npm install"),
        ("gems/3.1.0/gems/pg-1.5.4/lib/pg_ext.so", "gem pristine pg"),
        ("library/stringi/libs/stringi.so", 'Rscript -e install.packages("stringi")'),
        ("perl5/auto/DBD/Pg/Pg.so", "cpan -f -i DBD::Pg"),
    ],
)
def test_a_module_that_was_compiled_for_another_release_is_rebuilt(shop, path, command):
    """github.com/gagolews/stringi/issues/511"""
    old = shop.library("lib/libicu.so.70")
    module = shop.library(path, needs=[old], rpath=old.parent)
    old.unlink()
    shop.library("lib/libicu.so.72")
    finding = only(symsim.check(module, host=shop.program("app", OPENER)), "missing-library")
    assert " ".join(finding.fixes[0].command) == command


def test_a_base_class_from_a_library_without_rtti(shop):
    head = "struct Base { virtual ~Base(); };"
    base = shop.library("libbase.so", head + "Base::~Base() {}", "-fno-rtti", cxx=True)
    source = head + "struct Own : Base {} own;"
    finding = unresolved(shop, source, needs=[base], rpath="$ORIGIN", cxx=True)
    assert "libbase.so has the class's vtable and not its typeinfo" in causes(finding)


@pytest.mark.parametrize("uses", ["zeta() + alpha() + mid()", "alpha() + omega() + datum"])
def test_of_several_missing_symbols_the_loader_s_own_is_quoted(shop, uses):
    plug_in = shop.library("plug.so", f"extern int datum; int run() {{ return {uses}; }}")
    app = shop.program("app", OPENER)
    finding = only(symsim.load(app).open(plug_in).check(), "unresolved-symbol")
    assert finding.evidence[-1] == f"the loader says: {really(app, plug_in).stderr.strip()}"


@pytest.mark.parametrize(
    ("source", "is_named"),
    [
        ("void *make_chip(int a,\n  int b)\n{ return 0; }", True),
        ("void *\nmake_chip(void) { return 0; }", True),
        ("static void *make_chip(void) { return 0; }", False),
        ("void *make_chip(void);\nint f() {\n  if (make_chip()) {\n}}", False),
    ],
)
def test_a_source_file_that_was_left_out_of_the_build(shop, source, is_named):
    """github.com/DeaDBeeF-Player/deadbeef/issues/2351"""
    path = shop.write("src/chip/opl.c", source)
    plug_in, app = shop.library("plug.so", "run() { make_chip(); }"), shop.program("app", OPENER)
    assert "undefined symbol: make_chip" in really(app, plug_in).stderr
    finding = only(symsim.load(app).open(plug_in).check(), "unresolved-symbol")
    assert (f"{path} defines make_chip" in causes(finding)) == is_named


def test_the_source_of_a_library_that_has_the_symbol_is_not_blamed(shop):
    """github.com/flux-framework/flux-core/issues/432"""
    source = "int make_chip(void) { return 0; }"
    shop.write("src/chip.c", source)
    library = shop.library("far/lib/libchip.so", source)
    plug_in, app = shop.library("plug.so", "run() { make_chip(); }"), shop.program("app", OPENER)
    finding = only(symsim.load(app).open(plug_in).check(), "unresolved-symbol")
    assert f"{library} defines it" in str(finding)
    assert "chip.c" not in str(finding)
