"""The quick ways to read a file or copy a table must answer as the plain ways do."""

import random

import pytest

import symsim
from symsim._formats.mentions import Mentions
from symsim._formats.probe import read_outline
from symsim._fs.files import FileSystem
from symsim._loaders.elf.table import Table

NAMES = ["f", "close_all", "stream_close_all", "a_rather_long_name_of_a_function"]


@pytest.fixture
def library(shop):
    base = shop.library("libbase.so", "int wanted(void){return 1;}")
    source = "int wanted(void);" + "".join(f"int {n}(void){{return wanted();}}" for n in NAMES)
    return str(shop.library("libtop.so", source, needs=[base]))


def test_copies_of_a_table_are_as_independent_as_dictionaries():
    chance, pairs = random.Random(1), [(Table(), {})]
    for value in range(600):
        table, plain = chance.choice(pairs[-3:])
        if value % 4 == 0:
            pairs.append((table.copy(), plain.copy()))
        key = chance.randrange(200)
        for each in (table, plain):
            (each.setdefault if value % 2 else each.__setitem__)(key, value)
    for table, plain in pairs:
        assert (list(table.items()), len(table)) == (list(plain.items()), len(plain))


def test_a_name_is_found_before_and_after_the_strings_are_indexed(library):
    mentions = Mentions(FileSystem())
    for _ in range(3):
        for name in (*NAMES, "wanted"):
            assert list(mentions.among([library], [name])) == [library]
        assert not mentions.in_file(library, ["another_name_of_a_function", "zz"])


def test_an_outline_has_the_needs_and_symbols_of_the_whole_file(library):
    outline, whole = read_outline(FileSystem(), library), symsim.read(library)
    assert outline.exports.names == whole.exports.names >= set(NAMES)
    assert outline.imports.names == whole.imports.names >= {"wanted"}
    assert (outline.kind, outline.needed) == (whole.kind, whole.needed)
