"""One scenario for each rule of the ELF linkers. The real linker judges every line."""

import pytest

from tests.link.bench import CALLS_F, DEFINES_F, said
from tests.support.cli import only, rules

LINKERS = pytest.mark.parametrize("ld", ["bfd", "lld", "mold"])
F_CALLS_G = "int g(void); int f(void) { return g(); }"
DEFINES_G = "int g(void) { return 0; }"


@pytest.fixture
def main(bench):
    bench.object("main.o", CALLS_F)
    return bench


@LINKERS
def test_folders_count_in_order_and_shared_comes_before_static(main, ld):
    main.archive("first/libx.a", one=DEFINES_F)
    main.archive("second/libx.a", two=DEFINES_F)
    main.library("second/libx.so", DEFINES_F)
    for options, chosen in [
        ("-lx -Lfirst -Lsecond", "first/libx.a"),
        ("-L second -Lfirst -l x", "second/libx.so"),
        ("-Lsecond -Wl,-Bstatic -lx -Wl,-Bdynamic", "second/libx.a"),
        ("-Lsecond -l:libx.a", "second/libx.a"),
    ]:
        line = f"gcc -fuse-ld={ld} main.o {options}"
        main.agree(line, ok=True)
        assert main.link(line).libraries[0] == str(main / chosen)


@pytest.mark.parametrize("driver", ["gcc", "clang"])
def test_library_path_is_searched_after_the_options(main, driver):
    main.archive("variable/libx.a", one=DEFINES_F)
    main.archive("option/libx.a", two=DEFINES_F)
    main.env["LIBRARY_PATH"] = str(main / "variable")
    main.agree(f"{driver} main.o -lx", ok=True)
    main.agree(f"{driver} main.o -lx -Loption", ok=True)


@pytest.mark.parametrize(("ld", "ok"), [("bfd", True), ("mold", True), ("lld", False)])
def test_a_library_for_another_machine_is_skipped_or_refused(main, ld, ok):
    main.archive("x86/libx.a", main.object("f32.o", DEFINES_F, "-m32"))
    main.archive("right/libx.a", f=DEFINES_F)
    main.agree(f"gcc -fuse-ld={ld} main.o -Lx86 -Lright -lx", ok=ok)


@LINKERS
def test_only_gnu_ld_minds_the_order_of_archives(main, ld):
    main.archive("libf.a", f=F_CALLS_G)
    main.archive("libg.a", g=DEFINES_G, unused="int h;")
    main.agree(f"gcc -fuse-ld={ld} main.o -L. -lf -lg", ok=True)
    main.agree(f"gcc -fuse-ld={ld} main.o -L. -lg -lf", ok=ld != "bfd")
    main.agree(f"gcc -fuse-ld={ld} main.o -L. -Wl,--start-group -lg -lf -Wl,--end-group", ok=True)


@LINKERS
def test_whole_archive_takes_every_member(main, ld):
    main.archive("libx.a", f=DEFINES_F, unused="int h;")
    line = f"gcc -fuse-ld={ld} main.o -Wl,--whole-archive libx.a -Wl,--no-whole-archive"
    main.agree(line, ok=True)
    assert [name for _, name in main.link(line).members] == ["f.o", "unused.o"]


@pytest.mark.parametrize("ld", ["bfd", "gold", "lld", "mold"])
def test_as_needed_drops_a_library_that_comes_too_early_or_is_unused(main, ld):
    main.library("libf.so", DEFINES_F)
    main.library("libg.so", DEFINES_G)
    main.agree(f"gcc -fuse-ld={ld} -Wl,--as-needed -L. -lf main.o", ok=ld != "bfd")
    main.agree(f"gcc -fuse-ld={ld} -Wl,--as-needed main.o -L. -lf -lg", ok=True)
    main.agree(f"gcc -fuse-ld={ld} -Wl,--no-as-needed -L. -lf -lg main.o", ok=True)


@pytest.mark.parametrize("driver", ["gcc", "clang"])
def test_the_default_of_as_needed_is_read_from_the_driver(main, driver):
    main.library("libf.so", DEFINES_F)
    main.agree(f"{driver} -L. -lf main.o")


@LINKERS
def test_a_weak_reference_pulls_nothing_and_a_weak_definition_is_enough(bench, ld):
    bench.object("ref.o", "__attribute__((weak)) int f(void); int main(void) { return !f; }")
    bench.object("def.o", f"__attribute__((weak)) {DEFINES_F} int main(void) {{ return f(); }}")
    bench.archive("libf.a", f=DEFINES_F)
    for name in ("ref.o", "def.o"):
        bench.agree(f"gcc -fuse-ld={ld} {name} libf.a", ok=True)
        assert not bench.link(f"gcc -fuse-ld={ld} {name} libf.a").members


