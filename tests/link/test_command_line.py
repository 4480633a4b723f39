"""Commands as logs show them, response files, and what cannot be simulated."""

import io

import pytest

import symsim
from symsim import SymsimError
from tests.link.bench import CALLS_F, DEFINES_F, LLD_LINK, Bench
from tests.support.cli import only, symsim_cli


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("line"))
    bench.object("main.o", CALLS_F)
    bench.archive("libf.a", f=DEFINES_F)
    bench.write("my dir/it's.a", (bench / "libf.a").read_bytes())
    bench.coff("main.obj", "int f(void); int start(void) { return f(); }")
    bench.lib("my dir/f.lib", f=DEFINES_F)
    return bench


@pytest.mark.parametrize(
    "line",
    [
        ": && /usr/bin/c++ -O2 -g -std=c++17 main.o -o app  libf.a && :",
        "[12/40] ccache gcc -Wall -Iinclude -I other -DX=1 main.o -L . -l f > log 2>&1",
        "libtool: link: cc -fPIC main.o -Xlinker -L. -Wl,-z,relro,-lf -Wl,-O1",
        "cd 'my dir' && gcc ../main.o \\\n  \"it's.a\"",
        "(cd . && \\\n  exec env - \\\n  PATH=/usr/bin \\\n  LIBRARY_PATH=. \\\n gcc main.o -lf)",
        "tools/cc_wrapper.sh main.o libf.a",
        "gcc-99 main.o libf.a",
        "main.o libf.a",
    ],
)
def test_a_command_is_found_in_its_wrapping(built, line):
    link = built.link(line)
    assert [name for _, name in link.members] == ["f.o"]
    assert not link.check().findings


@pytest.mark.parametrize(
    "line",
    [
        r'cmd.exe /C "cd . && C:\cmake.exe -E vs_link_exe --intdir=x -- C:\VC\link.exe /nologo'
        r' /entry:start main.obj "my dir\f.lib" && cd ."',
        'LINK /ENTRY:start /LIBPATH:"my dir" /INCREMENTAL:NO /DEBUG\r\n  MAIN.OBJ\r\n  f.lib',
        'cl /nologo /MD main.obj /Feapp.exe /link /entry:start "/libpath:my dir" f.lib',
    ],
)
def test_a_windows_command_is_found_in_its_wrapping(built, line):
    link = built.link(line)
    assert (link.linker, link.libraries) == ("link.exe", (str(built / "my dir/f.lib"),))
    assert link.check().to_dict()["findings"] + list(link.check().assumptions) == []


def test_the_linker_line_that_the_driver_prints_is_understood(built):
    printed = built.run("gcc", "-###", "main.o", "libf.a").stderr
    link = built.link(next(line for line in printed.splitlines() if "collect2" in line))
    assert link.libraries == built.link("gcc main.o libf.a").libraries
    assert (link.check().findings, link.check().assumptions) == ((), ())


def test_words_may_be_paths(built):
    assert symsim.link(["gcc", built / "main.o", built / "libf.a"]).check().ok


@pytest.mark.parametrize("option", ["-Wl,--frobnicate", "--frobnicate"])
def test_an_unknown_option_is_an_assumption(built, option):
    (assumption,) = built.check(f"gcc main.o libf.a {option}").assumptions
    assert "--frobnicate" in assumption


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("gcc main.c libf.a", "main.c is a source file"),
        ("gcc -c main.c", "links nothing"),
        ("ar rcs libx.a main.o", "links nothing"),
        ("gcc main.o $(pkg-config --libs z)", "runs nothing"),
        ("gcc 'main.o", "cannot be split"),
        ("gcc main.o -o", "needs a value"),
        ("gcc", "no file to link"),
        ("make all", "not a link command"),
        ("", "no link command"),
        ("gcc @absent.rsp", "absent.rsp: cannot read the response file"),
    ],
)
def test_what_cannot_be_simulated_gets_a_clear_error(built, line, words):
    with pytest.raises(SymsimError, match=words):
        built.link(line)


def test_a_missing_library_is_reported_even_beside_a_source_file(built):
    report = built.check("g++ -shared op.cc -lf")
    assert only(report, "missing-library").hints[-1].endswith("add -L.")
    assert "op.cc" in report.assumptions[0]


