"""A file that cannot be read gets a message with its name and the cause, by every way in."""

import os

import pytest

import symsim
from symsim._formats.elf.reader import MAX_PATH_ENTRIES
from symsim._loaders.elf import step_log
from tests.support.cli import symsim_cli
from tests.support.workshop import Workshop

CAUSES = {
    "missing": "no such file",
    "empty": "empty",
    "text": "not an ELF",
    "magic-only": "truncated",
    "header-only": "truncated",
    "half": "truncated",
    "object": "object file",
    "pipe": "pipe",
    "loop": "symbolic links",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("bad"))
    good = shop.library("good.so", "int f(void) { return 0; }").read_bytes()
    contents = {"empty": b"", "text": b"hello\n" * 20, "magic-only": good[:4]}
    for name, content in {**contents, "header-only": good[:64], "half": good[:6000]}.items():
        shop.write(name, content)
    shop.compile("object", "int x;", "-c")
    os.mkfifo(shop / "pipe")
    (shop / "loop").symlink_to("loop")
    return shop.folder


@pytest.mark.parametrize("name", CAUSES)
@pytest.mark.parametrize("call", [symsim.read, symsim.load, symsim.check])
def test_the_library_raises(folder, name, call):
    with pytest.raises(symsim.SymsimError) as caught:
        call(folder / name)
    path, _, cause = str(caught.value).partition(": ")
    assert path == str(folder / name)
    assert CAUSES[name] in cause


@pytest.mark.parametrize("name", CAUSES)
@pytest.mark.parametrize("command", ["check", "tree"])
def test_the_command_exits_with_2(folder, name, command):
    result = symsim_cli(command, folder / name)
    assert result.code == 2
    assert CAUSES[name] in result.err.partition(f"{folder / name}: ")[2]


def test_an_endless_search_path_is_over_a_limit(shop):
    library = shop.library("liba.so", runpath="yy" * MAX_PATH_ENTRIES)
    library.write_bytes(library.read_bytes().replace(b"yy", b"y:"))
    with pytest.raises(symsim.SymsimError, match=r"liba\.so: its search path is over the limit"):
        symsim.check(library)


def test_an_endless_search_is_over_a_limit(shop, monkeypatch):
    monkeypatch.setattr(step_log, "MAX_ATTEMPTS", 20)
    folders = ":".join(f"/nowhere/{number}" for number in range(30))
    library = shop.library("libb.so", needs=[shop.library("liba.so")], runpath=folders)
    with pytest.raises(symsim.SymsimError, match=r"libb\.so: the search .* is over the limit"):
        symsim.check(library)


def test_a_cut_after_the_segments_is_only_an_assumption(folder, tmp_path):
    (tmp_path / "cut.so").write_bytes((folder / "good.so").read_bytes()[:-100])
    report = symsim.check(tmp_path / "cut.so")
    assert report.ok
    assert any("cut.so is truncated" in line for line in report.assumptions)
