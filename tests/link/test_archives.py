"""Large archives, written by hand so that they cost little to make."""

import struct
import tracemalloc

import pytest

import symsim
from symsim._formats.bounded import Region
from tests.link.bench import CALLS_F, DEFINES_F
from tests.support.cli import only


def header(name, size):
    return f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{size:<10}`\n".encode()


def write_archive(path, members, *, gap=0, width=4):
    """``members`` maps a symbol to an object. A sparse member of ``gap`` bytes comes first."""
    names = b"".join(name.encode() + b"\0" for name in members)
    names += bytes(len(names) % 2)
    size = width * (len(members) + 1) + len(names)
    offset, offsets = 8 + 60 + size + 60 + gap, []
    for data in members.values():
        offsets.append(offset)
        offset += 60 + len(data) + len(data) % 2
    numbers = struct.pack(
        f">{len(members) + 1}{'I' if width == 4 else 'Q'}", len(members), *offsets
    )
    with open(path, "wb") as stream:
        stream.write(
            b"!<arch>\n" + header("/" if width == 4 else "/SYM64/", size) + numbers + names
        )
        stream.write(header("gap/", gap))
        stream.seek(gap, 1)
        for name, data in members.items():
            stream.write(header(f"{name}.o/", len(data)) + data + b"\n" * (len(data) % 2))


def write_chain(bench, length):
    """Each member needs the one before it, so GNU ld makes a pass over the index for each."""
    step = bench.assemble("step.o", ".globl s_this__; s_this__: call s_next__").read_bytes()
    members = {
        f"s{n:07}": step.replace(b"s_this__", b"s%07d" % n).replace(
            b"s_next__", b"s%07d" % max(n - 1, 0)
        )
        for n in range(length)
    }
    members["s0000000"] = bench.assemble("last.o", ".globl s0000000; s0000000: ret").read_bytes()
    write_archive(bench / f"chain{length}.a", members)
    return f"-u s{length - 1:07} chain{length}.a"


@pytest.mark.parametrize(("gap", "width"), [(3 << 30, 4), (5 << 30, 8)])
def test_an_archive_of_gigabytes_is_read_through_its_index(bench, gap, width):
    bench.object("main.o", CALLS_F)
    members = {"f": bench.object("f.o", DEFINES_F).read_bytes()}
    write_archive(bench / "big.a", members, gap=gap, width=width)
    bench.agree("gcc -fuse-ld=lld main.o big.a", ok=True)
    assert bench.link("gcc main.o big.a").members == ((str(bench / "big.a"), "f.o"),)
    (bench / "big.a").unlink()


def test_an_archive_over_4_gib_is_too_large_for_link_exe(bench):
    members = {"start": bench.coff("s.obj", "void start(void) {}").read_bytes()}
    write_archive(bench / "big.lib", members, gap=5 << 30, width=8)
    assert "too large" in only(bench.check("link.exe /entry:start big.lib"), "export-limit").message
    assert bench.check("lld-link /entry:start big.lib").ok
    (bench / "big.lib").unlink()


def test_the_machine_bits_of_a_symbol_are_not_its_visibility(bench):
    text = ".globl f; .hidden f; .variant_pcs f; f: ret"
    bench.run("aarch64-linux-gnu-as", "-o", "f.o", input=text + "\n")
    assert [found.status for found in symsim.find_symbol("f", bench / "f.o")] == ["hidden"]


def test_bsd_archives_are_read(bench):
    bench.object("main.o", CALLS_F)
    bench.object("a name with spaces.o", DEFINES_F)
    bench.run("llvm-ar", "--format=bsd", "rcs", "libf.a", "a name with spaces.o")
    assert bench.link("gcc main.o libf.a").members[0][1] == "a name with spaces.o"


def test_an_object_with_more_sections_than_its_header_can_count(bench):
    sections = "".join(f'.section .t{n},"ax"\n' for n in range(66_000))
    bench.assemble("many.o", sections + ".globl f; f: ret")
    bench.object("main.o", CALLS_F)
    assert bench.check("gcc main.o many.o").ok


@pytest.mark.parametrize("ld", ["ld.bfd", "ld.lld", "ld.mold"])
def test_ten_times_the_members_take_at_most_twelve_times_the_reads_and_memory(
    bench, monkeypatch, ld
):
    reads, read = [], Region.read
    monkeypatch.setattr(Region, "read", lambda *args: reads.append(None) or read(*args))
    lines, costs = [write_chain(bench, length) for length in (120, 1200)], []
    bench.link(f"{ld} {lines[0]}")  # so that imports do not count
    for line, length in zip(lines, (120, 1200), strict=True):
        reads.clear()
        tracemalloc.start()
        assert len(bench.link(f"{ld} {line}").members) == length
        costs.append((len(reads), tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    assert all(large <= 12 * small for small, large in zip(*costs, strict=True))
