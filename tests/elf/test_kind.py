"""What a file is comes from its contents, whatever it is called."""

import pickle
import struct
import sys

import pytest

import symsim
from symsim._formats.probe import kind_of
from symsim._fs.files import FileSystem
from symsim._model.errors import FileError
from tests.support.tools import need, run

MAIN = "int main(void) { return 0; }"
INTERPRETER = 'const char i[] __attribute__((section(".interp"))) = "/lib64/ld-linux-x86-64.so.2";'


def kinds(path):
    return {symsim.read(path).kind, kind_of(FileSystem(), str(path))}


def clear_pie_flag(path):
    data = path.read_bytes()
    at = data.index(struct.pack("<Q", 0x6FFFFFFB)) + 8  # the value of DT_FLAGS_1
    path.write_bytes(data[:at] + bytes(8) + data[at + 8 :])
    assert not symsim.read(path).is_pie
    return path


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-static", "-static-pie"])
def test_a_program_named_like_a_library(shop, flag):
    assert kinds(shop.program("app.so", MAIN, flag)) == {"program"}


@pytest.mark.parametrize("flags", [["-pie"], ["-pie", "-Wl,-soname,app.so"], ["-static-pie"]])
def test_a_pie_from_before_the_flag(shop, flags):
    assert kinds(clear_pie_flag(shop.program("app.so", MAIN, *flags))) == {"program"}


@pytest.mark.parametrize("source", ["int x;", INTERPRETER], ids=["plain", "with-interpreter"])
def test_a_library_with_no_soname_named_like_a_program(shop, source):
    assert kinds(shop.compile("addon", source, "-shared", "-fPIC")) == {"library"}


@pytest.mark.parametrize("name", ["libc.so.6", "libcap.so.2", "ld-linux-x86-64.so.2"])
def test_libraries_that_can_be_run(name):
    assert kinds(need(f"/lib/x86_64-linux-gnu/{name}")) == {"library"}


def test_what_no_loader_takes_has_no_kind(shop):
    run(need("objcopy"), "--only-keep-debug", shop.library("liba.so"), shop / "debug.so")
    others = [shop.write("a.so", b"#!/bin/sh\n"), shop.write("b.dll", b"MZ" + b"text " * 30)]
    for path in (*others, shop.compile("c.so", "int x;", "-c"), shop / "debug.so"):
        assert kind_of(FileSystem(), str(path)) is None


def test_a_truncated_library_is_an_error(shop):
    cut = shop.write("cut.so", shop.library("liba.so").read_bytes()[:2000])
    with pytest.raises(FileError) as caught:
        kind_of(FileSystem(), str(cut))
    assert caught.value.is_damage


def test_asking_does_not_import_lief():
    code = """import sys
from symsim._formats.probe import FileSystem, kind_of
print(kind_of(FileSystem(), "/bin/sh"), "lief" in sys.modules)"""
    assert run(sys.executable, "-c", code).stdout.split() == ["program", "False"]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"", "empty"),
        (b"#!/bin/sh\n", "script"),
        (b"version https://git-lfs.github.com/spec/v1\n", "lfs-pointer"),
        (b"INPUT(liba.so.1)", "linker-script"),
        (b"hello", "unknown-format"),
        (b"\x7fELF\2\1", "truncated"),
        (b"\x7fELF" + bytes(60), "corrupt"),
    ],
)
def test_an_error_has_a_kind_that_survives_pickling(shop, content, kind):
    with pytest.raises(FileError) as caught:
        symsim.read(shop.write("liba.so", content))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.kind, str(copy)) == (kind, str(caught.value))
