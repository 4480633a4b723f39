"""Links for Windows, judged by lld-link and by MinGW's ld."""

import pytest

from tests.link.bench import DEFINES_F, LLD_LINK, fix_of, said
from tests.support.cli import only, rules, symsim_cli

START = "int f(void); int start(void) { return f(); }"
DLL = "lld-link /dll /noentry"


@pytest.fixture
def main(bench):
    bench.coff("main.obj", START)
    return bench


def test_the_story_of_a_large_build(bench):
    """Symbols are missing, their provider needs more, and one object is in the .params twice."""
    declared = "namespace port { void InitMain(const char *, int *, char ***); int Cpus(); }"
    calls = 'extern "C" int start() { port::InitMain("", 0, 0); return 0; }'
    bench.coff("out/app/main.obj", declared + calls, cxx=True)
    bench.coff("out/app/flags.obj", "int verbose = 1;")
    init = "void port::InitMain(const char *, int *, char ***) { Cpus(); }"
    bench.lib("out/core/platform/port.lib", cxx=True, port=declared + init)
    bench.lib("out/core/cpu/cpu.lib", cxx=True, cpu=declared + "int port::Cpus() { return 2; }")
    bench.run("rm", "-r", ".obj")
    inputs = ["out/app/main.obj", "out/app/flags.obj", "out/app/flags.obj"]
    bench.write(
        "app.params", "\r\n".join(["/OUT:app.exe", "/ENTRY:start", "/SUBSYSTEM:CONSOLE", *inputs])
    )
    log = bench.real("lld-link @app.params").log

    report = bench.check(r'"C:\Program Files\MSVC\bin\link.exe" /nologo @app.params')
    twice, missing = only(report, "duplicate-definition"), only(report, "unresolved-symbol")
    assert twice.message == "flags.obj is linked twice: it is named twice in app.params"
    assert "port::InitMain" in missing.message
    assert fix_of(missing) == "add out/core/platform/port.lib out/core/cpu/cpu.lib"
    bench.agree(f"lld-link @app.params {fix_of(missing).removeprefix('add ')}", ok=True)

    for name in ("port::InitMain", f"@{bench.write('link.log', log)}"):
        found = symsim_cli("find", name, bench / "out", "--format", "json").json["definitions"]
        assert [(d["path"], d["status"]) for d in found] == [
            (str(bench / "out/core/platform/port.lib"), "exported")
        ]


def test_libraries_are_sought_in_the_folder_then_libpath_then_lib(main):
    main.env["LIB"] = f"nowhere;{main / 'variable'}"
    for place, folder in enumerate(("variable", "option", ".")):
        main.lib(f"{folder}/x.lib", **{f"m{place}": DEFINES_F})
        line = f"{LLD_LINK} main.obj x.lib /libpath:option"
        main.agree(line, ok=True)
        assert main.link(line).libraries == (str(main / folder / "x.lib"),)


def test_a_library_off_the_path_gets_its_libpath(main):
    main.lib("deps/x.lib", f=DEFINES_F)
    fix = fix_of(only(main.check(f"{LLD_LINK} main.obj x.lib"), "missing-library"))
    assert fix == "add /LIBPATH:deps"
    main.agree(f"{LLD_LINK} main.obj x.lib /LIBPATH:deps", ok=True)


def test_default_libraries_come_from_objects_and_can_be_barred(bench):
    bench.coff("main.obj", '#pragma comment(lib, "x")\n' + START)
    assert (
        "main.obj" in only(bench.agree(f"{LLD_LINK} main.obj", ok=False), "missing-library").message
    )
    bench.lib("x.lib", f=DEFINES_F)
    bench.agree(f"{LLD_LINK} main.obj", ok=True)
    bench.agree(f"{LLD_LINK} main.obj /nodefaultlib:x.lib", ok=False)
    bench.agree(f"{LLD_LINK} main.obj /NODEFAULTLIB", ok=False)


def test_wholearchive_and_include_take_members_that_nothing_wants(main):
    main.lib("x.lib", f=DEFINES_F, g="int g;", h="int h;")
    for options in ("x.lib", "/wholearchive:x.lib", "x.lib /WHOLEARCHIVE", "x.lib /include:g"):
        main.agree(f"{LLD_LINK} main.obj {options}", ok=True)