@LINKERS
def test_a_real_definition_replaces_a_common_symbol(bench, ld):
    bench.object("main.o", "int v; int main(void) { return v; }", "-fcommon")
    bench.object("also.o", "int v;", "-fcommon")
    bench.archive("libv.a", v="int v = 3;")
    bench.agree(f"gcc -fuse-ld={ld} main.o also.o libv.a", ok=True)


@LINKERS
def test_inline_functions_do_not_clash(bench, ld):
    inline = "inline int f() { static int n; return ++n; }"
    bench.object("a.o", inline + "int main() { return f(); }", cxx=True)
    bench.object("b.o", inline + "int g() { return f(); }", cxx=True)
    assert not bench.agree(f"g++ -fuse-ld={ld} a.o b.o", ok=True).findings


@LINKERS
def test_a_library_may_be_incomplete_unless_told_otherwise(bench, ld):
    bench.object("f.o", F_CALLS_G)
    bench.object("hidden.o", '__attribute__((visibility("hidden"))) ' + F_CALLS_G)
    bench.agree(f"gcc -fuse-ld={ld} -shared f.o", ok=True)
    bench.agree(f"gcc -fuse-ld={ld} -shared f.o -Wl,--no-undefined", ok=False)
    bench.agree(f"gcc -fuse-ld={ld} -shared f.o -z defs", ok=False)
    bench.agree(f"gcc -fuse-ld={ld} -shared hidden.o", ok=False)


@LINKERS
def test_a_program_checks_the_references_of_its_libraries(main, ld):
    main.library("libf.so", F_CALLS_G)
    main.agree(f"gcc -fuse-ld={ld} main.o libf.so", ok=ld == "mold")
    main.agree(f"gcc -fuse-ld={ld} main.o libf.so -Wl,--allow-shlib-undefined", ok=True)


def test_dependencies_are_sought_by_rpath_link_and_not_by_the_library_folders(main):
    main.library("libf.so", F_CALLS_G, needs=[main.library("deps/libg.so", DEFINES_G)])
    main.agree("gcc main.o libf.so -Ldeps", ok=False)
    main.agree("gcc main.o libf.so -Wl,-rpath-link,deps", ok=True)
    main.env["LD_LIBRARY_PATH"] = "deps"
    main.agree("gcc main.o libf.so", ok=True)


def test_copy_dt_needed_entries_lets_a_dependency_supply_a_symbol(main):
    main.library(
        "libg.so", DEFINES_G, needs=[main.library("libf.so", DEFINES_F)], runpath="$ORIGIN"
    )
    main.agree("gcc main.o -Wl,--no-as-needed -L. -lg", ok=False)
    main.agree("gcc main.o -Wl,--no-as-needed,--copy-dt-needed-entries -L. -lg", ok=True)


@LINKERS
def test_garbage_collection_forgives_references_from_dead_code(bench, ld):
    source = "int g(void); int dead(void) { return g(); } int main(void) { return 0; }"
    bench.object("dead.o", source, "-ffunction-sections")
    bench.object("live.o", source.replace("return 0", "return dead()"), "-ffunction-sections")
    bench.agree(f"gcc -fuse-ld={ld} dead.o", ok=False)
    bench.agree(f"gcc -fuse-ld={ld} dead.o -Wl,--gc-sections", ok=True)
    bench.agree(f"gcc -fuse-ld={ld} dead.o -Wl,--gc-sections -rdynamic", ok=False)
    bench.agree(f"gcc -fuse-ld={ld} live.o -Wl,--gc-sections", ok=False)


def test_excluded_archives_are_no_roots_for_garbage_collection(bench):
    bench.object("api.o", "int used(void); int api(void) { return used(); }")
    member = bench.object("m.o", F_CALLS_G + "int used(void) { return 0; }", "-ffunction-sections")
    bench.archive("libx.a", member)
    line = "gcc -shared api.o libx.a -Wl,--gc-sections,-z,defs"
    bench.agree(line, ok=False)
    bench.agree(f"{line},--exclude-libs,ALL", ok=True)


@LINKERS
def test_options_can_define_want_and_rename_symbols(main, ld):
    main.archive("libg.a", g=DEFINES_G, wrap="int __wrap_f(void) { return 1; }")
    main.agree(f"gcc -fuse-ld={ld} main.o -Wl,--wrap=f libg.a", ok=True)
    if ld != "mold":  # 1.10 crashes as it writes the map of such a link
        main.agree(f"gcc -fuse-ld={ld} main.o -Wl,--defsym,f=main -u g libg.a", ok=True)
    main.agree(f"gcc -fuse-ld={ld} main.o -Wl,--unresolved-symbols=ignore-all", ok=True)


