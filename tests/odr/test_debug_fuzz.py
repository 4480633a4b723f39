"""The readers of debug information, of code and of source, on damaged files."""

import os
import random

import pytest

from symsim._formats.bounded import Region
from symsim._formats.cpp_source import read_definition
from symsim._formats.debug.elf_sections import ElfSections
from symsim._formats.debug.publics import read_publics
from symsim._formats.debug.reader import read_module_debug_info
from symsim._fs.files import FileSystem
from tests.odr.builds import Built
from tests.odr.cases import LOGS, RICH, STEP, function
from tests.support.mutation import mutate

INPUTS = int(os.environ.get("SYMSIM_FUZZ_INPUTS", 40))
HEADER = f"{RICH}{STEP} inline int f(int) {{ static S s; return *QUOTE(text) + s.y + STEP; }}"
CASE = function("", HEADER, "")


def scribble(data, dice, spans):
    """Change a few bytes in place, so that the rest of the file is still found."""
    data = bytearray(data)
    for _ in range(dice.choice((1, 1, 2, 8))):
        data[dice.choice(dice.choice(spans))] = dice.choice((0, 0x80, 0xFF, dice.randrange(256)))
    return bytes(data)


def worth_damaging(path):
    data = path.read_bytes()
    if not data.startswith(b"\x7fELF"):
        return [[at for at, byte in enumerate(data) if byte]]
    with path.open("rb") as stream:
        sections = ElfSections(Region(stream, str(path)))
    rows = (
        sections._rows[n]
        for name, n in sections._numbers.items()
        if "debug" in name or "_Z1f" in name
    )
    return [range(row.offset, row.offset + row.size) for row in rows]


@pytest.mark.parametrize(
    ("build", "name", "flags"),
    [
        ("gcc", "a.o", "-gz"),
        ("clang", "a.o", "-g"),
        ("gcc-so", "liba.so", "-gdwarf-4"),
        ("msvc", "a.obj", "-g"),
        ("msvc-dll", "a.pdb", "-g"),
    ],
)
def test_damage_never_stops_the_check(tmp_path, build, name, flags):
    built = Built(tmp_path, CASE, build, flags)
    line = "ld -r b.o a.o" if name == "a.o" else built.line
    path, dice, unread = tmp_path / name, random.Random(1), 0
    whole, spans = path.read_bytes(), worth_damaging(path)
    for _ in range(INPUTS):
        path.write_bytes(scribble(whole, dice, spans))
        if name == "a.pdb":
            read_publics(FileSystem(), str(tmp_path / "a.dll"))
            unread += bool(read_module_debug_info(FileSystem(), str(tmp_path / "a.dll")).gap)
        else:
            report = (
                built.report() if built.is_shared else built.bench.judge(built.bench.link(line))
            )
            unread += any("cannot be read" in each for each in report.assumptions)
    assert 0 < unread < INPUTS


def test_any_source_gives_a_whole_definition_or_none():
    dice, text = random.Random(1), f"{LOGS} // }}\nS::S() : a{{1}}, b('{{') {{ /* }} */ }}".encode()
    assert [t.text for t in read_definition(text.decode().split("\n"), 3, "S")][-4:] == [
        "'{'",
        ")",
        "{",
        "}",
    ]
    for _ in range(10 * INPUTS):
        lines = mutate(text, dice).decode("latin-1").split("\n")
        tokens = read_definition(lines, dice.randrange(5), dice.choice(("f", "S", "at")))
        assert not tokens or tokens[-1].text == "}"