def test_a_def_file_asks_for_its_exports(bench):
    bench.lib("x.lib", f=DEFINES_F, idle="int idle;")
    bench.coff("empty.obj", "int empty;")
    bench.write("good.def", "EXPORTS\n  api=f\n  other=kernel32.Sleep\n")
    bench.write("bad.def", "EXPORTS\n  f\n  gone\n")
    bench.agree(f"{DLL} empty.obj x.lib /def:good.def", ok=True)
    finding = only(
        bench.agree(f"{DLL} empty.obj x.lib /def:bad.def", ok=False), "unresolved-symbol"
    )
    assert (finding.symbols, "bad.def" in finding.message) == (("gone",), True)


def test_import_libraries_supply_functions_and_marked_data(bench):
    bench.coff("dll.obj", f"__declspec(dllexport) int v = 1; __declspec(dllexport) {DEFINES_F}")
    bench.agree(f"{DLL} dll.obj /out:core.dll", ok=True)
    uses = "extern int v; int f(void); int start(void) { return f() + v; }"
    bench.coff("marked.obj", "__declspec(dllimport) " + uses)
    bench.coff("plain.obj", uses)
    bench.agree(f"{LLD_LINK} marked.obj core.lib", ok=True)
    assert bench.link(f"{LLD_LINK} marked.obj core.lib").needed == ("core.dll",)
    bench.agree(f"{LLD_LINK} plain.obj core.lib", ok=False)
    assert "lacks dllimport" in said(bench.check(f"{LLD_LINK} plain.obj core.lib").findings[0])
    assert rules(bench.agree(f"{LLD_LINK} marked.obj core.dll", ok=False)) == ["unloadable-library"]


def test_dllimport_finds_a_definition_in_an_object_but_not_in_a_static_library(bench):
    bench.coff("main.obj", "__declspec(dllimport) " + START)
    bench.lib("x.lib", bench.coff("f.obj", DEFINES_F))
    bench.agree(f"{LLD_LINK} main.obj f.obj", ok=True)
    bench.agree(f"{LLD_LINK} main.obj x.lib", ok=False)
    finding = only(bench.check(f"{LLD_LINK} main.obj x.lib"), "unresolved-symbol")
    assert finding.symbols == ("__imp_f",)
    assert "x.lib is a static library" in said(finding)


def test_objects_must_agree_on_their_settings(bench):
    pragma = '#pragma detect_mismatch("RuntimeLibrary", "%s")\n'
    bench.coff("main.obj", pragma % "MD_DynamicRelease" + START)
    bench.lib("same.lib", same=pragma % "MD_DynamicRelease" + DEFINES_F)
    bench.lib("other.lib", other=pragma % "MT_StaticRelease" + DEFINES_F)
    bench.agree(f"{LLD_LINK} main.obj same.lib", ok=True)
    finding = only(bench.agree(f"{LLD_LINK} main.obj other.lib", ok=False), "mismatched-objects")
    assert "other.lib(other.obj) has MT_StaticRelease" in finding.message


def test_comdats_merge_and_plain_definitions_clash(main):
    inline = "inline int i() { static int n; return ++n; }"
    main.coff("a.obj", inline + 'extern "C" int f() { return i(); }', "-O0", cxx=True)
    main.coff("b.obj", inline + "int g() { return i(); }", "-O0", cxx=True)
    main.coff("c.obj", DEFINES_F, "-ffunction-sections")
    main.agree(f"{LLD_LINK} main.obj a.obj b.obj", ok=True)
    main.agree(f"{LLD_LINK} main.obj a.obj c.obj", ok=False)
    main.agree(f"{LLD_LINK} main.obj a.obj c.obj /force:multiple", ok=True)


def test_weak_externals_and_alternate_names_stand_in(main):
    main.coff("weak.obj", "__attribute__((weak)) " + DEFINES_F)
    main.lib("x.lib", g="int g(void) { return 0; }")
    main.agree(f"{LLD_LINK} main.obj weak.obj", ok=True)
    main.agree(f"{LLD_LINK} main.obj x.lib /alternatename:f=g", ok=True)


def test_x86_names_are_decorated_and_machines_must_match(main):
    source = "int __stdcall f(int n) { return n; } int start(void) { return 0; }"
    main.coff("x86.obj", source, machine="i686")
    main.agree(f"{LLD_LINK} x86.obj /export:f /safeseh:no", ok=True)
    report = main.agree(f"{LLD_LINK} main.obj x86.obj", ok=False)
    assert "is for x86" in only(report, "unloadable-library").message


