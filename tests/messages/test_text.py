"""The forms in which a failure is pasted or saved, and text that holds none."""

import io
import json
import textwrap

import pytest

import symsim
from symsim._formats.text import BLOCK_SIZE
from tests.support.cli import only, rules, symsim_cli


@pytest.fixture
def message(shop, fails):
    library = shop.library("libuser.so", "extern int gone; int use(void) { return gone; }")
    shop.program("app", needs=[library], runpath="$ORIGIN")
    return fails("./app")


FORMS = {
    "time stamp": lambda text: f"2025-01-02T03:04:05.1234567Z {text}",
    "quoted": lambda text: f"> {text}",
    "colours": lambda text: text.replace("undefined", "\x1b[1;31mundefined\x1b[0m"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "broken at a word": lambda text: text.replace("undefined ", "undefined\n"),
    "broken at the name": lambda text: text.replace("symbol: ", "symbol:\n"),
    "terminal": lambda text: "\n".join(text[at : at + 60] for at in range(0, len(text), 60)),
    "editor": lambda text: textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False),
    "JSON": lambda text: json.dumps({"log": f"starting\n{text}"}),
    "early": lambda text: text + "ok\n" * BLOCK_SIZE,
    "across blocks": lambda text: "o\n" * (BLOCK_SIZE // 2 - 20) + text,
    "long line": lambda text: f"{'word ' * 3000}{text.strip()}{' word' * 3000}",
    "among others": lambda text: "".join(
        text if n == 2500 else f"cc -Werror -o lib{n}.so: done\n" for n in range(5000)
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_form_of_a_paste(system, message, form):
    report = symsim.diagnose(form(message), system=system)
    assert rules(report) == ["unresolved-symbol"]
    assert report.findings[0].symbols == ("gone",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_saved_log(shop, message, encoding):
    log = shop.write("error.log", f"démarrage\n{message}".replace("\n", "\r\n").encode(encoding))
    result = symsim_cli("check", log, "--cwd", shop.folder, "--format", "json")
    assert [finding["symbols"] for finding in result.json["findings"]] == [["gone"]]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "gcc -Werror -shared f.o -o libf.so -lgpg-error",
        "make: *** [Makefile:3: libf.so] Error 1",
        "libf.so: ELF 64-bit LSB shared object, x86-64, version 1 (SYSV), dynamically linked",
        "\tlibc.so.6 => /lib/x86_64-linux-gnu/libc.so.6 (0x00007f0000000000)",
        "Successfully opened dynamic library libcudart.so.12",
        "Copied zlib.dll to the output folder",
        "FileNotFoundError: [Errno 2] No such file or directory: 'data.csv'",
        '  File "a.py", line 1, in f\n    warn("cannot load libf.so" % x)\nTypeError: not all',
    ],
)
def test_text_with_no_failure_is_refused(system, text):
    with pytest.raises(symsim.SymsimError, match="shows no failure"):
        symsim.diagnose(text, system=system)


def test_named_text_with_no_failure_is_refused_by_name(shop):
    result = symsim_cli("check", shop.write("notes.txt", "all is well\n"))
    assert result.code == 2
    assert "notes.txt" in result.err


def test_control_characters_of_a_log_do_not_reach_the_terminal(system):
    report = symsim.diagnose("Error: /x/lib\x1bc\x07.so: undefined symbol: f", system=system)
    assert only(report, "unexplained-failure")
    assert not {"\x1b", "\x07"} & set(str(report))


def test_stream_in_the_wrong_encoding_is_an_error(system):
    with pytest.raises(symsim.SymsimError, match="cannot be read"):
        symsim.check(io.TextIOWrapper(io.BytesIO(b"\xff"), "utf-8"), system=system)


def test_other_values_are_refused():
    with pytest.raises(symsim.SymsimError, match="not a NoneType"):
        symsim.diagnose(None)
