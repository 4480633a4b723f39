"""What a failing or doubtful ELF link is told. Each fix is applied to the real command."""

import re

import pytest

from tests.link.bench import CALLS_F, DEFINES_F, fix_of, said
from tests.support.cli import only, rules

F_CALLS_G = "int g(void); int f(void) { return g(); }"
DEFINES_G = "int g(void) { return 0; }"
COUNTER = "static int n; int bump(void) { return ++n; }"


@pytest.fixture
def main(bench):
    bench.object("main.o", CALLS_F)
    return bench


def apply(line, fix):
    """Change a command as a fix says."""
    if ", and add " in fix:
        first, _, rest = fix.partition(", and ")
        return apply(apply(line, first), rest)
    if match := re.fullmatch(r"replace (\S+) with (.+)", fix):
        return line.replace(match[1], match[2])
    if match := re.fullmatch(r"move (.+) to the end", fix):
        moved = match[1].split()
        return " ".join([*(word for word in line.split() if word not in moved), *moved])
    return f"{line} {re.fullmatch(r'(?:add|repeat) (.+?)(?: at the end)?', fix)[1]}"


def cured(bench, line, rule):
    """Return the one finding on a line that fails, once its fix gives a program that starts."""
    assert not bench.real(line).ok
    report = bench.check(line)
    assert rules(report) == [rule], str(report)
    finding = report.findings[0]
    assert bench.real(apply(line, fix_of(finding))).ok
    if line.startswith("lld-link"):
        return finding  # its output has no runtime to start with
    bench.run(bench / "real.out")
    (bench / "real.out").unlink()
    bench.run(*finding.fixes[0].command, "-o", "real.out")
    bench.run(bench / "real.out")
    return finding


def test_a_library_with_only_a_versioned_name(main):
    main.library("lib/libx.so.2", DEFINES_F)
    finding = cured(main, "gcc main.o -Llib -lx", "missing-library")
    assert fix_of(finding) == f"replace -lx with -l:libx.so.2, and add -Wl,-rpath,{main / 'lib'}"


def test_a_library_in_a_folder_that_is_not_on_the_line(main):
    main.archive("third_party/x/out/libx.a", f=DEFINES_F)
    assert fix_of(cured(main, "gcc main.o -lx", "missing-library")) == "add -Lthird_party/x/out"


def test_a_shared_library_that_is_added_is_also_found_at_run_time(main):
    main.library("sub/libwork.so", DEFINES_F)
    finding = cured(main, "gcc main.o", "unresolved-symbol")
    assert fix_of(finding) == f"add sub/libwork.so -Wl,-rpath,{main / 'sub'} at the end"


def test_a_library_in_a_python_environment(main):
    site = "../env/lib/python3.11/site-packages"
    main.library(f"{site}/frame/libframe.so.2", DEFINES_F)
    main.write(f"{site}/frame-1.0.dist-info/RECORD", "frame/libframe.so.2,,\n")
    main.write(f"{site}/frame-1.0.dist-info/METADATA", "Name: frame\nVersion: 1.0\n")
    main.env["VIRTUAL_ENV"] = str(main.folder.parent / "env")
    finding = cured(main, "gcc main.o -lframe", "missing-library")
    assert re.search(
        r"-L\S+/site-packages/frame -l:libframe.so.2, and add -Wl,-rpath,", fix_of(finding)
    )
    assert "frame 1.0" in said(finding)


def test_of_two_copies_the_one_with_the_symbols_is_proposed(main):
    main.library("a/libx.so", DEFINES_G)
    main.library("b/libx.so", DEFINES_F)
    assert (
        fix_of(cured(main, "gcc main.o -lx", "missing-library"))
        == f"add -Lb -Wl,-rpath,{main / 'b'} at the end"
    )


@pytest.mark.parametrize("option", ["-llibx", "-lx.a", "-lX"])
def test_a_misspelled_library(main, option):
    main.archive("libx.a", f=DEFINES_F)
    assert fix_of(cured(main, f"gcc main.o -L. {option}", "missing-library")).endswith("with -lx")


