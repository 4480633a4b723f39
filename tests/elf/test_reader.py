"""Reading ELF files of every shape."""

import os
import struct

import pytest

import symsim
from symsim._formats.elf import dynamic
from symsim._formats.lief_adapter import MAX_WHOLE_FILE
from tests.support.lab import USE_F, F
from tests.support.lief_reading import assert_read_as_lief_reads
from tests.support.tools import need, run
from tests.support.workshop import Workshop

PROVIDER = "int f(void) { return 0; } int v = 1; __thread int t;"
USER = """int f(void); extern int v; extern __thread int t;
int g(void) { return f() + v + t; } int w[3] = {1};"""
TRIPLES = {
    "x86_64-linux-gnu": ("x86_64", 64, "little"),
    "i686-linux-gnu": ("x86", 32, "little"),
    "armv7-linux-gnueabihf": ("arm", 32, "little"),
    "aarch64_be-linux-gnu": ("aarch64", 64, "big"),
    "powerpc-linux-gnu": ("ppc", 32, "big"),
    "powerpc64le-linux-gnu": ("ppc64", 64, "little"),
    "riscv64-linux-gnu": ("riscv64", 64, "little"),
    "mips-linux-gnu": ("mips", 32, "big"),
    "mips64el-linux-gnuabi64": ("mips64", 64, "little"),
}


def facts(path):
    binary = symsim.read(path)
    return binary.soname, binary.needed, list(binary.exports), list(binary.imports)


def build_pair(shop, *flags):
    provider = shop.library("liba.so", PROVIDER, *flags, versions="V1 { *; };")
    script = "V2 { global: g; w; local: *; };"
    return shop.library(
        "libb.so", USER, *flags, versions=script, needs=[provider], runpath="$ORIGIN"
    )


def assert_pair_binds(user):
    binary = symsim.read(user)
    exports = {(s.name, s.kind, s.version) for s in binary.exports}
    assert exports >= {("g", "function", "V2"), ("w", "data", "V2")}
    assert [(s.version, s.library) for s in binary.imports.find("f")] == [("V1", "liba.so")]
    process = symsim.load(user)
    assert {b.symbol.name for b in process.bindings(importer=user, provider="liba.so")} == set(
        "fvt"
    )


@pytest.mark.parametrize("triple", TRIPLES)
def test_both_classes_and_byte_orders(tmp_path, triple):
    need("ld.lld")
    flags = (f"--target={triple}", "-nostdlib", "-fuse-ld=lld", "-mno-relax")
    user = build_pair(Workshop(tmp_path, cc="clang"), *flags)
    binary = symsim.read(user)
    assert (binary.machine, binary.bits, binary.byte_order) == TRIPLES[triple]
    assert_pair_binds(user)
    if "mips" not in triple:  # which binds its global offset table without relocations
        assert_read_as_lief_reads(user)


def test_a_big_endian_file_from_gnu_ld(shop):
    source = ".globl g; .type g, @function; g: bl f@plt; .data; .long v"
    run(need("powerpc-linux-gnu-as"), "-o", shop / "a.o", input=source + "\n")
    run(need("powerpc-linux-gnu-ld"), "-shared", "-o", shop / "liba.so", shop / "a.o")
    assert_read_as_lief_reads(shop / "liba.so")
    assert symsim.read(shop / "liba.so").imports.names == {"f", "v"}


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_the_output_of_each_linker(shop, linker):
    need(f"ld.{linker}")
    user = build_pair(shop, f"-fuse-ld={linker}")
    assert_pair_binds(user)
    assert_read_as_lief_reads(user)


@pytest.mark.parametrize(
    "path",
    [
        "/lib/x86_64-linux-gnu/libc.so.6",
        "/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
        "/usr/lib32/libc.so.6",
        "/usr/aarch64-linux-gnu/lib/libc.so.6",
        "/usr/bin/python3",
    ],
)
def test_system_files_read_as_lief_reads_them(path):
    assert_read_as_lief_reads(need(path))


@pytest.mark.parametrize(
    ("offset", "data"),
    [(40, bytes(8)), (40, b"\xff" * 8), (40, struct.pack("<Q", 64)), (58, b"\xff" * 6)],
    ids=["none", "far-away", "in-the-wrong-place", "wrong-sizes"],
)
def test_section_headers_make_no_difference(shop, offset, data):
    whole = build_pair(shop, "-nostdlib").read_bytes()
    damaged = shop.write("copy.so", whole[:offset] + data + whole[offset + len(data) :])
    assert facts(damaged) == facts(shop / "libb.so")