@pytest.mark.parametrize("tool", ["gcc", "clang", "ld.bfd -e main", "ld.lld -e main"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("main.o\r\nlibf.a\r\n", "utf-8"),
        ("'main.o' \"my dir/it's.a\"", "utf-8"),
        ('ma"in".o my\\ dir/it\\\'s.a', "utf-8"),
        ("main.o my dir/it's.a", "utf-8"),
        ("main.o @sub/inner.rsp", "utf-8"),
        ("main.o\r\nlibf.a\r\n", "utf-8-sig"),
        ("main.o\r\nlibf.a\r\n", "utf-16"),
    ],
)
def test_gnu_response_files_read_as_the_real_tool_reads_them(built, tool, text, encoding):
    built.write("sub/inner.rsp", "@leaf.rsp")
    built.write("leaf.rsp", "libf.a")
    built.write("args.rsp", text.encode(encoding))
    built.agree(f"{tool} @args.rsp")


def test_a_response_file_for_the_linker_is_read(built):
    built.write("ld.rsp", "--start-group libf.a main.o --end-group")
    built.agree("gcc -Wl,@ld.rsp", ok=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'main.obj\r\n"my dir/f.lib"\r\n',
        'main.obj /LIBPATH:"my dir" f.lib',
        "main.obj 'my dir/f.lib'",
        "@win.rsp main.obj",
    ],
)
def test_windows_response_files_read_as_lld_link_reads_them(built, text, encoding):
    built.write("win.rsp", 'my" "dir/f.lib'.encode(encoding))
    built.write("args.rsp", text.encode(encoding))
    built.agree(f"{LLD_LINK} @args.rsp", ok="'" not in text)


def test_a_response_file_that_includes_itself_is_an_error(built):
    built.write("a.rsp", "main.o @b.rsp")
    built.write("b.rsp", "@./a.rsp")
    with pytest.raises(SymsimError, match=r"a\.rsp: the response file includes itself"):
        built.link("gcc @a.rsp")


def test_response_files_that_multiply_are_stopped(built):
    for n in range(30):
        built.write(f"wide{n}.rsp", f"@wide{n + 1}.rsp " * 2 if n < 29 else "main.o")
    with pytest.raises(SymsimError, match="too many"):
        built.link("gcc @wide0.rsp")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:40], "truncated"),
        (lambda data: data[:66] + b"??" + data[68:], "corrupt"),
        (lambda data: data[:68] + b"\x7f" + data[69:], "corrupt"),
        (lambda data: data.replace(b"\x7fELF", b"junk"), "not an object"),
        (lambda data: b"not a library\n", "not an object"),
        (lambda data: b"INPUT(bad.a)", "names itself"),
    ],
)
def test_a_corrupt_archive_is_named_with_the_cause(built, damage, words):
    built.write("bad.a", damage((built / "libf.a").read_bytes()))
    (finding,) = built.check("gcc main.o bad.a").findings
    assert (finding.rule, finding.severity) == ("unloadable-library", "error")
    assert "bad.a" in finding.message
    assert words in finding.message


def test_exit_codes_and_formats(built, monkeypatch):
    def cli(*words):
        return symsim_cli("link", "--cwd", built.folder, *words)

    assert cli("--", "gcc", "main.o", "libf.a").out.startswith("no link fault found (")
    assert "-lf => libf.a (1 member)" in cli("-v", "gcc main.o -L. -lf").out
    failed = cli("--format", "json", "--", "gcc", "libf.a", "main.o")
    assert (failed.code, failed.json["findings"][0]["symbols"]) == (1, ["f"])
    assert cli("--", "gcc", "main.c").code == 2
    why = cli("--why", "f", "--format", "json", "--", "gcc", "main.o", "libf.a")
    assert why.json["chains"][0][-1]["provider"].endswith("libf.a(f.o)")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"gcc main.o libf.a\r\n")))
    assert cli("-").code == 0


def test_a_compiler_in_a_root_is_read_from_its_files(built, tmp_path):
    root = Bench(tmp_path)
    root.write("usr/bin/gcc", "#!/bin/false\n")
    root.write("usr/lib/gcc/x86_64-redhat-linux/9/libgcc.a", "!<arch>\n")
    root.write("usr/lib/.keep", "")
    root.write("usr/lib64/libf.a", (built / "libf.a").read_bytes())
    root.write("main.o", (built / "main.o").read_bytes())
    link = symsim.link("gcc -nostdlib main.o -lf -lgcc", system=symsim.System(root=tmp_path))
    assert link.libraries == ("/usr/lib64/libf.a", "/usr/lib/gcc/x86_64-redhat-linux/9/libgcc.a")