def test_a_static_link_with_only_a_shared_library_gets_no_false_fix(main):
    main.library("libx.so", DEFINES_F)
    finding = only(main.check("gcc -static main.o -L. -lx"), "missing-library")
    assert "-static" in said(finding)
    assert "fix (tried)" not in said(finding)


def test_a_missing_library_silences_the_symbols(main):
    assert rules(main.check("gcc main.o -lnowhere_to_be_found")) == ["missing-library"]


def test_archives_in_the_wrong_order(main):
    main.archive("libf.a", f=F_CALLS_G)
    main.archive("libg.a", g=DEFINES_G)
    finding = cured(main, "gcc main.o -L. -lg -lf", "unresolved-symbol")
    assert "wrong order: libg.a" in said(finding)
    assert finding.symbols == ("g",)


def test_archives_that_need_each_other(main):
    main.archive("libf.a", f=F_CALLS_G, h="int h(void) { return 0; }")
    main.archive("libg.a", g="int h(void); int g(void) { return h(); }")
    finding = cured(main, "gcc main.o -L. -lf -lg", "unresolved-symbol")
    assert fix_of(finding) == "repeat -lf at the end"


def test_a_shared_library_before_its_user(main):
    main.library("libf.so", DEFINES_F)
    assert "--as-needed" in said(
        cured(main, "gcc -Wl,--as-needed -L. -lf main.o", "unresolved-symbol")
    )


@pytest.mark.parametrize("ld", ["bfd", "lld"])
def test_a_symbol_from_a_dependency_of_a_dependency(main, ld):
    main.library(
        "libg.so", DEFINES_G, needs=[main.library("libf.so", DEFINES_F)], runpath="$ORIGIN"
    )
    finding = cured(
        main, f"gcc -fuse-ld={ld} main.o -Wl,--no-as-needed -L. -lg", "unresolved-symbol"
    )
    assert "only a dependency of libg.so" in said(finding)
    assert fix_of(finding) == f"add -lf -Wl,-rpath,{main.folder} at the end"


def test_a_dependency_that_the_linker_cannot_find(main):
    main.library("libf.so", F_CALLS_G, needs=[main.library("deps/libg.so", DEFINES_G)])
    assert "-rpath-link=deps" in fix_of(cured(main, "gcc main.o libf.so", "unresolved-symbol"))


@pytest.mark.parametrize(
    ("source", "option"),
    [
        ('extern "C" double cos(double); int main(int n, char **) { return cos(n); }', "-lm"),
        ("int main() { return *new int; }", "-lstdc++"),
    ],
)
def test_a_forgotten_system_library(bench, source, option):
    bench.object("main.o", source, cxx=True)
    assert fix_of(cured(bench, "gcc main.o", "unresolved-symbol")) == f"add {option} at the end"


def test_a_forgotten_library_comes_with_what_it_needs(main):
    main.archive("f/libf.a", f=F_CALLS_G)
    main.object("g/g.o", DEFINES_G)
    main.run("rm", "-r", ".obj")
    assert fix_of(cured(main, "gcc main.o", "unresolved-symbol")) == "add f/libf.a g/g.o at the end"


def test_a_static_library_is_not_completed_with_its_own_shared_build(main):
    main.archive("libf.a", f=F_CALLS_G)
    main.archive("libg.a", g=DEFINES_G)
    main.library("liball.so", DEFINES_G + F_CALLS_G)
    assert fix_of(cured(main, "gcc main.o -L. -lf", "unresolved-symbol")) == "add -lg at the end"


def test_a_mismatch_of_the_string_abi(bench):
    declared = "#include <bits/stringfwd.h>\nint parse(std::string *)"
    bench.object("main.o", declared + "; int main() { return parse(0); }", cxx=True)
    old = bench.object("f.o", declared + "{ return 0; }", "-D_GLIBCXX_USE_CXX11_ABI=0", cxx=True)
    bench.archive("libf.a", old)
    assert "_GLIBCXX_USE_CXX11_ABI=0" in said(
        only(bench.check("g++ main.o libf.a"), "unresolved-symbol")
    )