def test_over_a_thousand_needs_and_versions(shop):
    numbers = range(1100)
    source = "".join(f".globl f{n}; f{n}: ret;" for n in numbers)
    script = "".join(f"V{n} {{ f{n}; }};" for n in numbers)
    provider = shop.library("liba.so", f'__asm__("{source}");', versions=script)
    calls = "".join(f"call f{n}@PLT;" for n in numbers)
    user = shop.library("libb.so", f'__asm__("{calls}");', needs=[provider], runpath="$ORIGIN")
    names = [f"lib{n}.so" for n in numbers]
    run(need("patchelf"), *(word for name in names for word in ("--add-needed", name)), user)
    assert set(symsim.read(user).needed) >= {*names, "liba.so"}
    assert symsim.read(user).imports.find("f1099")[0].version == "V1099"
    assert symsim.read(provider).exports.find("f1099")[0].version == "V1099"


def test_a_file_that_patchelf_has_rearranged(shop):
    user = build_pair(shop)
    (shop / "liba.so").rename(shop / "liba-0123abcd.so")
    for change in (
        ("--replace-needed", "liba.so", "liba-0123abcd.so"),
        ("--set-rpath", "/x" * 3000 + ":$ORIGIN"),
        ("--set-soname", "libb-renamed.so"),
    ):
        run(need("patchelf"), *change, user)
    assert_read_as_lief_reads(user)
    assert symsim.read(user).soname == "libb-renamed.so"
    assert symsim.check(user).ok


def test_names_that_are_not_utf_8(shop):
    name = os.fsdecode(b"lib\xff.so")
    label = r'int f(void) __asm__("f\376\377");'
    provider = shop.library(name, label + F, versions="V1 { *; };")
    user = shop.library("libb.so", label + USE_F, needs=[provider], runpath="$ORIGIN")
    assert name in symsim.read(user).needed
    (binding,) = symsim.load(user).bindings(name=os.fsdecode(b"f\xfe\xff"))
    assert binding.provider.name == name


def version_table(library):
    """Return the file's bytes and the offset of its first Verneed record."""
    data = bytearray(library.read_bytes())
    return data, data.index(struct.pack("<IH", 0x591, 0)) - 16  # the hash of "V1" follows it


def test_the_counts_in_a_version_table_are_ignored_as_by_the_loader(shop):
    user = build_pair(shop, "-nostdlib")
    data, record = version_table(user)
    struct.pack_into("<H", data, record + 2, 0xFFFF)
    struct.pack_into("<Q", data, data.index(struct.pack("<QQ", 0x6FFFFFFF, 1)) + 8, 1 << 40)
    assert facts(shop.write("copy.so", bytes(data))) == facts(user)


@pytest.mark.parametrize("field", [4, 8, 12, 24, 28], ids=["file", "entry", "next", "name", "link"])
def test_a_link_that_leaves_or_circles_the_version_table_is_corruption(shop, field):
    data, record = version_table(build_pair(shop, "-nostdlib"))
    struct.pack_into("<I", data, record + field, 0xFFFFFFF0)  # -16, in 32 bits
    with pytest.raises(symsim.SymsimError, match=r"copy\.so: corrupt"):
        symsim.read(shop.write("copy.so", bytes(data)))


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_is_a_process_of_one(shop, flag):
    process = symsim.load(shop.program("app", "int main(void) { return 0; }", flag))
    assert len(process.modules) == 1
    assert not process.check().findings
    assert any("statically linked" in line for line in process.check().assumptions)


def test_lief_gets_an_ordinary_file_whole_and_a_large_one_as_an_excerpt(shop, monkeypatch):
    user, excerpts, cut = build_pair(shop), [], dynamic.cut_excerpt
    monkeypatch.setattr(dynamic, "cut_excerpt", lambda *args: excerpts.append(1) or cut(*args))
    expected = facts(user)
    assert not excerpts
    assert facts(shop.write("big.so", user.read_bytes() + bytes(MAX_WHOLE_FILE))) == expected
    assert excerpts


def test_a_dynamic_tag_that_lief_does_not_know_is_ignored(shop):
    user = build_pair(shop, "-nostdlib")
    entry_size = struct.pack("<QQ", 11, 24)  # DT_SYMENT, which no loader needs
    data = user.read_bytes().replace(entry_size, struct.pack("<QQ", 0x6123_4567, 24))
    assert data != user.read_bytes()
    assert facts(shop.write("copy.so", data)) == facts(user)
