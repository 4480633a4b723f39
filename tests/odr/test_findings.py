"""What a finding says, and when two definitions count as meeting."""

import os

import pytest

import symsim
from tests.duplicates.expectations import install
from tests.odr.builds import RULE, Built, alarms
from tests.odr.cases import BY_NAME, EXTRA, MEMBER, Case, either
from tests.support.cli import only
from tests.support.tools import run


def test_a_layout_shows_both_places_the_difference_and_the_winner(tmp_path):
    finding = only(Built(tmp_path, BY_NAME["two helpers with one name"], "gcc").report(), RULE)
    assert (finding.severity, finding.message) == ("error", "H has two layouts: in b.o and in a.o")
    assert finding.evidence[:4] == (
        f"b.o: defined at {tmp_path}/b.cpp:2",
        f"a.o: defined at {tmp_path}/a.cpp:2",
        "first difference: b.o has int16 m at offset 0; a.o has int32 n at offset 0",
        "H::H() has two bodies, and the copy in b.o wins",
    )


def test_the_winner_follows_the_order_of_the_link(tmp_path):
    built = Built(tmp_path, BY_NAME["two bodies of one size"], "gcc")
    for line, winner in (("g++ a.o b.o", "a.o"), ("g++ b.o a.o", "b.o")):
        finding = only(built.bench.check(line), RULE)
        assert f"in {winner}, which wins" in finding.message
        assert finding.symbols == ("_Z1fi",)


@pytest.mark.parametrize("name", ["member under a macro", "two bodies", "members swapped"])
def test_a_finished_program_is_checked_against_itself(tmp_path, name):
    finding = only(symsim.check(Built(tmp_path, BY_NAME[name], "clang").program), RULE)
    assert "app(a.cpp)" in finding.message and "app(b.cpp)" in finding.message


def test_a_pdb_is_checked_against_itself(tmp_path):
    finding = only(symsim.check(Built(tmp_path, MEMBER, "msvc").program), RULE)
    assert "8 bytes in one part of app.exe, and 4 bytes in another" in finding.message


@pytest.mark.parametrize("name", ["member under a macro", "macro in a body"])
def test_an_object_is_compared_with_a_shared_library(tmp_path, name):
    built = Built(tmp_path, BY_NAME[name], "gcc-so")
    assert "liba.so" in only(built.bench.check(built.line), RULE).message


def test_only_the_members_that_are_linked_count(tmp_path):
    bench = Built(tmp_path, MEMBER, "gcc").bench
    bench.run("ar", "rcs", "liba.a", "a.o")
    assert "liba.a(a.o)" in only(bench.check("g++ b.o liba.a"), RULE).message
    bench.object("other.o", "struct S; int get(S *) { return 7; }", cxx=True)
    assert not alarms(bench.check("g++ b.o other.o liba.a"))


def test_a_type_that_never_crosses_is_a_note(tmp_path):
    built = Built(tmp_path, BY_NAME["a library's private class"], "gcc-so")
    assert not built.report().findings
    assert only(built.report(select=[RULE]), RULE).severity == "note"


def test_a_plug_in_s_entry_point_is_a_way_across(shop):
    plug_in = shop.library(
        "p.so", EXTRA + 'extern "C" int get(S *s) { return s->y; }', "-g", "-DA", cxx=True
    )
    source = """
        #include <dlfcn.h>
        int main(int, char **argv) {
            S s{0, 7}; return ((int (*)(S *))dlsym(dlopen(argv[1], RTLD_NOW), "get"))(&s) != 7; }"""
    host = shop.program("host", EXTRA + source, "-g", cxx=True)
    assert run(host, plug_in, check=False).returncode == 1
    assert "the plug-in exports get" in only(symsim.check(plug_in, host=host), RULE).evidence


def test_a_container_of_the_type_is_one_finding_with_it(tmp_path):
    header = f"#include <vector>\n{EXTRA} struct All {{ S first; std::vector<S> rest; }};"
    a = "API int get(std::vector<S> &v) { All all; return v[1].y; }"
    b = """API int get(std::vector<S> &);
        int main() { All all; all.rest = {{}, {0, 7}}; return get(all.rest) != 7; }"""
    built = Built(tmp_path, Case("", header, a, b), "gcc-so")
    assert run(built.program, check=False).returncode == 1
    assert only(built.report(), RULE).message.startswith("S has two layouts")


def test_a_member_of_the_other_string_abi_is_found(tmp_path):
    abi = either("#define _GLIBCXX_USE_CXX11_ABI 0", "")
    header = abi + "#include <string>\nstruct S { std::string s; int y; };"
    built = Built(tmp_path, Case("", header, MEMBER.a, MEMBER.b), "gcc-so")
    assert run(built.program, check=False).returncode == 1
    assert "40 bytes in app, and 16 bytes in liba.so" in only(built.report(), RULE).message


def test_a_source_that_was_edited_after_the_build_is_not_believed(tmp_path):
    built = Built(tmp_path, BY_NAME["one body in two files"], "gcc")
    os.utime(built.bench.write("a/x.h", "inline int f(int) { return 9; }"), (2**31, 2**31))
    report = built.report(select=[RULE])
    assert not report.findings
    assert any(line.endswith("may make them: f(int)") for line in report.assumptions)


def test_two_bodies_are_found_without_their_sources(tmp_path):
    built = Built(tmp_path, BY_NAME["two bodies"], "gcc")
    for side in "ab":
        (tmp_path / side / "x.h").unlink()
    assert only(built.report(), RULE).severity == "warning"


def test_a_layout_that_the_compiler_left_out_is_not_checked(tmp_path):
    case = BY_NAME["class whose vtable is in the other file"]
    report = Built(tmp_path / "plain", case, "clang").report(select=[RULE])
    assert not report.findings
    assert any(line.endswith(": S in b.o") for line in report.assumptions)
    assert alarms(Built(tmp_path / "full", case, "clang", "-fstandalone-debug").report())


def test_an_installed_file_is_read_only_on_request(tmp_path):
    built = Built(tmp_path / "site-packages", MEMBER, "gcc-so")
    install(built.bench, "a", "liba.so")
    report = built.report()
    assert not report.findings
    assert any("liba.so; --select odr-violation reads" in line for line in report.assumptions)
    assert not built.report(notes=True).findings
    assert alarms(built.report(select=[RULE]))


def test_a_wheel_s_library_outside_site_packages_is_installed_too(tmp_path):
    built = Built(tmp_path / "lib", MEMBER, "gcc-so")
    (tmp_path / "pyvenv.cfg").touch()
    built.bench.write("python3.11/site-packages/a-1.0.dist-info/RECORD", "../../liba.so,,\n")
    assert not built.report().findings
    assert alarms(built.report(select=[RULE]))


def test_ignoring_the_rule_leaves_no_trace(tmp_path):
    report = Built(tmp_path, MEMBER, "gcc", "-g0").report(ignore=[RULE])
    assert (report.findings, report.assumptions) == ((), ())