def test_a_c_function_declared_without_c_linkage(bench):
    bench.object("main.o", "int parse(); int main() { return parse(); }", cxx=True)
    bench.library("libf.so", "int parse(void) { return 0; }")
    assert 'extern "C"' in said(only(bench.check("g++ main.o libf.so"), "unresolved-symbol"))


def test_a_near_miss_on_the_line_comes_before_a_file_nearby(main):
    main.object("f.o", DEFINES_F, cxx=True)
    main.archive("other/libother.a", f=DEFINES_F)
    assert not main.real("gcc main.o f.o").ok
    finding = only(main.check("gcc main.o f.o"), "unresolved-symbol")
    assert fix_of(finding).endswith("if that is the definition that you mean")
    assert "f.o has a C++ one" in finding.hints[0]


def test_a_library_of_another_format_is_not_offered(main):
    main.lib("f.lib", f=DEFINES_F)
    assert not main.real("gcc -fuse-ld=lld main.o f.lib").ok
    assert "f.lib" not in said(only(main.check("gcc main.o"), "unresolved-symbol"))


def test_a_definition_that_is_not_exported(main):
    main.library("libf.so", DEFINES_F, "-fvisibility=hidden")
    main.archive("libs.a", s="__attribute__((used)) static " + DEFINES_F)
    assert "not exported" in said(only(main.check("gcc main.o libf.so"), "unresolved-symbol"))
    assert "libs.a(s.o)" in said(only(main.check("gcc main.o libs.a"), "unresolved-symbol"))


def test_a_member_that_brings_a_second_definition(bench):
    bench.object("main.o", "int f(void), g(void); int main(void) { return f() + g(); }")
    bench.archive("liba.a", a=DEFINES_F)
    bench.archive("libb.a", b=DEFINES_F + DEFINES_G)
    bench.agree("gcc main.o liba.a libb.a -Wl,-z,muldefs", ok=True)
    bench.agree("gcc main.o liba.a libb.a", ok=False)
    finding = only(bench.check("gcc main.o liba.a libb.a"), "duplicate-definition")
    assert finding.message == "multiple definition of f: in liba.a(a.o) and in libb.a(b.o)"
    assert "libb.a(b.o) is linked because main.o needs g" in finding.evidence


@pytest.mark.parametrize("second", ["f.o", "./f.o", "copy/f.o"])
def test_one_object_linked_twice(main, second):
    main.write("copy/f.o", main.object("f.o", DEFINES_F).read_bytes())
    main.write("link.params", f"main.o\nf.o\n{second}\n")
    main.agree("gcc @link.params", ok=False)
    finding = only(main.check("gcc @link.params"), "duplicate-definition")
    assert "linked twice" in said(finding)
    assert re.fullmatch(rf"leave out (the second )?{second} in link.params", fix_of(finding))


def test_an_object_with_only_a_constructor_linked_twice_is_a_warning(bench):
    bench.object("main.o", "int main(void) { return 0; }")
    bench.object("init.o", "__attribute__((constructor)) static void init(void) {}")
    report = bench.agree("gcc main.o init.o init.o", ok=True)
    assert only(report, "duplicate-definition").severity == "warning"


@pytest.mark.parametrize(
    "bodies", [("return 1;", "return 2;"), ('return *&"one"[f != 0];', 'return *&"two"[f != 0];')]
)
def test_a_definition_that_hides_a_different_one(main, bodies):
    for name, body in zip("ab", bodies, strict=True):
        main.archive(f"lib{name}.a", **{name: f"int f(void) {{ {body} }}"})
    finding = only(main.agree("gcc main.o liba.a libb.a", ok=True), "duplicate-definition")
    assert (finding.severity, finding.symbols) == ("warning", ("f",))
    assert finding.paths == (str(main / "liba.a"), str(main / "libb.a"))


def test_a_definition_that_hides_an_equal_one_is_no_finding(main):
    main.archive("liba.a", a=DEFINES_F)
    main.archive("libb.a", b=DEFINES_G + DEFINES_F)
    assert not main.check("gcc main.o liba.a libb.a liba.a", notes=True).findings