@LINKERS
def test_the_linker_defines_section_bounds_and_its_own_symbols(bench, ld):
    uses = "extern char __start_%s[], _end[]; int main(void) { return *__start_%s + *_end; }"
    bench.object("here.o", '__attribute__((section("s"))) int x = 1;' + uses % ("s", "s"))
    bench.object("absent.o", uses % ("t", "t"))
    bench.agree(f"gcc -fuse-ld={ld} here.o", ok=True)
    bench.agree(f"gcc -fuse-ld={ld} absent.o", ok=False)


@LINKERS
def test_a_symbol_that_is_kept_only_for_old_users_cannot_be_linked(main, ld):
    source = 'int old(void) { return 0; } __asm__(".symver old, f@V1");'
    main.library("libf.so", source, versions="V1 { global: f; local: *; };")
    main.object("asks.o", CALLS_F + '__asm__(".symver f, f@V1");')
    main.agree(f"gcc -fuse-ld={ld} main.o libf.so", ok=False)
    main.agree(f"gcc -fuse-ld={ld} asks.o libf.so", ok=True)


def test_a_version_script_can_keep_a_symbol_from_a_library(main):
    main.library("libf.so", F_CALLS_G)
    main.object("g.o", DEFINES_G)
    main.write("hide.map", "{ local: g; };")
    main.agree("gcc main.o g.o libf.so", ok=True)
    report = main.agree("gcc main.o g.o libf.so -Wl,--version-script=hide.map", ok=False)
    assert "not exported" in only(report, "unresolved-symbol").hints[0]


@pytest.mark.parametrize("ld", ["bfd", "lld"])
def test_a_version_script_must_fit_the_objects(bench, ld):
    bench.object("f.o", DEFINES_F + '__asm__(".symver f, api@@V2");')
    bench.write("v1.map", "V1 { global: f; };")
    bench.write("v2.map", "V2 { global: f; gone; };")
    line = f"gcc -fuse-ld={ld} -shared f.o -Wl,--version-script"
    assert rules(bench.agree(f"{line},v1.map", ok=False)) == ["missing-version"]
    bench.agree(f"{line},v2.map", ok=True)
    strict = bench.agree(f"{line},v2.map,--no-undefined-version", ok=False)
    assert only(strict, "missing-export").symbols == ("gone",)


@LINKERS
def test_a_linker_script_stands_for_the_files_that_it_names(main, ld):
    main.archive("lib/libf.a", f=F_CALLS_G)
    main.archive("lib/libg.a", g=DEFINES_G)
    main.library("lib/libidle.so", "int idle;")
    main.write("lib/libx.so", "/* both */ GROUP ( -lg libf.a AS_NEEDED ( -lidle ) )")
    main.agree(f"gcc -fuse-ld={ld} main.o -Wl,--no-as-needed -Llib -lx", ok=True)


@LINKERS
def test_thin_archives_and_archives_with_no_index(main, ld):
    main.object("deep/f.o", DEFINES_F)
    main.archive("lib/libthin.a", "deep/f.o", mode="rcsT")
    main.archive("libbare.a", "deep/f.o", mode="rcS")
    assert main.link(f"gcc -fuse-ld={ld} main.o lib/libthin.a").members[0][1] == "../deep/f.o"
    assert main.check(f"gcc -fuse-ld={ld} main.o lib/libthin.a").ok
    main.agree(f"gcc -fuse-ld={ld} main.o libbare.a", ok=ld != "bfd")


@pytest.mark.parametrize("ld", ["gold", "lld", "mold"])
def test_objects_after_start_lib_are_linked_only_if_wanted(main, ld):
    main.object("f.o", DEFINES_F)
    main.object("broken.o", "int g(void); int h(void) { return g(); }")
    main.agree(f"gcc -fuse-ld={ld} main.o -Wl,--start-lib f.o broken.o -Wl,--end-lib", ok=True)


@pytest.mark.parametrize(
    "command",
    [
        "g++",
        "g++ -static",
        "g++ -static-pie -pthread",
        "g++ -shared -Wl,-z,defs",
        "g++ -no-pie -static-libstdc++ -static-libgcc -fopenmp --coverage",
        "g++ -fsanitize=address,undefined",
        "clang++",
        "clang++ -static -fuse-ld=lld",
        "gcc",
        "g++ -nostdlib",
    ],
)
def test_the_driver_adds_its_start_files_and_libraries(bench, command):
    source = 'int main() { try { throw new int; } catch (...) { __builtin_puts(""); } }'
    bench.object("main.o", source, cxx=True)
    report = bench.agree(f"{command} main.o", ok=command not in ("gcc", "g++ -nostdlib"))
    assert len(report.findings) == (not report.ok)
    assert not report.assumptions