def test_too_many_exports_from_a_big_object(bench):
    """Each function has a section, which also takes a bigobj file and numbers over 32,767."""
    lines = (f'.section .text,"xr",one_only,f{n}\n.globl f{n}\nf{n}: ret\n' for n in range(65_536))
    bench.write("big.s", "".join(lines))
    bench.run("clang", "--target=x86_64-pc-windows-msvc", "-c", "big.s", "-o", "big.obj")
    bench.write("all.def", "EXPORTS\n" + "".join(f"f{n}\n" for n in range(65_536)))
    report = bench.agree(f"{DLL} big.obj /def:all.def", ok=False)
    assert "65,536 exports" in only(report, "export-limit").message
    assert rules(report) == ["export-limit"]


def test_a_command_from_a_windows_log_is_judged_without_the_toolset(bench):
    source = 'extern "C" int puts(const char *); int own(); int main() { return puts("") + own(); }'
    bench.coff("Out/Main.obj", source, cxx=True)
    bench.lib("Out/own.lib", cxx=True, own="int own() { return 0; }")
    line = r"C:\Program Files (x86)\VC\bin\link.exe /OUT:app.exe out\main.obj kernel32.lib"
    assert only(bench.check(line), "unresolved-symbol").symbols == ("?own@@YAHXZ",)
    report = bench.check(line + r" /LIBPATH:.\OUT OWN.LIB")
    assert not report.findings
    assert "kernel32.lib" in report.assumptions[0]


def test_link_exe_seeks_a_members_references_in_its_own_library_first(main):
    main.lib("a.lib", first="int g(void) { return 1; }")
    main.lib("b.lib", f="int g(void); int f(void) { return g(); }", own="int g(void) { return 2; }")
    line = "/entry:start main.obj a.lib b.lib"
    assert main.link(f"link.exe {line}").members[-1][1].endswith("own.obj")
    assert main.link(f"lld-link {line}").members[-1][1].endswith("first.obj")


def test_a_static_library_with_state_in_a_program_and_its_dll(bench):
    bench.lib(
        "count.lib",
        count="int n; __declspec(dllexport) int bump(void) { return ++n; }",
        up="int bump(void); int up(void) { return bump(); }",
    )
    bench.coff("dll.obj", "int up(void); __declspec(dllexport) int f(void) { return up(); }")
    bench.agree(f"{DLL} dll.obj count.lib /out:core.dll", ok=True)
    bench.coff("main.obj", "int f(void), up(void); int start(void) { return f() + up(); }")
    report = bench.agree(f"{LLD_LINK} main.obj count.lib core.lib", ok=True)
    assert "each has its own copy of n" in only(report, "duplicate-definition").message


def test_clang_passes_an_msvc_link_on(main):
    driver = "clang --target=x86_64-pc-windows-msvc -fuse-ld=lld -nostdlib"
    main.lib("deps/x.lib", f=DEFINES_F)
    line = f"{driver} main.obj -Ldeps -lx -Wl,/entry:start,/subsystem:console -o app.exe"
    main.run(*line.split())
    assert main.link(line).libraries == (str(main / "deps/x.lib"),)
    assert not main.check(line).findings


def test_mingw_takes_import_libraries_or_the_dll_and_imports_data_by_itself(bench):
    gcc = bench.cc = "x86_64-w64-mingw32-gcc"
    bench.compile(
        "bin/core.dll", "int v = 1;" + DEFINES_F, "-shared", "-Wl,--out-implib,libcore.dll.a"
    )
    bench.object("main.o", "extern int v; int f(void); int main(void) { return f() + v; }")
    assert not bench.agree(f"{gcc} main.o -L. -lcore", ok=True).findings
    bench.agree(f"{gcc} main.o -Lbin -lcore", ok=True)
    bench.agree(f"{gcc} -L. -lcore main.o", ok=False)
    bench.agree(f"{gcc} main.o -L. -lcore -Wl,--disable-auto-import", ok=False)


def test_an_elf_archive_is_not_offered_for_a_missing_lib(bench):
    bench.coff("main.obj", "int start(void) { return 0; }")
    bench.archive("elf/libgeo.a", geo="int area;")
    assert "libgeo.a" not in str(bench.check(f"{LLD_LINK} main.obj geo.lib"))