def test_an_override_from_an_object_is_a_warning_only_if_the_library_calls_it(main):
    main.object("g.o", "int g(void) { return 7; }")
    main.object("f.o", F_CALLS_G)
    main.archive("libx.a", f=F_CALLS_G, g=DEFINES_G)
    assert not main.check("gcc main.o f.o g.o libx.a").findings
    assert only(main.check("gcc main.o g.o libx.a"), "duplicate-definition").severity == "warning"


@pytest.mark.parametrize(
    ("flags", "is_split"),
    [((), False), (("-Wl,--exclude-libs,ALL",), True), (("-Wl,-Bsymbolic",), True)],
)
def test_a_static_library_with_state_in_the_output_and_in_a_library(bench, flags, is_split):
    archive = bench.archive("libcount.a", count=COUNTER)
    bench.library("libf.so", "int bump(void); int f(void) { return bump(); }", archive, *flags)
    bench.object("main.o", "int bump(void), f(void); int main(void) { f(); return bump(); }")
    line = "gcc main.o libcount.a libf.so -Wl,-rpath,$ORIGIN"
    report = bench.agree(line, ok=True)
    assert (bench.run(str(bench / "real.out"), check=False).returncode == 1) == is_split
    assert rules(report) == ["duplicate-definition"] * is_split


def test_a_static_library_without_state_in_both_is_no_finding(bench):
    archive = bench.archive("libg.a", g=DEFINES_G)
    bench.library("libf.so", F_CALLS_G, archive, "-Wl,--exclude-libs,ALL")
    bench.object("main.o", "int f(void), g(void); int main(void) { return f() + g(); }")
    assert not bench.check("gcc main.o libg.a libf.so -Wl,-rpath,$ORIGIN", notes=True).findings


def test_a_program_that_links_and_will_not_start(main):
    main.library("lib/libf.so", DEFINES_F)
    line = "gcc main.o -Llib -lf"
    finding = only(main.check(line), "missing-library")
    assert finding.severity == "warning"
    for command, starts in [(line, False), (apply(line, fix_of(finding)), True)]:
        assert main.real(command).ok
        assert (main.run(str(main / "real.out"), check=False).returncode == 0) == starts
        assert (not main.check(command).findings) == starts


def test_no_alarm_where_the_loader_has_a_way_or_the_output_is_a_library(main):
    main.library("lib/libf.so", DEFINES_F)
    assert not main.check("gcc main.o -Llib -lf -o bin/app '-Wl,-rpath,$ORIGIN/../lib'").findings
    assert not main.check("gcc -shared main.o -Llib -lf").findings
    main.env["LD_LIBRARY_PATH"] = str(main / "lib")
    assert not main.check("gcc main.o -Llib -lf").findings


def test_a_program_that_will_load_an_older_copy(main):
    main.library("new/libf.so", DEFINES_F)
    main.library("old/libf.so", DEFINES_G)
    finding = only(main.check("gcc main.o -Lnew -lf -Wl,-rpath,$ORIGIN/old"), "shadowed-library")
    assert finding.symbols == ("f",)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_lto_objects_are_opaque_and_not_empty(main, compiler):
    main.cc = compiler
    main.object("f.o", DEFINES_F, "-flto")
    report = main.check(f"{compiler} -flto main.o f.o")
    assert not report.findings and report.verdict == "incomplete"
    assert "f.o holds" in report.assumptions[0]
    assert "opaque" in report.assumptions[0]


def test_lto_members_are_known_through_the_index(main):
    main.run("gcc-ar", "rcs", "libf.a", main.object("f.o", DEFINES_F, "-flto"))
    link = main.link("gcc -flto main.o libf.a")
    assert (link.members[0][1], link.check().ok) == ("f.o", True)


def test_why_gives_the_chain_that_pulled_a_member_in(main):
    main.archive("libx.a", f=F_CALLS_G, g=DEFINES_G, idle="int idle;")
    main.archive("liby.a", other=DEFINES_G)
    link = main.link("gcc main.o libx.a liby.a")
    for name in ("g", "g.o", "libx.a(g.o)"):
        (chain,) = link.why(name).chains
        assert [pull.symbol for pull in chain] == [None, "f", "g"]
        assert chain[-1].provider == f"{main / 'libx.a'}(g.o)"
    assert link.why("g").unused == (f"{main / 'liby.a'}(other.o)",)
    assert link.why("idle.o").unused
    assert not link.why("nothing")
    assert "libx.a(f.o) needs g" in str(link.why("g"))


