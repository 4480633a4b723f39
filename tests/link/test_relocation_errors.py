"""Inputs that are found, and do not suit the link or the program that it makes."""

import pytest

from tests.link.bench import CALLS_F, DEFINES_F, LLD_LINK, Bench, fix_of, said
from tests.link.test_findings import DEFINES_G, F_CALLS_G, apply, cured
from tests.support.cli import only

USES_V = "extern int v; int main(void) { return v; }"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("relocation_errors"))
    bench.object("pic.o", USES_V)
    bench.object("direct.o", USES_V, "-fno-pic")
    bench.object("address.o", "static int n; int *at(void) { return &n; }", "-fno-pic")
    bench.object("v.o", "int v = 1;")
    bench.object("tls.o", "__thread int v;")
    bench.object("main.o", CALLS_F)
    bench.write("local.map", "{ local: *; };")
    bench.archive("libg.a", g=DEFINES_G)
    bench.library("libf.so", F_CALLS_G)
    bench.archive("libf.a", f=DEFINES_F)
    return bench


@pytest.mark.parametrize(
    "line", ["-shared direct.o v.o", "-shared address.o -fuse-ld=lld", "-pie pic.o v.o address.o"]
)
def test_code_that_is_not_position_independent(parts, line):
    assert "-fPIC" in said(only(parts.agree(f"gcc {line}", ok=False), "mismatched-objects"))


@pytest.mark.parametrize(
    "line",
    [
        "-shared direct.o v.o -Wl,-Bsymbolic",
        "-shared direct.o v.o -Wl,--version-script=local.map",
        "-no-pie direct.o v.o address.o",
        "-pie direct.o v.o address.o -Wl,--gc-sections",
    ],
)
def test_such_code_where_it_does_no_harm(parts, line):
    assert not parts.agree(f"gcc {line}", ok=True).findings


def test_a_variable_that_is_thread_local_on_one_side(parts):
    finding = only(parts.agree("gcc pic.o tls.o", ok=False), "mismatched-objects")
    assert "thread-local (TLS) in tls.o, not in pic.o" in finding.message


def test_a_program_that_mold_links_and_that_dies_on_a_symbol(parts):
    line = "gcc -fuse-ld=mold main.o -L. -lf -Wl,-rpath,$ORIGIN"
    finding = only(parts.check(line), "unresolved-symbol")
    assert (finding.severity, finding.symbols) == ("warning", ("g",))
    for command, works in [(line, False), (apply(line, fix_of(finding)), True)]:
        assert (not parts.agree(command, ok=True).findings) == works
        assert (parts.run(str(parts / "real.out"), check=False).returncode == 0) == works


def test_a_shared_library_in_a_static_link(parts):
    finding = cured(parts, "gcc -static main.o libf.so", "unloadable-library")
    assert fix_of(finding) == "replace libf.so with libf.a"


def test_a_version_script_that_is_absent(parts):
    report = parts.agree("gcc -shared v.o -Wl,--version-script=gone.map", ok=False)
    assert "correct the path" in said(only(report, "unloadable-library"))


def test_a_dll_in_place_of_its_import_library(bench):
    bench.coff("main.obj", CALLS_F.replace("main", "start"))
    bench.run("lld-link", "/dll", "/noentry", "/export:f", bench.coff("f.obj", DEFINES_F))
    finding = cured(bench, f"{LLD_LINK} main.obj f.dll", "unloadable-library")
    assert fix_of(finding) == "replace f.dll with f.lib"


def test_two_options_that_ask_for_different_values(bench):
    bench.coff("main.obj", "int start(void) { return 0; }")
    report = bench.agree(f"{LLD_LINK} main.obj /failifmismatch:k=1 /failifmismatch:k=2", ok=False)
    assert "keep only one" in said(only(report, "mismatched-objects"))