@pytest.mark.parametrize(
    "command",
    [
        "aarch64-linux-gnu-gcc",
        "aarch64-linux-gnu-gcc -static",
        "musl-gcc",
        "musl-gcc -static",
        "x86_64-w64-mingw32-gcc",
        "x86_64-w64-mingw32-g++ -static",
        "x86_64-w64-mingw32-gcc -shared",
        "i686-w64-mingw32-gcc",
    ],
)
def test_other_toolchains_are_read_from_their_installations(bench, command):
    bench.cc = command.split()[0].replace("g++", "gcc")
    bench.object(
        "main.o", 'int printf(const char *, ...); int main(void) { return printf("%d", 1); }'
    )
    bench.object("bad.o", CALLS_F)
    assert not bench.agree(f"{command} main.o", ok=True).findings
    assert (
        only(bench.agree(f"{command} bad.o", ok=False), "unresolved-symbol").symbols[0][-1] == "f"
    )


def test_a_native_gcc_keeps_the_machine_s_libraries_under_a_sysroot(bench):
    (bench / "bare").mkdir()
    bench.object("main.o", "int main(void) { return 0; }")
    bench.agree("gcc --sysroot=bare main.o -lresolv", ok=True)


@pytest.mark.parametrize(
    ("name", "options", "ok"),
    [
        ("__asan_init", "-fsanitize=address,undefined -fno-sanitize=undefined", True),
        ("__asan_init", "-fsanitize=address -fno-sanitize=address", False),
        ("__asan_init", "-fsanitize=address -fno-sanitize=all", False),
        ("GOMP_parallel", "-ftree-parallelize-loops=2", True),
        ("GOMP_parallel", "-ftree-parallelize-loops=1", False),
    ],
)
def test_the_runtime_that_an_option_adds_or_takes_away(bench, name, options, ok):
    bench.object("main.o", f"int main(void) {{ return {name}(); }}", "-fno-builtin")
    bench.agree(f"gcc main.o {options}", ok=ok)


@pytest.mark.parametrize(
    "options",
    [
        "-fsanitize=address",
        "-fsanitize=integer",
        "-fsanitize=undefined -fsanitize-trap=undefined",
        "-fsanitize=undefined -shared",
        "--coverage",
    ],
)
def test_clang_links_only_with_the_runtimes_that_are_installed(bench, options):
    bench.object("main.o", "int main(void) { return 0; }")
    line = f"clang main.o {options}"
    assert bench.check(line).ok == bench.real(line).ok


@pytest.mark.parametrize("place", [None, "linux/libclang_rt.asan-x86_64.a", "x/libclang_rt.asan.a"])
def test_clang_s_runtime_is_sought_in_its_resource_folder(bench, place):
    bench.object("main.o", "int main(void) { return 0; }")
    bench.write("llvm/bin/clang", "").chmod(0o755)
    bench.write(f"llvm/lib/clang/17/{f'lib/{place}' if place else 'include/stddef.h'}", "")
    report = bench.check("llvm/bin/clang main.o -fsanitize=address")
    assert report.ok == bool(place)
    assert place or "runtimes for sanitizers" in said(only(report, "missing-library"))


@pytest.mark.parametrize(
    "options",
    [
        "--library-directory=lib -lf",
        "--library-directory lib --for-linker -lf",
        "-Llib --for-linker=-lf",
        "-Llib --force-link f --language none -lf",
    ],
)
def test_the_long_options_of_the_driver(main, options):
    main.archive("lib/libf.a", f=DEFINES_F)
    assert not main.agree(f"gcc main.o {options}", ok=True).assumptions


@pytest.mark.parametrize("option", ["--just-symbols=", "-R,"])
@pytest.mark.parametrize("scope", ["", "static __attribute__((used))"])
def test_just_symbols_supplies_the_global_names_of_a_program(main, option, scope):
    main.compile("rom", f"{scope} {DEFINES_F} void _start(void) {{}}", "-nostdlib", "-static")
    main.assemble("user.o", ".globl begin\nbegin: .quad f")
    line = f"gcc -nostdlib -static -e begin user.o -Wl,{option}rom"
    main.agree(line, ok=not scope)


@pytest.mark.parametrize(
    "option", ["dynamic-list", "export-dynamic-symbol-list", "retain-symbols-file"]
)
def test_the_file_that_an_option_names_must_exist(main, option):
    main.object("f.o", DEFINES_F)
    report = main.agree(f"gcc main.o f.o -Wl,--{option}=names", ok=False)
    assert "names cannot be used: there is no such" in report.findings[0].message
    main.write("names", "{ f; };")
    main.agree(f"gcc main.o f.o -Wl,--{option}=names", ok=True)