def test_the_graph_leads_from_objects_to_members(main):
    import networkx

    main.archive("libx.a", f=F_CALLS_G, g=DEFINES_G)
    graph, archive = main.link("gcc main.o libx.a").graph(), main / "libx.a"
    path = networkx.shortest_path(graph, str(main / "main.o"), f"{archive}(g.o)")
    assert [graph.nodes[key]["name"] for key in path] == ["main.o", "libx.a(f.o)", "libx.a(g.o)"]
    assert "libx.a(g.o)" in "".join(networkx.generate_graphml(graph))


def test_a_file_that_defines_other_names_too_is_no_chance_beside_a_near_miss(bench):
    bench.object("main.o", "int f(int), g(); int main() { return f(0) + g(); }", cxx=True)
    bench.object("other.o", "int f(char) { return 0; }", cxx=True)
    both = bench.object("far/both.o", "int f(int) { return 0; } int g() { return 0; }", cxx=True)
    bench.archive("libboth.a", both)
    both.unlink()

    finding = cured(bench, "g++ main.o other.o", "unresolved-symbol")

    assert "libboth.a" in finding.hints[0] and "signature" not in said(finding)


def test_two_archives_that_each_carry_a_dependency(bench):
    """github.com/dtolnay/cxx/issues/883"""
    for name, digest in (("one", "1dc6f4b9"), ("two", "9def50ab")):
        member = bench.object(f"dep-{digest}.o", f"int {name}() {{}} int bridge() {{}}")
        bench.archive(f"lib{name}.a", member)
    bench.object("main.o", "int main() { one(); two(); }")
    line = "gcc main.o libone.a libtwo.a"
    bench.agree(line, ok=False)
    finding = only(bench.check(line), "duplicate-definition")
    assert "libone.a and libtwo.a each carry their own build of dep" in said(finding)


def test_a_library_of_stubs_is_the_last_choice(main):
    main.archive("liba_stubs.a", f=DEFINES_F)
    assert fix_of(only(main.check("gcc main.o"), "unresolved-symbol")).endswith("that you mean")
    main.archive("libutil.a", f=DEFINES_F)
    assert fix_of(only(main.check("gcc main.o"), "unresolved-symbol")) == "add libutil.a at the end"


def test_another_build_of_a_linked_library_is_not_added(main):
    main.archive("old/liba.a", f=DEFINES_F)
    main.archive("new/liba.a", g="int other;")
    finding = only(main.check("gcc main.o new/liba.a"), "unresolved-symbol")
    assert "one of the two is stale" in said(finding)
    assert not any(fix.tried for fix in finding.fixes)


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["src/darwin.c", "src/unix.c"], "src/darwin.c or src/unix.c defines it"),
        (["src/darwin.c", "src/main.c"], "src/main.c has it, and its object does not"),
        (["tests/f.c", "src/mock_f.c", "third_party/f.c"], "search for the file"),
    ],
)
def test_which_source_files_are_named(main, sources, expected):
    for name in sources:
        main.write(name, DEFINES_F)
    assert expected in said(only(main.check("gcc main.o"), "unresolved-symbol"))


def test_a_definition_from_before_c89_outranks_a_macro_that_is_off(main):
    main.write("config.h", "#ifdef PREFIX\n#define f z_f\n#endif")
    main.write("old.c", "int LOCAL f(a, b)\nchar *a; /* f()'s input */\nint b;\n{ return 0; }")
    assert "old.c defines it" in said(only(main.check("gcc main.o"), "unresolved-symbol"))


def test_a_fix_for_some_of_the_names_says_so(bench):
    bench.object("main.o", "int main() { return f() + nowhere(); }")
    bench.archive("libf.a", f=DEFINES_F)
    finding = only(bench.check("gcc main.o"), "unresolved-symbol")
    assert fix_of(finding) == "add libf.a at the end (1 of 2 symbols)"
