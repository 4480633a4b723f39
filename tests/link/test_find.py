import zipfile

import pytest

import symsim
from tests.link.bench import Bench
from tests.support.cli import symsim_cli

PORT = """
namespace port {
void InitMain(const char *, int *, char ***) {}
void InitMain(int) {}
__attribute__((visibility("hidden"))) int Inner() { return 0; }
static int Own() { return 0; }
int Use() { return Own(); }
}
"""
RAW = "_ZN4port8InitMainEPKcPiPPPc"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("find"))
    bench.archive("elf/libport.a", bench.object("elf/port.o", PORT, cxx=True))
    bench.library("elf/libport.so.1", PORT, cxx=True)
    (bench / "elf/libport.so").symlink_to("libport.so.1")
    bench.object(
        "elf/user.o",
        "namespace port { void InitMain(int); } void u() { port::InitMain(1); }",
        cxx=True,
    )
    bench.write("elf/notes.txt", "InitMain")
    bench.lib("win/port.lib", cxx=True, port=PORT)
    bench.coff(
        "win/dll.obj",
        "__declspec(dllexport) int __stdcall api(int n) { return n; }",
        machine="i686",
    )
    bench.run("lld-link", "/dll", "/noentry", "win/dll.obj", "/out:win/core.dll")
    return bench


def places(definitions):
    return [(d.path.rpartition("/")[2], d.member, d.status) for d in definitions]


@pytest.mark.parametrize(
    "name",
    [
        RAW,
        "port::InitMain(char const*, int*, char***)",
        "main.cc:(.text+0x5): undefined reference to `port::InitMain(char const*, int*, char***)'",
        "_ZN4port*PPPc",
    ],
)
def test_a_definition_is_found_by_any_spelling(tree, name):
    found = symsim.find_symbol(name, tree / "elf")
    assert {d.symbol.name for d in found} == {RAW}
    assert places(found) == [
        ("libport.a", "port.o", "exported"),
        ("libport.so.1", None, "exported"),
        ("port.o", None, "exported"),
    ]


@pytest.mark.parametrize(
    ("name", "number"), [("port::InitMain", 2), ("InitMain", 2), ("port::I*", 3), ("*::Us?", 1)]
)
@pytest.mark.parametrize("place", ["elf/libport.a", "win/port.lib"])
def test_a_name_without_parameters_or_a_pattern_finds_each_match(tree, place, name, number):
    assert len(symsim.find_symbol(name, tree / place)) == number


def test_the_message_of_link_exe_is_a_spelling(tree):
    name = "void __cdecl port::InitMain(char const *,int *,char * * *)"
    (definition,) = symsim.find_symbol(name, tree / "win")
    assert definition.symbol.name == "?InitMain@port@@YAXPEBDPEAHPEAPEAPEAD@Z"


@pytest.mark.parametrize(("name", "status"), [("port::Inner", "hidden"), ("port::Own", "local")])
def test_what_is_not_exported_is_told_apart(tree, name, status):
    assert [d.status for d in symsim.find_symbol(name, tree / "elf")] == [status] * 3


def test_an_import_library_names_its_dll(tree):
    found = symsim.find_symbol("api", tree / "win")
    assert [(d.path.rpartition("/")[2], d.dll) for d in found] == [
        ("core.dll", None),
        ("core.lib", "core.dll"),
        ("dll.obj", None),
    ]


def test_a_wheel_is_searched_inside(tree, tmp_path):
    wheel = tmp_path / "port-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(tree / "elf/libport.so.1", "port/libport.so.1")
        archive.write(tree / "elf/libport.a", "port/libport.a")
    members = [(d.path, d.member) for d in symsim.find_symbol(RAW, tmp_path)]
    assert members == [(str(wheel), "port/libport.a(port.o)"), (str(wheel), "port/libport.so.1")]


def test_a_list_of_names_gets_a_small_set_of_files(bench):
    bench.archive("out/liba.a", a="int a;")
    bench.archive("out/libbc.a", b="int b, c;")
    bench.archive("out/libabc.a", a="int a, b;", c="int c;")
    bench.archive("out/libd.a", d="int d; static int e = 1; int *p = &e;")
    found = symsim.find_symbol(["a", "b", "c", "d", "e"], bench / "out")
    assert list(dict.fromkeys(d.path for d in found)) == [
        str(bench / "out/libabc.a"),
        str(bench / "out/libd.a"),
    ]
    names = bench.write("names", "# wanted\na\nd\ne\n")
    result = symsim_cli("find", f"@{names}", bench / "out")
    assert (result.code, "nothing supplies 1 name:\n  e\n" in result.out) == (1, True)


@pytest.mark.parametrize("ld", ["bfd", "lld", "mold"])
def test_a_linkers_errors_are_a_list(tree, ld):
    log = tree.real(f"g++ -fuse-ld={ld} -shared -Wl,-z,defs elf/user.o").log
    result = symsim_cli("find", f"@{tree.write('log', log)}", tree / "elf", "--format", "json")
    assert [d["member"] for d in result.json["definitions"]] == ["port.o"]


def test_a_bad_file_is_an_error_if_named_and_a_note_in_a_folder(tree, bench):
    bad = bench.write("bad.a", (tree / "elf/libport.a").read_bytes()[:500])
    named, walked = symsim_cli("find", RAW, bad), symsim_cli("find", RAW, bench.folder)
    assert (named.code, "bad.a: truncated" in named.err) == (2, True)
    assert (walked.code, "bad.a: truncated" in walked.out) == (1, True)
    with pytest.raises(symsim.SymsimError, match="nowhere"):
        symsim.find_symbol(RAW, bench / "nowhere")


def test_the_suppliers_are_of_one_format_and_that_of_the_log(bench):
    f, g = "int f(void) { return 0; }", "int g(void) { return 0; }"
    start = "int f(void), g(void); int main(void) { return f() + g(); }"
    bench.lib("out/f.lib", f=f)
    bench.coff("out/g.obj", g)
    bench.archive("out/libg.a", g=g)
    bench.object("out/f.o", f)
    bench.object("main.o", start)
    bench.coff("main.obj", start)
    for line in ("gcc main.o", "lld-link /entry:main main.obj"):
        log = bench.write("log", bench.real(line).log)
        answer = symsim_cli("find", f"@{log}", bench / "out", "--format", "json")
        paths = [found["path"] for found in answer.json["definitions"]]
        assert bench.real(" ".join([line, *paths])).ok
    paths = [found.path for found in symsim.find_symbol(["f", "g"], bench / "out")]
    assert bench.real(" ".join(["gcc main.o", *paths])).ok


def test_typed_names_that_share_their_last_word_are_told_apart(bench):
    source = "namespace %s { struct Box { void print(); }; void Box::print() {} }"
    for space in ("one", "two", "three"):
        bench.object(f"libs/{space}.o", source % space, cxx=True)
    bench.write("names.txt", "one::Box::print()\ntwo::Box::print()\n")

    output = symsim_cli("find", f"@{bench / 'names.txt'}", bench / "libs").out

    assert "one.o" in output and "two.o" in output and "three.o" not in output
